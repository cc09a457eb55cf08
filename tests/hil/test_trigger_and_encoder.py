"""The host's side of two inputs that only a Pico has."""

import numpy as np
import pytest

import mrdamper
from mrdamper.board.device.trigger import EdgeDetector
from mrdamper.board.stream.events import Triggered
from mrdamper_core.messages import TRIGGER_EDGE as EDGE
from mrdamper_core.messages import TRIGGER_HIGH as HIGH
from mrdamper_core.state import MOVING
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.emulator import ENCODER_PINS, TRIGGER_PIN
from mrdamper_hil.pico.machine import PicoMachine
from tests.hil.sources import Wobble
from tests.needs import need


def test_flags_become_edges_through_short_pulses_and_gaps():
    watch = EdgeDetector()
    assert list(watch.edges(0, [HIGH, EDGE, 0, EDGE, EDGE | HIGH])) == [
        Triggered(1, rising=False),
        Triggered(3, rising=True),
        Triggered(3, rising=False),
        Triggered(4, rising=True),
    ]
    assert list(watch.edges(90, [0, 0])) == [Triggered(90, rising=False, in_gap=True)]


def test_a_run_starts_at_the_trigger_and_has_the_encoder_in_mm(virtual, connect, tmp_path):
    need(not tools.missing_packages(), "the emulated Pico")
    pins = {"trigger": TRIGGER_PIN, "encoder": list(ENCODER_PINS)}
    source = Wobble(calibration=None)
    del source.channels["displacement"]
    machine = PicoMachine(source, fast=True, settings={"pins": pins})
    # For a minute, it rises as the encoder leaves the bottom of its stroke, and falls at the top.
    turns_s = machine.pico.time_s + 0.01 + np.arange(600) / 10
    machine.pico.drive_pin(TRIGGER_PIN, turns_s, np.arange(600) % 2 == 0)
    machine.pico.move_encoder(turns_s, 100 * (np.arange(600) % 2))
    board = connect(virtual(machine=machine).port)
    assert "encoder's counts" in board.warnings[0]
    mrdamper.calibrate(board, displacement_sensitivity="50counts/mm", force_sensitivity="1kN/V")

    summary = mrdamper.record(board, tmp_path / "run.mrd", 0.45, trigger="falling")
    recording = mrdamper.open_recording(tmp_path / "run.mrd")
    edges = [(it.sample - recording.first_sample, it.rising) for it in recording.events(Triggered)]
    assert edges == [(0, False), (50, True), (100, False), (150, True), (200, False)]
    assert (summary.samples, summary.seconds, summary.trigger_edges) == (225, 0.45, 5)
    record = mrdamper.read_record(tmp_path / "run.mrd")
    assert f"the trigger fell at {record.start_s:.4f} s" in " ".join(record.notes)
    stroke_mm = record.displacement_mm[[0, 25, 50, 100]] - record.displacement_mm[0]
    assert stroke_mm == pytest.approx([0, -1, -2, 0], abs=0.09)
    assert all(block.flags[-1] >> 8 & MOVING for block in recording.blocks() if len(block))
    assert not [it for it in mrdamper.diagnose(recording).warnings if "The displacement" in it]

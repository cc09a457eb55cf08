"""A board's files with version 1 of the controller and of the log, under today's firmware."""

import json
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard


@pytest.mark.slow
def test_a_deployed_board_keeps_its_trip_and_its_log_and_controls_again():
    files = json.loads(Path(__file__).with_name("deployment-1.json").read_text("utf-8"))
    with VirtualBoard(Rig(BENCHES["spencer"], signals.sine(6, 2), stored="none")) as bench:
        bench.set_enable(True)
        for name, kept in files.items():
            contents = kept.encode() if isinstance(kept, str) else np.array(kept, "<i4").tobytes()
            (bench.machine.folder / name).write_bytes(contents)
        bench.reset()
        with mrdamper.connect(bench.port) as board:
            shown = mrdamper.show_deployment(board)
            board.clear_trip()
            assert mrdamper.show_deployment(board).controlling
    assert (shown.problem, shown.trip, shown.law["max_power_percent"]) == (None, "force limit", 60)
    (spell,) = shown.log.spells
    assert spell.peak_stroke_mm == pytest.approx(6, rel=0.01)
    assert spell.peak_force_n == pytest.approx(9 * 6 * 4 * np.pi, rel=0.1)

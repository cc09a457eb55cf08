import json
import re
from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from mrdamper.board.runs.sweeper import Sweep
from mrdamper.board.stream.events import DriveSet, Trip
from mrdamper.board.stream.marks import LevelHeld
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.to_record import load_record
from mrdamper_hil.benches import BENCHES

PAPER = BENCHES["paper"]


def run_plan(*stages, **options):
    # A fast board would otherwise run far ahead of the host that steers it.
    with mrdamper.connect(buffer_s=0.01) as board:
        return mrdamper.sweep(board, "run.mrd", Plan(stages, **options))


def test_levels_settle_and_are_held_for_whole_cycles_at_the_papers_forces(virtual):
    _, machine = virtual("move sine 0.25 12")
    assert run_plan(Levels((0, 4, 10), settle_s=0.6, cycles=6)).warnings == ()
    assert machine.duty == 0
    record = load_record("run.mrd")
    assert len(record.blocks()) == 3
    held = open_recording("run.mrd").events(LevelHeld)
    for level, peak_n in zip(held, (1.244, 3.700, 4.958), strict=True):
        span = slice(level.sample, level.end_sample)
        assert span.stop - span.start == pytest.approx(6 * 500 / 12, abs=1)
        np.testing.assert_allclose(record.drive[span], level.level, atol=0.02)
        assert record.force_n[span].max() == pytest.approx(peak_n, abs=0.07)


def test_without_a_drive_channel_the_ramp_is_recorded_as_commanded(virtual, cli):
    virtual(bench=replace(PAPER, drive=None))
    result = cli("sweep", "--seconds", 2, "--out", "run.mrd", "--json").json
    assert (result["complete"], result["drive_is_measured"]) == (True, False)
    record = load_record("run.mrd")
    assert "as commanded" in record.notes[0]
    onset = np.argmax(record.drive > 0)
    assert len(record) - onset > 800
    expected_v = np.clip((np.arange(len(record)) - onset) / 100, 0, 10)
    np.testing.assert_allclose(record.drive, expected_v, atol=0.03)
    assert np.polyfit(expected_v[onset:][:800], record.drive[onset:][:800], 1)[0] == pytest.approx(
        1, abs=0.02
    )


def test_steps_and_random_drive_follow_their_plans(virtual):
    virtual()
    run_plan(Steps(1, 9, hold_s=2, count=1), RandomDrive(2, 5, seconds=3, hold_s=0.2, seed=3))
    changes = open_recording("run.mrd").events(DriveSet)
    assert [change.level for change in changes[:3]] == [1, 9, 1]
    assert changes[1].sample - changes[0].sample >= 1000
    drawn = [change.level for change in changes[3:] if change.level]
    assert 10 <= len(set(drawn)) <= 30
    assert 2 <= min(drawn) < 3 < 4 < max(drawn) <= 5


def test_a_trip_exits_with_1_and_keeps_the_recording(virtual, cli):
    _, machine = virtual()
    ran = cli("sweep", "--seconds", 4, "--force-limit", 3, "--out", "run.mrd", "--json")
    assert ran.code == 1
    assert "force passed its limit" in ran.err
    result, recording = json.loads(ran.out), open_recording("run.mrd")
    assert (result["complete"], machine.duty) == (False, 0)
    assert recording.samples == result["samples"]
    record, (trip,) = load_record("run.mrd"), recording.events(Trip)
    assert trip.sample == pytest.approx(np.argmax(np.abs(record.force_n) > 3), abs=2)
    assert "ended early" in record.warnings[0]


def test_a_clipped_load_cell_ends_it_at_that_sample(virtual, cli):
    virtual(bench=replace(PAPER, force=replace(PAPER.force, full_scale=3)))
    ran = cli("sweep", "--seconds", 4, "--out", "run.mrd", "--json")
    record, (trip,) = load_record("run.mrd"), open_recording("run.mrd").events(Trip)
    assert (ran.code, trip.cause) == (1, "sensor clipped")
    assert trip.sample == np.argmax(np.abs(record.force_n) > 2.99999)
    assert record.drive[trip.sample + 2 :].max(initial=0) < 0.05


def test_a_plan_cannot_loosen_the_rigs_limit_and_its_own_does_not_linger(virtual):
    virtual()
    with mrdamper.connect() as board:
        mrdamper.sweep(board, "tight.mrd", Plan((Ramp(0, 1, 0.2),), force_limit_n=9))
        assert board.calibration.force_limit_n is None
        board.set_force_limit(3)
        with pytest.raises(mrdamper.RunError, match="force passed its limit"):
            mrdamper.sweep(board, "loose.mrd", Plan((Ramp(0, 10, 1),), force_limit_n=20))


def test_a_board_that_restarts_ends_the_sweep_with_the_coil_off(virtual):
    _, machine = virtual(fast=False)
    with mrdamper.connect() as board, LiveRun(board) as run:
        run.start(steering=Sweep(run, Plan((Ramp(5, 10, 600),))))
        while not machine.duty:
            run.wait(0.01)
        machine.reset()
        run.wait()
        assert re.search("link.* broke", str(run.error))
        assert machine.duty == 0


def test_levels_do_not_wait_for_ever_on_an_actuator_at_rest(virtual, monkeypatch):
    monkeypatch.setattr("mrdamper.board.runs.sweeper._LONGEST_CYCLE_S", 1.0)
    _, machine = virtual("move hold")
    with pytest.raises(mrdamper.RunError, match="Start the actuator"):
        run_plan(Levels((5,), settle_s=0))
    assert machine.duty == 0


def test_a_driver_that_gives_less_than_its_calibration_is_pointed_out(virtual, cli):
    virtual()
    cli("calibrate", "--coil", "24V")
    assert "Check the driver" in run_plan(Ramp(0, 10, 0.5)).warnings[0]


@pytest.mark.parametrize(
    ("arguments", "stored", "said"),
    [
        (("levels", "--levels", "0,11V"), "right", "above the coil's maximum"),
        (("levels", "--levels", "0,1A"), "right", "calibrated in V"),
        (("ramp", "--cycles", 3), "right", "no cycles"),
        (("plan.toml",), "right", "Cannot read the plan"),
        ((), "none", "--coil 12V"),
    ],
)
def test_a_sweep_that_cannot_be_right_never_starts(virtual, cli, tmp_path, arguments, stored, said):
    virtual(stored=stored)
    ran = cli("sweep", *arguments, "--out", "run.mrd")
    assert ran.code == 2
    assert said in ran.err
    assert not list(tmp_path.iterdir())

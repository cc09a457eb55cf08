import time

import pytest

import mrdamper
from mrdamper import LiveRun, Loss, Trip, open_recording
from tests.hil.streams import PATIENCE_S, wait_until


@pytest.mark.parametrize("is_by_seconds", [True, False])
def test_a_run_whose_time_is_up_during_an_outage_keeps_the_gap_and_the_trip(virtual, is_by_seconds):
    _, machine = virtual(fast=False)
    with mrdamper.connect() as board, LiveRun(board) as run:
        run.start_recording("run.mrd")
        board.set_drive(6)
        run.start(2.0 if is_by_seconds else None)
        if not is_by_seconds:
            run.end_at(1000)
        wait_until(lambda: run.view.status().samples)
        machine.unplug()
        time.sleep(2.5)
        machine.plug()
        assert run.wait(PATIENCE_S) and not run.error
        summary = run.summary()
    recording = open_recording("run.mrd")
    lost = sum(loss.missing for loss in recording.events(Loss))
    assert (summary.seconds, recording.duration_s) == (2, 2)
    assert summary.lost_samples == lost == 1000 - recording.samples
    assert [trip.cause for trip in recording.events(Trip)] == ["host silent"]

"""The coil's rules. tests/pico has the times in which it goes off, and the watchdog."""

import time
from dataclasses import replace

import numpy as np
import pytest

from mrdamper import Fault, InputError, Reconnected, RunError, Trip
from mrdamper.board.device.session import CoilStopped
from mrdamper_core import messages
from tests.hil.sources import CALIBRATION, Wobble
from tests.hil.streams import events_of, joined, stream_to_end, stream_until, wait_until

DUTY_STEP_V = 12 / 65535


@pytest.fixture
def source():
    return Wobble()


@pytest.fixture
def bench(virtual, source):
    return virtual(source)


@pytest.fixture
def driven(bench, connect):
    """A board with its coil at half duty, whose stream has not been read yet."""
    board = connect(bench.port, buffer_s=5)
    board.set_drive(6)
    wait_until(lambda: bench.duty)
    return board


def test_each_sample_carries_its_commanded_drive_through_steps_and_ramps(bench, connect):
    board = connect(bench.port)
    assert bench.duty == 0
    step = board.set_drive(9)
    ramp = board.set_drive(2, ramp_s=1.234)
    blocks = list(board.stream((ramp + 1000) / 500))
    assert (blocks[-1].drive_unit, blocks[-1].drive_is_measured) == ("V", False)
    drive_v = joined(blocks, "drive")
    assert not drive_v[:step].any()
    # The virtual converter gives a driven board 8 samples at a time, all at one duty.
    line_v = np.interp(np.arange(len(drive_v)), [ramp, ramp + 617], [9, 2])
    assert np.abs(drive_v - line_v)[ramp:].max() <= 8 * 7 / 617 + DUTY_STEP_V
    assert drive_v[-1] == pytest.approx(2, abs=DUTY_STEP_V)
    assert bench.duty == pytest.approx(2 / 12, abs=1 / 65535)


def test_the_maximum_is_kept_by_the_host_and_by_the_board(driven, bench):
    for level in (10.01, -1, np.nan):
        with pytest.raises(InputError, match="maximum of 10 V"):
            driven.set_drive(level)
    with pytest.raises(RunError, match="above the coil's maximum"):
        driven._session.request(messages.DRIVE, [messages.FULL_DUTY, 0, driven.coil.epoch])
    assert bench.duty == pytest.approx(0.5, abs=1e-4)
    driven.use_calibration(replace(CALIBRATION, coil=replace(CALIBRATION.coil, maximum=5)))
    wait_until(lambda: bench.duty == 0)


def test_it_is_not_driven_without_a_calibration_or_a_running_sensor(virtual, connect):
    board = connect(virtual(Wobble(calibration=replace(CALIBRATION, coil=None))).port)
    with pytest.raises(InputError, match="coil is not calibrated"):
        board.set_drive(1)
    board.use_calibration(CALIBRATION)
    board.feed([[0, 0, 0]])
    with pytest.raises(RunError, match="sensor is not running"):
        board.set_drive(1)
    board.stop()
    first = board.set_drive(1)
    assert joined(list(board.stream((first + 300) / 500)), "drive")[-1] == pytest.approx(
        1, abs=1e-3
    )


@pytest.mark.parametrize("ending", ["stop", "close"])
def test_it_goes_off_with_the_stream(driven, bench, ending):
    getattr(driven, ending)()
    assert bench.duty == 0


@pytest.mark.parametrize("offset", [3_000_000, -3_000_000])
def test_the_first_force_beyond_the_limit_trips_it_until_cleared(driven, bench, source, offset):
    driven.set_force_limit(4000)
    source.force_offset = offset
    blocks = stream_until(driven, Trip)
    (trip,) = events_of(blocks, Trip)
    blocks += driven.stream(0.1)
    assert (trip.cause, bench.duty) == ("force limit", 0)
    assert trip.sample == np.flatnonzero(np.abs(joined(blocks, "force_n")) >= 4000)[0]
    source.force_offset = 0
    with pytest.raises(RunError, match="clear the trip"):
        driven.set_drive(1)
    driven.clear_trip()
    driven.set_drive(1)
    assert not events_of(stream_to_end(driven), Trip)


@pytest.mark.parametrize(("offset", "limit_n"), [(9_000_000, None), (-9_000_000, 50_000)])
def test_a_clipped_load_cell_trips_it_with_no_limit_in_range(
    driven, bench, source, offset, limit_n
):
    driven.set_force_limit(limit_n)
    source.force_offset = offset
    blocks = [*stream_until(driven, Trip), *driven.stream(0.1)]
    (trip,) = events_of(blocks, Trip)
    assert (trip.cause, bench.duty) == ("sensor clipped", 0)
    assert trip.sample == np.flatnonzero(joined(blocks, "clipped")[:, 1])[0]


def test_trips_hold_at_a_drive_of_zero(bench, connect, source):
    board = connect(bench.port)
    board.coil.drive(0, 0, board.coil.epoch)
    source.force_offset = 9_000_000
    assert events_of(stream_until(board, Trip), Trip)


@pytest.mark.parametrize("stop", ["off", "stream", "trip", "replug", "reset", "silence", "host"])
def test_the_board_refuses_what_was_decided_before_a_stop(virtual, connect, source, stop):
    bench = virtual(source, fast=False)
    board = connect(bench.port, silence_s=1 if stop == "silence" else 60)
    board.start()
    if stop != "silence":  # That counts even while the coil is off.
        board.set_drive(6)
    decided = board.coil.epoch
    match stop:
        case "off":
            board.set_drive(0)
        case "stream":
            board.stop()
            board.start()
        case "trip":
            source.faults.append(messages.SENSOR_BAD_CRC)
            stream_until(board, Trip)
            board.clear_trip()
        case "replug":
            bench.unplug()
            bench.plug()
            stream_until(board, Reconnected)
        case "reset":
            bench.reset()
            stream_until(board, Reconnected)
        case "silence":
            with board._session.link._writing:
                time.sleep(2)
        case "host":
            board.close()
            board = connect(bench.port)
            board.start()
    for kind, fields in ((messages.DRIVE, [1000, 0]), (messages.START_CONTROL, [])):
        with pytest.raises(CoilStopped):
            board._session.request(kind, [*fields, decided])
    assert bench.duty == 0
    board.set_drive(3)
    wait_until(lambda: bench.duty)


def test_one_bad_reading_trips_it(driven, bench, source):
    source.faults.append(messages.SENSOR_BAD_CRC)
    blocks = stream_until(driven, Trip)
    assert [trip.cause for trip in events_of(blocks, Trip)] == ["sensor failed"]
    assert [fault.name for fault in events_of(blocks, Fault)] == ["bad CRC"]
    assert bench.duty == 0


def test_a_sensor_that_stops_trips_it_and_ends_the_stream(driven, bench, source):
    source.faults.append(messages.SENSOR_STOPPED)
    blocks = []
    with pytest.raises(RunError, match="converter stopped"):
        blocks.extend(driven.stream())
    assert (blocks[-1].health.trip, bench.duty) == ("sensor failed", 0)
    assert sum(map(len, blocks)) == source.given - 1


def test_a_host_that_falls_silent_trips_it(virtual, connect):
    bench = virtual(fast=False)
    board = connect(bench.port, silence_s=1)
    board.set_drive(6)
    bench.unplug()
    wait_until(lambda: bench.duty == 0)
    bench.plug()
    assert events_of(stream_until(board, Trip), Trip)[0].cause == "host silent"


@pytest.mark.parametrize("outage", ["reset", "replug"])
def test_the_drive_is_not_restored_after_an_outage(driven, bench, outage):
    if outage == "reset":
        bench.reset()
    else:
        bench.unplug()
        bench.plug()
    stream_until(driven, Reconnected)
    assert bench.duty == 0
    driven.set_drive(3)
    wait_until(lambda: bench.duty)

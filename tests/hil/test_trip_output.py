"""The trip output's rules. tests/pico has its times, and the watchdog."""

import pytest

from mrdamper import Reconnected, RunError, Trip
from tests.hil.sources import Wobble
from tests.hil.streams import events_of, stream_until, wait_until


@pytest.fixture
def source():
    return Wobble()


@pytest.fixture
def bench(virtual, source):
    return virtual(source, has_trip_output=True, fast=False)


@pytest.fixture
def board(bench, connect):
    board = connect(bench.port)
    assert not bench.trip_output
    board.start()
    wait_until(lambda: bench.trip_output)
    return board


def causes(blocks):
    return [trip.cause for trip in events_of(blocks, Trip)]


def test_an_alarm_drops_it_and_the_coil_until_it_is_cleared(bench, board):
    board.set_drive(6)
    board.raise_alarm()
    assert (bench.trip_output, bench.duty) == (False, 0)
    assert causes(stream_until(board, Trip)) == ["alarm"]
    board.stop()
    board.start()
    list(board.stream(0.2))
    assert not bench.trip_output
    with pytest.raises(RunError, match="clear the trip"):
        board.set_drive(6)
    board.clear_trip()
    wait_until(lambda: bench.trip_output)


def test_the_force_limit_holds_with_the_coil_off(bench, board, source):
    board.set_force_limit(4000)
    source.force_offset = 3_000_000
    assert causes(stream_until(board, Trip)) == ["force limit"]
    assert not bench.trip_output


def test_it_is_low_unless_the_boards_own_sensor_runs(bench, board):
    board.stop()
    assert not bench.trip_output
    board.start_on_timer()
    list(board.stream(0.2))
    assert not bench.trip_output


def test_it_does_not_rise_by_itself_after_a_reset(bench, board):
    bench.reset()
    blocks = [*stream_until(board, Reconnected), *board.stream(0.3)]
    assert (causes(blocks), bench.trip_output) == (["reset"], False)

"""The link as it really behaves."""

import threading
from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper import InputError, Loss, Reconnected, RunError, check_replay
from mrdamper.board.device import session
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_board.storage import CALIBRATION_FILES, Storage
from mrdamper_core import messages
from mrdamper_core.state import LEARNING
from mrdamper_hil.virtual.faults import LinkFaults
from tests.hil.sources import CALIBRATION, Wobble, wobble
from tests.hil.streams import (
    assert_all_accounted_for,
    events_of,
    joined,
    stall,
    stream_to_end,
    stream_until,
    wait_until,
)

BANNER = b"MPY: soft reboot\r\nMicroPython v1.25.0 on 2025-04-15; Raspberry Pi Pico\r\n"
TRANSPORTS = ["pty", "socket"]


@pytest.fixture
def source():
    return Wobble(numbered=True)


def assert_sound(blocks):
    assert_all_accounted_for(blocks)
    assert check_replay(blocks).is_exact
    assert blocks[-1].health.lost_samples == sum(it.missing for it in events_of(blocks, Loss))


def test_a_host_that_stops_reading_for_30_s_never_stalls_the_loop(virtual, connect, source):
    bench = virtual(source)
    board = connect(bench.port, buffer_s=0.5)
    blocks = list(board.stream(1))
    stall(bench, source, 30 * 500)
    blocks += [*stream_until(board, Loss), *board.stream(2), *stream_to_end(board)]
    assert_sound(blocks)
    losses, health = events_of(blocks, Loss), blocks[-1].health
    assert {loss.cause for loss in losses} == {"host too slow"}
    assert health.dropped == health.lost_samples > 28 * 500
    resumed = [block for block in blocks if block.first >= losses[-1].sample]
    assert (health.overruns, check_replay(resumed).unchecked) == (0, 0)

    # The estimators saw the samples that the host did not.
    whole = list(connect(virtual().port).feed(wobble(range(health.sample))[:, :3]))
    np.testing.assert_array_equal(whole[-1].report, blocks[-1].report)


def test_damaged_and_missing_bytes_cost_only_counted_samples(virtual, connect, source):
    bench = virtual(source, faults=LinkFaults(corrupt=1e-4, cut=3e-5))
    board = connect(bench.port)
    blocks = []
    for frozen in (True, False) * 3:
        blocks += board.stream(3)
        board.freeze(frozen)
    blocks += stream_to_end(board)
    assert_sound(blocks)
    assert {loss.cause for loss in events_of(blocks, Loss)} == {"link"}
    assert blocks[-1].health.bad_frames > 10


def test_commands_are_repeated_until_they_get_through(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    counts = wobble(range(4))[:, :3]
    blocks = board.feed(counts)
    bench.faults = LinkFaults(corrupt=1)
    threading.Timer(0.5, setattr, (bench, "faults", None)).start()
    np.testing.assert_array_equal(joined(list(blocks), "counts")[:, :3], counts)


def test_a_banner_in_mid_stream_costs_a_frame_at_most(virtual, connect, source):
    bench = virtual(source)
    board = connect(bench.port, buffer_s=0.5)
    blocks = list(board.stream(0.5))
    bench.inject(BANNER)
    blocks += [*board.stream(4), *stream_to_end(board)]
    assert_sound(blocks)
    assert blocks[-1].health.bad_frames == 1
    assert blocks[-1].health.lost_samples <= 8


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_unplugged_cable_leaves_an_exact_gap(virtual, connect, source, transport):
    bench = virtual(source, transport=transport)
    board = connect(bench.port, buffer_s=1)
    blocks = list(board.stream(1))
    bench.unplug()
    stall(bench, source, 1000)
    bench.plug()
    blocks += [*stream_until(board, Loss), *board.stream(3), *stream_to_end(board)]
    assert_sound(blocks)
    assert [event.was_reset for event in events_of(blocks, Reconnected)] == [False]
    assert blocks[-1].health.lost_samples >= 1000


@pytest.mark.parametrize("how", ["reset", "power cut", "ctrl-c"])
def test_after_a_restart_the_settings_are_back_and_the_gap_is_marked(virtual, connect, source, how):
    bench = virtual(source)
    board = connect(bench.port, rate_hz=250, settings=EstimatorSettings(lms_gain=0.5), buffer_s=1)
    board.warm_start([0, 0, 0, 0, 0, 0.5, 0, 0])
    board.freeze()
    blocks = list(board.stream(1))
    source.rate_hz = None
    if how == "ctrl-c":
        board._session.link.write(b"\x03")
    else:
        if how == "power cut":
            bench.unplug()
        bench.reset()
        bench.plug()
    blocks += [*stream_until(board, Reconnected), *board.stream(2), *stream_to_end(board)]
    assert_sound(blocks)
    assert [event.was_reset for event in events_of(blocks, Reconnected)] == [True]
    assert "reset" in [loss.cause for loss in events_of(blocks, Loss)]
    assert source.rate_hz == 250
    assert not (joined(blocks, "flags") >> 8 & LEARNING).any()
    np.testing.assert_allclose(blocks[-1].theta["lms"], [0, 0, 0, 0, 0, 0.5, 0, 0], atol=1e-4)


def test_a_board_that_stays_away_ends_the_stream_after_its_last_block(virtual, connect, source):
    bench = virtual(source)
    board = connect(bench.port, reconnect_s=0.2)
    blocks = list(board.stream(1))
    bench.unplug()
    with pytest.raises(RunError, match=r"not back within 0\.2 s"):
        blocks.extend(board.stream())
    assert_all_accounted_for(blocks)
    with pytest.raises(RunError, match="went away"):
        board.freeze()


def test_a_board_that_comes_back_with_another_calibration_is_refused(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    board.start()
    Storage(f"{bench.machine.folder}/", CALIBRATION_FILES).save(
        replace(CALIBRATION, note="new").to_json().encode()
    )
    bench.reset()
    with pytest.raises(RunError, match="came back with another"):
        list(board.stream())


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_second_reader_is_refused_and_costs_the_first_nothing(
    virtual, connect, source, transport
):
    bench = virtual(source, transport=transport, fast=False)
    board = connect(bench.port)
    blocks = list(board.stream(0.1))
    with pytest.raises(InputError, match="in use by another program"):
        mrdamper.connect(bench.port)
    blocks += [*board.stream(0.1), *stream_to_end(board)]
    assert_sound(blocks)
    assert blocks[-1].health.lost_samples == 0
    board.close()
    assert connect(bench.port).description == board.description


def test_a_port_with_no_firmware_says_what_to_do(virtual, monkeypatch):
    monkeypatch.setattr(session, "HELLO_TIMEOUT_S", 0.1)
    with pytest.raises(RunError, match=r"No mrdamper firmware answers.*mrdamper flash"):
        mrdamper.connect(virtual(faults=LinkFaults(corrupt=1)).port)


@pytest.mark.parametrize(
    ("host_is_ahead", "said"), [(1, "an older.*Run `mrdamper flash`"), (-1, "Upgrade mrdamper")]
)
def test_another_protocol_version_is_refused(virtual, monkeypatch, host_is_ahead, said):
    port = virtual().port
    monkeypatch.setattr(messages, "PROTOCOL_VERSION", messages.PROTOCOL_VERSION + host_is_ahead)
    with pytest.raises(InputError, match=said):
        mrdamper.connect(port)


def test_coil_off_with_the_cable_out_answers_at_once_and_holds(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    board.set_drive(6)
    bench.unplug()
    wait_until(lambda: not board.is_linked)
    board.set_drive(0)
    assert bench.duty == pytest.approx(0.5, abs=0.01)
    bench.plug()
    wait_until(lambda: board.is_linked and bench.duty == 0)

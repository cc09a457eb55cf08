"""A host that stops reading, and converters that fail, as the host comes to hear of them."""

import numpy as np
import pytest

from mrdamper.board.stream.events import Fault, Loss, Snapshot
from mrdamper.board.stream.replay_check import check_replay
from mrdamper.errors import RunError
from mrdamper.estimators.fixed_point import replay
from mrdamper_hil.pico.lockstep import LockstepHost

COUNTS_PER_VOLT = 2**23 / 1.2


def known_counts(samples):
    """Displacement, force and drive for any sample, so that those that never came are known too."""
    phase = 0.15 * np.asarray(samples) + 2 * np.sin(0.011 * np.asarray(samples))
    signals = np.sin(phase), np.tanh(3 * np.cos(phase)), 0.5 + 0.1 * np.sin(phase / 50)
    return np.rint(2e6 * np.stack(signals, axis=-1)).astype(np.int32)


@pytest.fixture
def host(rig):
    with LockstepHost(rig) as host:
        host.read_inputs = lambda _: list(known_counts(len(host.conversions) - 1) / COUNTS_PER_VOLT)
        yield host


def events(host, kind):
    return [event for block in host.blocks for event in block.events if isinstance(event, kind)]


def received(host):
    """The numbers of the samples that came, each of which must be what the converter saw."""
    numbers = np.concatenate([block.first + np.arange(len(block)) for block in host.blocks])
    counts = np.concatenate([block.counts[:, :3] for block in host.blocks])
    assert (counts == known_counts(numbers)).all()
    return numbers


@pytest.mark.parametrize(
    ("how", "seconds"),
    [
        ("unread", 3),
        ("closed", 1),
        *(pytest.param(*it, marks=pytest.mark.soak) for it in (("unread", 30), ("closed", 120))),
    ],
)
def test_a_host_that_stops_reading_costs_only_counted_frames(host, how, seconds):
    host.start()
    host.run(0.3)
    host.is_reading, host.is_pinging, host.pico.port_open = False, False, how != "closed"
    host.run(seconds)
    host.is_reading = host.pico.port_open = True
    host.run(0.5)

    numbers, losses = received(host), events(host, Loss)
    missing = numbers[-1] + 1 - len(numbers)
    assert len(host.conversions) - numbers[-1] < 32
    assert missing == sum(loss.missing for loss in losses) > 500 * (seconds - 0.6)
    assert host.health.overruns == host.health.bad_samples == 0
    if how == "unread":  # closing a port also throws away what USB had queued
        assert [loss.cause for loss in losses] == ["host too slow"]
        assert host.health.dropped == missing

    # Only estimators that saw every sample of the stall can predict these bits after it.
    state = events(host, Snapshot)[0].state.copy()
    expected, _ = replay(state, known_counts(np.arange(numbers[-1] + 1)))
    predictions = np.concatenate([block.prediction_counts for block in host.blocks])
    assert (predictions == expected[numbers]).all()
    assert check_replay(host.blocks).is_exact


@pytest.mark.parametrize(
    ("fault", "name"), [("absent", "absent"), ("stopped", "stopped"), ("bad-crc", "bad CRC")]
)
def test_a_converter_broken_from_the_start_gives_its_name_and_no_sample(host, fault, name):
    host.pico.break_converter(fault)
    with pytest.raises(RunError, match=name):
        host.start()
        host.run(0.5)
    assert [event.name for event in events(host, Fault)] == [name]
    assert not any(map(len, host.blocks))


@pytest.mark.parametrize(
    ("fault", "name"),
    [("stopped", "stopped"), ("bad-crc", "bad CRC"), ("brown-out", "misconfigured")],
)
def test_a_converter_that_fails_later_ends_the_stream_until_it_is_fixed(host, fault, name):
    host.start()
    host.run(0.1)
    good = len(host.conversions)
    host.pico.break_converter(fault)
    with pytest.raises(RunError, match="converter"):
        host.run(0.5)
    assert [event.name for event in events(host, Fault)] == [name]
    assert list(received(host)) == list(range(good))

    host.pico.break_converter("none")
    host.start()
    host.run(0.1)
    assert len(received(host)) > 30


def test_one_bad_crc_costs_one_named_sample(host):
    host.start()
    host.run(0.1)
    invalid = len(host.conversions)
    host.pico.break_converter("one-bad-crc")
    host.run(0.3)
    assert [event.name for event in events(host, Fault)] == ["bad CRC"]
    assert events(host, Loss) == [Loss(invalid + 1, 1, "sensor")]
    assert invalid not in received(host)
    assert check_replay(host.blocks).is_exact

"""Ways to read a stream, and what must hold of every one."""

import time

import numpy as np

from mrdamper import Calibration, Loss, Scale
from tests.hil.sources import wobble

PATIENCE_S = 120


def wait_until(is_so):
    deadline_s = time.monotonic() + PATIENCE_S
    while not is_so():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


def events_of(blocks, kind):
    return [event for block in blocks for event in block.events if isinstance(event, kind)]


def joined(blocks, name):
    return np.concatenate([getattr(block, name) for block in blocks])


def stream_until(board, kind):
    blocks = []
    for block in board.stream():
        blocks.append(block)
        if events_of([block], kind):
            return blocks
    raise AssertionError(f"the stream ended with no {kind.__name__}")


def stream_to_end(board):
    board.stop()
    return list(board.stream())


def counts_for(board, record):
    """The record as the board's own converter would give it, filling half its range."""
    counts, scales = np.zeros((len(record), 3), np.int32), {}
    signals = {"displacement": record.displacement_mm, "force": record.force_n}
    for column, (name, values) in enumerate(signals.items()):
        channel = board.description.channels[name]
        per_count = 4 * np.abs(values).max() / (channel.high - channel.low)
        scales[name] = Scale(per_count, (channel.high + channel.low) // 2)
        counts[:, column] = np.rint(scales[name].to_counts(values))
    board.use_calibration(Calibration(**scales))
    return counts


def assert_all_accounted_for(blocks):
    """Of a numbered `Wobble`: each sample is the source's, and each missing one is in a `Loss`.

    Only across a reset may the stream's numbers shift against the source's.
    """
    following, shift = 0, 0
    for block in blocks:
        for loss in events_of([block], Loss):
            assert loss.sample - loss.missing == following
            following = loss.sample
            shift = None if loss.cause == "reset" else shift
        if len(block):
            assert block.first == following
            following += len(block)
            shift = block.counts[0, 2] - block.first if shift is None else shift
            expected = wobble(np.arange(block.first, following) + shift)
            np.testing.assert_array_equal(block.counts, expected)
    assert following > 0


def stall(bench, source, samples):
    """Let the board take this many samples, whether or not its host reads them."""
    enough = source.given + samples
    bench.machine.waits_for_host = False
    wait_until(lambda: source.given >= enough)
    bench.machine.waits_for_host = True

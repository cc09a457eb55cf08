"""Everything that can go wrong with a link, again and again, while a recording is made."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from mrdamper import Loss, check_replay, open_recording
from mrdamper.board.stream.recorder import Recorder
from mrdamper_hil.virtual.faults import LinkFaults
from tests.hil.sources import Wobble
from tests.hil.streams import assert_all_accounted_for, stall

SPELL_S = 20


def make_trouble(spell, bench, board, source):
    match spell % 6:
        case 0:
            stall(bench, source, 5000)
        case 1:
            bench.inject(b"MPY: soft reboot\r\n")
            board.reset_estimators()
        case 2:
            bench.unplug()
            stall(bench, source, 1000)
            bench.plug()
        case 3:
            board.freeze(spell % 12 == 3)
        case 4:
            bench.reset()


@pytest.mark.parametrize("seconds", [120, pytest.param(3600, marks=pytest.mark.soak)])
def test_every_recorded_sample_is_right_and_every_missing_one_is_counted(
    virtual, connect, tmp_path, seconds
):
    source = Wobble(numbered=True)
    bench = virtual(source, faults=LinkFaults(corrupt=1e-5, cut=5e-6))
    # A replay resumes at the snapshot after each loss. These come by the count of samples, where
    # those that the host asks for come later on a busy computer.
    board = connect(bench.port, buffer_s=1, snapshot_hz=2)
    recorder, held_bytes = Recorder(tmp_path / "soak.mrd", board.description), []
    tracemalloc.start()
    try:
        for spell in range(seconds // SPELL_S):
            for block in board.stream(SPELL_S):
                recorder.add(block)
            make_trouble(spell, bench, board, source)
            held_bytes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    recorder.close()

    recording = open_recording(tmp_path / "soak.mrd")
    blocks, lost = list(recording.blocks()), Counter()
    for loss in recording.events(Loss):
        lost[loss.cause] += loss.missing
    assert_all_accounted_for(blocks)
    assert recording.samples + lost.total() == 500 * seconds
    assert lost.keys() == {"link", "host too slow", "reset"}
    replay = check_replay(blocks)
    assert replay.is_exact and replay.compared > 0.8 * recording.samples

    # The index wraps at sample 1,000, and the clock a second after each boot.
    clock_steps_s = np.diff([block.health.clock_s for block in blocks])
    assert 0 <= clock_steps_s.min() <= clock_steps_s.max() < 2**29 / 1e6
    early, late = np.array_split(held_bytes, 2)
    assert np.median(late) - np.median(early) < 300_000
    print(f"{recording.samples} recorded, lost {dict(lost)}, {replay}")
    print(f"The host held {np.median(early):.0f} bytes, and later {np.median(late):.0f}.")

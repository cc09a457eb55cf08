"""Works a stream's control out again on the host, and compares it with the board's."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream.block import NOT_CONTROLLED, Block
from mrdamper.board.stream.events import ControlSnapshot, ControlStarted
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.replay_check import ReplayCheck
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.errors import InputError
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import control_state as at

#: Each version adds words at the end, which change nothing while they are 0.
_WORDS_OF_VERSION = {1: at.LEAST_SHARE, at.CONTROL_VERSION: at.CONTROL_WORDS}


def check_control_replay(blocks: Iterable[Block]) -> ReplayCheck:
    """The wanted force, the reachable force and the duty of each controlled sample, to the bit.

    Samples between a loss and the controller's next snapshot are `unchecked`.
    """
    blocks = list(blocks)
    events = [event for block in blocks for event in block.events]
    starts = {it.sample: it for it in events if isinstance(it, ControlStarted)}
    memories = {it.sample: it.state for it in events if isinstance(it, ControlSnapshot)}
    if any(start.law["version"] not in _WORDS_OF_VERSION for start in starts.values()):
        raise InputError("This run was controlled by a later release. Replay it with that one.")
    result = ReplayCheck()
    for run in unbroken_runs(blocks):
        if run.control_counts is None:
            continue
        end = run.first + len(run)
        moments = sorted(it for it in {*starts, *memories} if run.first < it < end)
        words: Int32s | None = None
        for first, stop in pairwise([run.first, *moments, end]):
            if first in starts:
                words = _starting_words(starts[first])
            elif first in memories and words is not None:
                result.states_compared += 1
                result.states_different += any(words[: at.MEMORY_WORDS] != memories[first])
            elif first in memories and (earlier := [it for it in starts if it < first]):
                words = _starting_words(starts[max(earlier)])
                words[: at.MEMORY_WORDS] = memories[first]
            _compare(words, run.cut(first, stop), result)
    return result


def _starting_words(start: ControlStarted) -> Int32s:
    if start.state.shape != (_WORDS_OF_VERSION[start.law["version"]],):
        raise _damaged()
    return np.pad(start.state, (0, at.CONTROL_WORDS - len(start.state)))


def _damaged() -> InputError:
    return InputError("The controller's state in this recording is damaged.")


def _compare(words: Int32s | None, run: Block, result: ReplayCheck) -> None:
    assert run.control_counts is not None
    is_controlled = run.control_counts[:, 2] != NOT_CONTROLLED
    theirs = run.control_counts[is_controlled]
    if words is None:
        result.unchecked += len(theirs)
        return
    if not 0 <= words[at.LAW_STATES] <= at.MAX_LAW_STATES:
        raise _damaged()
    # A streamed force is the controller's third input, and is the wanted force.
    rows = np.column_stack([run.counts[is_controlled, :2], theirs[:, 0]]).astype(np.int32)
    ours = np.full(theirs.shape, NOT_CONTROLLED, dtype=np.int32)
    compile_for_host(run_controller)(words, rows.ravel(), len(rows), 1, ours.ravel(), at.WANTED, 3)
    result.compared += len(theirs)
    result.different += int((ours != theirs).any(axis=1).sum())

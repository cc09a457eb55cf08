"""Works a stream's control out again on the host, and compares it with the board's."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream.block import NOT_CONTROLLED, Block
from mrdamper.board.stream.events import ControlSnapshot, ControlStarted
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.replay_check import ReplayCheck
from mrdamper.control.released_words import in_todays_layout
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import control_state as at


def check_control_replay(blocks: Iterable[Block]) -> ReplayCheck:
    """Work a run's control out again on this computer, and compare it with the board's.

    The wanted force, the reachable force and the duty of each controlled sample must agree to the
    bit. Samples between a loss and the controller's next snapshot are `unchecked`.

    Args:
        blocks: Those of one stream, in order: live ones, or a recording's.

    Returns:
        A `ReplayCheck`, which `is_exact` if they agree.

    Example:
        >>> law = mrdamper.Law(friction_n=500)
        >>> done = mrdamper.control_force(board, "friction.mrd", law, 0.2, model="model.json")
        >>> mrdamper.check_control_replay(mrdamper.open_recording("friction.mrd").blocks()).is_exact
        True
    """
    blocks = list(blocks)
    events = [event for block in blocks for event in block.events]
    starts = {
        it.sample: in_todays_layout(it.state, it.law["version"])
        for it in events
        if isinstance(it, ControlStarted)
    }
    memories = {it.sample: it.state for it in events if isinstance(it, ControlSnapshot)}
    result = ReplayCheck()
    for run in unbroken_runs(blocks):
        if run.control_counts is None:
            continue
        end = run.first + len(run)
        moments = sorted(it for it in {*starts, *memories} if run.first < it < end)
        words: Int32s | None = None
        for first, stop in pairwise([run.first, *moments, end]):
            if first in starts:
                words = starts[first].copy()
            elif first in memories and words is not None:
                result.states_compared += 1
                result.states_different += any(words[: len(memories[first])] != memories[first])
            elif first in memories and (earlier := [it for it in starts if it < first]):
                words = starts[max(earlier)].copy()
                words[: len(memories[first])] = memories[first]
            _compare(words, run.cut(first, stop), result)
    return result


def _compare(words: Int32s | None, run: Block, result: ReplayCheck) -> None:
    assert run.control_counts is not None
    is_controlled = run.control_counts[:, 2] != NOT_CONTROLLED
    theirs = run.control_counts[is_controlled]
    if words is None:
        result.unchecked += len(theirs)
        return
    # A streamed force is the controller's third input, and is the wanted force.
    rows = np.column_stack([run.counts[is_controlled, :2], theirs[:, 0]]).astype(np.int32)
    ours = np.full(theirs.shape, NOT_CONTROLLED, dtype=np.int32)
    compile_for_host(run_controller)(words, rows.ravel(), len(rows), 1, ours.ravel(), at.WANTED, 3)
    result.compared += len(theirs)
    result.different += int((ours != theirs).any(axis=1).sum())

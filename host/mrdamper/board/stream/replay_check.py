"""Works a stream's estimates out again on the host, and compares them with the board's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream.block import NOT_CONTROLLED, Block
from mrdamper.board.stream.events import Patched, Snapshot
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.estimators import patches
from mrdamper.estimators.fixed_point import replay
from mrdamper_core.state import CLOSED_LOOP, FROZEN, REPORT, REPORT_WORDS


@dataclass
class ReplayCheck:
    """Counts of samples, and of states: reports of θ, and snapshots.

    Samples between a loss and the next snapshot are `unchecked`.
    """

    compared: int = 0
    different: int = 0
    unchecked: int = 0
    states_compared: int = 0
    states_different: int = 0

    @property
    def is_exact(self) -> bool:
        return self.compared > 0 and self.different == self.states_different == 0


def check_replay(blocks: Iterable[Block]) -> ReplayCheck:
    """Work a stream's estimates out again on this computer, and compare them with the board's.

    Args:
        blocks: Those of one stream, in order: live ones, or a recording's.

    Returns:
        A `ReplayCheck`, which `is_exact` if they agree to the bit.

    Example:
        >>> mrdamper.check_replay(mrdamper.open_recording("run.mrd").blocks()).is_exact
        True
    """
    blocks = list(blocks)
    replayer = _Replayer(blocks)
    for unbroken in unbroken_runs(blocks):
        replayer.check(unbroken)
    return replayer.result


class _Replayer:
    """Events come later than the samples that they precede, so all are gathered first."""

    def __init__(self, blocks: list[Block]) -> None:
        self.result = ReplayCheck()
        self._reports = {it.report_sample: it.report for it in blocks if it.report is not None}
        self._snapshots: dict[int, Int32s] = {}
        self._patches: dict[int, patches.Patch] = {}
        for event in (event for block in blocks for event in block.events):
            if isinstance(event, Snapshot):
                self._snapshots[event.sample] = event.state
            elif isinstance(event, Patched):
                self._patches[event.sample] = *self._patches.get(event.sample, ()), *event.runs
        switches = [
            later.first
            for earlier, later in pairwise(filter(len, blocks))
            if (earlier.control_counts is None) != (later.control_counts is None)
        ]
        self._moments = sorted({*self._reports, *self._snapshots, *self._patches, *switches})

    def check(self, run: Block) -> None:
        end = run.first + len(run)
        inner = slice(bisect_right(self._moments, run.first), bisect_left(self._moments, end))
        state = None
        for start, stop in pairwise([run.first, *self._moments[inner], end]):
            state = self._pass_moment(state, start)
            if state is None:
                self.result.unchecked += stop - start
            else:
                self._compare_samples(state, run, slice(start - run.first, stop - run.first))
        self._pass_moment(state, end)

    def _pass_moment(self, state: Int32s | None, sample: int) -> Int32s | None:
        """A snapshot may or may not hold its own sample's patches. Writing twice does no harm."""
        runs = self._patches.get(sample, ())
        if state is not None:
            if sample in self._reports and not runs:
                self._compare_states(state[REPORT : REPORT + REPORT_WORDS], self._reports[sample])
            patches.apply(runs, state)
        if sample not in self._snapshots:
            return state
        theirs = self._snapshots[sample].copy()
        patches.apply(runs, theirs)
        if state is not None:
            self._compare_states(state, theirs)
        return theirs

    def _compare_states(self, ours: Int32s, theirs: Int32s) -> None:
        self.result.states_compared += 1
        self.result.states_different += not np.array_equal(ours, theirs)

    def _compare_samples(self, state: Int32s, run: Block, span: slice) -> None:
        control = run.control_counts
        if control is not None and control[span.start, 2] != NOT_CONTROLLED:
            state[FROZEN] |= CLOSED_LOOP
        predictions, flags = replay(state, run.counts[span])
        state[FROZEN] &= ~CLOSED_LOOP
        differs = (predictions != run.prediction_counts[span]).any(axis=1)
        differs |= flags != run.flags[span] >> 8
        self.result.compared += len(differs)
        self.result.different += int(differs.sum())

"""A stream's past, from which the scene at any of its samples is derived.

A live run and a replay both go through here, and neither keeps an account of its own.
"""

import math
import threading
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from mrdamper.board.force_control.tracking import TrackingScore
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import ControlStarted, Patched
from mrdamper.board.stream.run_view import Status
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.regressor import Regressor
from mrdamper.views.monitor.coil_output import CoilEvent, CoilOutput, output_at
from mrdamper.views.monitor.log import Entry, entry_of_event
from mrdamper.views.monitor.scene import MOMENT_PERIOD_S, Moment, Phase, Scene
from mrdamper_core.state import LEARNING, PREDICTED

_SAMPLE, _FIRST = attrgetter("sample"), attrgetter("first")
# More than can happen between two reports of the board's health.
_LATEST_EVENTS = 100


class Timeline:
    """Any thread may add to it or look. `regressor` stands in until the first sample."""

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._lock = threading.Lock()
        self._blocks: list[Block] = []
        self._moments: list[Moment] = []
        self._entries: list[Entry] = []
        self._coil_events: list[CoilEvent] = []
        self._freezes: list[Patched] = []
        self._tracking: TrackingScore | None = None

    @property
    def end_sample(self) -> int:
        return self._blocks[-1].first + len(self._blocks[-1]) if self._blocks else 0

    def add(self, blocks: Sequence[Block], status: Status) -> None:
        """`status` is that of the view which these blocks have just gone through."""
        with self._lock:
            for block in blocks:
                self._add_events(block)
                self._score_control(block)
            self._blocks += filter(len, blocks)
            if status.latest is not None and any(map(len, blocks)):
                self._add_moment(status, status.latest)

    def log(self, entries: Iterable[Entry]) -> None:
        with self._lock:
            for entry in entries:
                insort(self._entries, entry, key=_SAMPLE)

    def forget(self, samples_s: float, moments_s: float, most_entries: int) -> None:
        """Keep no more than this, so that a run may last for weeks."""
        with self._lock:
            end, rate_hz = self.end_sample, self._regressor.front.rate_hz
            kept = bisect_right(self._blocks, end - samples_s * rate_hz, key=_FIRST) - 1
            del self._blocks[: max(kept, 0)]
            del self._moments[: bisect_left(self._moments, end - moments_s * rate_hz, key=_SAMPLE)]
            for events in (self._entries, self._coil_events, self._freezes):
                del events[:-most_entries]

    def scene(self, phase: Phase, facts: Mapping[str, Any], sample: int | None = None) -> Scene:
        """As things stood just before `sample`, or by default as they stand."""
        with self._lock:
            end = self.end_sample if sample is None else sample
            # The newest events may be ahead of the samples.
            until = math.inf if end >= self.end_sample else end
            blocks = self._blocks[: bisect_left(self._blocks, end, key=_FIRST)]
            moments = self._moments[: bisect_right(self._moments, until, key=_SAMPLE) or 1]
            passed = bisect_right(self._entries, until, key=_SAMPLE)
            regressor = self._regressor
            if blocks and (block := blocks[-1]).front_end:
                regressor = regressor_for(block.settings, block.front_end)
            return Scene(
                phase="gap" if blocks and blocks[-1].first + len(blocks[-1]) < end else phase,
                regressor=regressor,
                end_sample=end,
                blocks=blocks,
                moments=moments,
                entries=self._entries[:passed],
                later_entries=self._entries[passed:],
                output=self._output(blocks, end, until),
                lost_samples=_lost_samples(blocks, moments[-1], end) if moments else 0,
                is_frozen=self._is_frozen(blocks, until),
                facts=facts,
            )

    def _add_events(self, block: Block) -> None:
        for event in block.events:
            if entry := entry_of_event(event, block):
                insort(self._entries, entry, key=_SAMPLE)
            if isinstance(event, CoilEvent):
                insort(self._coil_events, event, key=_SAMPLE)
            elif isinstance(event, Patched) and event.action in ("freeze", "resume"):
                self._freezes.append(event)

    def _score_control(self, block: Block) -> None:
        """Each spell of control has a score of its own."""
        starts = any(isinstance(event, ControlStarted) for event in block.events)
        if starts or (not self._tracking and block.control_counts is not None):
            self._tracking = TrackingScore()
        if self._tracking:
            self._tracking.add(block)

    def _add_moment(self, status: Status, block: Block) -> None:
        """The newest moment moves along until it is far enough from the one before."""
        moments = self._moments
        if len(moments) > 1 and moments[-1].time_s - moments[-2].time_s < 0.75 * MOMENT_PERIOD_S:
            moments.pop()
        tracking = self._tracking.tracking() if self._tracking else None
        moments.append(Moment(moments[-1].number + 1 if moments else 0, status, block, tracking))

    def _output(self, blocks: Sequence[Block], end: int, until: float) -> CoilOutput:
        if not blocks:
            return CoilOutput(0.0, None, None)
        reports = (block.health for block in reversed(blocks) if block.health.sample <= until)
        passed = bisect_right(self._coil_events, until, key=_SAMPLE)
        events = self._coil_events[max(passed - _LATEST_EVENTS, 0) : passed]
        return output_at(end, next(reports, blocks[0].health), events, blocks[-1])

    def _is_frozen(self, blocks: Sequence[Block], until: float) -> bool:
        if passed := bisect_right(self._freezes, until, key=_SAMPLE):
            return self._freezes[passed - 1].action == "freeze"
        # They may have been frozen before the first sample.
        return bool(blocks and blocks[0].flags[0] >> 8 & (PREDICTED | LEARNING) == PREDICTED)


def _lost_samples(blocks: Sequence[Block], moment: Moment, end: int) -> int:
    """Those up to the `moment`, and those since, which may be part of a gap."""
    later = blocks[bisect_left(blocks, moment.sample, key=_FIRST) :]
    received = sum(min(len(block), end - block.first) for block in later)
    return moment.lost_samples + max(end - moment.sample - received, 0)

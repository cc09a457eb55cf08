"""A stream's past, from which the scene at any of its samples is derived.

A live run and a replay both go through here, and neither keeps an account of its own.
"""

import math
import threading
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Loss, Patched
from mrdamper.board.stream.run_view import Status
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.regressor import Regressor
from mrdamper.views.monitor.coil_output import (
    CoilEvent,
    CoilOutput,
    FoundOff,
    drive_has_gone,
    output_at,
)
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
        self._warnings: Sequence[str] = ()
        self._is_after_outage = False
        #: Beyond the last sample, if the stream ends in a gap.
        self.end_sample = 0

    def add(self, blocks: Sequence[Block], status: Status) -> None:
        """`status` is that of the view which these blocks have just gone through."""
        with self._lock:
            for block in blocks:
                self._add_events(block)
                if len(block):
                    self._add_samples(block)
            self._warnings = status.warnings
            self.end_sample = status.next_sample if self._blocks else 0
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
            is_in_gap = blocks and blocks[-1].end_sample < end
            return Scene(
                phase="gap" if is_in_gap and phase not in ("silent", "ended") else phase,
                regressor=regressor,
                end_sample=end,
                blocks=blocks,
                moments=moments,
                entries=self._entries[:passed],
                later_entries=self._entries[passed:],
                output=self._output(blocks, end, until),
                lost_samples=_lost_samples(blocks, moments[-1], end) if moments else 0,
                is_frozen=self._is_frozen(blocks, until),
                warnings=self._warnings if math.isinf(until) else moments[-1].status.warnings,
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
            elif isinstance(event, Loss) and event.is_outage(block.rate_hz):
                self._is_after_outage = True

    def _add_samples(self, block: Block) -> None:
        """What the board last reported of its output may not have outlasted an outage."""
        if self._is_after_outage and self._blocks:
            was_on = self._output(self._blocks, block.first, block.first).is_on
            if was_on and drive_has_gone(self._blocks[-1], block):
                insort(self._coil_events, FoundOff(block.first), key=_SAMPLE)
        self._is_after_outage = False
        self._blocks.append(block)

    def _add_moment(self, status: Status, block: Block) -> None:
        """The newest moment moves along until it is far enough from the one before."""
        moments = self._moments
        if len(moments) > 1 and moments[-1].time_s - moments[-2].time_s < 0.75 * MOMENT_PERIOD_S:
            moments.pop()
        moments.append(Moment(moments[-1].number + 1 if moments else 0, status, block))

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

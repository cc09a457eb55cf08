"""What viewers see of a stream. One thread adds blocks, and any number look, at their own pace."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import ControlStarted, Triggered
from mrdamper.board.stream.running_scores import RunningScores, Scores
from mrdamper.board.stream.tracking import Tracking, TrackingScore
from mrdamper.board.stream.warnings import StreamWarnings
from mrdamper.warning import CodedWarning
from mrdamper_core.state import MOVING

_HISTORY_S = 30.0
_MOST_BLOCKS = 10_000


@dataclass(frozen=True)
class ControlSpell:
    """The board's control from `first_sample` on, which has lasted until `end_sample` so far.

    `law` is as a recording keeps it, and is empty if control began before the first block.
    """

    law: dict[str, Any]
    tracking: Tracking
    first_sample: int
    end_sample: int


@dataclass(frozen=True, kw_only=True)
class Status:
    """`latest` is the newest block with samples: it has the drive, θ and health.

    `next_sample` lies beyond it if samples have been lost since. `control` is the latest spell.
    """

    samples: int
    lost_samples: int
    clipped_samples: int
    scores: Scores
    latest: Block | None
    warnings: tuple[str, ...]
    first_sample: int = 0
    next_sample: int = 0
    control: ControlSpell | None = None
    trigger_edges: int = 0
    first_trigger: Triggered | None = None


class RunView:
    """Running totals, and the last half minute of blocks."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self._lock = threading.Lock()
        self._scores = RunningScores()
        self._warnings = StreamWarnings(description)
        self._history: deque[Block] = deque(maxlen=_MOST_BLOCKS)
        self._blocks = self._samples = self._first_sample = self._next_sample = 0
        self._latest: Block | None = None
        self._has_moved = False
        self._trigger_edges = 0
        self._first_trigger: Triggered | None = None
        self._law: dict[str, Any] = {}
        self._tracking = TrackingScore()
        self._controlled_from = 0
        self._controlled_until: int | None = None

    def add(self, block: Block) -> None:
        with self._lock:
            self._scores.add(block)
            self._warnings.add(block)
            self._blocks += 1
            self._samples += len(block)
            self._next_sample = block.end_sample
            self._history.append(block)
            while block.first - self._history[0].first > _HISTORY_S * block.rate_hz:
                self._history.popleft()
            if len(block):
                if self._latest is None:
                    self._first_sample = block.first
                self._latest = block
            for event in block.events:
                if isinstance(event, Triggered):
                    self._trigger_edges += 1
                    self._first_trigger = self._first_trigger or event
                elif isinstance(event, ControlStarted):
                    self._law, self._tracking = event.law, TrackingScore()
                    self._controlled_from = self._controlled_until = event.sample
            self._tracking.add(block)
            if len(block) and block.control_counts is not None:
                self._controlled_until = block.end_sample
            self._has_moved = self._has_moved or bool((block.flags >> 8 & MOVING).any())

    def status(self) -> Status:
        with self._lock:
            return Status(
                samples=self._samples,
                lost_samples=self._warnings.lost_samples,
                clipped_samples=self._warnings.clipped_samples.total(),
                scores=self._scores.scores(),
                latest=self._latest,
                first_sample=self._first_sample,
                next_sample=self._next_sample,
                control=self._control(),
                trigger_edges=self._trigger_edges,
                first_trigger=self._first_trigger,
                warnings=(*self._warnings.warnings(), *self._stillness()),
            )

    def blocks_since(self, cursor: int = 0) -> tuple[list[Block], int]:
        """The blocks that came after `cursor` and are still held, and the cursor to give next."""
        with self._lock:
            held = list(self._history)
            return held[max(0, len(held) - (self._blocks - cursor)) :], self._blocks

    def _control(self) -> ControlSpell | None:
        if self._controlled_until is None:
            return None
        tracking = self._tracking.tracking()
        return ControlSpell(self._law, tracking, self._controlled_from, self._controlled_until)

    def _stillness(self) -> Iterator[str]:
        if self._latest and self._samples >= self._latest.rate_hz and not self._has_moved:
            yield CodedWarning(
                "little-motion",
                "The damper has not moved, so there is nothing to learn from. Start the actuator, "
                "or check the displacement with `mrdamper diagnose`.",
            )

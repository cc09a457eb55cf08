"""What viewers see of a stream. One thread adds blocks, and any number look, at their own pace."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Triggered
from mrdamper.board.stream.running_scores import RunningScores, Scores
from mrdamper.board.stream.warnings import StreamWarnings
from mrdamper.warning import CodedWarning
from mrdamper_core.state import MOVING

_HISTORY_S = 30.0
_MOST_BLOCKS = 10_000


@dataclass(frozen=True, kw_only=True)
class Status:
    """`latest` is the newest block with samples: it has the time, drive, θ and health."""

    samples: int
    lost_samples: int
    clipped_samples: int
    scores: Scores
    latest: Block | None
    warnings: tuple[str, ...]
    first_sample: int = 0
    trigger_edges: int = 0
    first_trigger: Triggered | None = None

    @property
    def next_sample(self) -> int:
        return 0 if self.latest is None else self.latest.first + len(self.latest)


class RunView:
    """Running totals, and the last half minute of blocks."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self._lock = threading.Lock()
        self._scores = RunningScores()
        self._warnings = StreamWarnings(description)
        self._history: deque[Block] = deque(maxlen=_MOST_BLOCKS)
        self._blocks = self._samples = self._first_sample = 0
        self._latest: Block | None = None
        self._has_moved = False
        self._trigger_edges = 0
        self._first_trigger: Triggered | None = None

    def add(self, block: Block) -> None:
        with self._lock:
            self._scores.add(block)
            self._warnings.add(block)
            self._blocks += 1
            self._samples += len(block)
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
            self._has_moved = self._has_moved or bool((block.flags >> 8 & MOVING).any())

    def status(self) -> Status:
        with self._lock:
            return Status(
                samples=self._samples,
                lost_samples=self._warnings.lost_samples.total(),
                clipped_samples=self._warnings.clipped_samples.total(),
                scores=self._scores.scores(),
                latest=self._latest,
                first_sample=self._first_sample,
                trigger_edges=self._trigger_edges,
                first_trigger=self._first_trigger,
                warnings=(*self._warnings.warnings(), *self._stillness()),
            )

    def blocks_since(self, cursor: int = 0) -> tuple[list[Block], int]:
        """The blocks that came after `cursor` and are still held, and the cursor to give next."""
        with self._lock:
            held = list(self._history)
            return held[max(0, len(held) - (self._blocks - cursor)) :], self._blocks

    def _stillness(self) -> Iterator[str]:
        if self._latest and self._samples >= self._latest.rate_hz and not self._has_moved:
            yield CodedWarning(
                "little-motion",
                "The damper has not moved, so there is nothing to learn from. Start the actuator, "
                "or check the displacement with `mrdamper diagnose`.",
            )

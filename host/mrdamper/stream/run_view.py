"""What viewers see of a stream. One thread adds blocks, and any number look, at their own pace."""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from mrdamper.stream.block import Block
from mrdamper.stream.description import Description
from mrdamper.stream.running_scores import RunningScores, Scores
from mrdamper.stream.warnings import Cautions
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

    @property
    def next_sample(self) -> int:
        return 0 if self.latest is None else self.latest.first + len(self.latest)


class RunView:
    """Running totals, and the last half minute of blocks."""

    def __init__(self, description: Description) -> None:
        self._lock = threading.Lock()
        self._scores = RunningScores()
        self._cautions = Cautions(description)
        self._history: deque[Block] = deque(maxlen=_MOST_BLOCKS)
        self._blocks = self._samples = 0
        self._latest: Block | None = None
        self._has_moved = False

    def add(self, block: Block) -> None:
        with self._lock:
            self._scores.add(block)
            self._cautions.add(block)
            self._blocks += 1
            self._samples += len(block)
            self._history.append(block)
            while block.first - self._history[0].first > _HISTORY_S * block.rate_hz:
                self._history.popleft()
            if len(block):
                self._latest = block
            self._has_moved = self._has_moved or bool((block.flags >> 8 & MOVING).any())

    def status(self) -> Status:
        with self._lock:
            return Status(
                samples=self._samples,
                lost_samples=self._cautions.lost_samples.total(),
                clipped_samples=self._cautions.clipped_samples.total(),
                scores=self._scores.scores(),
                latest=self._latest,
                warnings=(*self._cautions.warnings(), *self._stillness()),
            )

    def blocks_since(self, cursor: int = 0) -> tuple[list[Block], int]:
        """The blocks that came after `cursor` and are still held, and the cursor to give next."""
        with self._lock:
            held = list(self._history)
            return held[max(0, len(held) - (self._blocks - cursor)) :], self._blocks

    def _stillness(self) -> Iterator[str]:
        if self._latest and self._samples >= self._latest.rate_hz and not self._has_moved:
            yield (
                "The damper has not moved, so there is nothing to learn from. Start the actuator, "
                "or check the displacement with `mrdamper diagnose`."
            )

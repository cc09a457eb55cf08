"""A recording streamed again from start to end, for the terminal and for other programs."""

import math
import time
from pathlib import Path
from typing import Self

from mrdamper.board.stream.events import Health
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.run_view import RunView
from mrdamper.estimators.settings import EstimatorSettings

# Well within what a view holds, so that whoever looks after each `wait` misses nothing.
_MOST_AT_ONCE_S = 10.0


class Rerun:
    """Stands in for a live run and its board. It moves on only within `wait`."""

    def __init__(self, path: Path, seconds: float | None = None, *, fast: bool = False) -> None:
        recording = open_recording(path)
        self.description, self.rate_hz = recording.description, recording.rate_hz
        self.settings, self.health = EstimatorSettings(), Health()
        self.view = RunView(self.description)
        self.warnings, self.was_stopped = recording.warnings, False
        self._blocks = (block for block in recording.blocks())
        self._next = next(self._blocks, None)
        self._first = self._next.first if self._next is not None else 0
        self._seconds, self._fast = seconds or math.inf, fast
        self._played_s = 0.0
        self._began_s = time.monotonic()

    @property
    def board(self) -> Self:
        return self

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether the recording has ended."""
        self._played_s += _MOST_AT_ONCE_S
        if not self._fast:
            time.sleep(timeout_s or 0)
            self._played_s = min(self._played_s, time.monotonic() - self._began_s)
        while (block := self._next) is not None:
            time_s = (block.first - self._first) / self.rate_hz
            if time_s >= self._seconds:
                break
            if time_s > self._played_s:
                return False
            self.view.add(block)
            self.settings, self.health = block.settings, block.health
            self._next = next(self._blocks, None)
        return True

    def ask_to_stop(self, ending: str = "") -> None:
        self._seconds, self.was_stopped = 0, True

    def stop(self, ending: str = "") -> None:
        self._blocks.close()

"""A recording played into a view, as a `LiveRun` does with a board's stream."""

import math
from collections.abc import Iterator
from pathlib import Path

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Health
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.run_summary import RunSummary, summarise
from mrdamper.board.stream.run_view import RunView


class Player:
    def __init__(self, path: Path | str) -> None:
        self.recording = open_recording(path)
        self.view = RunView(self.recording.description)
        self._health = Health()

    def blocks(self, seconds: float = math.inf) -> Iterator[Block]:
        """Those that begin in its first `seconds`. Each is added to the view first."""
        for block in self.recording.blocks():
            if self.time_s(block) >= seconds:
                return
            self.view.add(block)
            self._health = block.health
            yield block

    def time_s(self, block: Block) -> float:
        """From the recording's start to the block's."""
        return (block.first - self.recording.first_sample) / block.rate_hz

    def summary(self) -> RunSummary:
        return summarise(self.view, self._health, self.recording.warnings)

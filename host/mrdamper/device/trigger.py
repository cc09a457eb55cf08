"""The trigger input: its edges, read from the samples' flags, and a run that waits for one."""

import math
from collections.abc import Iterator
from typing import Literal

from mrdamper.errors import InputError
from mrdamper.stream.block import Block
from mrdamper.stream.events import Triggered
from mrdamper_core.messages import TRIGGER_EDGE, TRIGGER_HIGH

Edge = Literal["rising", "falling", "either"]

_RISING: dict[Edge, set[bool]] = {"rising": {True}, "falling": {False}, "either": {True, False}}


class TriggerWatch:
    """Every sample carries the level too, so an edge among lost samples still shows."""

    def __init__(self) -> None:
        self._was_high: bool | None = None

    def edges(self, first: int, flags: list[int]) -> Iterator[Triggered]:
        for sample, bits in enumerate(flags, first):
            is_high = bool(bits & TRIGGER_HIGH)
            if bits & TRIGGER_EDGE:
                if is_high == self._was_high:  # a pulse that was shorter than a sample
                    yield Triggered(sample, not is_high)
                yield Triggered(sample, is_high)
            elif self._was_high not in (None, is_high):
                yield Triggered(sample, is_high, in_gap=True)
            self._was_high = is_high


class TriggerGate:
    """Passes `samples` of a stream, or all, from the first such `edge` on."""

    def __init__(self, edge: Edge, samples: int | None) -> None:
        if edge not in _RISING:
            raise InputError(f"There is no edge {edge!r}. Choose rising, falling or either.")
        self.has_closed = False
        self._rising, self._samples = _RISING[edge], samples or math.inf
        self._start: int | None = None

    def pass_on(self, block: Block) -> Block | None:
        for event in block.events:
            if (
                self._start is None
                and isinstance(event, Triggered)
                and event.rising in self._rising
            ):
                self._start = event.sample
        if self._start is None:
            return None
        stop = self._start + self._samples
        self.has_closed = block.first + len(block) >= stop
        return block.cut(self._start, stop)

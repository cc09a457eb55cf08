"""The trigger input's edges, read from the samples' flags."""

from collections.abc import Iterator
from typing import Literal

from mrdamper.board.stream.events import Triggered
from mrdamper.errors import InputError
from mrdamper_core.messages import TRIGGER_EDGE, TRIGGER_HIGH

Edge = Literal["rising", "falling", "either"]

_RISING: dict[Edge, set[bool]] = {"rising": {True}, "falling": {False}, "either": {True, False}}


class EdgeDetector:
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


def rising_of(edge: Edge) -> set[bool]:
    """The values of `Triggered.rising` that count as such an edge."""
    if edge not in _RISING:
        raise InputError(f"There is no edge {edge!r}. Choose rising, falling or either.")
    return _RISING[edge]

"""What the host adds to a recording, beside the board's own events."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Note:
    sample: int
    text: str


@dataclass(frozen=True)
class StageBegan:
    """A sweep moved on to its next held level, ramp, steps or random drive."""

    sample: int
    name: str


@dataclass(frozen=True)
class LevelHeld:
    """From `sample` up to `end_sample`, a sweep's drive had settled at `level`.

    That span is `cycles` whole cycles of the motion, or None if the level was held by the clock.
    """

    sample: int
    end_sample: int
    level: float
    cycles: int | None


@dataclass(frozen=True)
class Quantified:
    """The physical regressor's quantities as they were shown, for readers other than mrdamper."""

    sample: int
    quantities: list[dict[str, Any]]


Mark = Note | StageBegan | LevelHeld | Quantified

"""What the host adds to a recording, beside the board's own events."""

from dataclasses import dataclass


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


Mark = Note | StageBegan | LevelHeld

"""How long work tells its caller where it is."""

from collections.abc import Callable

#: Takes the stage in words, and the share that is done, from 0 to 1, or None if that is unknown.
Progress = Callable[[str, float | None], None]


def no_progress(stage: str, fraction: float | None) -> None:
    """For a caller who does not ask."""

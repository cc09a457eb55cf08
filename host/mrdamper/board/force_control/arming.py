"""What a board's controller starts from, and what a recording says of it."""

from dataclasses import dataclass
from typing import Any

from mrdamper.arrays import Int32s
from mrdamper.board.force_control.commissioning import loop_delay_s
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.control.law import Law
from mrdamper.control.tracker_model import TrackerModel
from mrdamper.control.tracker_words import control_words
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.tables import Result
from mrdamper_core import control_state as at

#: The host learns that control has started a little after the board does.
_FIRST_FORCE_S = 1.0


@dataclass(frozen=True)
class StreamedForce(Result):
    """Takes the place of a `Law` when your program sends the wanted force, as in a hybrid test.

    Each force holds until the next. Send them with `ControlSession.want`.

    Args:
        patience_s: The board turns the coil off if none comes for this long, in s.

    Example:
        >>> streamed = mrdamper.StreamedForce(patience_s=0.2)
        >>> session = mrdamper.ControlSession(mrdamper.LiveRun(board), streamed)
    """

    patience_s: float = 0.1

    def __post_init__(self) -> None:
        if not 0.01 <= self.patience_s <= 10:
            raise InputError(f"patience_s must be from 0.01 to 10, not {self.patience_s:g}.")

    def describe(self, drive_unit: str = "") -> str:
        return "a force that the host streams"

    def _computed(self) -> dict[str, Any]:
        return {"streamed": True}


def starting_words(
    model: TrackerModel,
    law: Law | StreamedForce,
    front: FrontEnd,
    coil: CoilCalibration,
    max_power_percent: float | None = None,
) -> Int32s:
    words = control_words(
        model,
        law if isinstance(law, Law) else None,
        front,
        delay_s=loop_delay_s(front.rate_hz),
        max_duty=round(model.max_drive / coil.scale.per_count),
        max_power_percent=max_power_percent,
    )
    if isinstance(law, StreamedForce):
        words[at.PATIENCE_SAMPLES] = round(law.patience_s * front.rate_hz)
        words[at.UNTIL_STALE] = round(max(law.patience_s, _FIRST_FORCE_S) * front.rate_hz)
        words[at.STREAMED_FORCE] = words[at.FORCE_ZERO]
        words[at.DEMAND_LEAD] = 0  # Its steps come at the host's pace, and have no slope.
    return words


def law_document(
    law: Law | StreamedForce,
    model: TrackerModel,
    max_power_percent: float | None = None,
    drive_unit: str = "",
) -> dict[str, Any]:
    """What a recording keeps of the law."""
    return {
        "version": at.CONTROL_VERSION,
        "description": law.describe(drive_unit),
        **law.as_dict(),
        "max_drive": model.max_drive,
        "max_power_percent": max_power_percent,
    }

"""How much runs of one damper differ in strength and in force zero, beyond what a fit follows."""

import math
from collections.abc import Sequence

from mrdamper.models.damper import DamperModel, Scatter
from mrdamper.records.drive_levels import drive_varies, level_groups
from mrdamper.records.record import Record
from mrdamper.scores import Score

#: A gain, an exponent and saturation let the drive's law pass through this many levels.
_LEVELS_FITTED = 4


def scatter_of(model: DamperModel, scored: Sequence[tuple[Score, Record]]) -> Scatter | None:
    """None if the fit could follow every run. Each is scored less the model's force offset."""
    scored = [(score, run) for score, run in scored if math.isfinite(score.strength)]
    drives = [run.drive for _, run in scored if run.drive is not None and model.needs_drive]
    levels = level_groups([float(drive.mean()) for drive in drives if not drive_varies(drive)])
    # The fit has taken so many of the strengths for an effect of drive or temperature.
    freedom = len(scored) - min(max(len(levels), 1), _LEVELS_FITTED) - model.needs_temperature
    if freedom < 1:
        return None
    return Scatter(
        strength=math.sqrt(sum((score.strength - 1) ** 2 for score, _ in scored) / freedom),
        offset_n=math.sqrt(sum(score.offset_n**2 for score, _ in scored) / (len(scored) - 1)),
        runs=len(scored),
        degrees_of_freedom=freedom,
    )

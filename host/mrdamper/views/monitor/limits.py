"""What the coil may be given from a page. Its form can tighten these, but never loosen them."""

import math
from dataclasses import astuple, dataclass

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.errors import InputError


@dataclass(frozen=True)
class Limits:
    """As `ControlSession` takes them. None is no limit."""

    max_drive: float | None = None
    max_power_percent: float | None = None
    force_limit_n: float | None = None

    def __post_init__(self) -> None:
        for limit in astuple(self):
            if limit is not None and not limit > 0:
                raise InputError(f"A limit must be above 0, not {limit:g}. For none, leave it out.")

    def tightened(self, other: "Limits") -> "Limits":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Limits(*(min(filter(None, pair), default=None) for pair in pairs))

    def highest_drive(self, coil: CoilCalibration) -> float:
        return min(self.max_drive or math.inf, coil.maximum)

    def highest_steady_drive(self, coil: CoilCalibration) -> float:
        return self.highest_drive(coil) * math.sqrt(min(self.max_power_percent or 100, 100) / 100)

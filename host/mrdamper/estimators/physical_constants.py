"""The constants that shape the physical regressor's terms, and that RLS cannot learn."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from mrdamper.errors import InputError
from mrdamper.models.drive import drive_law

_LIMITS = {
    "soft_rho_per_mm": (1e-9, 1e9),
    "stiff_rho_per_mm": (1e-9, 1e9),
    "creep_velocity_mm_s": (1e-9, 1e9),
    "thinning_velocity_mm_s": (1e-9, 1e9),
    "full_drive": (1e-9, 1e9),
    "drive_exponent": (0.05, 20.0),
    "drive_saturation": (0.0, 1000.0),
    "rise_time_s": (0.0, 1000.0),
    "fall_time_s": (0.0, 1000.0),
}
#: A typical test, for want of any better knowledge.
_TYPICAL_FREQUENCY_HZ = 2.0
_THINNING_SHARE_OF_PEAK = 0.15


@dataclass(frozen=True, kw_only=True)
class PhysicalConstants:
    """The constants of the `physical` model (docs/estimators.md).

    `full_drive` is in V or A; if None, it is the range of the drive's channel. Without
    `uses_drive`, the regressor has no terms for the drive even where there is one.
    """

    soft_rho_per_mm: float
    stiff_rho_per_mm: float
    creep_velocity_mm_s: float
    thinning_velocity_mm_s: float
    uses_drive: bool = True
    full_drive: float | None = None
    drive_exponent: float = 1.0
    drive_saturation: float = 0.0
    rise_time_s: float = 0.005
    fall_time_s: float = 0.015

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")

    @classmethod
    def for_motion(cls, amplitude_mm: float, peak_mm_s: float | None = None) -> "PhysicalConstants":
        """Constants that suit most dampers in a motion of this size."""
        peak_mm_s = peak_mm_s or 2 * math.pi * _TYPICAL_FREQUENCY_HZ * amplitude_mm
        return cls(
            soft_rho_per_mm=6 / amplitude_mm,
            stiff_rho_per_mm=384 / amplitude_mm,
            creep_velocity_mm_s=0.02 * peak_mm_s,
            thinning_velocity_mm_s=_THINNING_SHARE_OF_PEAK * peak_mm_s,
        )

    @property
    def peak_velocity_mm_s(self) -> float:
        """Roughly that of the motion which they suit."""
        return self.thinning_velocity_mm_s / _THINNING_SHARE_OF_PEAK

    def level_at(self, share_of_full_drive: float) -> float:
        named: Any = SimpleNamespace(**self.as_parameters())
        return drive_law(named, share_of_full_drive)

    def as_parameters(self) -> dict[str, float]:
        """By the model's names."""
        return {
            "soft_rho": self.soft_rho_per_mm,
            "stiff_rho": self.stiff_rho_per_mm,
            "creep_velocity": self.creep_velocity_mm_s,
            "thinning_velocity": self.thinning_velocity_mm_s,
            "full_drive": self.full_drive or 1.0,
            "drive_exponent": self.drive_exponent,
            "drive_saturation": self.drive_saturation,
            "rise_time": self.rise_time_s,
            "fall_time": self.fall_time_s,
        }

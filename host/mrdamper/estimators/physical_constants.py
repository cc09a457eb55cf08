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
    """The constants that shape the physical regressor's terms. `tune_physical` finds them.

    docs/estimators.md has the equations.

    Args:
        soft_rho_per_mm: ρ of the softest of the four friction states, in 1/mm.
        stiff_rho_per_mm: ρ of the stiffest, in 1/mm.
        creep_velocity_mm_s: How fast the friction states relax at rest, in mm/s.
        thinning_velocity_mm_s: v₀, the speed at which the fluid thins, in mm/s.
        uses_drive: If false, the regressor has no terms for the drive, even where there is one.
        full_drive: The drive that counts as full, in V or A. By default, its channel's range.
        drive_exponent: The power of the drive by which the force grows.
        drive_saturation: How strongly that growth levels off. With 0 it does not.
        rise_time_s: The coil's time constant as the drive rises, in s.
        fall_time_s: Its time constant as the drive falls, in s.

    Example:
        >>> constants = mrdamper.PhysicalConstants(
        ...     soft_rho_per_mm=0.4,
        ...     stiff_rho_per_mm=25,
        ...     creep_velocity_mm_s=4,
        ...     thinning_velocity_mm_s=30,
        ... )
        >>> settings = mrdamper.EstimatorSettings(regressor="physical", physical=constants)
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

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PhysicalConstants:
    """The physical regressor's fixed constants."""

    stroke_mm: float

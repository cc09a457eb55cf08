"""How the counts that the estimators see stand for physical units."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.records.record import Record

#: The kernels take counts within ±2**23.
COUNT_LIMIT = 1 << 23


@dataclass(frozen=True)
class Scale:
    """How a converter's counts stand for a quantity: value = per_count × (counts − zero_counts).

    Args:
        per_count: The quantity for one count, in its own unit. It is negative for a reversed
            sensor.
        zero_counts: The counts at which the quantity is 0.

    Example:
        >>> force = mrdamper.Scale(per_count=0.5, zero_counts=100)
    """

    per_count: float
    zero_counts: float = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.per_count + self.zero_counts) and self.per_count):
            raise InputError(f"{self} needs a finite zero and a finite gain other than 0.")

    def to_units(self, counts: ArrayLike) -> Floats:
        """Convert counts to the quantity.

        Args:
            counts: One reading, or an array of them.

        Returns:
            The values, in the quantity's unit.

        Example:
            >>> mrdamper.Scale(0.5, zero_counts=100).to_units([100, 104])
            array([0., 2.])
        """
        return (np.asarray(counts, dtype=np.float64) - self.zero_counts) * self.per_count

    def to_counts(self, values: ArrayLike) -> Floats:
        """Convert the quantity to counts.

        Args:
            values: One value or an array of them, in the quantity's unit.

        Returns:
            The counts, neither rounded nor clipped.

        Example:
            >>> mrdamper.Scale(0.5, zero_counts=100).to_counts([0, 2])
            array([100., 104.])
        """
        return np.asarray(values, dtype=np.float64) / self.per_count + self.zero_counts


@dataclass(frozen=True)
class Axis(Scale):
    """The scale of a converter that spans ±`half_span_counts`."""

    half_span_counts: float = COUNT_LIMIT

    @classmethod
    def fitted_to(cls, values: Floats) -> "Axis":
        """A 24-bit converter whose range is twice the peak."""
        peak = float(max(values.max(), -values.min()))
        return cls(2 * (peak or 1.0) / COUNT_LIMIT)

    def whole_counts(self, value: float) -> int:
        return int(np.clip(np.rint(self.to_counts(value)), -COUNT_LIMIT, COUNT_LIMIT))


@dataclass(frozen=True)
class FrontEnd:
    """Axes in mm, N, and V or A. `drive` is None where no drive is known."""

    rate_hz: float
    displacement: Axis
    force: Axis
    drive: Axis | None = None

    @classmethod
    def fitted_to(cls, record: Record) -> "FrontEnd":
        return cls(
            record.rate_hz,
            Axis.fitted_to(record.displacement_mm),
            Axis.fitted_to(record.force_n),
            None if record.drive is None else Axis.fitted_to(record.drive),
        )

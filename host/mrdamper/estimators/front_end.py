"""How the counts that the estimators see stand for physical units."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record

#: The kernels take counts within ±2**23.
COUNT_LIMIT = 1 << 23


@dataclass(frozen=True)
class Axis:
    """value = per_count × (counts − zero_counts). The converter spans ±`half_span_counts`."""

    per_count: float
    zero_counts: float = 0.0
    half_span_counts: float = COUNT_LIMIT

    @classmethod
    def fitted_to(cls, values: Floats) -> "Axis":
        """A 24-bit converter whose range is twice the peak."""
        peak = float(max(values.max(), -values.min()))
        return cls(2 * (peak or 1.0) / COUNT_LIMIT)

    def to_counts(self, values: Floats) -> Floats:
        return values / self.per_count + self.zero_counts

    def to_units(self, counts: Floats) -> Floats:
        return (counts - self.zero_counts) * self.per_count

    def whole_counts(self, value: float) -> int:
        return int(
            np.clip(round(value / self.per_count + self.zero_counts), -COUNT_LIMIT, COUNT_LIMIT)
        )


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

"""A motion as its strokes, from each reversal to the next: how many, and how much they vary."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.records.noise import denoised
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

#: A stroke below this share of the motion's amplitude may be noise.
_SMALLEST = 0.05
#: The upper quartile of the speeds over the lower. A sine has 1, and random motion about 2.
_VARIED = 1.3


@dataclass(frozen=True, eq=False)
class Strokes:
    """The sample at which each stroke ends, its duration, and its mean speed."""

    ends: Indices
    seconds: Floats
    speeds_mm_s: Floats

    @classmethod
    def of(cls, record: Record) -> "Strokes":
        position_mm = denoised(record.displacement_mm)
        reversals = np.flatnonzero(np.diff(np.diff(position_mm) > 0)) + 1
        travel_mm = np.abs(np.diff(position_mm[reversals]))
        seconds = np.diff(reversals) / record.rate_hz
        real = travel_mm > _SMALLEST * amplitude(position_mm)
        return cls(reversals[1:][real], seconds[real], (travel_mm / seconds)[real])

    @property
    def period_s(self) -> float:
        return 2 * float(np.median(self.seconds)) if len(self.ends) else 0.0

    @property
    def speed_ratio(self) -> float:
        """Quartiles pass over the few strokes in which an actuator starts or stops a sine."""
        slow, fast = np.quantile(self.speeds_mm_s, [0.25, 0.75]) if len(self.ends) else (1, 1)
        return float(fast / slow)

    @property
    def vary(self) -> bool:
        return self.speed_ratio >= _VARIED

    @property
    def cycles(self) -> float:
        return len(self.ends) / 2

    def after(self, sample: float) -> "Strokes":
        later = self.ends > sample
        return Strokes(self.ends[later], self.seconds[later], self.speeds_mm_s[later])

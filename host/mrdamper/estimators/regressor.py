"""What the host must know of a regressor, to set the board up and to run a float64 twin."""

import math
from abc import ABC, abstractmethod

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.estimators.settings import EstimatorSettings

#: Without a scale, no peak is taken to be below this part of the converter's range.
_SMALLEST_PEAK = 2.0**-12


class Regressor(ABC):
    """Terms are in the board's *raw* units, which `units_per_raw` turns into mm, s and N."""

    code: int
    names: tuple[str, ...]
    theta_units: tuple[str, ...]
    #: Samples after a gap for which there is no prediction.
    lags: int
    theta_bits: int
    floor_bits: int
    rest_floor_bits: int

    def __init__(self, settings: EstimatorSettings, front: FrontEnd) -> None:
        self.settings = settings
        self.front = front

    @property
    @abstractmethod
    def units_per_raw(self) -> Floats: ...

    @property
    @abstractmethod
    def smallest_peaks(self) -> Floats: ...

    @abstractmethod
    def form(self, displacement: Floats, force: Floats, drive: Floats) -> Floats:
        """A row of raw terms for each sample, carrying on from the last call.

        The arguments are counts less the offsets.
        """

    @abstractmethod
    def forget_history(self) -> None: ...

    @property
    def start_theta(self) -> Floats:
        """In raw units."""
        return np.zeros(len(self.names))

    @property
    def constant_words(self) -> list[int]:
        return []

    @property
    def theta_per_raw(self) -> Floats:
        return self.front.force.per_count / self.units_per_raw

    @property
    def offset_counts(self) -> tuple[int, int, int]:
        front = self.front
        return (
            front.displacement.whole_counts(self.settings.displacement_offset_mm),
            front.force.whole_counts(self.settings.force_offset_n),
            front.drive.whole_counts(0) if front.drive else 0,
        )

    @property
    def offsets(self) -> tuple[float, float]:
        """What the whole counts of `offset_counts` stand for, in mm and N."""
        x, force, _ = self.offset_counts
        return float(self.front.displacement.to_units(x)), float(self.front.force.to_units(force))

    @property
    def motion_counts(self) -> int:
        axis, threshold_mm = self.front.displacement, self.settings.motion_threshold_mm
        counts = threshold_mm / abs(axis.per_count) if threshold_mm else axis.half_span_counts / 512
        return min(max(round(counts), 1), 1 << 25)

    @property
    def rest_samples(self) -> int:
        """One second."""
        return max(round(self.front.rate_hz), 1)

    @property
    def smallest_displacement_peak(self) -> float:
        return _smallest_peak(self.front.displacement, self.settings.displacement_scale_mm)

    @property
    def smallest_force_peak(self) -> float:
        return _smallest_peak(self.front.force, self.settings.force_scale_n)


def power_of_two(peak: float) -> float:
    """A smallest peak as the board holds it."""
    return 2.0 ** min(max(math.ceil(math.log2(peak)), 0), 50)


def _smallest_peak(axis: Axis, scale: float | None) -> float:
    counts = scale / abs(axis.per_count) if scale else axis.half_span_counts * _SMALLEST_PEAK
    return power_of_two(min(counts, 1 << 24))

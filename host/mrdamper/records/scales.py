"""The sizes of a set of records, which make every search range and start value unit-free."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record

#: A record with less than this share of the largest stroke counts as at rest.
_STILL = 0.02


@dataclass(frozen=True)
class Scales:
    force_n: float
    stroke_mm: float
    velocity_mm_s: float
    work_j: float
    temperature_k: float
    #: The largest stroke over the smallest, among the records that move.
    stroke_ratio: float
    #: How long a radian of the motion takes: the geometric mean among those records.
    radian_s: float

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Scales":
        """The largest amplitudes among the records."""
        strokes_mm = np.array([amplitude(record.displacement_mm) for record in records])
        speeds_mm_s = np.array([amplitude(record.velocity_mm_s) for record in records])
        moves = strokes_mm >= _STILL * strokes_mm.max()
        with np.errstate(invalid="ignore"):  # At a standstill there is no such time.
            radian_s = np.exp(np.log(strokes_mm[moves] / speeds_mm_s[moves]).mean())
        return cls(
            max(amplitude(record.force_n) for record in records),
            float(strokes_mm.max()),
            float(speeds_mm_s.max()),
            max(float(np.abs(work_j(record)).max()) for record in records) or 1.0,
            max(float(np.ptp(temperature_range_c(records) or 0)) / 2, 1.0),
            strokes_mm.max() / (strokes_mm[moves].min() or 1),
            float(radian_s),
        )

    def of_unit(self, unit: str) -> float:
        time_s = self.stroke_mm / self.velocity_mm_s
        damping = self.force_n / self.velocity_mm_s
        return {
            "1": 1.0,
            "N": self.force_n,
            "mm": self.stroke_mm,
            "s": time_s,
            "1/mm": 1 / self.stroke_mm,
            "mm/s": self.velocity_mm_s,
            "N/mm": self.force_n / self.stroke_mm,
            "N s/mm": damping,
            "1/K": 1 / self.temperature_k,
            "J": self.work_j,
            "kg": 1000 * damping * time_s,
        }[unit]


def amplitude(channel: Floats) -> float:
    """Half the range, ignoring a few spikes unless they are all that there is."""
    skipped = round(0.002 * (len(channel) - 1))
    low, high = np.partition(channel, (skipped, -1 - skipped))[[skipped, -1 - skipped]]
    return float(max(high - low, 0.1 * np.ptp(channel))) / 2


def temperature_range_c(records: Sequence[Record]) -> tuple[float, float] | None:
    """The lowest and highest, unless a record has no temperature."""
    known = [record.temperature_c for record in records if record.temperature_c is not None]
    if len(known) < len(records):
        return None
    return float(min(map(np.min, known))), float(max(map(np.max, known)))


def work_j(run: Record) -> Floats:
    """Done on the damper so far. The mean force is left out: a gas spring gives its work back."""
    power_w = 1e-3 * (run.force_n - run.force_n.mean()) * run.velocity_mm_s
    return np.asarray(np.cumsum(power_w) / run.rate_hz)


def centre_of_motion_mm(records: Sequence[Record]) -> float:
    """The mean position weighted by squared speed, so that a rest at one end does not shift it."""
    moment = weight = 0.0
    for record in records:
        squares = record.velocity_mm_s**2
        moment += float(np.sum(squares * record.displacement_mm))
        weight += float(squares.sum())
    if weight:
        return moment / weight
    return float(np.mean([record.displacement_mm.mean() for record in records]))

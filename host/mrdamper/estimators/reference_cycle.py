"""Yield force, damping, stiffness and offset, defined by what a model predicts over one cycle.

The regressor's terms overlap, so no coefficient, and no sum of them, means much alone. Instead the
model is run through a sine, and the Bingham line

    F = offset + stiffness·x + damping·ẋ + yield_force·sign(ẋ)

is fitted to its force while the fluid flows: from a sixth of the way along each stroke, when the
force has built up, until the speed has fallen to half its peak. Each result is linear in θ.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.physical_terms import POSITION_TERM, VELOCITY_TERM, interpreted_terms

_SAMPLES = 60
_SETTLING_CYCLES = 2


@dataclass(frozen=True)
class ReferenceCycle:
    centre_mm: float
    amplitude_mm: float
    peak_mm_s: float

    @classmethod
    def like(cls, information: Floats) -> "ReferenceCycle | None":
        """The sine with the mean, spread and RMS speed of the motion behind Σ φ φᵀ, if it moved."""
        samples = float(information[0, 0])
        if samples < 1:
            return None
        centre_mm = float(information[0, POSITION_TERM]) / samples
        variance = float(information[POSITION_TERM, POSITION_TERM]) / samples - centre_mm**2
        square_speed = float(information[VELOCITY_TERM, VELOCITY_TERM]) / samples
        if min(variance, square_speed) <= 0:
            return None
        return cls(centre_mm, math.sqrt(2 * variance), math.sqrt(2 * square_speed))

    @property
    def frequency_hz(self) -> float:
        return self.peak_mm_s / (2 * math.pi * self.amplitude_mm)

    def bingham_line(self, constants: PhysicalConstants) -> Floats:
        """Rows that take the undriven terms' θ to offset, stiffness, damping and yield force."""
        phase = 2 * np.pi * (np.arange((_SETTLING_CYCLES + 1) * _SAMPLES) + 0.5) / _SAMPLES
        x, v = self.amplitude_mm * np.sin(phase), self.peak_mm_s * np.cos(phase)
        rate_hz = _SAMPLES * self.frequency_hz
        terms = interpreted_terms(constants, rate_hz, self.centre_mm + x, v)
        along = (1 + np.sign(v) * x / self.amplitude_mm) / 2
        flowing = (along > 1 / 6) & (np.abs(v) > self.peak_mm_s / 2)
        flowing[:-_SAMPLES] = False
        line = np.column_stack([np.ones(len(x)), x, v, np.sign(v)])
        rows: Floats = np.linalg.lstsq(line[flowing], terms[flowing])[0]
        return rows

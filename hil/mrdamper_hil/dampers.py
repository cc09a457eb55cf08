"""Simulated dampers: the truth that estimators and fits are judged against."""

import math
from typing import Protocol

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.models.published import BoucWenConstants
from mrdamper.models.simulator import Simulator

#: The longest step at which `Damper.run` is good to a thousandth of the peak force.
LONGEST_STEP_S = 0.25e-3


class Damper(Protocol):
    """A damper that remembers its state, as a `Simulator` does."""

    def run(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive: Floats, dt_s: float
    ) -> Floats:
        """The force in N at each step's end, given the motion and the drive there."""


class PaperDamper:
    """The foam damper of the recursive-identification paper: F = kx + bẋ + αz, in mm, s and N.

    Its Table 2 gives the parameters at 6 and 10 V, and the force is interpolated between. Below 6 V
    it is scaled to the peaks that Table 1 gives at ±0.25 mm and 12 Hz. Kaul has no coil
    dynamics: the 5 ms lag is ours.
    """

    _COIL_RATE_PER_S = 200.0
    _TABLE_2 = (
        BoucWenConstants(k=11.8, c=0.03, alpha=1.183, beta=12.2, gamma=14, n=2, a=43.5),
        BoucWenConstants(k=13.6, c=0.038, alpha=1.15, beta=12.15, gamma=14, n=2, a=43.5),
    )
    _LEVELS_V = np.array([0.0, 2.0, 4.0, 6.0, 10.0])
    # At those levels, the share of each row's force.
    _SHARES = np.array([[1.244, 2.597, 3.700, 4.528, 0], [0, 0, 0, 0, 4.528]]) / 4.528

    def __init__(self) -> None:
        self._rows = [Simulator(constants.to_model()) for constants in self._TABLE_2]
        self._field_v = 0.0

    def run(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive: Floats, dt_s: float
    ) -> Floats:
        closed, level = -math.expm1(-self._COIL_RATE_PER_S * dt_s), self._field_v
        field_v = np.array([level := level + closed * (volts - level) for volts in drive.tolist()])
        self._field_v = level
        at_6_v, at_10_v = (
            np.interp(field_v, self._LEVELS_V, shares)
            * row.run(displacement_mm, velocity_mm_s, drive, dt_s)
            for row, shares in zip(self._rows, self._SHARES, strict=True)
        )
        return np.asarray(at_6_v + at_10_v)

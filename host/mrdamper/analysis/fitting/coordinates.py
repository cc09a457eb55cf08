"""A free parameter, and the coordinates of order one in which all are searched and sampled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.models.damper import Interval


@dataclass(frozen=True)
class FreeParameter:
    """A parameter to be fitted between `low` and `high`, from first guesses within `start`."""

    name: str
    unit: str
    low: float
    high: float
    logarithmic: bool
    start: Interval
    scale: float
    linear: bool
    of_rig: bool


class Coordinates:
    """Maps parameters, in multiples of their scales, to numbers of order one.

    Positive ones go to logarithms, linear ones stay, and the rest go through asinh, which passes
    through zero and still covers a wide range in a few steps.
    """

    def __init__(self, free: Sequence[FreeParameter]) -> None:
        self._scales = np.array([parameter.scale for parameter in free])
        self._bounds = np.array([(parameter.low, parameter.high) for parameter in free]).T
        self._logarithmic = np.array([parameter.logarithmic for parameter in free])
        self._compressed = ~self._logarithmic & [not parameter.linear for parameter in free]

    def to_point(self, values: Floats) -> Floats:
        point: Floats = values / self._scales
        np.arcsinh(point, out=point, where=self._compressed)
        np.log(point, out=point, where=self._logarithmic)
        return point

    def to_values(self, point: Floats) -> Floats:
        values = point.copy()
        np.sinh(point, out=values, where=self._compressed)
        np.exp(point, out=values, where=self._logarithmic)
        return np.asarray(np.clip(values * self._scales, self._bounds[0], self._bounds[1]))

    def slopes(self, values: Floats) -> Floats:
        """The change of each value for a unit change of its coordinate."""
        plain = np.where(self._compressed, np.hypot(values, self._scales), self._scales)
        return np.where(self._logarithmic, values, plain)

    def box(self) -> tuple[Floats, Floats]:
        low, high = self.to_point(self._bounds)
        return low, high

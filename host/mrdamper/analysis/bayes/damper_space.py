"""The prior of a damper's parameters, and the space in which they are sampled.

The prior is flat over the range that a fit searches, in the fit's own coordinates. Each coordinate
is then stretched until that prior is a standard normal, so that no move ever falls off a bound.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from mrdamper.analysis.bayes.prior import Prior
from mrdamper.analysis.bayes.transport_map import MappedStudent
from mrdamper.analysis.fitting.coordinates import Coordinates, FreeParameter
from mrdamper.arrays import Floats

_GUIDE_FREEDOM = 8.0
_GUIDE_WIDENING = 1.2
_NEWTON_STEPS = 200
_NEAREST_BOUND = 1e-12


class DamperSpace:
    def __init__(self, free: Sequence[FreeParameter]) -> None:
        self.coordinates = Coordinates(free)
        self._names = tuple(parameter.name for parameter in free)
        self._low, high = self.coordinates.box()
        self._width = high - self._low

    @property
    def prior(self) -> Prior:
        return Prior(
            self._names,
            lambda generator, count: generator.standard_normal((count, len(self._names))),
            lambda points: np.log(_bell(points)).sum(axis=1),
        )

    def values(self, points: Floats) -> Floats:
        """The parameters in their own units."""
        return self.coordinates.to_values(self._low + self._width * ndtr(points))

    def log_prior(self, values: Floats) -> Floats:
        return np.asarray(-np.log(self._width * self.coordinates.slopes(values)).sum(axis=1))

    def guide(self, best: Floats, gradient: Floats, curvature: Floats) -> Prior:
        """Laplace's approximation with heavier tails, from a misfit about the point `best`."""
        centre, precision = self._peak(best, gradient, curvature)
        spread = np.diag(precision) ** -0.5
        sizes, axes = np.linalg.eigh(precision * np.outer(spread, spread))
        to_axes = axes * np.sqrt(np.maximum(sizes, 1e-15)) / spread[:, None]
        size = len(centre)
        unbent = np.zeros(((size + 1) * (size + 2) // 2, size))
        shape = MappedStudent(
            centre, to_axes, unbent, np.full(size, _GUIDE_WIDENING), _GUIDE_FREEDOM
        )
        return Prior(
            self._names,
            lambda generator, count: shape.step(np.zeros((count, size)), np.ones(count), generator),
            shape.log_density,
        )

    def _peak(self, best: Floats, gradient: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        """The peak and its precision. The prior draws a parameter off a bound, or along a flat."""

        def moved(point: Floats) -> Floats:
            return np.asarray(self._low + self._width * ndtr(point) - best)

        def cost(point: Floats) -> float:
            away = moved(point)
            return float(away @ (gradient + curvature @ away / 2) + point @ point / 2)

        point = ndtri(np.clip((best - self._low) / self._width, _NEAREST_BOUND, 1 - _NEAREST_BOUND))
        for _ in range(_NEWTON_STEPS):
            stretch = self._width * _bell(point)
            precision = curvature * np.outer(stretch, stretch) + np.diag(1 + point**2)
            step = np.linalg.solve(
                precision, stretch * (gradient + curvature @ moved(point)) + point
            )
            trial = min((point - step / 2**halvings for halvings in range(8)), key=cost)
            if not cost(trial) < cost(point) - 1e-4:
                break
            point = trial
        return point, precision


def _bell(points: Floats) -> Floats:
    return np.asarray(np.exp(-np.square(points) / 2) / math.sqrt(2 * math.pi))

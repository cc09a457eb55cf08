"""Levenberg-Marquardt within a box, for residuals that are cheapest in batches.

scipy's `least_squares` takes one point at a time, cannot be paused to compare several starts, and
creeps toward a bound that this method steps onto. Damper fits often end on one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mrdamper.arrays import Floats

Residuals = Callable[[Floats], Floats]

_DIFFERENCE_STEP = 1e-6
_LONGEST_STEP = 1.5
_DAMPING_TRIALS = np.array([0.03, 0.3, 3.0])


@dataclass
class LevenbergMarquardt:
    """One search in progress. Coordinates should be of order one."""

    residuals: Residuals
    low: Floats
    high: Floats
    point: Floats
    cost: float = np.inf
    damping: float = 1e-2
    converged: bool = False

    def run(self, iterations: int, tolerance: float) -> Self:
        """Step until two in a row each lower the cost by less than the share `tolerance`."""
        small_gains = 0
        for _ in range(iterations):
            gain = self._step()
            small_gains = small_gains + 1 if gain < tolerance else 0
            self.converged = gain == 0 or small_gains == 2
            if self.converged:
                break
        return self

    def linearised(self) -> tuple[Floats, Floats]:
        """The residual here, and its Jacobian as (coordinates, samples)."""
        steps = np.where(self.point + _DIFFERENCE_STEP > self.high, -1, 1) * _DIFFERENCE_STEP
        found = self.residuals(np.vstack([self.point, self.point + np.diag(steps)]))
        residual, slopes = found[0], found[1:]
        slopes -= residual
        slopes /= steps[:, None]
        return residual, slopes

    def newton_point(self) -> Floats:
        """The minimum, if the residuals are linear."""
        residual, slopes = self.linearised()
        curvature = slopes @ slopes.T
        return self._target(curvature, slopes @ residual, 1e-9 * np.trace(curvature) + 1e-300)

    def _step(self) -> float:
        residual, slopes = self.linearised()
        self.cost = before = float(sum_of_squares(residual[None])[0])
        curvature, gradient = slopes @ slopes.T, np.einsum("ij,j->i", slopes, residual)
        size = max(before, 1e-12 * float(np.trace(curvature)))
        if not size > 0:
            return 0.0
        for _ in range(6):
            dampings = self.damping * _DAMPING_TRIALS
            points = np.array([self._target(curvature, gradient, d * size) for d in dampings])
            costs = sum_of_squares(self.residuals(points))
            best = int(np.argmin(costs))
            if costs[best] < before:
                self.point, self.cost = points[best], float(costs[best])
                self.damping = max(3 * float(dampings[best]), 1e-7)
                return 1 - self.cost / before
            self.damping *= 1e3
        return 0.0

    def _target(self, curvature: Floats, gradient: Floats, damping: float) -> Floats:
        """The damped Newton step, solved again each time that coordinates are pinned at a bound."""
        matrix = curvature + np.diag(damping + 1e-13 * np.diag(curvature))
        room_below, room_above = self.low - self.point, self.high - self.point
        free = ~(((room_below >= 0) & (gradient > 0)) | ((room_above <= 0) & (gradient < 0)))
        step = np.zeros(len(gradient))
        while free.any():
            rows = matrix[free]
            pull = gradient[free] + rows[:, ~free] @ step[~free]
            step[free] = np.linalg.solve(rows[:, free], -pull)
            allowed = np.clip(step, room_below, room_above)
            outside = allowed != step
            if not outside.any():
                break
            step, free = allowed, free & ~outside
        step *= _LONGEST_STEP / max(float(np.abs(step).max()), _LONGEST_STEP)
        return np.clip(self.point + step, self.low, self.high)


def sum_of_squares(rows: Floats) -> Floats:
    """For each row; infinite where it is not a number."""
    sums: Floats = np.einsum("ij,ij->i", rows, rows)
    return np.nan_to_num(sums, nan=np.inf, posinf=np.inf)

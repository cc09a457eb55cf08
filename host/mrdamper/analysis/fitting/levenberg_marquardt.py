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
#: Eight trials cost no more than one.
_DAMPING_TRIALS = 3.0 ** np.arange(-5, 3)


@dataclass
class LevenbergMarquardt:
    """One search in progress. Coordinates should be of order one."""

    residuals: Residuals
    low: Floats
    high: Floats
    point: Floats
    cost: float = np.inf
    damping: float = 3e-3
    converged: bool = False
    _residual: Floats | None = None
    _slopes: Floats | None = None

    def run(self, iterations: int, tolerance: float) -> Self:
        """Until the cost twice falls by less than the share `tolerance`, or once by far less."""
        small_gains = 0
        for _ in range(iterations):
            gain = self._step()
            small_gains = small_gains + 1 if gain < tolerance else 0
            self.converged = gain < 0.1 * tolerance or small_gains == 2
            if self.converged:
                break
        return self

    def linearised(self) -> tuple[Floats, Floats]:
        """The residual here, and its Jacobian as (coordinates, samples)."""
        steps = np.where(self.point + _DIFFERENCE_STEP > self.high, -1, 1) * _DIFFERENCE_STEP
        stepped = self.point + np.diag(steps)
        if self._residual is None:
            found = self.residuals(np.vstack([self.point, stepped]))
            self._residual, slopes = found[0].copy(), found[1:]
        else:
            slopes = self.residuals(stepped)
        residual = self._residual
        slopes -= residual
        slopes /= steps[:, None]
        return residual, slopes

    def last_linearised(self) -> tuple[Floats, Floats]:
        """The same, with the Jacobian from before the last step if that step was a small one."""
        if self._residual is None or self._slopes is None or not self.converged:
            return self.linearised()
        return self._residual, self._slopes

    def newton_point(self) -> Floats:
        """The minimum, if the residuals are linear."""
        residual, slopes = self.linearised()
        curvature, gradient = _normal_equations(residual, slopes)
        damping = 1e-9 * np.trace(curvature) + 1e-300
        return np.asarray(self._targets(curvature, gradient, np.array([damping]))[0])

    def _step(self) -> float:
        residual, slopes = self.linearised()
        self._slopes = slopes
        self.cost = before = float(sum_of_squares(residual[None])[0])
        curvature, gradient = _normal_equations(residual, slopes)
        size = max(before, 1e-12 * float(np.trace(curvature)))
        if not size > 0:
            return 0.0
        for _ in range(4):
            dampings = self.damping * _DAMPING_TRIALS
            points = self._targets(curvature, gradient, dampings * size)
            trials = self.residuals(points)
            costs = sum_of_squares(trials)
            best = int(np.argmin(costs))
            if costs[best] < before:
                self.point, self.cost = points[best], float(costs[best])
                self._residual = trials[best].copy()
                self.damping = max(float(dampings[best]), 1e-7)
                return 1 - self.cost / before
            self.damping *= 1e4
        return 0.0

    def _targets(self, curvature: Floats, gradient: Floats, dampings: Floats) -> Floats:
        """The Newton step for each damping, solved again each time that a bound pins it."""
        identity = np.eye(len(gradient))
        matrices = curvature + identity * (dampings[:, None, None] + 1e-13 * np.diag(curvature))
        room_below, room_above = self.low - self.point, self.high - self.point
        pinned = ((room_below >= 0) & (gradient > 0)) | ((room_above <= 0) & (gradient < 0))
        steps = np.zeros((len(dampings), len(gradient)))
        while True:
            # A pinned coordinate's equation just restates its step.
            pulls = np.where(pinned, steps, -gradient)[..., None]
            scales = np.where(pinned, 1.0, 1 / np.diagonal(matrices, 0, 1, 2))[..., None]
            rows = np.where(pinned[..., None], identity, matrices)
            wanted = np.where(pinned, steps, np.linalg.solve(scales * rows, scales * pulls)[..., 0])
            steps = np.clip(wanted, room_below, room_above)
            outside = (wanted < room_below) | (wanted > room_above)
            if not outside.any():
                break
            pinned = pinned | outside
        steps *= _LONGEST_STEP / np.maximum(np.abs(steps).max(1, keepdims=True), _LONGEST_STEP)
        return np.asarray(np.clip(self.point + steps, self.low, self.high))


def _normal_equations(residual: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    return slopes @ slopes.T, np.einsum("ij,j->i", slopes, residual)


def sum_of_squares(rows: Floats) -> Floats:
    """For each row; infinite where it is not a number."""
    sums: Floats = np.einsum("ij,ij->i", rows, rows)
    return np.fmin(sums, np.inf)

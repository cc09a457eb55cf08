"""Finds a problem's best fit with no start values: scatter, race, then polish."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.fitting.descent import Descent, sum_of_squares
from mrdamper.fitting.excerpts import excerpts
from mrdamper.fitting.problem import FreeParameter, Problem

#: The race between starts runs on about this many samples.
RACE_SAMPLES = 2500
_SCATTERED_STARTS = 16
#: How many starts enter each round, and for how many iterations.
_ROUNDS = ((4, 4), (2, 8))


@dataclass(frozen=True)
class Coordinates:
    """Maps parameters to numbers of order one: logarithms, or multiples of their scale."""

    free: Sequence[FreeParameter]

    def to_point(self, values: Floats) -> Floats:
        point = values / [parameter.scale for parameter in self.free]
        return np.log(point, out=point, where=[p.logarithmic for p in self.free])

    def to_values(self, point: Floats) -> Floats:
        values = np.exp(point, out=point.copy(), where=[p.logarithmic for p in self.free])
        values *= [parameter.scale for parameter in self.free]
        return np.clip(values, [p.low for p in self.free], [p.high for p in self.free])

    def slopes(self, values: Floats) -> Floats:
        """The change of each value for a unit change of its coordinate."""
        return np.where([p.logarithmic for p in self.free], values, [p.scale for p in self.free])

    def box(self) -> tuple[Floats, Floats]:
        low, high = self.to_point(np.array([(p.low, p.high) for p in self.free]).T)
        return low, high


def descent_from(problem: Problem, point: Floats) -> Descent:
    coordinates = Coordinates(problem.free)
    return Descent(partial(_residuals_at, problem, coordinates), *coordinates.box(), point)


def race(problem: Problem) -> Floats:
    """The most promising point, judged on excerpts of the records."""
    short = problem.with_runs(excerpts(problem.runs, RACE_SAMPLES))
    runners = [descent_from(short, point) for point in _starts(short)]
    for entrants, iterations in _ROUNDS:
        runners = [runner.run(iterations, 1e-3) for runner in runners[:entrants]]
        runners.sort(key=lambda runner: runner.cost)
    return runners[0].point


def polish(
    problem: Problem, point: Floats, tolerance: float = 1e-5, iterations: int = 100
) -> Descent:
    return descent_from(problem, point).run(iterations, tolerance)


def _residuals_at(problem: Problem, coordinates: Coordinates, points: Floats) -> Floats:
    return problem.residuals(coordinates.to_values(points))


def _starts(problem: Problem) -> Floats:
    """A fixed Latin hypercube over the start ranges, the best first."""
    coordinates = Coordinates(problem.free)
    low, high = coordinates.to_point(np.array([parameter.start for parameter in problem.free]).T)
    strata = np.tile((np.arange(_SCATTERED_STARTS) + 0.5) / _SCATTERED_STARTS, (len(low), 1))
    points = low + (high - low) * np.random.default_rng(0).permuted(strata, axis=1).T
    if any(parameter.linear for parameter in problem.free):
        points = np.array([_with_linear_part_solved(problem, point) for point in points])
    return points[np.argsort(sum_of_squares(_residuals_at(problem, coordinates, points)))]


def _with_linear_part_solved(problem: Problem, point: Floats) -> Floats:
    linear = np.array([parameter.linear for parameter in problem.free])
    whole = descent_from(problem, point)

    def residuals(linear_parts: Floats) -> Floats:
        points = np.tile(point, (len(linear_parts), 1))
        points[:, linear] = linear_parts
        return whole.residuals(points)

    part = Descent(residuals, whole.low[linear], whole.high[linear], point[linear])
    solved = point.copy()
    solved[linear] = part.newton_point()
    return solved

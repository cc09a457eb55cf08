"""Finds the best fit with no start values: multistart by successive halving, then a polish."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.cores import usable_cores
from mrdamper.fitting.levenberg_marquardt import LevenbergMarquardt, sum_of_squares
from mrdamper.fitting.problem import FreeParameter, Problem
from mrdamper.models.registry import find_model

#: The starts are compared on about this many samples.
_MULTISTART_SAMPLES = 2500
_SCATTERED_STARTS = 16
#: How many starts enter each round, and for how many iterations.
_ROUNDS = ((4, 4), (2, 8))
_ROUNDS_FROM_SIMPLER = ((6, 2), (3, 2), (1, 4))
#: A thread is worth starting for this many steps of a model.
_SAMPLES_A_THREAD = 15_000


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


def search_from(problem: Problem, point: Floats) -> LevenbergMarquardt:
    coordinates = Coordinates(problem.free)
    return LevenbergMarquardt(
        partial(_residuals_at, problem, coordinates), *coordinates.box(), point
    )


def multistart(problem: Problem, simpler: Mapping[str, float] | None = None) -> Floats:
    """The most promising point, judged on excerpts of the records.

    A model that extends another starts from that one's values: `simpler`, if they are known.
    """
    if problem.model.extends and simpler is None:
        base = problem.as_simpler(find_model(problem.model.extends))
        simpler = values_by_name(base, multistart(base)) if base.free else None
    short = problem.shortened(_MULTISTART_SAMPLES)
    searches = [search_from(short, point) for point in _starts(short, simpler or {})]
    for kept, iterations in _ROUNDS_FROM_SIMPLER if simpler else _ROUNDS:
        searches = [search.run(iterations, 2e-3) for search in searches[:kept]]
        searches.sort(key=lambda search: search.cost)
    return searches[0].point


race = multistart


def values_by_name(problem: Problem, point: Floats) -> dict[str, float]:
    values = Coordinates(problem.free).to_values(point).tolist()
    return dict(zip((parameter.name for parameter in problem.free), values, strict=True))


def polish(
    problem: Problem, point: Floats, tolerance: float = 3e-4, iterations: int = 100
) -> LevenbergMarquardt:
    return search_from(problem, point).run(iterations, tolerance)


def _residuals_at(problem: Problem, coordinates: Coordinates, points: Floats) -> Floats:
    """A large batch is shared among the cores. Rows are independent, so the result is the same."""
    values = coordinates.to_values(points)
    threads = min(
        usable_cores(), len(values), len(values) * len(problem.inputs) // _SAMPLES_A_THREAD
    )
    if threads < 2:
        return problem.residuals(values)
    with ThreadPoolExecutor(threads) as pool:
        return np.vstack(list(pool.map(problem.residuals, np.array_split(values, threads))))


def _starts(problem: Problem, known: Mapping[str, float]) -> Floats:
    """A fixed Latin hypercube over the start ranges, the best first."""
    coordinates = Coordinates(problem.free)
    ranges = [(known[p.name],) * 2 if p.name in known else p.start for p in problem.free]
    low, high = coordinates.to_point(np.array(ranges).T)
    strata = np.tile((np.arange(_SCATTERED_STARTS) + 0.5) / _SCATTERED_STARTS, (len(low), 1))
    points = low + (high - low) * np.random.default_rng(0).permuted(strata, axis=1).T
    if any(parameter.linear for parameter in problem.free):
        points = np.array([_with_linear_part_solved(problem, point) for point in points])
    costs = sum_of_squares(_residuals_at(problem, coordinates, points))
    return np.asarray(points[np.argsort(costs)])


def _with_linear_part_solved(problem: Problem, point: Floats) -> Floats:
    linear = np.array([parameter.linear for parameter in problem.free])
    whole = search_from(problem, point)

    def residuals(linear_parts: Floats) -> Floats:
        points = np.tile(point, (len(linear_parts), 1))
        points[:, linear] = linear_parts
        return whole.residuals(points)

    part = LevenbergMarquardt(residuals, whole.low[linear], whole.high[linear], point[linear])
    solved = point.copy()
    solved[linear] = part.newton_point()
    return solved

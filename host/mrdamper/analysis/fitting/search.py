"""Finds the best fit with no start values: multistart by successive halving, then a polish."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice

import numpy as np

from mrdamper.analysis.fitting.levenberg_marquardt import LevenbergMarquardt, sum_of_squares
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.toolchain.vector_ir import LANES

#: The starts are compared on about this many samples.
_MULTISTART_SAMPLES = 1200
#: How many starts enter each round, and for how many iterations.
_ROUNDS = ((3, 2), (1, 8))
#: After a round, a problem drops out if its squared error is so many times the best one's.
_HOPELESS = 10
_MOST_ALIGNMENTS = 3

Values = Mapping[str, float]


def search_from(problem: Problem, point: Floats) -> LevenbergMarquardt:
    return LevenbergMarquardt(partial(_residuals_at, problem), *problem.coordinates.box(), point)


def linearised(problem: Problem, point: Floats) -> tuple[Floats, Floats]:
    """The errors, and their Jacobian as (coordinates, samples), without the rig's penalty."""
    errors_n, slopes = search_from(problem, point).linearised()
    count = len(problem.samples.scored)
    return errors_n[:count], slopes[:, :count]


def polish(
    problem: Problem, point: Floats, tolerance: float = 3e-4, iterations: int = 100
) -> LevenbergMarquardt:
    return search_from(problem, point).run(iterations, tolerance)


def aligned_polish(
    problem: Problem, point: Floats, tolerance: float, iterations: int = 100
) -> tuple[Problem, LevenbergMarquardt]:
    """`polish`, with the records shifted anew whenever the delay has left its shift behind."""
    aligned = problem.aligned(problem.values_at(point))
    for _ in range(_MOST_ALIGNMENTS):
        problem, search = aligned, polish(aligned, point, tolerance, iterations)
        point = search.point
        if (aligned := problem.aligned(problem.values_at(point))) is problem:
            break
    return problem, search


def multistart(problem: Problem) -> Floats:
    """The most promising point, judged on excerpts of the records."""
    return multistart_each([(problem, {})])[0].point


def multistart_each(
    entries: Sequence[tuple[Problem, Values]], executor: Executor | None = None, race: bool = False
) -> list[LevenbergMarquardt]:
    """Each parameter starts from its known value, if it has one. Every start is a task.

    In a `race`, only the best problem matters, and one that falls far behind is left there.
    """
    short = [
        (problem.on(problem.samples.decimated(_MULTISTART_SAMPLES)), known)
        for problem, known in entries
    ]
    searches = list(mapped(_starts, short, executor))
    limit = math.inf
    for kept, iterations in _ROUNDS:
        going = [of_entry[:kept] * (of_entry[0].cost <= limit) for of_entry in searches]
        done = iter(list(mapped(partial(_advanced, iterations), chain(*going), executor)))
        searches = [
            sorted(islice(done, len(run)), key=lambda search: search.cost) or before
            for run, before in zip(going, searches, strict=True)
        ]
        limit = _HOPELESS * min(best.cost for best, *_ in searches) if race else math.inf
    return [best for best, *_ in searches]


def scattered(problem: Problem, known: Values, count: int) -> Floats:
    """A fixed Latin hypercube over the start ranges of what is not known."""
    low, high = (
        problem.point_at({p.name: known.get(p.name, p.start[end]) for p in problem.free})
        for end in (0, 1)
    )
    strata = np.tile((np.arange(count) + 0.5) / count, (len(low), 1))
    return np.asarray(low + (high - low) * np.random.default_rng(0).permuted(strata, axis=1).T)


def _advanced(iterations: int, search: LevenbergMarquardt) -> LevenbergMarquardt:
    return search.run(iterations, 2e-3)


def _residuals_at(problem: Problem, points: Floats) -> Floats:
    """The errors, and then the rig's penalty as three more, which shows a search its curvature."""
    values = problem.coordinates.to_values(points)
    errors_n = problem.errors_n(values)
    penalties_n = problem.rig_terms(values) * np.sqrt(sum_of_squares(errors_n))[:, None]
    return np.hstack([errors_n, penalties_n])


def _starts(entry: tuple[Problem, Values]) -> list[LevenbergMarquardt]:
    """The best first."""
    problem, known = entry
    points = np.unique(scattered(problem, known, LANES), axis=0)
    if any(parameter.linear and parameter.name not in known for parameter in problem.free):
        points = np.array([_with_linear_part_solved(problem, point) for point in points])
    costs = sum_of_squares(_residuals_at(problem, points))
    return [search_from(problem, point) for point in points[np.argsort(costs)]]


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

"""The last stage of a fit: from the validated point to the best one on all the samples."""

import time

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.fitting.levenberg_marquardt import LevenbergMarquardt, sum_of_squares
from mrdamper.fitting.problem import Problem
from mrdamper.fitting.search import point_at, polish, search_from, values_by_name
from mrdamper.fitting.selection import VALIDATION_SAMPLES
from mrdamper.fitting.uncertainty import Solution, solution_at

#: Longer training parts are fitted on excerpts of this many samples, and scored on all.
MOST_SAMPLES = 60_000
_TOLERANCE = 1e-3
#: A model with many extras has long, nearly flat valleys, and crawling along them overfits.
_TOLERANCE_WITH_EXTRAS = 1e-2
#: The share of the squared error that the noise filter must remove.
_LEAST_FILTER_GAIN = 0.05


def refined(task: tuple[Problem, Floats]) -> tuple[Solution, float]:
    """With the seconds that it took."""
    problem, point = task
    started_s = time.perf_counter()
    dormant = _dormant(problem, point)
    if problem.shortened(VALIDATION_SAMPLES) is not problem:
        # Validation saw only excerpts, and an effect may show in the others.
        rough = polish(problem.shortened(MOST_SAMPLES // 4), point, 5e-3)
        point, dormant = _revived(problem, rough), np.zeros_like(dormant)
    problem = _filtered_if_useful(problem, point)
    search = search_from(problem, point)
    high, search.high = search.high, np.where(dormant, search.low, search.high)
    search.run(100, _TOLERANCE_WITH_EXTRAS if problem.model.extends else _TOLERANCE).high = high
    return solution_at(problem, search), time.perf_counter() - started_s


def _dormant(problem: Problem, point: Floats) -> Mask:
    """What a model adds to a simpler one, and has found no use for. It would only overfit."""
    values = values_by_name(problem, point)
    absent = {p.name for p in problem.model.parameters if p.default == 0 == values[p.name]}
    can_lack = bool(problem.model.extends)
    return np.array([can_lack and p.name in absent and p.low == 0 for p in problem.free])


def _revived(problem: Problem, search: LevenbergMarquardt) -> Floats:
    """The search's point, with each parameter that has no effect back in its start range.

    Once an effect's size has fallen to zero, its shape is left wherever it had drifted, and from
    there the effect may never look useful again.
    """
    ends = [point_at(problem, {p.name: p.start[end] for p in problem.free}) for end in (0, 1)]
    return np.where(search.idle, np.mean(ends, axis=0), search.point)


def _filtered_if_useful(problem: Problem, point: Floats) -> Problem:
    """The filter also blunts the smallest real motions."""
    if problem.samples.smoothing is None:
        return problem

    def cost(tried: Problem) -> float:
        return float(sum_of_squares(search_from(tried, point).residuals(point[None]))[0])

    raw = problem.on(problem.samples.with_smoothing(None))
    filtered_cost, raw_cost = mapped(cost, [problem, raw])
    return problem if filtered_cost < (1 - _LEAST_FILTER_GAIN) * raw_cost else raw

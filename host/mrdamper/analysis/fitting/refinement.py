"""The last stage of a fit: from the validated point to the best one on all the samples."""

import time

import numpy as np

from mrdamper.analysis.fitting.levenberg_marquardt import sum_of_squares
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import (
    polish,
    search_from,
)
from mrdamper.analysis.fitting.selection import VALIDATION_SAMPLES
from mrdamper.analysis.fitting.uncertainty import Solution, solution_at
from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.records.noise import noise_sd

#: Longer training parts are fitted on excerpts of this many samples, and scored on all.
MOST_SAMPLES = 60_000
_TOLERANCE = 1e-3
#: A model with many extras has long, nearly flat valleys, and crawling along them overfits.
_TOLERANCE_WITH_EXTRAS = 1e-2
#: The share of the squared error that the noise filter must remove.
_LEAST_FILTER_GAIN = 0.2
#: Or else the noise that it keeps out of some run's force, as a share of the weakest run's spread.
_HARMFUL_NOISE = 0.05
#: Where in their start ranges insensitive parameters are tried again.
_RESTARTS = (0.15, 0.5, 0.85)


def refined(task: tuple[Problem, Floats]) -> tuple[Solution, float]:
    """With the seconds that it took."""
    problem, point = task
    started_s = time.perf_counter()
    inactive = _inactive(problem, point)
    if problem.shortened(VALIDATION_SAMPLES) is not problem:
        # Validation saw only excerpts, and an effect may show in the others.
        point, inactive = (
            _restarted(problem.shortened(MOST_SAMPLES // 4), point),
            np.zeros_like(inactive),
        )
    problem = filtered_if_useful(problem, point)
    search = search_from(problem, point)
    high, search.high = search.high, np.where(inactive, search.low, search.high)
    search.run(100, _TOLERANCE_WITH_EXTRAS if problem.model.extends else _TOLERANCE).high = high
    return solution_at(problem, search), time.perf_counter() - started_s


def _inactive(problem: Problem, point: Floats) -> Mask:
    """What a model adds to a simpler one, and has found no use for. It would only overfit."""
    values = problem.values_at(point)
    absent = {p.name for p in problem.model.parameters if p.default == 0 == values[p.name]}
    can_lack = bool(problem.model.extends)
    return np.array([can_lack and p.name in absent and p.low == 0 for p in problem.free])


def _restarted(problem: Problem, point: Floats) -> Floats:
    """A rough polish, after which the parameters that have no effect are tried afresh.

    Once an effect's size has fallen to zero, its shape is left wherever it had drifted, and from
    there the effect may never look useful again.
    """
    rough = polish(problem, point, _TOLERANCE_WITH_EXTRAS)
    if not np.any(rough.insensitive):
        return rough.point
    ratio = problem.samples.excitation.scales.stroke_ratio
    highest = {p.name: p.start[1] * (ratio if p.unit == "1/mm" else 1) for p in problem.free}
    low = problem.point_at({p.name: p.start[0] for p in problem.free})
    reach = problem.point_at(highest) - low
    starts = [np.where(rough.insensitive, low + share * reach, rough.point) for share in _RESTARTS]
    tried = mapped(lambda start: polish(problem, start, _TOLERANCE_WITH_EXTRAS, 3), starts)
    best = min(tried, key=lambda search: search.cost)
    return best.run(10, _TOLERANCE_WITH_EXTRAS).point if not best.converged else best.point


def filtered_if_useful(problem: Problem, point: Floats) -> Problem:
    """The filter also blunts the smallest real motions."""
    samples = problem.samples
    if samples.smoothing is None:
        return problem
    raw = problem.on(samples.with_smoothing(None))
    residuals = np.vstack(list(mapped(lambda each: each.residuals_at(point), [problem, raw])))
    filtered_cost, raw_cost = sum_of_squares(residuals)
    kept_out_n = np.diff(residuals, axis=0)[0] / samples.scored_weights
    spans = [span for span in samples.spans if span.stop > span.start]
    noise_n = max(noise_sd(kept_out_n[span]) for span in spans)
    is_harmful = noise_n > _HARMFUL_NOISE * min(samples.measured_n[span].std() for span in spans)
    return problem if is_harmful or filtered_cost < (1 - _LEAST_FILTER_GAIN) * raw_cost else raw

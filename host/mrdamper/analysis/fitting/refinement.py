"""The last stage of a fit: from the validated point to the best one on all the samples.

It also settles how `predict` prepares a record. Wherever that costs little, it neither shifts the
record nor smooths it by looking ahead, so that a step of the model gives the very same force.
"""

import time
from dataclasses import replace

import numpy as np

from mrdamper.analysis.fitting.balancing import balanced
from mrdamper.analysis.fitting.levenberg_marquardt import sum_of_squares
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import aligned_polish
from mrdamper.analysis.fitting.uncertainty import Solution, solution_at
from mrdamper.arrays import Floats
from mrdamper.models.smoothing import smoothing_for
from mrdamper.records.noise import noise_sd

#: Longer training parts are fitted on excerpts of this many samples, and scored on all.
MOST_SAMPLES = 60_000
_TOLERANCE = 1e-3
#: A model with many extras has long, nearly flat valleys, and crawling along them overfits.
_TOLERANCE_WITH_EXTRAS = 1e-2
_LEAST_SHARE_TO_GAIN = 0.02
#: The squared error with no look ahead, over that with it. Below the first, the noise is too small
#: to bias the fit. Above the second, `predict` looks ahead too.
_UNBIASED, _TOO_NOISY = 1.2, 2.0
_WORTH_A_SHIFT = 1.04
#: The share of the squared error that the causal filter must remove.
_LEAST_FILTER_GAIN = 0.2
#: Or else the noise that it keeps out of some run's force, as a share of the weakest run's spread.
_HARMFUL_NOISE = 0.05


def refined(task: tuple[Problem, Floats]) -> tuple[Problem, Solution, float]:
    """With the seconds that it took."""
    whole, point = task
    started_s = time.perf_counter()
    denoised = whole.shortened(MOST_SAMPLES)
    (residuals,) = denoised.residuals_at(point)
    least = float(residuals @ residuals) or 1.0
    causal = _causal(denoised, point)
    excess = _cost(causal, point) / least
    tolerance = _TOLERANCE_WITH_EXTRAS if whole.model.extends else _TOLERANCE
    # A gain counts against what can be gained, which white noise is not.
    tolerance *= max(1 - len(residuals) * noise_sd(residuals) ** 2 / least, _LEAST_SHARE_TO_GAIN)
    problem, search = aligned_polish(causal if excess < _UNBIASED else denoised, point, tolerance)
    smoothing = causal.samples.smoothing
    if excess > _TOO_NOISY and (noisy := smoothing_for(problem.samples.runs)):
        smoothing = replace(noisy, looks_ahead=True)
    shift_s = problem.shift_s
    if shift_s:
        predicting = problem.on(problem.samples.with_smoothing(smoothing))
        unshifted = _cost(replace(predicting, shift_s=0.0), search.point)
        shift_s *= unshifted > _WORTH_A_SHIFT * _cost(predicting, search.point)
    solution = solution_at(problem, search)
    solution = replace(solution, values=balanced(problem, solution.values), smoothing=smoothing)
    return replace(whole, shift_s=shift_s), solution, time.perf_counter() - started_s


def is_biased_by_noise(denoised: Problem, point: Floats) -> bool:
    """If not, what looks like noise on the displacement may be real motion, and is left in."""
    raw = denoised.on(denoised.samples.with_smoothing(None))
    return _cost(raw, point) > _UNBIASED * _cost(denoised, point)


def _cost(problem: Problem, point: Floats) -> float:
    return float(sum_of_squares(problem.residuals_at(point))[0])


def _causal(problem: Problem, point: Floats) -> Problem:
    """With the causal filter if that helps. It also blunts the smallest real motions."""
    samples = problem.samples
    raw = problem.on(samples.with_smoothing(None))
    if (smoothing := smoothing_for(samples.runs)) is None:
        return raw
    filtered = problem.on(samples.with_smoothing(smoothing))
    residuals = np.vstack([each.residuals_at(point) for each in (filtered, raw)])
    filtered_cost, raw_cost = sum_of_squares(residuals)
    kept_out_n = np.diff(residuals, axis=0)[0] / samples.scored_weights
    spans = [span for span in samples.spans if span.stop > span.start]
    noise_n = max(noise_sd(kept_out_n[span]) for span in spans)
    is_harmful = noise_n > _HARMFUL_NOISE * min(samples.measured_n[span].std() for span in spans)
    return filtered if is_harmful or filtered_cost < (1 - _LEAST_FILTER_GAIN) * raw_cost else raw

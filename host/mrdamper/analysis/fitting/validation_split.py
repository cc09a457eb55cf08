"""Candidates learn from three quarters of the training motion, and are judged on all of it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mrdamper.analysis.fitting.problem import OWN_ZEROS, Problem
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.search import aligned_polish
from mrdamper.arrays import Floats, Mask
from mrdamper.records.excerpts import coarse_travel_mm, cycles_in
from mrdamper.records.record import Record

VALIDATION_SAMPLES = 5000
#: Each run is cut into this many stretches of equal travel, of which these are kept back.
_STRETCHES, _VALIDATING = 8, (3, 7)
_FEWEST_VALIDATING = 20

_TOLERANCE = 5e-3
#: Each parameter must remove this share of the error, and explain a force of so many percent of the
#: spread.
_PRICE, _PARAMETER_PERCENT = 0.001, 0.07
#: These effects take up a model's other faults so readily that they must remove more.
_EFFECT_PRICES = {
    OWN_ZEROS: 0.08,
    "asymmetry": 0.06,
    "filter": 0.04,
    "lag": 0.02,
    "mass": 0.015,
    "ring": 0.015,
}
#: Errors well below this are all as good.
_NEGLIGIBLE_PERCENT = 0.3


def penalised(problem: Problem, error_percent: float) -> float:
    """The error, raised for each parameter. The least is the simplest that the data support."""
    prices = (price for effect, price in _EFFECT_PRICES.items() if effect in problem.effects)
    penalty = math.exp(_PRICE * len(problem.free) + sum(prices))
    return (
        math.hypot(
            error_percent, _PARAMETER_PERCENT * math.sqrt(len(problem.free)), _NEGLIGIBLE_PERCENT
        )
        * penalty
    )


@dataclass(frozen=True, eq=False)
class Candidate:
    """`problem` is set against the samples that are learnt from."""

    problem: Problem
    point: Floats
    validation_error_percent: float
    #: Over all the samples. What is kept back is short, and would leave close contests to chance.
    error_percent: float
    residuals: Floats
    converged: bool = False

    @property
    def values(self) -> dict[str, float]:
        return self.problem.values_at(self.point)

    @property
    def penalised_error(self) -> float:
        return penalised(self.problem, self.error_percent)


@dataclass(frozen=True, eq=False)
class ValidationSplit:
    """Excerpts of the training samples, split into those to learn from and those kept back."""

    learning: Samples
    whole: Samples
    validating: Mask
    spread_n: float
    cycles: int

    @classmethod
    def of(cls, samples: Samples) -> "ValidationSplit":
        short = samples.shortened(VALIDATION_SAMPLES)
        validating = np.concatenate([_validation_mask(run) for run in short.runs])[short.scored]
        if not _FEWEST_VALIDATING <= validating.sum() < 0.7 * len(validating):
            validating = np.arange(len(validating)) >= 0.75 * len(validating)
        means_n = np.concatenate([np.full(len(run), run.force_n.mean()) for run in short.runs])
        varying_n = short.scored_weights * (short.measured_n - means_n[short.scored])
        spread_n = float(np.sqrt(np.mean(varying_n**2))) or 1.0
        _ = short.inputs  # Both parts share them.
        cycles = min(round(sum(map(cycles_in, short.runs))), len(validating) // _FEWEST_VALIDATING)
        return cls(short.times(~validating), short, validating, spread_n, cycles)

    def scored(self, problem: Problem, point: Floats) -> Candidate:
        residuals = problem.on(self.whole).residuals_at(point)[0]
        squares = np.fmin(residuals**2, np.inf)
        validation, whole = (
            100 * math.sqrt(part.mean()) / self.spread_n
            for part in (squares[self.validating], squares)
        )
        return Candidate(problem, point, validation, whole, residuals)

    def polished(self, problem: Problem, point: Floats, iterations: int = 100) -> Candidate:
        problem, search = aligned_polish(problem.on(self.learning), point, _TOLERANCE, iterations)
        return replace(self.scored(problem, search.point), converged=search.converged)


def _validation_mask(run: Record) -> Mask:
    travel_mm = coarse_travel_mm(run)
    stretch = np.minimum(_STRETCHES * travel_mm // (travel_mm[-1] or 1), _STRETCHES - 1)
    has_not_stopped = travel_mm < travel_mm[-1]
    return np.asarray(np.isin(stretch, _VALIDATING) & has_not_stopped)

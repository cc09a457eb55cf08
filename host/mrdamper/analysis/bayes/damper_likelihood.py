"""A damper's misfit: its model set against records, with the noise that its best fit leaves."""

from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.bayes.correlated_noise import CorrelatedNoise
from mrdamper.analysis.bayes.damper_space import DamperSpace
from mrdamper.analysis.bayes.noise_level import NoiseLevel, independent_squares, recent_squares
from mrdamper.analysis.bayes.prior import Prior
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import linearised, multistart, polish
from mrdamper.arrays import Floats
from mrdamper.models.registry import find_model

#: This model's residuals say how many independent samples the records are worth, for the evidence
#: of every model. With a count of its own, a model could win by missing more smoothly.
_REFERENCE_MODEL = "bouc-wen"
_FINEST_NOISE = 1e-5  # of the force's spread
_AT_BOUND = 1e-9


@dataclass(frozen=True, eq=False)
class DamperMisfit:
    """Minus the log-likelihood of each point of `space`. It pickles, for a cluster to run."""

    problem: Problem
    space: DamperSpace
    noise: CorrelatedNoise
    log_height: float

    def __call__(self, points: Floats) -> Floats:
        residuals = self.problem.residuals(self.space.values(points))
        return -self.log_height - self.noise.log_likelihood(residuals)


def prepare_misfit(problem: Problem, values: Floats) -> tuple[DamperMisfit, Prior]:
    """About the best fit near `values`: the misfit, and a guide for the sampler."""
    space = DamperSpace(problem.free)
    best = _Peak.near(problem, space.coordinates.to_point(values), tolerance=1e-7)
    reference = Problem.of(find_model(_REFERENCE_MODEL), problem.samples)
    effective_samples = _Peak.near(
        reference, multistart(reference), tolerance=1e-4
    ).noise.effective_samples
    misfit = DamperMisfit(problem, space, best.noise, best.noise.log_height(effective_samples))
    return misfit, space.guide(best.point, best.gradient, best.curvature)


@dataclass(frozen=True, eq=False)
class _Peak:
    point: Floats
    noise: CorrelatedNoise
    gradient: Floats
    curvature: Floats

    @classmethod
    def near(cls, problem: Problem, point: Floats, tolerance: float) -> "_Peak":
        best = polish(problem, point, tolerance, iterations=30)
        residual_n, slopes = linearised(problem, best.point)
        model = problem.damper_at(best.point)
        force_n = np.concatenate([model.simulate(run) for run in problem.samples.runs])
        squares = recent_squares(problem.samples.runs, force_n - model.force_offset_n)[
            problem.samples.scored
        ]
        squares *= problem.samples.scored_weights**2  # as the residuals are weighted
        level = NoiseLevel.of(residual_n, squares, independent_squares(residual_n))
        # At a bound the residuals keep a part along the slope, which is no noise.
        loose = np.minimum(best.point - best.low, best.high - best.point) > _AT_BOUND
        finest_n = _FINEST_NOISE * float(np.std(problem.samples.measured_n))
        noise = CorrelatedNoise.of(
            residual_n, slopes[loose], problem.samples.spans, level.sd_n(squares), finest_n
        )
        return cls(best.point, noise, *noise.near_best(residual_n, slopes))

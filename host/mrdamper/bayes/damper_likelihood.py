"""A damper's misfit: its model set against records, with the noise that its best fit leaves."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.bayes.correlated_noise import CorrelatedNoise
from mrdamper.bayes.damper_space import DamperSpace
from mrdamper.bayes.noise_level import NoiseLevel, recent_squares
from mrdamper.bayes.prior import Prior
from mrdamper.fitting.problem import Problem
from mrdamper.fitting.search import Coordinates, polish, race
from mrdamper.models.registry import find_model
from mrdamper.records.autoregression import lagged_products

#: This model's residuals say how many independent samples the records are worth, for the evidence
#: of every model. With a count of its own, a model could win by missing more smoothly.
_YARDSTICK = "bouc-wen"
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


def prepare_misfit(problem: Problem, values: Floats) -> tuple[DamperMisfit, Prior, NoiseLevel]:
    """About the best fit near `values`: the misfit, a guide for the sampler, the noise's size."""
    space = DamperSpace(problem.free)
    best = _Peak.near(problem, space.coordinates.to_point(values), tolerance=1e-7)
    yardstick = Problem.on_runs(find_model(_YARDSTICK), problem.runs)
    worth = _Peak.near(yardstick, race(yardstick), tolerance=1e-4).noise.worth
    misfit = DamperMisfit(problem, space, best.noise, best.noise.log_height(worth))
    return misfit, space.guide(best.point, best.gradient, best.curvature), best.level


@dataclass(frozen=True, eq=False)
class _Peak:
    point: Floats
    level: NoiseLevel
    noise: CorrelatedNoise
    gradient: Floats
    curvature: Floats

    @classmethod
    def near(cls, problem: Problem, point: Floats, tolerance: float) -> "_Peak":
        best = polish(problem, point, tolerance, iterations=30)
        residual_n, slopes = best.linearised()
        model = problem.damper(Coordinates(problem.free).to_values(best.point))
        force_n = np.concatenate([model.simulate(run) for run in problem.runs])
        squares = recent_squares(problem.runs, force_n - model.force_offset_n)[problem.scored]
        level = NoiseLevel.of(residual_n, squares, _independent_squares(residual_n))
        # At a bound the residuals keep a part along the slope, which is no noise.
        loose = np.minimum(best.point - best.low, best.high - best.point) > _AT_BOUND
        finest_n = _FINEST_NOISE * float(np.std(problem.measured_n))
        noise = CorrelatedNoise.of(
            residual_n, slopes[loose], problem.spans, level.sd_n(squares), finest_n
        )
        return cls(best.point, level, noise, *noise.near_best(residual_n, slopes))


def _independent_squares(residual: Floats) -> float:
    """How many independent samples would tell the variance as well (Bartlett 1946)."""
    covariances = lagged_products(residual, residual)
    correlations = covariances[1:] / (covariances[0] or 1)
    return len(residual) / float(1 + 2 * correlations @ correlations)

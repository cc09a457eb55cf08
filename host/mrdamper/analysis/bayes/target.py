"""All that a sampler sees of a problem: a prior, and a misfit for a batch of points."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from mrdamper.analysis.bayes.evaluation import Misfit
from mrdamper.analysis.bayes.prior import Prior, checked_draws
from mrdamper.analysis.bayes.white_noise import WhiteNoise
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.errors import InputError


@dataclass(frozen=True)
class Population:
    """Points, one in each row, with what is known of each. An impossible point has misfit +inf.

    `log_start` is the density that the levels start from: the prior, unless there is a guide.
    """

    points: Floats
    log_prior: Floats
    log_start: Floats
    misfit: Floats
    log_likelihood: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Population":
        return Population(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def log_target_over_start(self) -> Floats:
        """Posterior over start, unnormalised. With no guide, that is the likelihood."""
        return self.log_likelihood + (self.log_prior - self.log_start)

    def log_bridge(self, power: float) -> Floats:
        """The unnormalised density of the level whose variance is the noise's over `power`."""
        return self.log_start + power * self.log_target_over_start


def joined(parts: Sequence[Population]) -> Population:
    names = [field.name for field in fields(Population)]
    return Population(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


class Target:
    """Evaluates points and counts the cost. Points outside the prior never reach the misfit."""

    def __init__(
        self, prior: Prior, misfit: Misfit, noise: WhiteNoise | None, guide: Prior | None = None
    ) -> None:
        self.prior = prior
        self.guide = guide
        self.noise = noise
        self.evaluations = 0
        self._misfit = misfit

    def evaluate(self, points: Floats) -> Population:
        log_prior = np.full(len(points), -np.inf)
        finite = np.isfinite(points).all(axis=1)
        with np.errstate(all="ignore"):
            log_prior[finite] = self.prior.log_density(points[finite])
        inside = np.isfinite(log_prior)
        log_prior[~inside] = -np.inf
        log_start = np.where(inside, log_prior, 0.0)
        if self.guide is not None:
            log_start[inside] = self.guide.log_density(points[inside])
        misfit = np.full(len(points), np.inf)
        if inside.any():
            misfit[inside] = self._misfit(points[inside])
            self.evaluations += int(inside.sum())
        misfit[~np.isfinite(misfit)] = np.inf
        if self.noise is None:
            return Population(points, log_prior, log_start, misfit, -misfit)
        if (misfit < 0).any():
            raise InputError("The misfit is negative. With a noise model, return a sum of squares.")
        return Population(points, log_prior, log_start, misfit, self.noise.log_likelihood(misfit))

    def first_level(self, generator: np.random.Generator, count: int) -> Population:
        """Draws from the start, of which enough must be possible to go on from."""
        drawn = self.evaluate(checked_draws(self.guide or self.prior, generator, count))
        possible = int(np.isfinite(drawn.misfit).sum())
        if possible < 2 * (len(self.prior.names) + 2):
            raise InputError(
                f"The misfit is NaN or infinite at {count - possible} of {count} points drawn from "
                "the prior. Check the model and the data, or narrow the prior to where it runs."
            )
        return drawn

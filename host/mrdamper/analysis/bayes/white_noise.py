"""The MCMC paper's error model: independent normal errors of one variance (equations 11 to 13)."""

import math
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError

#: An unknown noise is log-uniform between these multiples of the measurements' own spread.
NOISE_RANGE = (1e-6, 10.0)


@dataclass(frozen=True)
class WhiteNoise:
    """Tells `sample_posterior` that the misfit is a sum of squares of independent normal errors.

    Args:
        count: How many residuals are in the sum.
        signal_sd: The standard deviation of the measurements, in their own unit.
        sd: That of the noise, in the same unit. By default it is inferred.

    Example:
        >>> measured = np.random.default_rng(0).normal(3, 0.5, 100)
        >>> noise = mrdamper.WhiteNoise(count=100, signal_sd=measured.std())
        >>> def squares(points):
        ...     return ((points - measured) ** 2).sum(axis=1)
        >>> posterior = mrdamper.sample_posterior({"mean": (0, 9)}, squares, noise=noise)
        >>> print(f"{posterior.noise['sd'].mean():.1f}")
        0.5
    """

    count: int
    signal_sd: float
    sd: float | None = None

    def __post_init__(self) -> None:
        if self.count < 1 or not 0 < self.signal_sd < math.inf:
            raise InputError("The measurements are empty or never change. Check their columns.")
        if self.sd is not None and not 0 < self.sd < math.inf:
            raise InputError(
                f"The noise must be above 0, not {self.sd:g}. Leave it out to have it inferred."
            )

    def log_likelihood(self, squares: Floats) -> Floats:
        half = self.count / 2
        if self.sd is not None:
            return -squares / (2 * self.sd**2) - half * math.log(2 * math.pi * self.sd**2)
        # The noise integrates out in closed form, which spares the chains a dimension.
        constant = math.lgamma(half) - math.log(2 * math.log(NOISE_RANGE[1] / NOISE_RANGE[0]))
        return np.asarray(constant - half * np.log(math.pi * self._floored(squares)))

    def variance(self, squares: Floats) -> float:
        """The noise variance: as given, or else as the best of these misfits implies."""
        if self.sd is not None:
            return self.sd**2
        return float(self._floored(squares).min()) / self.count

    def draw_sd(self, squares: Floats, generator: np.random.Generator) -> Floats:
        """A noise level to go with each sample's misfit."""
        if self.sd is not None:
            return np.full(len(squares), self.sd)
        return np.sqrt(self._floored(squares) / generator.chisquare(self.count, len(squares)))

    def _floored(self, squares: Floats) -> Floats:
        return squares + self.count * (NOISE_RANGE[0] * self.signal_sd) ** 2

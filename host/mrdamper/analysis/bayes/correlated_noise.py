"""The likelihood of a damper's residuals, which are correlated and mostly the model's own error.

Whitening them, the textbook cure, lets the fastest wiggles decide the fit: on measured sines it
doubles Bouc-Wen's error. So the peak stays at least squares, and only its width comes from the
noise (Chandler and Bate 2007; Müller 2013).

The residuals are split in two. Their few components along the model's slopes get the covariance
that each run's autoregression gives them. The rest count as independent, with the largest of those
variances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.autoregression import Autoregression, lagged_products

_FLAT = 1e-10
_RESTORING_ROUNDS = 3
#: With fewer, the tails would hold more than the peak, and the posterior would be the prior.
_LEAST_INDEPENDENT = 8.0


@dataclass(frozen=True, eq=False)
class CorrelatedNoise:
    """`directions` are orthonormal rows, along which the noise is independent, of `variances`.

    The best fit leaves `least_squares`. Its residuals have `mean_square`, and are worth
    `independent` uncorrelated ones where the noise is strongest.
    """

    directions: Floats
    variances: Floats
    least_squares: float
    mean_square: float
    independent: float

    @classmethod
    def of(
        cls, residual: Floats, slopes: Floats, spans: Sequence[slice], sd: Floats, finest: float
    ) -> "CorrelatedNoise":
        """From the best fit's residuals, their slopes in rows, and the noise's size at each.

        `spans` are the unbroken runs. No noise is taken to be finer than `finest`.
        """
        directions = _orthonormal(slopes)
        covariance = _covariance_along(directions, residual, spans, np.hypot(sd, finest), finest)
        variances, turn = np.linalg.eigh(covariance)
        variances = np.maximum(variances, _FLAT * variances[-1])
        least_squares = float(residual @ residual)
        mean_square = least_squares / len(residual) + finest**2
        independent = max(len(residual) * mean_square / float(variances[-1]), _LEAST_INDEPENDENT)
        return cls(turn.T @ directions, variances, least_squares, mean_square, independent)

    @property
    def effective_samples(self) -> float:
        """How many independent residuals these are worth on average (Rao and Scott 1981)."""
        return self.independent * self._widest / float(self.variances.mean())

    def log_likelihood(self, residuals: Floats) -> Floats:
        """For each row, less the best fit's. Integrating out the noise's size makes it a t."""
        excess = (np.einsum("ij,ij->i", residuals, residuals) - self.least_squares) / self._widest
        excess += np.square(residuals @ self.directions.T) @ self._sharpening
        ratio = np.maximum(1 + excess / self.independent, _FLAT)
        return np.asarray(-(self.independent + len(self.variances)) / 2 * np.log(ratio))

    def log_height(self, effective_samples: float) -> float:
        """The best fit's log-likelihood, had its residuals that effective sample size.

        Evidences compare only at one count. The second term makes up for the peak's width, which
        follows this model's own.
        """
        height = -effective_samples / 2 * math.log(2 * math.pi * math.e * self.mean_square)
        return height + len(self.variances) / 2 * math.log(
            self.effective_samples / effective_samples
        )

    def near_best(self, residual: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """The gradient and the curvature of minus the log-likelihood, were the model linear."""
        along = slopes @ self.directions.T
        curvature = slopes @ slopes.T / self._widest + (along * self._sharpening) @ along.T
        return slopes @ residual / self._widest, curvature

    @property
    def _widest(self) -> float:
        return float(self.variances[-1])

    @property
    def _sharpening(self) -> Floats:
        return 1 / self.variances - 1 / self._widest


def _covariance_along(
    directions: Floats, residual: Floats, spans: Sequence[slice], sd: Floats, finest: float
) -> Floats:
    """The fit has taken out the noise along `directions`, which is the very noise that matters.

    So what it is expected to have taken is put back, as restricted maximum likelihood does.
    """
    left, scaled = residual / sd, directions / sd
    covariance = np.zeros((len(directions), len(directions)))
    for _ in range(_RESTORING_ROUNDS):
        taken, covariance = covariance @ scaled, np.zeros_like(covariance)
        for span in (span for span in spans if span.stop > span.start):
            lagged = lagged_products(left[span], left[span])
            lagged += lagged_products(taken[:, span], scaled[:, span])
            lagged[0] += np.mean(finest**2 / sd[span] ** 2)
            noise = Autoregression.fit(lagged, span.stop - span.start)
            covariance += noise.covariance_of(directions[:, span] * sd[span])
    return covariance


def _orthonormal(rows: Floats) -> Floats:
    """Rows that span the same space. With none to span, the mean stands in."""
    lengths = np.linalg.norm(rows, axis=1)
    if not lengths.any():
        return np.full((1, rows.shape[1]), rows.shape[1] ** -0.5)
    felt = lengths > _FLAT * lengths.max()
    _, sizes, directions = np.linalg.svd(rows[felt] / lengths[felt, None], full_matrices=False)
    return np.asarray(directions[sizes**2 > _FLAT * sizes[0] ** 2])

"""Whether what a model leaves over looks like independent, normal noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc, ndtri

from mrdamper.arrays import Floats

LAGS = 20
_PLOTTED_POINTS = 600
_PLOTTED_TAIL = 50


@dataclass(frozen=True, eq=False)
class ResidualCheck:
    """`autocorrelation` runs from lag 1. The last two arrays are the normal probability plot."""

    samples: int = field(repr=False)
    durbin_watson: float
    autocorrelation: Floats
    ljung_box_p: float
    skewness: float = field(repr=False)
    excess_kurtosis: float = field(repr=False)
    jarque_bera_p: float
    normal_quantiles: Floats = field(repr=False)
    ordered_residuals_n: Floats = field(repr=False)

    @property
    def correlated(self) -> bool:
        """Significant, and large enough to matter: a long record makes any trace significant."""
        return self.ljung_box_p < 0.01 and float(np.max(np.abs(self.autocorrelation))) > 0.1

    @property
    def far_from_normal(self) -> bool:
        return self.jarque_bera_p < 0.01 and max(abs(self.skewness), abs(self.excess_kurtosis)) > 1


def check_residuals(pieces: Sequence[Floats]) -> ResidualCheck:
    """The statistics of residuals given as unbroken pieces. No lag reaches from one to the next."""
    count = sum(len(piece) for piece in pieces)
    mean = sum(piece.sum() for piece in pieces) / count
    products, moments, steps = np.zeros(LAGS + 1), np.zeros(2), 0.0
    for piece in pieces:
        centred = piece - mean
        for lag in range(min(LAGS + 1, len(piece))):
            products[lag] += centred[lag:] @ centred[: len(piece) - lag]
        squares = centred * centred
        moments += squares @ centred, squares @ squares
        change = np.diff(piece)
        steps += float(change @ change)
    # A perfect fit leaves no residual, and then every statistic is rightly NaN.
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = products[0] / count
        correlation = products[1:] / products[0]
        pairs = np.maximum(count - np.arange(1, LAGS + 1), 1)
        ljung_box = count * (count + 2.0) * np.sum(correlation**2 / pairs)
        skewness, kurtosis = moments / count / variance ** np.array([1.5, 2]) - [0, 3]
        durbin_watson = steps / (products[0] + count * mean**2)
    return ResidualCheck(
        count,
        float(durbin_watson),
        correlation,
        float(chdtrc(LAGS, ljung_box)),
        float(skewness),
        float(kurtosis),
        float(chdtrc(2, count / 6 * (skewness**2 + kurtosis**2 / 4))),
        *_normal_plot(np.concatenate(pieces)),
    )


def _normal_plot(residuals: Floats) -> tuple[Floats, Floats]:
    """Ordered residuals against normal quantiles, thinned in the middle and whole in the tails."""
    residuals.sort()
    count = len(residuals)
    tail = np.arange(min(_PLOTTED_TAIL, count))
    spread = np.linspace(0, count - 1, _PLOTTED_POINTS).astype(np.int64)
    ranks = np.unique(np.concatenate([tail, spread, count - 1 - tail]))
    return ndtri((ranks + 1) / (count + 1)), residuals[ranks]

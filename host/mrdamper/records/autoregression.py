"""Noise whose samples are correlated: each is a weighted sum of earlier ones, plus a new part."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_toeplitz

from mrdamper.arrays import Floats

_ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_SAMPLES_FOR_EACH_LAG = 10


def lagged_products(first: Floats, second: Floats) -> Floats:
    """The mean of first(t)·second(t + lag), summed over rows, for each lag that a fit may use."""
    first, second = np.atleast_2d(first, second)
    count = first.shape[1]
    lags = range(min(_ORDERS[-1], count // _SAMPLES_FOR_EACH_LAG) + 1)
    sums = [np.einsum("ij,ij", first[:, : count - lag], second[:, lag:]) for lag in lags]
    return np.asarray(np.array(sums) / count)


@dataclass(frozen=True, eq=False)
class Autoregression:
    """Filtered by `polynomial`, the noise is white, of `variance`."""

    polynomial: Floats
    variance: float

    @classmethod
    def fit(cls, covariances: Floats, count: int) -> "Autoregression":
        """Yule and Walker's estimate from `count` samples, at the order that scores best."""
        fits = [cls(np.ones(1), float(covariances[0]))]
        for order in (order for order in _ORDERS if order < len(covariances)):
            later = covariances[1 : order + 1]
            weights = solve_toeplitz(covariances[:order], later)
            variance = float(covariances[0] - weights @ later)
            if variance > 0:
                fits.append(cls(np.append(1, -weights), variance))
        return min(fits, key=lambda fit: fit.cost(count))

    def cost(self, count: int) -> float:
        """Hannan and Quinn's criterion."""
        price = 2 * len(self.polynomial) * math.log(math.log(max(count, 16)))
        return count * math.log(self.variance) + price

    def covariance_of(self, rows: Floats) -> Floats:
        """Of the noise's products with each of the rows."""
        size = 1 << (2 * rows.shape[1] - 1).bit_length()
        gains = math.sqrt(self.variance / size) / np.abs(np.fft.rfft(self.polynomial, size))
        gains[1:-1] *= math.sqrt(2)  # each stands for a negative frequency too
        real_and_imaginary = np.ascontiguousarray(np.fft.rfft(rows, size) * gains).view(np.float64)
        return real_and_imaginary @ real_and_imaginary.T

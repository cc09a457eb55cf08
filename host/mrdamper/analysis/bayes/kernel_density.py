"""The MCMC paper's weighted kernel density (equation 17): its proposal, and its marginals."""

import math

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from mrdamper.analysis.bayes.transport_map import principal_axes
from mrdamper.arrays import Floats

_ROWS_AT_ONCE = 500


class KernelDensity:
    """A normal on each point, with the points' own covariance."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self._mean, self._to_axes = principal_axes(points, np.full(len(points), 1 / len(points)))
        distinct, which = np.unique(points, axis=0, return_inverse=True)
        self._centres = (distinct - self._mean) @ self._to_axes
        self._weights = np.bincount(which.ravel(), weights) / weights.sum()

    def draw(self, generator: np.random.Generator, count: int) -> Floats:
        centres = generator.choice(self._centres, count, p=self._weights)
        along = centres + generator.standard_normal(centres.shape)
        return np.asarray(self._mean + np.linalg.solve(self._to_axes.T, along.T).T)

    def log_density(self, points: Floats) -> Floats:
        along = (points - self._mean) @ self._to_axes
        constant = np.linalg.slogdet(self._to_axes)[1] - len(self._mean) / 2 * math.log(2 * math.pi)
        with np.errstate(divide="ignore"):
            log_weights = np.log(self._weights)
        sums = [
            logsumexp(log_weights - cdist(rows, self._centres, "sqeuclidean") / 2, axis=1)
            for rows in np.array_split(along, -(-len(along) // _ROWS_AT_ONCE))
        ]
        return np.asarray(np.concatenate(sums) + constant)

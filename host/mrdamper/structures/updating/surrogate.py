"""A fast stand-in for a structure that is stepped in time, for a posterior's many runs.

It uses a long step, plus the difference that a short one makes at the best fit: within the
posterior, that difference hardly changes. Close to the best fit the response is linear in the
factors, and needs no run at all.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from mrdamper.analysis.bayes.prior import independent_prior
from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.time_history import TimeHistory

_COARSE_ERROR = 0.02  # of the response's RMS
_DRAWS_FOR_EACH_FACTOR, _STARTS = 40, 3
_DIFFERENCE = 3e-4
#: The linear response is used as far as it misses the true change by this share of it.
_LINEAR_ERROR = 0.02
#: Shares of the factors, that are tried along each axis of the fit.
_REACHES = 0.1 * 0.6 ** np.arange(12)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """`slopes` are those of the response at `best`. It is linear where |to_sphere·change| < 1."""

    coarse: TimeHistory
    measured: Floats
    best: Floats
    at_best: Floats
    slopes: Floats
    to_sphere: Floats

    @classmethod
    def of(cls, accurate: TimeHistory, measured: Floats) -> Self:
        middle = np.array([law.median() for law in accurate.structure.priors.values()])
        wanted, coarse = accurate.response(middle), replace(accurate, substeps=1)
        while not np.std(coarse.response(middle) - wanted) <= _COARSE_ERROR * np.std(wanted):
            coarse = replace(accurate, substeps=min(2 * coarse.substeps, accurate.substeps))
        best = _best_fit(coarse, measured)
        at_best = accurate.response(best)
        coarse = replace(coarse, correction=at_best - coarse.response(best))
        slopes = _slopes(coarse, best)
        return cls(coarse, measured, best, at_best, slopes, _linear_region(coarse, best, slopes))

    def responses(self, factors: Floats) -> Floats:
        """As `TimeHistory.responses`."""
        responses = self.at_best + np.tensordot(factors - self.best, self.slopes, 1)
        if (is_far := self._is_far(factors)).any():
            responses[is_far] = self.coarse.responses(factors[is_far])
        return responses

    def squared_residuals(self, factors: Floats) -> Floats:
        changes, slopes = factors - self.best, self.slopes.reshape(len(self.best), -1)
        left = (self.at_best - self.measured).ravel()
        squares = left @ left + np.sum(
            changes * (2 * slopes @ left + changes @ (slopes @ slopes.T)), 1
        )
        is_far = self._is_far(factors)
        squares[is_far] = self.coarse.squared_residuals(self.measured, factors[is_far])
        return np.asarray(squares)

    def _is_far(self, factors: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.linalg.norm((factors - self.best) @ self.to_sphere.T, axis=1) >= 1)


def _best_fit(model: TimeHistory, measured: Floats) -> Floats:
    priors = model.structure.priors
    count = _DRAWS_FOR_EACH_FACTOR * len(priors)
    draws = independent_prior(priors).draw(np.random.default_rng(0), count)
    fits = [
        least_squares(
            lambda factors: (model.response(factors) - measured).ravel(),
            start,
            lambda factors: _slopes(model, factors).reshape(len(factors), -1).T,
            bounds=np.transpose([law.ppf([1e-9, 1 - 1e-9]) for law in priors.values()]),
            xtol=1e-5,
            max_nfev=30,
        )
        for start in draws[np.argsort(model.squared_residuals(measured, draws))[:_STARTS]]
    ]
    return np.asarray(min(fits, key=lambda fit: fit.cost).x)


def _slopes(model: TimeHistory, factors: Floats) -> Floats:
    """By central differences, with the axes [factor, sample, sensor]."""
    steps = np.diag(_DIFFERENCE * factors)
    above, below = np.split(model.responses(factors + np.vstack([steps, -steps])), 2)
    return np.asarray((above - below) / (2 * _DIFFERENCE * factors)[:, None, None])


def _linear_region(model: TimeHistory, best: Floats, slopes: Floats) -> Floats:
    """An ellipsoid, on the principal axes of the fit. Each is tried both ways, from far to near."""
    by_shares = slopes.reshape(len(best), -1) * best[:, None]
    axes, at_best = np.linalg.eigh(by_shares @ by_shares.T)[1].T, model.response(best)
    reaches = []
    for axis in axes:
        shares = np.outer(np.append(_REACHES, -_REACHES), axis)
        linear = shares @ by_shares
        true = (model.responses(best * (1 + shares)) - at_best).reshape(linear.shape)
        holds = np.linalg.norm(true - linear, axis=1) < _LINEAR_ERROR * np.linalg.norm(
            linear, axis=1
        )
        holds_nearer = np.logical_and.accumulate(holds.reshape(2, -1).all(axis=0)[::-1])
        reaches.append(_REACHES[::-1][holds_nearer].max(initial=1e-12))
    return np.asarray(axes / np.array(reaches)[:, None] / best)

"""The response at the sensors of a structure with dampers or a damping matrix, by stepping in time.

A posterior takes tens of thousands of runs. They use a long step, plus the difference that a short
one makes at the best fit: within the posterior, that difference hardly changes.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import least_squares

from mrdamper.analysis.bayes.prior import independent_prior
from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.convergence import choose_substeps
from mrdamper.structures.dynamics.plant import History, Plant
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.structure import Structure

_COARSE_ERROR = 0.02  # of the response's RMS
_DRAWS_FOR_EACH_FACTOR, _STARTS = 40, 3


@dataclass(frozen=True, eq=False)
class TimeHistory:
    """Each damper holds its steady `drive`. `correction` is added to every response."""

    structure: Structure
    loading: Loading
    substeps: int
    correction: Floats | float = 0.0

    @classmethod
    def accurate(cls, structure: Structure, loading: Loading, factors: Floats) -> Self:
        structure = replace(structure, points=structure.sensors)
        drives = np.array([damper.drive for damper in structure.dampers])
        substeps, _ = choose_substeps([(structure, drives)], loading, factors, loading.rate_hz)
        return cls(structure, loading, substeps)

    def history(self, factors: Floats) -> History:
        step_s = 1 / self.loading.rate_hz / self.substeps
        plant = Plant(self.structure, self.loading, step_s, factors)
        return plant.run_steady([damper.drive for damper in self.structure.dampers])

    def response(self, factors: Floats) -> Floats:
        history = self.history(factors)
        return history.rows[:: self.substeps] @ history.space.acceleration_m_s2.T + self.correction

    def responses(self, factors: Floats) -> Floats:
        """Accelerations for each row of `factors`, with the axes [row, sample, sensor]."""
        return np.array([self.response(row) for row in factors])

    def residuals(self, measured: Floats, factors: Floats) -> Floats:
        return (self.response(factors) - measured).ravel()

    def squared_residuals(self, measured: Floats, factors: Floats) -> Floats:
        return np.array([np.sum(self.residuals(measured, row) ** 2) for row in factors])

    def coarse_surrogate(self, measured: Floats) -> Self:
        """With the longest step that is nearly right, corrected where it fits `measured` best."""
        priors = self.structure.priors.values()
        middle = np.array([law.median() for law in priors])
        wanted = self.response(middle)
        coarse = replace(self, substeps=1)
        while not np.std(coarse.response(middle) - wanted) <= _COARSE_ERROR * np.std(wanted):
            coarse = replace(self, substeps=min(2 * coarse.substeps, self.substeps))

        draws = independent_prior(self.structure.priors).draw(
            np.random.default_rng(0), _DRAWS_FOR_EACH_FACTOR * len(middle)
        )
        bounds = np.transpose([law.ppf([1e-9, 1 - 1e-9]) for law in priors])
        residuals = partial(coarse.residuals, measured)
        starts = draws[np.argsort(coarse.squared_residuals(measured, draws))[:_STARTS]]
        fits = [
            least_squares(residuals, start, bounds=bounds, diff_step=1e-3, xtol=1e-5, max_nfev=30)
            for start in starts
        ]
        best = min(fits, key=lambda fit: fit.cost).x
        return replace(coarse, correction=self.response(best) - coarse.response(best))

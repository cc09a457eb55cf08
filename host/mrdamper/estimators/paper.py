"""Kaul's regressor on the host (his equation 9)."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.regressor import Regressor, power_of_two
from mrdamper_core import state as at
from mrdamper_core.paper_regressor import PAPER_LAGS


class PaperRegressor(Regressor):
    code = at.PAPER
    names = (
        *("x(t-1)", "x(t-2)", "x(t-3)"),
        *("v(t-1)", "|v(t-1)|*f(t-1)"),
        *("f(t-1)", "f(t-2)", "f(t-3)"),
    )
    theta_units = ("N/mm", "N/mm", "N/mm", "N s/mm", "s/mm", "1", "1", "1")
    lags = PAPER_LAGS
    theta_bits = 18  # The displacements' coefficients cancel, and reach hundreds.
    floor_bits = 11
    rest_floor_bits = 4

    _history = np.zeros((2, PAPER_LAGS))

    @property
    def units_per_raw(self) -> Floats:
        x, f = self.front.displacement.per_count, self.front.force.per_count
        v = x * self.front.rate_hz / 2
        return np.array([x, x, x, v, abs(v) * f, f, f, f])

    @property
    def smallest_peaks(self) -> Floats:
        x, f = self.smallest_displacement_peak, self.smallest_force_peak
        v = power_of_two(x / 16)
        return np.array([x, x, x, v, v * f, f, f, f])

    @property
    def start_theta(self) -> Floats:
        """Persistence: the force stays as it was."""
        return np.array([0.0, 0, 0, 0, 0, 1, 0, 0])

    def form(self, displacement: Floats, force: Floats, drive: Floats) -> Floats:
        x, f = joined = np.hstack([self._history, [displacement, force]])
        self._history = joined[:, -PAPER_LAGS:].copy()
        v = x[3:] - x[1:-2]
        return np.column_stack(
            [x[2:-1], x[1:-2], x[:-3], v, np.abs(v) * f[2:-1], f[2:-1], f[1:-2], f[:-3]]
        )

    def forget_history(self) -> None:
        """Old samples leave by themselves, before the next prediction counts."""

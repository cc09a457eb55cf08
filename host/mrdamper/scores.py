"""The scores that every method is judged by (docs/methods.md)."""

import math

import numpy as np

from mrdamper.arrays import Floats

#: One-step scores leave out this many first predictions, while the estimators converge.
SETTLING_PREDICTIONS = 100
#: A free run that misses by more than this gets a warning.
POOR_ERROR_PERCENT = 30
_TIE_SHARE, _TIE_POINTS = 0.02, 0.05


def rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - measured))))


def error_percent(predicted: Floats, measured: Floats) -> float:
    """A free run's RMSE as a percentage of the measured force's spread; NaN if it has none."""
    spread = float(np.std(measured))
    return 100 * rmse(predicted, measured) / spread if spread > 0 else float("nan")


def ties_with(error_percent: float, best_percent: float) -> bool:
    """Whether a model is as good as the best, so that the simpler of the two should be taken."""
    return error_percent <= best_percent * (1 + _TIE_SHARE) + _TIE_POINTS < math.inf

"""The scores that every method is judged by (docs/methods.md)."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError

#: One-step scores leave out this many first predictions, while the estimators find their feet.
SETTLING_PREDICTIONS = 100
#: A free run that misses by more than this gets a warning.
POOR_ERROR_PERCENT = 30


def rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - measured))))


def error_percent(predicted: Floats, measured: Floats) -> float:
    """A free run's RMSE as a percentage of the measured force's spread; NaN if it has none."""
    spread = float(np.std(measured))
    return 100 * rmse(predicted, measured) / spread if spread > 0 else float("nan")


def training_samples(samples: int, holdout: float) -> int:
    """How many of a block's first samples may be learnt from when `holdout` of it is kept back."""
    if not 0 <= holdout < 1:
        raise InputError(f"The holdout is a fraction from 0 to below 1, not {holdout:g}. Try 0.5.")
    return int(samples * (1 - holdout))

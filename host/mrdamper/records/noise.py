"""A channel's noise."""

import math

import numpy as np

from mrdamper.arrays import Floats

_DIFFERENCE_ORDER = 8


def noise_level(values: Floats) -> float:
    """The standard deviation of the white noise on an unbroken, smooth signal."""
    if len(values) <= _DIFFERENCE_ORDER:
        return 0.0
    gain = math.sqrt(math.comb(2 * _DIFFERENCE_ORDER, _DIFFERENCE_ORDER))
    return float(np.std(np.diff(values, _DIFFERENCE_ORDER))) / gain

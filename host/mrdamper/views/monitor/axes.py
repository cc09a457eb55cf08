"""An axis's ends and ticks. Bokeh's own ticks can leave a short axis with no scale."""

import math

import numpy as np
from numpy.typing import ArrayLike


def fitted(shown: ArrayLike, values: ArrayLike, least_span: float = 0.0) -> tuple[float, float]:
    """Ends for an axis. They stay as `shown` while they hold the values and are half filled."""
    start, end = np.asarray(shown, dtype=float).tolist()
    values = np.asarray(values, dtype=float)
    if not (finite := values[np.isfinite(values)]).size:
        return start, end
    low, high = float(finite.min()), float(finite.max())
    span = max(high - low, least_span, 1e-3 * abs(high)) or 1.0
    if start <= low and high <= end and span > 0.5 * (end - start):
        return start, end
    middle = (low + high) / 2
    return middle - 0.6 * span, middle + 0.6 * span


def log_ticks(start: float, end: float) -> list[float]:
    decades = range(math.floor(math.log10(start)), math.ceil(math.log10(end)) + 1)
    digits = (1, 2, 5) if end / start < 200 else (1,)
    powers = decades[:: 1 + len(decades) // 8]
    ticks = [float(f"{digit}e{power}") for power in powers for digit in digits]
    return [tick for tick in ticks if start <= tick <= end]


def linear_ticks(start: float, end: float, fewest: int) -> list[float]:
    """Multiples of the longest round step that gives at least the `fewest`."""
    power = math.floor(math.log10(end - start))
    for step in (digit * 10.0 ** (power - less) for less in range(3) for digit in (5, 2, 1)):
        multiples = range(math.ceil(start / step), math.floor(end / step) + 1)
        if len(multiples) >= fewest:
            break
    return [multiple * step for multiple in multiples]

"""Finds values that a logger wrote and no sensor measured."""

import numpy as np

from mrdamper.arrays import Floats, Indices

_MOST_SAMPLED = 100_000
# In spans of the middle 98% of a channel. An end stop can double a force, but hardly this.
_SPIKE_DISTANCE = 3.0
_LONGEST_SPIKE = 3
_FEWEST_FOR_SPIKES = 30
# These channels may rest at one value, and then a flicker is no spike. In V or A, and in K.
_LEAST_SPANS = {"drive": 1.0, "temperature": 10.0}


def spike_rows(values: Floats, channel: str = "", distance: float = _SPIKE_DISTANCE) -> Indices:
    """Lone values far outside the rest, such as -9999 for a failed reading. NaN is passed over."""
    sampled = values[:: len(values) // _MOST_SAMPLED + 1]
    sampled = sampled[np.isfinite(sampled)]
    if len(sampled) < _FEWEST_FOR_SPIKES:
        return np.zeros(0, np.int64)
    share = max(0.01, 2 / len(sampled))
    low, high = np.quantile(sampled, [share, 1 - share])

    def outside(low: float, high: float) -> Indices:
        reach = distance * max(high - low, _LEAST_SPANS.get(channel, 0))
        return np.flatnonzero(((values < low - reach) | (values > high + reach)) & (reach > 0))

    rows = outside(low, high)
    # A short test in a long rest is outside too, but for many samples on end.
    lasting = rows[:-_LONGEST_SPIKE][
        rows[_LONGEST_SPIKE:] - rows[:-_LONGEST_SPIKE] == _LONGEST_SPIKE
    ]
    if len(lasting):
        reached = values[lasting[:, None] + np.arange(_LONGEST_SPIKE + 1)]
        rows = outside(min(low, reached.min()), max(high, reached.max()))
    return rows

"""Finds values that a logger wrote and no sensor measured."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats, Indices

_MOST_SAMPLED = 100_000
# In spans of the middle 98% of a channel. An end stop can double a force, but hardly this.
_SPIKE_DISTANCE = 3.0
LONGEST_SPIKE = 3
_FEWEST_FOR_SPIKES = 30
# These channels may rest at one value, and then a flicker is no spike. In V or A, and in K.
_LEAST_SPANS = {"drive": 1.0, "temperature": 10.0}
#: A leap is a spike if it is so many times the steps around it, and such a share of the span. In a
#: channel that has shown several, far less is enough.
_CLEAR, _LIKELY, _SEVERAL = (15, 0.15), (3, 0.02), 3
_NEIGHBOURS = 10
_MOST_TRIED = 200_000


def spike_rows(
    values: Floats,
    channel: str = "",
    distance: float = _SPIKE_DISTANCE,
    after_gaps: Sequence[int] = (),
) -> Indices:
    """Lone values far outside the rest, such as -9999 for a failed reading. NaN is passed over.

    A force and a displacement cannot leap and come back, so theirs may lie within the range. But
    they may be anywhere at `after_gaps`, the first rows after missing time.
    """
    sampled = values[:: len(values) // _MOST_SAMPLED + 1]
    sampled = sampled[np.isfinite(sampled)]
    if len(sampled) < _FEWEST_FOR_SPIKES:
        return np.zeros(0, np.int64)
    rows = _far_outside(values, sampled, _LEAST_SPANS.get(channel, 0), distance)
    if channel in ("force", "displacement"):
        span = float(np.ptp(np.quantile(sampled, [0.05, 0.95])))
        at_gaps = np.add.outer(after_gaps, np.arange(-LONGEST_SPIKE, LONGEST_SPIKE))
        clear = np.setdiff1d(_leaps(values, span, *_CLEAR), at_gaps)
        # A record may start from rest, or end in padding.
        rows = np.union1d(rows, clear[(clear > 0) & (clear < len(values) - LONGEST_SPIKE)])
        if len(rows) >= _SEVERAL:
            rows = np.union1d(rows, np.setdiff1d(_leaps(values, span, *_LIKELY), at_gaps))
    return rows


def _far_outside(values: Floats, sampled: Floats, least_span: float, distance: float) -> Indices:
    share = max(0.01, 2 / len(sampled))
    low, high = np.quantile(sampled, [share, 1 - share])

    def outside(low: float, high: float) -> Indices:
        reach = distance * max(high - low, least_span)
        return np.flatnonzero(((values < low - reach) | (values > high + reach)) & (reach > 0))

    rows = outside(low, high)
    # A short test in a long rest is outside too, but for many samples on end.
    lasting = rows[:-LONGEST_SPIKE][rows[LONGEST_SPIKE:] - rows[:-LONGEST_SPIKE] == LONGEST_SPIKE]
    if len(lasting):
        reached = values[lasting[:, None] + np.arange(LONGEST_SPIKE + 1)]
        rows = outside(min(low, reached.min()), max(high, reached.max()))
    return rows


def _leaps(values: Floats, span: float, contrast: float, share: float) -> Indices:
    """Hampel's test against a running median, for values that are both reached and left by a jump.

    A median follows an edge, such as friction's at a reversal. A pulse of the drive dies away.
    """
    steps = np.abs(np.diff(values))
    sampled = steps[:: len(steps) // _MOST_SAMPLED + 1]
    if not (span and len(sampled := sampled[sampled > 0])):
        return np.zeros(0, np.int64)
    # Of the steps that are not zero, so that a coarse sensor's flicker sets it too.
    least = max(share * span, contrast * float(np.quantile(sampled, 0.25)))
    jumps = np.flatnonzero(steps > least)[:_MOST_TRIED]
    rows = np.unique((jumps[:, None] + np.arange(LONGEST_SPIKE + 1)).clip(max=len(values) - 1))
    reach = np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    last = len(values) - 1
    around = values[last - np.abs(last - np.abs(rows[:, None] + reach))]  # mirrored at the ends
    windows = np.lib.stride_tricks.sliding_window_view(around, 2 * LONGEST_SPIKE + 1, axis=1)
    own = np.abs(values[rows] - np.median(windows[:, _NEIGHBOURS - LONGEST_SPIKE], axis=1))
    rows, own, around, windows = (each[own > least] for each in (rows, own, around, windows))
    near = np.abs(np.diff(around))
    arriving = near[:, _NEIGHBOURS - LONGEST_SPIKE : _NEIGHBOURS].max(axis=1)
    leaving = near[:, _NEIGHBOURS : _NEIGHBOURS + LONGEST_SPIKE].max(axis=1)
    # The largest of the median's steps may be an edge.
    trend = np.sort(np.abs(np.diff(np.median(windows, axis=2))), axis=1)[:, -2]
    usual = np.maximum(np.median(near, axis=1), trend / 2)
    return np.asarray(rows[np.min([own, arriving, leaving], axis=0) > contrast * usual])

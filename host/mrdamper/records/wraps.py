"""Finds a reading that rolls over at the end of its range, as an integer that overflows does.

Friction also jumps from one extreme to the other. But a reading that wraps leaves at the very top,
comes back at the very bottom, and goes on in the direction that it had.
"""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.records.spikes import LONGEST_SPIKE

_FEWEST_SAMPLES = 30
#: In ranges: the usual step of a smooth signal, and one that could be taken either way.
_SMOOTH_STEP, _DOUBTFUL_STEP = 0.1, 0.35
#: Of all the jumps. The others may be the damper's own.
_LEAST_CLEAR_SHARE = 0.3


def wrapped_by(values: Floats, channel: str, after_gaps: Sequence[int] = ()) -> Floats | None:
    """What each reading has lost by wrapping, if the channel wraps. NaN is passed over.

    A reading may be anywhere after a gap, so a jump to one of `after_gaps` is no sign of a wrap.
    """
    known = np.isfinite(values)
    readings = values if known.all() else values[known]
    if len(readings) < _FEWEST_SAMPLES:
        return None
    steps, span = np.diff(readings), float(np.ptp(readings))
    if not len(jumps := np.flatnonzero(np.abs(steps) > span / 2)):
        return None
    ways, sizes = np.sign(steps[jumps]), np.abs(steps[jumps])
    steps[jumps] -= ways * span
    onward = -ways * np.pad(steps, 1)[[jumps, jumps + 2]]
    usual = float(np.median(np.abs(steps)))
    expected = usual + onward.max(axis=0) * (onward.min(axis=0) > usual)
    is_clear = (span - sizes < 2 * expected) & ~np.isin(
        np.flatnonzero(known)[jumps + 1], after_gaps
    )
    is_rough = np.quantile(np.abs(steps), 0.75) > _SMOOTH_STEP * span
    is_spiky = np.diff(jumps, append=len(steps))[::2].max() <= LONGEST_SPIKE
    if is_rough or is_spiky or is_clear.mean() < _LEAST_CLEAR_SHARE:
        return None
    if np.abs(steps).max() > _DOUBTFUL_STEP * span:
        raise InputError(
            f"The {channel} wraps round at the ends of its range, and is too steep to be "
            "unwrapped. Record again with a wider range."
        )
    # The step that a jump hides is best known where the slope is gentlest.
    gentlest = np.argsort(np.abs(onward).max(axis=0))[: len(jumps) // 4 + 1]
    period = max(span, float(np.median((sizes + onward.mean(axis=0))[gentlest])))
    turns = np.zeros(len(readings))
    turns[jumps + 1] = -ways
    turns = np.cumsum(turns)
    whole = readings + period * turns
    lost = np.zeros(len(values))
    lost[known] = period * (turns - round((whole.max() + whole.min()) / 2 / period))
    return lost

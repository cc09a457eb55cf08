"""Finds where a channel stands still, and where the others prove that it should not have."""

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.records.direction import LEAST_CORRELATION, damping_correlation
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.faults import mask_of, spans_of
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

#: A steady reading stays within so many standard deviations of noise, from end to end...
_NOISE_RANGE = 8
#: ...though never less or more than these shares of the channel's amplitude.
_BAND_SHARES = (0.004, 0.2)
_CHUNKS_IN_A_CYCLE = 32
_FEWEST_REPEATS = 3
#: In amplitudes: the travel each way that must turn the force, and a swing that needs motion.
_REVERSAL, _FORCE_SWING = 0.1, 0.6
#: No piston steps this many times further than in 99% of its samples.
_JUMP = 4


def steady_spans(values: Floats, cycle_samples: float) -> Indices:
    """Where a channel does no more than flicker, for a sixteenth of a cycle or longer."""
    chunk = _chunk(cycle_samples)
    # Jumps inflate the first estimate, and fast motion the second.
    noise = min(noise_sd(values), noise_sd(np.diff(values), has_steps=True) / np.sqrt(3))
    band = float(np.clip(_NOISE_RANGE * noise, *np.multiply(_BAND_SHARES, amplitude(values))))
    starts = np.arange(0, len(values), chunk)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    joined = np.maximum(high[1:], high[:-1]) - np.minimum(low[1:], low[:-1]) <= band
    found = []
    for first, last in spans_of(joined).tolist():
        if high[first : last + 1].max() - low[first : last + 1].min() <= 1.5 * band:
            start, stop = first * chunk, min((last + 1) * chunk, len(values))
            level = values[start:stop].mean()
            before, after = values[max(start - chunk, 0) : start][::-1], values[stop : stop + chunk]
            ends = [np.cumprod(np.abs(end - level) <= band / 2).sum() for end in (before, after)]
            found.append((start - ends[0], stop + ends[1]))
    return np.array(found, dtype=np.int64).reshape(-1, 2)


def repeated_spans(values: Floats) -> Indices:
    """Where a channel repeats one value exactly."""
    spans = spans_of(np.diff(values) == 0) + np.array([0, 1])
    return np.asarray(spans[spans[:, 1] - spans[:, 0] >= _FEWEST_REPEATS])


def jumps_at(values: Floats, spans: Indices) -> Floats:
    """The larger of the steps into and out of each span."""
    steps = np.abs(np.diff(values, prepend=values[0], append=values[-1]))
    return np.asarray(steps[spans].max(axis=1))


def stuck_force(run: Record, stroke_mm: float) -> Mask:
    """Steady while the piston goes there and back, with no trace of that motion in it."""
    x, force = run.displacement_mm, run.force_n
    spans = np.vstack([steady_spans(force, samples_in_a_cycle(run)), repeated_spans(force)])
    travel_mm = np.cumsum(np.abs(np.diff(x, prepend=x[0])))
    spans = spans[np.diff(travel_mm[spans - [0, 1]])[:, 0] > 2 * _REVERSAL * stroke_mm]
    stuck = [
        min(_rise(x[start:stop]), _rise(-x[start:stop])) > _REVERSAL * stroke_mm
        and not abs(damping_correlation(x[start:stop], force[start:stop] - force[start]))
        > LEAST_CORRELATION
        for start, stop in spans.tolist()
    ]
    return mask_of(spans[np.array(stuck, dtype=np.bool_)], len(run))


def stuck_displacement(run: Record, swing_n: float) -> Mask:
    """Steady, and left or reached by a jump, or with a force that grows. At rest it relaxes."""
    x, force, cycle = run.displacement_mm, run.force_n, samples_in_a_cycle(run)
    steady, repeated, steps = steady_spans(x, cycle), repeated_spans(x), np.abs(np.diff(x))
    if not steps.any() or mask_of(steady, len(run)).mean() > 0.95:
        return np.zeros(len(run), dtype=np.bool_)
    jump_mm = max(_JUMP * np.quantile(steps[steps > 0], 0.99), 0.02 * amplitude(x))
    middle_n, reach = float(np.mean(np.quantile(force, [0.05, 0.95]))), _chunk(cycle)
    brisk_mm = 0.5 * np.std(x[reach:] - x[:-reach])

    def is_loaded(start: int, stop: int) -> bool:
        load_n = force[start:stop] - middle_n
        if _rise(np.abs(load_n)) < _FORCE_SWING * swing_n:
            return False
        if run.drive is not None and not swings_both_ways(load_n, 0.1 * swing_n):
            return False
        if np.median(x[start:stop]) in (x.min(), x.max()):  # That is clipping.
            return stop - start > cycle
        # The force also turns in a short dwell, but a piston comes to that gently.
        return stop - start > cycle / 2 or abs(x[start] - x[max(start - reach, 0)]) > brisk_mm

    loaded = np.array([is_loaded(*span) for span in steady.tolist()], dtype=np.bool_)
    stuck = steady[loaded | (jumps_at(x, steady) > jump_mm)]
    return mask_of(np.vstack([stuck, repeated[jumps_at(x, repeated) > jump_mm]]), len(run))


def _chunk(cycle_samples: float) -> int:
    return max(round(cycle_samples / _CHUNKS_IN_A_CYCLE), 3)


def swings_both_ways(force_n: Floats, least_n: float) -> bool:
    """A drive can raise the force of a piston at rest, but cannot change its sign."""
    return bool(min(force_n.max(), -force_n.min()) > least_n)


def _rise(values: Floats) -> float:
    """The most that a value exceeds an earlier one."""
    return float(np.max(values - np.minimum.accumulate(values)))

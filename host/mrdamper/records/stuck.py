"""Finds where a channel stands still, and where the others prove that it should not have."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.records.direction import LEAST_CORRELATION, damping_correlation
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.faults import mask_of, spans_of
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

#: A steady reading stays within so many standard deviations of noise, from end to end...
_NOISE_RANGE = 8
#: ...though never less or more than these shares of the channel's amplitude.
_LEAST_BAND, _MOST_BAND = 0.004, 0.2
#: Between two jumps, this share of the amplitude is no more than a dead sensor's flicker.
FLICKER = 0.05
_CHUNKS_IN_A_CYCLE = 32
_FEWEST_REPEATS = 3
#: In amplitudes: the travel each way that must turn the force, and a swing that needs motion.
_REVERSAL, _FORCE_SWING = 0.1, 0.6
#: No piston steps this many times further than in 99% of its samples.
_JUMP = 4
_RARE, _FEWEST_TO_JUDGE = 3, 16
_JUMP_K, _COLDEST_C, _HOTTEST_C = 5, -60, 200


def steady_spans(values: Floats, cycle_samples: float, least: float = _LEAST_BAND) -> Indices:
    """Where a channel does no more than flicker, for a sixteenth of a cycle or longer."""
    chunk = _chunk(cycle_samples)
    # Jumps inflate the first estimate, and fast motion the second.
    noise = min(noise_sd(values), noise_sd(np.diff(values), has_steps=True) / np.sqrt(3))
    band = float(
        np.clip(_NOISE_RANGE * noise, *np.multiply((least, _MOST_BAND), amplitude(values)))
    )
    starts = np.arange(0, len(values), chunk)
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    joined = np.maximum(high[1:], high[:-1]) - np.minimum(low[1:], low[:-1]) <= band
    chunks = spans_of(joined) + np.array([0, 1])
    ranges = _over(np.maximum, high, chunks) - _over(np.minimum, low, chunks)
    spans = np.minimum(chunk * chunks[ranges <= 1.5 * band], len(values))
    levels = _over(np.add, values, spans) / np.diff(spans)[:, 0]
    # Each end moves outwards, by up to a chunk, while the values stay near the level.
    padded, outwards = np.append(values, np.inf), np.arange(chunk)
    rows = np.stack([spans[:, :1] - 1 - outwards, spans[:, 1:] + outwards]).clip(-1, len(values))
    reach = np.cumprod(np.abs(padded[rows] - levels[:, None]) <= band / 2, axis=2).sum(axis=2)
    return np.asarray(spans + reach.T * [-1, 1])


def _over(operation: np.ufunc, values: Floats, spans: Indices) -> Floats:
    """One result for each span."""
    return operation.reduceat(np.append(values, 0), spans.ravel())[::2]


def repeated_spans(values: Floats) -> Indices:
    """Where a channel repeats one value exactly."""
    spans = spans_of(np.diff(values) == 0) + np.array([0, 1])
    return np.asarray(spans[spans[:, 1] - spans[:, 0] >= _FEWEST_REPEATS])


def flickering_spans(values: Floats, jump: float) -> Indices:
    """The stretches between jumps in which a channel goes nowhere."""
    starts = np.append(0, np.flatnonzero(np.abs(np.diff(values)) > jump) + 1)
    ranges = np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    spans = np.column_stack([starts, np.append(starts[1:], len(values))])
    return np.asarray(spans[(ranges < FLICKER * amplitude(values)) & (len(starts) > 1)])


def jumps_at(values: Floats, spans: Indices) -> Floats:
    """The largest step at either end of each span, which noise may have moved by a few samples."""
    steps = np.abs(np.diff(values, prepend=values[0], append=values[-1]))
    nearby = (spans[..., None] + np.arange(-2, 3)).clip(0, len(values))
    return np.asarray(steps[nearby].max(axis=(1, 2), initial=0))


def stuck_force(run: Record, stroke_mm: float) -> Mask:
    """Steady while the piston goes there and back, with no trace of that motion in it."""
    x, force = run.displacement_mm, run.force_n
    spans = np.vstack([steady_spans(force, samples_in_a_cycle(run)), repeated_spans(force)])
    if not is_signal(force):
        spans = np.array([[0, len(run)]])
    travel_mm = np.cumsum(np.abs(np.diff(x, prepend=x[0])))
    ends = spans - np.arange(2)
    detours_mm = (np.diff(travel_mm[ends]) - np.abs(np.diff(x[ends])))[:, 0]
    spans = spans[detours_mm > _REVERSAL * stroke_mm]
    stuck = [
        min(rise(x[start:stop]), rise(-x[start:stop])) > _REVERSAL * stroke_mm
        and not abs(damping_correlation(x[start:stop], force[start:stop] - force[start]))
        > LEAST_CORRELATION
        for start, stop in spans.tolist()
    ]
    return mask_of(spans[np.array(stuck, dtype=np.bool_)], len(run))


def stuck_displacement(run: Record, swing_n: float, clipped_mm: Sequence[float]) -> Mask:
    """Steady, and left or reached by a jump, or with a force that grows. At rest it relaxes."""
    x, force, cycle = run.displacement_mm, run.force_n, samples_in_a_cycle(run)
    steady, repeated, steps = steady_spans(x, cycle), repeated_spans(x), np.abs(np.diff(x))
    if not steps.any() or mask_of(steady, len(run)).mean() > 0.95:
        return np.zeros(len(run), dtype=np.bool_)
    jump_mm = max(_JUMP * np.quantile(steps[steps > 0], 0.99), 0.02 * amplitude(x))
    middle_n, reach = float(np.mean(np.quantile(force, [0.05, 0.95]))), _chunk(cycle)
    usual_step_mm = 0.5 * np.std(x[reach:] - x[:-reach])

    def is_loaded(start: int, stop: int, is_rare: bool) -> bool:
        # The force may already rise as the piston sets off again.
        load_n = force[start : stop - min(reach, (stop - start) // 4)] - middle_n
        turns = swings_both_ways(load_n, 0.1 * swing_n)
        if np.median(x[start:stop]) in clipped_mm or not (turns or run.drive is None):
            return False
        # The force also turns in a short dwell, but a piston comes to that gently, and often.
        is_abrupt = abs(x[start] - x[max(start - reach, 0)]) > usual_step_mm
        grows = rise(np.abs(load_n)) > _FORCE_SWING * swing_n
        is_at_an_end = start == 0 or stop == len(run)
        if (is_rare and turns and (is_abrupt or is_at_an_end)) or (
            grows and (is_abrupt or stop - start > cycle / 4)
        ):
            return stop - start < shortest or is_noise(start, stop)
        return False

    def off_peak(spans: Indices) -> Indices:
        """Without the short ones at which the piston turns: a coarse sensor flattens any peak."""
        before, after = (
            x[(spans + np.array([-reach, reach])).clip(0, len(x) - 1)].T - x[spans[:, 0]]
        )
        return np.asarray(spans[(before * after <= 0) | (np.diff(spans)[:, 0] >= cycle / 8)])

    def is_noise(start: int, stop: int) -> bool:
        """A stroke far smaller than the others is motion."""
        return not is_signal(x[start + reach : stop - reach])

    shortest, noisier = _FEWEST_TO_JUDGE + 2 * reach, steady_spans(x, cycle, FLICKER).tolist()
    noisier = [(a, b) for a, b in noisier if b - a >= max(shortest, cycle / 8) and is_noise(a, b)]
    steady = np.vstack([steady, *noisier])
    stuck = [spans[jumps_at(x, spans) > jump_mm] for spans in (steady, repeated)]
    stuck.append(flickering_spans(x, jump_mm))
    stuck += [span[None] for span in off_peak(steady) if is_loaded(span[0], span[1], False)]
    long = repeated[repeated[:, 1] - repeated[:, 0] > reach]
    stuck += [
        span[None] for span in off_peak(long) if is_loaded(span[0], span[1], len(long) <= _RARE)
    ]
    return mask_of(np.vstack(stuck), len(run))


def stuck_temperature(run: Record, temperature_c: Floats) -> Mask:
    """Steady after a jump, which no damper's temperature makes.

    A log may state one temperature after another, so in such a log the reading must be absurd too.
    """
    steady = steady_spans(temperature_c, samples_in_a_cycle(run))
    spans = np.vstack(
        [steady, repeated_spans(temperature_c), flickering_spans(temperature_c, _JUMP_K)]
    )
    is_stated = mask_of(spans, len(run)).mean() > 0.95
    spans = spans[jumps_at(temperature_c, spans) > _JUMP_K]
    if is_stated:
        readings_c = temperature_c[spans[:, 0]]
        spans = spans[(readings_c < _COLDEST_C) | (readings_c > _HOTTEST_C)]
    return mask_of(spans, len(run))


def _chunk(cycle_samples: float) -> int:
    return max(round(cycle_samples / _CHUNKS_IN_A_CYCLE), 3)


def swings_both_ways(force_n: Floats, least_n: float) -> bool:
    """A drive can raise the force of a piston at rest, but cannot change its sign."""
    return bool(min(force_n.max(), -force_n.min()) > least_n)


def rise(values: Floats) -> float:
    """The most that a value exceeds an earlier one."""
    return float(np.max(values - np.minimum.accumulate(values)))

"""What a damper engineer reads off each whole cycle: forces, energy, damping and stiffness."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

import numpy as np

from mrdamper.analysis.cycles.phases import CAP_SHARE, Phased
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE
from mrdamper.records.faults import mask_of, spans_of
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Record
from mrdamper.tables import Column

# A turn counts once the motion has come back by this share of its range, and by more than noise.
_REVERSAL_SHARE = 0.02
_REVERSAL_NOISES = 12
# Smaller returns, down to this share, count where they repeat and the damper works in them.
_SMALL_REVERSAL_SHARE = 0.0005
#: A loop that fills less of its box than this is a spring's, whichever way it runs.
THINNEST_LOOP = 0.05
#: Cycles whose amplitudes and frequencies agree within this share repeat the same motion.
MOTION_TOLERANCE = 0.06
#: A ramp is read as levels, each of which spans this share of full scale.
RAMP_LEVEL_SHARE = 0.1
#: In full scales for each cycle. On a steeper ramp, rebound and compression have other drives.
_FASTEST_RAMP = 0.04
#: In full scales: the most ripple on a held drive, and of that, what keeps time with the motion.
_DRIVE_RIPPLE, _DRIVE_SWING = 0.1, 0.015
# Random motion repeats itself by chance in far fewer of its cycles than this.
_PERIODIC_SHARE = 0.3
_PURE_SINE_SHARE = 0.015
#: Noise can add so many of its standard deviations to a peak. What is sharper than that is real.
_PEAK_NOISES = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class Loop:
    """The measures of one loop. `drive` and `temperature_c` are NaN where the record has none.

    `peak_force_n` is half the force's range, less its noise. Damping is the
    dashpot that would take the same energy from a sine of this amplitude and frequency. Stiffness
    is the slope of the part of the force that is in phase with the displacement.

    Rebound is extension. Its force, and that of compression, is the one at its peak speed, with its
    sign and with nothing removed. The `extended` and `compressed` forces are at the dead centres.
    """

    drive: Annotated[float, Column("drive")]
    frequency_hz: Annotated[float, Column("frequency (Hz)")]
    amplitude_mm: Annotated[float, Column("amplitude (mm)")]
    peak_velocity_mm_s: Annotated[float, Column("peak velocity (mm/s)")]
    peak_force_n: Annotated[float, Column("peak force (N)")]
    max_force_n: Annotated[float, Column("max force (N)")]
    min_force_n: Annotated[float, Column("min force (N)")]
    force_offset_n: Annotated[float, Column("force offset (N)")]
    energy_j: Annotated[float, Column("energy (J)")]
    damping_n_s_mm: Annotated[float, Column("damping (N s/mm)")]
    stiffness_n_mm: Annotated[float, Column("stiffness (N/mm)")]
    rebound_velocity_mm_s: Annotated[float, Column("rebound velocity (mm/s)")]
    rebound_force_n: Annotated[float, Column("rebound force (N)")]
    compression_velocity_mm_s: Annotated[float, Column("compression velocity (mm/s)")]
    compression_force_n: Annotated[float, Column("compression force (N)")]
    extended_force_n: float
    compressed_force_n: float
    temperature_c: Annotated[float, Column("temperature (C)")]


@dataclass(frozen=True, kw_only=True, slots=True)
class Cycle(Loop):
    """From one peak of displacement, at sample `start`, to the next, at `stop`.

    A `periodic` cycle closes, and is a pure sine or repeats the cycle before or after it. It is
    `steady` if its drive is held too, or else `ramping`: changing slowly and evenly from cycle to
    cycle. If its force or stroke is `clipped`, the true ones are larger. Files count from 1.
    """

    start: int = field(repr=False)
    stop: int = field(repr=False)
    start_s: Annotated[float, Column("start (s)")]
    steady: Annotated[bool, Column("steady")]
    periodic: bool = field(repr=False)
    ramping: bool
    clipped: bool
    file: Annotated[int, Column("file")]


def find_cycles(record: Record, file: int, scale: float) -> list[Cycle]:
    """Every whole cycle, with `scale` as the drive's full scale. None leaves its block."""
    return [
        cycle
        for span in record.block_spans()
        for cycle in _block_cycles(record.cut(span.start, span.stop), span.start, scale, file)
    ]


def _block_cycles(block: Record, first_sample: int, full_scale: float, file: int) -> list[Cycle]:
    x = block.displacement_mm
    range_mm, noise_mm = float(np.ptp(x)), _REVERSAL_NOISES * noise_sd(x)
    reversal_mm = max(_REVERSAL_SHARE * range_mm, noise_mm)
    between = partial(_cycles_between, block, first_sample, full_scale, file)
    large = _turning_points(x, reversal_mm)
    cycles = between(*large)
    every = _turning_points(x, max(_SMALL_REVERSAL_SHARE * range_mm, noise_mm))
    if len(every[0]) < len(large[0]) + 2:
        return cycles
    # Hum on a sensor at rest repeats too, but its loop has no area.
    small = [
        cycle
        for cycle in between(*every)
        if cycle.steady and cycle.amplitude_mm < reversal_mm and fullness(cycle) > THINNEST_LOOP
    ]
    # Ripple on a steady cycle is no level of its own, and a level is no part of a long cycle.
    small = _outside(small, [cycle for cycle in cycles if cycle.steady])
    return sorted([*small, *_outside(cycles, small)], key=lambda cycle: cycle.start)


def fullness(loop: Loop) -> float:
    """The share of its box that a loop fills: 1 for friction, and below 0 if it runs backwards."""
    return 1000 * loop.energy_j / (4 * loop.amplitude_mm * loop.peak_force_n or math.inf)


def _outside(cycles: list[Cycle], others: list[Cycle]) -> list[Cycle]:
    """Those of `cycles` that overlap none of `others`, which are in order."""
    starts, stops = [*(c.start for c in others), math.inf], [c.stop for c in others]
    following = np.searchsorted(stops, [cycle.start for cycle in cycles], side="right")
    return [cycle for cycle, at in zip(cycles, following, strict=True) if cycle.stop <= starts[at]]


def _cycles_between(
    block: Record, first_sample: int, full_scale: float, file: int, peaks: Indices, troughs: Indices
) -> list[Cycle]:
    if len(peaks) < 2:
        return []
    peak_times = _peak_times(block.displacement_mm, peaks, troughs)
    phased = Phased.of(block, peak_times[:-1], np.diff(peak_times))
    measures = _measure(block, peaks, peak_times) | _dyno_measures(phased)
    raw_n, noise_n = measures["peak_force_n"], _PEAK_NOISES * noise_sd(block.force_n)
    measures["peak_force_n"] = np.clip(phased.force_range_n() / 2, raw_n - noise_n, raw_n)
    ramping = _ramping(measures["drive"] / full_scale)
    pure = phased.departure_from_sine() < _PURE_SINE_SHARE
    periodic, steady = _periodic_and_steady(block, peaks, measures, full_scale, ramping, pure)
    return [
        Cycle(
            **{name: float(values[at]) for name, values in measures.items()},
            start=first_sample + int(peaks[at]),
            stop=first_sample + int(peaks[at + 1]),
            start_s=block.start_s + float(peak_times[at]) / block.rate_hz,
            steady=bool(steady[at]),
            periodic=bool(periodic[at]),
            ramping=bool(ramping[at]),
            clipped=False,
            file=file,
        )
        for at in range(len(peaks) - 1)
    ]


def _turning_points(x: Floats, reversal: float) -> tuple[Indices, Indices]:
    """The peaks, and the one more troughs that enclose them, ignoring smaller returns."""
    rising = np.diff(x) > 0
    turns = np.concatenate([[0], np.flatnonzero(rising[1:] != rising[:-1]) + 1, [len(x) - 1]])
    found: list[int] = []
    sign, extreme, extreme_at = -1, -x[0], 0
    for at, value in zip(turns.tolist(), x[turns].tolist(), strict=True):
        if sign * value > extreme:
            extreme, extreme_at = sign * value, at
        elif sign * value < extreme - reversal:
            found.append(extreme_at)
            sign, extreme, extreme_at = -sign, -sign * value, at
    if sign < 0:
        found.append(extreme_at)
    return np.array(found[1::2], dtype=np.int64), np.array(found[::2], dtype=np.int64)


def _peak_times(x: Floats, peaks: Indices, troughs: Indices) -> Floats:
    """In samples, with their fraction."""
    height = x[peaks] - np.maximum(x[troughs[:-1]], x[troughs[1:]])
    floor = np.repeat(x[peaks] - CAP_SHARE * height, np.diff(troughs))
    at = np.arange(troughs[0], troughs[-1])
    weights, starts = np.maximum(x[at] - floor, 0), troughs[:-1] - troughs[0]
    return np.add.reduceat(weights * at, starts) / np.add.reduceat(weights, starts)


def _each_cycle(operation: np.ufunc, values: Floats, peaks: Indices) -> Floats:
    return operation.reduceat(values[: peaks[-1]], peaks[:-1])


def _measure(block: Record, peaks: Indices, peak_times: Floats) -> dict[str, Floats]:
    x = block.displacement_mm - block.displacement_mm.mean()
    force = block.force_n

    def mean(values: Floats | None) -> Floats:
        """Over exactly one period: whole samples would leave a ripple of 1 in their number."""
        if values is None:
            return np.full(len(peaks) - 1, np.nan)
        integral = np.concatenate([[0], np.cumsum((values[1:] + values[:-1]) / 2)])
        at_peaks = np.interp(peak_times, np.arange(len(x)), integral)
        return np.asarray(np.diff(at_peaks) / np.diff(peak_times))

    def extremes(values: Floats) -> tuple[Floats, Floats]:
        return _each_cycle(np.maximum, values, peaks), _each_cycle(np.minimum, values, peaks)

    frequency_hz = block.rate_hz / np.diff(peak_times)
    highest, lowest = extremes(force)
    amplitude_mm = ((x[peaks[:-1]] + x[peaks[1:]]) / 2 - extremes(x)[1]) / 2
    offset_n, centre_mm = mean(force), mean(x)
    # A gas force does work on a loop that does not quite close, but dissipates none.
    work_n_mm = _each_cycle(np.add, (force[1:] + force[:-1]) / 2 * np.diff(x), peaks)
    work_n_mm -= offset_n * np.diff(x[peaks])
    return {
        "drive": mean(block.drive),
        "temperature_c": mean(block.temperature_c),
        "frequency_hz": frequency_hz,
        "amplitude_mm": amplitude_mm,
        "peak_force_n": (highest - lowest) / 2,
        "max_force_n": highest,
        "min_force_n": lowest,
        "force_offset_n": offset_n,
        "energy_j": work_n_mm / 1000,
        "damping_n_s_mm": work_n_mm / (2 * np.pi**2 * frequency_hz * amplitude_mm**2),
        "stiffness_n_mm": (mean(force * x) - offset_n * centre_mm) / (mean(x * x) - centre_mm**2),
    }


def _dyno_measures(phased: Phased) -> dict[str, Floats]:
    found = {"peak_velocity_mm_s": phased.peak_speed()}
    for way, direction in (("rebound", 1), ("compression", -1)):
        found[f"{way}_velocity_mm_s"], found[f"{way}_force_n"] = phased.at_peak_speed(direction)
    found["extended_force_n"], found["compressed_force_n"] = phased.at_dead_centres()
    return found


def _ramping(drive_shares: Floats) -> Mask:
    """Three changes in a row must be alike, since a step shows in two at most.

    Noise makes them alike by chance, but does not get to another level.
    """
    if len(drive_shares) < 4:
        return np.zeros(len(drive_shares), dtype=np.bool_)
    changes = np.lib.stride_tricks.sliding_window_view(np.diff(drive_shares), 3)
    mean = np.abs(changes.mean(axis=1))
    even = (np.ptp(changes, axis=1) < mean) & (mean < _FASTEST_RAMP)
    spans = spans_of(np.convolve(even, np.ones(4)) > 0)
    rises = np.array([np.ptp(drive_shares[start:stop]) for start, stop in spans])
    return mask_of(spans[rises > 2 * SAME_LEVEL_SHARE], len(drive_shares))


def _periodic_and_steady(
    block: Record,
    peaks: Indices,
    measures: dict[str, Floats],
    full_scale: float,
    ramping: Mask,
    pure: Mask,
) -> tuple[Mask, Mask]:
    def repeating(pairs_agree: Mask) -> Mask:
        if not len(pairs_agree):
            return np.ones(1, dtype=np.bool_)
        return np.asarray(np.append(pairs_agree, False) | np.insert(pairs_agree, 0, False))

    amplitude_mm, frequency_hz = measures["amplitude_mm"], measures["frequency_hz"]
    closed = np.abs(np.diff(block.displacement_mm[peaks])) < 2 * MOTION_TOLERANCE * amplitude_mm
    alike = np.abs(np.diff(np.log([amplitude_mm, frequency_hz]))).max(axis=0) < MOTION_TOLERANCE
    # A dyno that runs two cycles at each speed leaves one whole cycle from peak to peak.
    lone = pure & ~repeating(alike)
    periodic = closed & (repeating(alike) | lone)
    periodic &= np.average(periodic, weights=amplitude_mm) >= _PERIODIC_SHARE
    if block.drive is None:
        return periodic, periodic
    drive = measures["drive"] / full_scale
    held = _is_held(block.drive / full_scale, peaks, drive)
    same_drive = (np.abs(np.diff(drive)) < SAME_LEVEL_SHARE) | (ramping[1:] & ramping[:-1])
    is_repeated = repeating(alike & same_drive & held[1:] & held[:-1])
    return periodic, periodic & held & (lone | is_repeated)


def _is_held(drive: Floats, peaks: Indices, means: Floats) -> Mask:
    """Ripple averages out. A step, or a law of control, shows at once or twice the frequency."""
    lengths, inner = np.diff(peaks), peaks - peaks[0]
    swing = drive[peaks[0] : peaks[-1]] - np.repeat(means, lengths)
    variance = _each_cycle(np.add, swing**2, inner) / lengths
    turn = np.exp(2j * np.pi * np.interp(np.arange(len(swing)), inner, np.arange(len(inner))))
    harmonics = [_each_cycle(np.add, swing * wave, inner) / lengths for wave in (turn, turn**2)]
    in_time = 2 * np.sum(np.abs(harmonics) ** 2, axis=0)
    return np.asarray((variance < _DRIVE_RIPPLE**2) & (in_time < _DRIVE_SWING**2))

"""Finds the test to run next: the farthest from all that were run, or what a structure needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_UP, Context

import numpy as np
from scipy.spatial import KDTree

from mrdamper.analysis.cycles.measures import Loop
from mrdamper.arrays import Floats

# Distance is in octaves of stroke and of speed. The drive's whole range counts as this many.
_DRIVE_OCTAVES = 5
# A model is used down to rest, so the range reaches at least this far below the largest motion.
_LEAST_SPAN = 8
# A rig that ran at one frequency can be asked for this much more, or less.
_FASTER, _SLOWER = 2, 8
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-4, 5), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel()
_SLACK = 1.05


@dataclass(frozen=True, kw_only=True)
class NextTest:
    """A sine, `octaves` from the `nearest` motion and drive that were tested."""

    amplitude_mm: float
    frequency_hz: float
    peak_velocity_mm_s: float
    drive: float
    octaves: float
    nearest: Loop = field(repr=False)


def largest_gap(loops: Sequence[Loop]) -> NextTest | None:
    """Among sines of round numbers. `drive` is NaN where the loops have none."""
    if not loops:
        return None
    amplitude, frequency = np.array([(loop.amplitude_mm, loop.frequency_hz) for loop in loops]).T
    is_near = (frequency.min() / _SLOWER <= _ROUND_NUMBERS) & (
        _FASTER * frequency.max() >= _ROUND_NUMBERS
    )
    grid = np.meshgrid(_ROUND_NUMBERS[_within(_ROUND_NUMBERS, amplitude)], _ROUND_NUMBERS[is_near])
    possible = _within(_speed(*grid), _speed(amplitude, frequency))
    return _farthest(loops, grid[0][possible], grid[1][possible]) if possible.any() else None


def sine_to_reach(loops: Sequence[Loop], stroke_mm: float, speed_mm_s: float) -> NextTest | None:
    """The sine with that stroke and speed, at the drive that has been tested least near it."""
    if not loops:
        return None
    amplitude_mm = _rounded_up(stroke_mm)
    frequency_hz = _rounded_up(speed_mm_s / (2 * math.pi * amplitude_mm))
    return _farthest(loops, np.array([amplitude_mm]), np.array([frequency_hz]))


def _farthest(loops: Sequence[Loop], amplitudes_mm: Floats, frequencies_hz: Floats) -> NextTest:
    """Of these sines, each at five drives."""
    tested = np.array([(loop.amplitude_mm, loop.frequency_hz, loop.drive) for loop in loops]).T
    if not (known := np.isfinite(tested[2]).all()):
        tested[2] = 0
    full_scale = max(float(np.abs(tested[2]).max()), 0.5)

    def place(amplitude: Floats, frequency: Floats, drive: Floats) -> Floats:
        octaves = np.log2([amplitude, _speed(amplitude, frequency)])
        return np.column_stack([*octaves, _DRIVE_OCTAVES * drive / full_scale])

    drives = np.unique(np.linspace(tested[2].min(), tested[2].max(), 5).round(2))
    sines = np.repeat([amplitudes_mm, frequencies_hz], len(drives), axis=1)
    tried = np.vstack([sines, np.tile(drives, len(amplitudes_mm))])
    distance, nearest = KDTree(place(*tested)).query(place(*tried))
    best = int(np.argmax(distance))
    amplitude, frequency, drive = tried[:, best]
    return NextTest(
        amplitude_mm=float(amplitude),
        frequency_hz=float(frequency),
        peak_velocity_mm_s=float(_speed(amplitude, frequency)),
        drive=float(drive) if known else math.nan,
        octaves=float(distance[best]),
        nearest=loops[nearest[best]],
    )


def _speed(amplitude_mm: Floats, frequency_hz: Floats) -> Floats:
    return 2 * np.pi * amplitude_mm * frequency_hz


def _rounded_up(value: float) -> float:
    """To two digits."""
    return float(Context(prec=2, rounding=ROUND_UP).create_decimal(f"{value:.6g}"))


def _within(values: Floats, tested: Floats) -> np.ndarray:
    low = min(np.quantile(tested, 0.05), tested.max() / _LEAST_SPAN)
    return np.asarray((low / _SLACK <= values) & (values <= _SLACK * tested.max()))

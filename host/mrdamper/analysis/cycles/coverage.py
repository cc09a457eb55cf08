"""Finds the test that lies farthest from all that were run, within their range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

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
    amplitude, frequency, drive = np.array(
        [(loop.amplitude_mm, loop.frequency_hz, loop.drive) for loop in loops]
    ).T
    speed = 2 * np.pi * amplitude * frequency
    known = np.isfinite(drive).all()
    drive = drive if known else np.zeros(len(loops))
    full_scale = max(float(np.abs(drive).max()), 0.5)

    def place(amplitude: Floats, speed: Floats, drive: Floats) -> Floats:
        return np.column_stack([*np.log2([amplitude, speed]), _DRIVE_OCTAVES * drive / full_scale])

    tried_amplitude, tried_frequency, tried_drive = (
        axis.ravel()
        for axis in np.meshgrid(
            _ROUND_NUMBERS[_within(_ROUND_NUMBERS, amplitude)],
            _ROUND_NUMBERS[
                (frequency.min() / _SLOWER <= _ROUND_NUMBERS)
                & (_FASTER * frequency.max() >= _ROUND_NUMBERS)
            ],
            np.unique(np.linspace(drive.min(), drive.max(), 5).round(2)),
        )
    )
    tried_speed = 2 * np.pi * tried_amplitude * tried_frequency
    if not (possible := _within(tried_speed, speed)).any():
        return None
    tree = KDTree(place(amplitude, speed, drive))
    distance, nearest = tree.query(place(tried_amplitude, tried_speed, tried_drive))
    best = int(np.argmax(np.where(possible, distance, -1)))
    return NextTest(
        amplitude_mm=float(tried_amplitude[best]),
        frequency_hz=float(tried_frequency[best]),
        peak_velocity_mm_s=float(tried_speed[best]),
        drive=float(tried_drive[best]) if known else math.nan,
        octaves=float(distance[best]),
        nearest=loops[nearest[best]],
    )


def _within(values: Floats, tested: Floats) -> np.ndarray:
    low = min(np.quantile(tested, 0.05), tested.max() / _LEAST_SPAN)
    return np.asarray((low / _SLACK <= values) & (values <= _SLACK * tested.max()))

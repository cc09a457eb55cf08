"""A drive's levels: when two are the same, where each was held, and the steps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import DriveUnit, Record

#: Drives within this share of full scale are the same level.
SAME_LEVEL_SHARE = 0.01
#: Drives must be this far apart before a model can learn from the difference, or be wrong by it.
DISTINCT_LEVEL_SHARE = 0.05
#: So that the noise on a drive that is off does not pass for levels, full scale is at least so many
#: times that noise. Hum, which swings about zero, has a least full scale in V or A.
_NOISES_IN_FULL_SCALE, _FULL_SCALE_OF_HUM = 60, 0.5
_MOST_PROBED = 10_000
_BIN_SHARE = 0.004
_SMALLEST_LEVEL_SHARE = 0.01
_HELD_SHARE = 0.7
_SHORTEST_HOLD = 3
_SLOWEST_STEP_S = 0.1


@dataclass(frozen=True)
class Hold:
    """The drive stayed at `level` from sample `start` up to `stop`."""

    level: float
    start: int
    stop: int


@dataclass(frozen=True)
class Step:
    """The drive passed half way from one hold to the next at sample `at`, with its fraction."""

    before: Hold
    after: Hold
    at: float


def common_drive_unit(records: Sequence[Record]) -> DriveUnit | None:
    by_unit = {record.drive_unit: record.origin for record in records if record.drive is not None}
    if len(by_unit) > 1:
        raise InputError(
            f"The drive of {by_unit['V']} is in volts and that of {by_unit['A']} in amperes. Give "
            f"them one unit with {option('drive')} or {option('drive_level')}, or treat them apart."
        )
    return next(iter(by_unit), None)


def drive_scale(*records: Record) -> float:
    """Full scale, in the drive's own unit, for judging whether two drives differ."""
    return max((scale_of_drive(r.drive) for r in records if r.drive is not None), default=0) or 1.0


def scale_of_drive(drive: Floats) -> float:
    low, high, probed = (
        float(drive.min()),
        float(drive.max()),
        drive[:: len(drive) // _MOST_PROBED + 1],
    )
    noise = noise_sd(probed, has_steps=True) if is_signal(probed) else float(probed.std())
    is_hum = min(-low, high) > (high - low) / 4
    return max(
        -low,
        high,
        _NOISES_IN_FULL_SCALE * noise * (abs(probed.mean()) < 10 * noise),
        _FULL_SCALE_OF_HUM * is_hum,
    )


def are_distinct(first: float, second: float, full_scale: float = 0.0) -> bool:
    scale = max(full_scale, abs(first), abs(second))
    return abs(first - second) > DISTINCT_LEVEL_SHARE * scale


def level_groups(drives: Sequence[float], full_scale: float = 0.0) -> list[list[int]]:
    """The places of the drives at each distinct level, from the lowest level up."""
    sizes = np.abs(drives)
    full_scale = max(full_scale, sizes.max(initial=0))
    groups: list[list[int]] = []
    for at in np.argsort(sizes, kind="stable").tolist():
        if not groups or are_distinct(sizes[groups[-1][0]], sizes[at], full_scale):
            groups.append([])
        groups[-1].append(at)
    return groups


def drive_varies(drive: Floats, full_scale: float = 0.0) -> bool:
    """A sensor's noise about one level, zero above all, is no changing drive."""
    low, high = np.quantile(np.abs(drive), [0.002, 0.998])
    return (
        are_distinct(low, high, full_scale)
        and is_signal(drive)
        and are_distinct(low, high, scale_of_drive(drive))
    )


def drive_range(drive: ArrayLike) -> tuple[float, float]:
    """Its lowest and highest size, without its noise. A steady drive has one, which may be off."""
    drive = np.ravel(drive)
    if drive_varies(drive):
        low, high = np.quantile(np.abs(drive), [0.002, 0.998]).tolist()
        return low, high
    level = abs(float(drive.mean()))
    return (level, level) if are_distinct(level, 0.0, scale_of_drive(drive)) else (0.0, 0.0)


def find_holds(record: Record) -> list[Hold]:
    """In order of time. There are none if the drive is absent or mostly on the move."""
    if record.drive is None:
        return []
    scale = drive_scale(record)
    levels = _levels(record.drive, scale)
    if not len(levels):
        return []
    tolerance = min(np.diff(levels).min(initial=np.inf) / 4, 0.1 * scale)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, record.drive)
    labels = np.where(np.abs(record.drive - levels[nearest]) <= tolerance, nearest, -1)
    changes = (np.flatnonzero(np.diff(labels)) + 1).tolist()
    edges = sorted({0, len(record), *changes, *(gap.index for gap in record.gaps)})
    holds = [
        Hold(float(levels[labels[start]]), start, stop)
        for start, stop in pairwise(edges)
        if labels[start] >= 0 and stop - start >= _SHORTEST_HOLD
    ]
    held = sum(hold.stop - hold.start for hold in holds)
    return holds if held >= _HELD_SHARE * len(record) else []


def _levels(drive: Floats, scale: float) -> Floats:
    """The peaks of the drive's histogram."""
    width = _BIN_SHARE * scale
    if np.ptp(drive) <= width:  # The usual case, which need not wait for scipy.signal to load.
        return np.array([np.median(drive)])
    from scipy.signal import find_peaks

    bins = np.rint((drive - drive.min()) / width).astype(np.int64)
    counts = np.convolve(np.pad(np.bincount(bins), 1), [1, 2, 3, 2, 1]) / 3
    peaks = find_peaks(counts, prominence=_SMALLEST_LEVEL_SHARE * len(drive), distance=5)[0] - 3
    return np.array([np.median(drive[np.abs(bins - peak) <= 2]) for peak in peaks])


def find_steps(record: Record) -> list[Step]:
    """Quick changes from one held level to another, with no gap in between."""
    gaps = np.array([gap.index for gap in record.gaps])
    steps = []
    for before, after in pairwise(find_holds(record)):
        slow = after.start - before.stop > _SLOWEST_STEP_S * record.rate_hz
        broken = np.any((before.stop <= gaps) & (gaps <= after.start))
        if record.drive is None or before.level == after.level or slow or broken:
            continue
        passage = record.drive[before.stop - 1 : after.start + 1]
        done = np.maximum.accumulate((passage - before.level) / (after.level - before.level))
        at = before.stop - 1 + np.interp(0.5, done, np.arange(len(done)))
        steps.append(Step(before, after, float(at)))
    return steps

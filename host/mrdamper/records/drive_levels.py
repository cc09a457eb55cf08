"""A drive's levels: its full scale, and when two are the same."""

from collections.abc import Sequence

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
#: A level is the coil's being off if it is within this share of full drive, and fills this share of
#: the test.
_LARGEST_ZERO, _LEAST_TIME_OFF = 0.03, 0.08
_NOISES_IN_A_HOLD = 3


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


def reading_when_off(drives: Sequence[Floats], full_drive: float) -> tuple[float, float]:
    """A sensor's zero, and how far its noise reaches from that. Zeros where the drive is not off.

    A drive with no noise is a command or was stated, and is believed.
    """
    near = [drive[np.abs(drive) < DISTINCT_LEVEL_SHARE * full_drive] for drive in drives]
    if sum(map(len, near)) <= _LEAST_TIME_OFF * sum(map(len, drives)):
        return 0.0, 0.0
    readings = np.concatenate([each[:_MOST_PROBED] for each in near])
    zero, band = float(np.median(readings)), _NOISES_IN_A_HOLD * noise_sd(readings, has_steps=True)
    is_one_level = np.quantile(np.abs(readings - zero), 0.75) < band
    return (zero, band) if is_one_level and abs(zero) < _LARGEST_ZERO * full_drive else (0.0, 0.0)


def drive_range(drive: ArrayLike) -> tuple[float, float]:
    """Its lowest and highest size, without its noise. A steady drive has one, which may be off."""
    drive = np.ravel(drive)
    if drive_varies(drive):
        low, high = np.quantile(np.abs(drive), [0.002, 0.998]).tolist()
        return low, high
    level = abs(float(drive.mean()))
    return (level, level) if are_distinct(level, 0.0, scale_of_drive(drive)) else (0.0, 0.0)

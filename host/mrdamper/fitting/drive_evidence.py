"""What the drive did in a set of records, and so which parameters they can determine."""

from collections.abc import Sequence

import numpy as np

from mrdamper.fitting.training import is_signal
from mrdamper.models.model import Needs
from mrdamper.models.scales import amplitude
from mrdamper.records.record import Record

#: Drives closer together than this share of the largest count as one level.
_SAME_LEVEL = 0.06
_LEVEL_NEEDS = (Needs.TWO_DRIVE_LEVELS, Needs.THREE_DRIVE_LEVELS, Needs.FOUR_DRIVE_LEVELS)


def full_drive(runs: Sequence[Record]) -> float:
    """The largest drive, to three digits; 1 where there is none."""
    drives = [np.quantile(np.abs(run.drive), 0.998) for run in runs if run.drive is not None]
    return float(f"{max(drives, default=0):.3g}") or 1.0


def needs_met(runs: Sequence[Record]) -> set[Needs]:
    met = {Needs.MOTION}
    drives = [run.drive for run in runs if run.drive is not None]
    if not drives:
        return met
    # A sensor's noise about one level, zero above all, must not pass for a changing drive.
    noise = max(float(np.median(np.abs(np.diff(drive)))) for drive in drives)
    apart = max(_SAME_LEVEL * full_drive(runs), 1e-9)
    changing = [d for d in drives if 2 * amplitude(np.abs(d)) > apart and is_signal(d)]
    if changing:
        met |= {Needs.DRIVE_CHANGES, *_LEVEL_NEEDS}
    levels = sorted(abs(float(np.mean(drive))) for drive in drives)
    distinct = levels[:1]
    for level in levels:
        if level - distinct[-1] > max(apart, noise):
            distinct.append(level)
    return met | set(_LEVEL_NEEDS[: len(distinct) - 1])

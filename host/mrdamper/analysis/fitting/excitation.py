"""What motion, drive and temperature did, and so which parameters the records can determine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.models.model import Needs
from mrdamper.records.drive_levels import drive_scale, drive_varies, level_groups, reading_when_off
from mrdamper.records.record import Record
from mrdamper.records.scales import Scales, temperature_range_c
from mrdamper.records.training import drives_under_motion

_ROOM_C, _LEAST_WARMING_K = 20.0, 2.0
#: The quantiles at which a changing drive's levels are counted.
_DWELLS = np.linspace(0.01, 0.99, 50)
_LEVEL_NEEDS = (Needs.TWO_DRIVE_LEVELS, Needs.THREE_DRIVE_LEVELS, Needs.FOUR_DRIVE_LEVELS)


@dataclass(frozen=True)
class Excitation:
    """`stated` has the values of the parameters that are read off the records, and never fitted."""

    needs_met: frozenset[Needs]
    scales: Scales
    mean_force_n: float
    stated: Mapping[str, float]

    @classmethod
    def of(cls, runs: Sequence[Record]) -> "Excitation":
        scales, drives = Scales.of(runs), drives_under_motion(runs)
        stated = {"full_drive": _full_drive(drives), "reference_velocity": scales.velocity_mm_s}
        met = {Needs.MOTION}
        met |= _drive_needs_met(drives, drive_scale(*runs))
        if Needs.TWO_DRIVE_LEVELS in met:
            zero, band = reading_when_off(drives, stated["full_drive"])
            stated |= {"drive_zero": zero, "drive_band": band}
        if seen_c := temperature_range_c(runs):
            stated["reference_temperature"] = round(float(np.clip(_ROOM_C, *seen_c)), 1)
            if seen_c[1] - seen_c[0] >= _LEAST_WARMING_K:
                met.add(Needs.TWO_TEMPERATURES)
        mean_n = float(runs[0].force_n.mean())
        return cls(frozenset(met), scales, mean_n, stated)


def _full_drive(drives: Sequence[Floats]) -> float:
    """The largest drive, to three digits; 1 where there is none."""
    tops = [np.quantile(np.abs(drive), 0.998) for drive in drives]
    return float(f"{max(tops, default=0):.3g}") or 1.0


def _drive_needs_met(drives: Sequence[Floats], full_scale: float) -> set[Needs]:
    if any(drive_varies(drive, full_scale) for drive in drives):
        # A drive that only switches off and on shows no more of its law than two runs would.
        dwelt = np.concatenate([np.quantile(drive, _DWELLS) for drive in drives]).tolist()
        count = len(level_groups(dwelt, full_scale))
        return {Needs.DRIVE_CHANGES, *_LEVEL_NEEDS[: max(count - 1, 1)]}
    levels = level_groups([float(drive.mean()) for drive in drives], full_scale)
    return set(_LEVEL_NEEDS[: max(len(levels) - 1, 0)])

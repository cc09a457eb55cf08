"""What motion, drive and temperature did, and so which parameters the records can determine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.models.model import Needs
from mrdamper.records.drive_levels import drive_varies, level_groups
from mrdamper.records.record import Record
from mrdamper.records.scales import Scales, temperature_range_c

_MOST_SPECTRA, _MOST_SPECTRUM_SAMPLES = 61, 1 << 18
_ROOM_C, _LEAST_WARMING_K = 20.0, 2.0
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
        stated = {"full_drive": _full_drive(runs)}
        met = {Needs.MOTION, Needs.WARM_UP, Needs.ASYMMETRY}
        met |= _drive_needs_met(runs, stated["full_drive"])
        if _has_many_frequencies(runs[:: len(runs) // _MOST_SPECTRA + 1]):
            met.add(Needs.MANY_FREQUENCIES)
        if seen_c := temperature_range_c(runs):
            stated["reference_temperature"] = round(float(np.clip(_ROOM_C, *seen_c)), 1)
            if seen_c[1] - seen_c[0] >= _LEAST_WARMING_K:
                met.add(Needs.TWO_TEMPERATURES)
        mean_n = sum(float(run.force_n.sum()) for run in runs) / sum(map(len, runs))
        return cls(frozenset(met), Scales.of(runs), mean_n, stated)


def _full_drive(runs: Sequence[Record]) -> float:
    """The largest drive, to three digits; 1 where there is none."""
    drives = [np.quantile(np.abs(run.drive), 0.998) for run in runs if run.drive is not None]
    return float(f"{max(drives, default=0):.3g}") or 1.0


def _has_many_frequencies(runs: Sequence[Record]) -> bool:
    """Whether the middle half of the velocity's power spans more than half an octave."""
    frequencies_hz, powers = [], []
    for run in runs:
        velocity = run.velocity_mm_s[:_MOST_SPECTRUM_SAMPLES]
        frequencies_hz.append(np.fft.rfftfreq(len(velocity), 1 / run.rate_hz))
        powers.append(
            np.abs(np.fft.rfft(velocity * np.hanning(len(velocity))) / len(velocity)) ** 2
        )
    low, high = np.quantile(
        np.concatenate(frequencies_hz),
        [0.25, 0.75],
        weights=np.concatenate(powers) + 1e-300,
        method="inverted_cdf",
    )
    resolution_hz = min(frequency_hz[1] for frequency_hz in frequencies_hz)
    return bool(high > 1.4 * low + 2 * resolution_hz)


def _drive_needs_met(runs: Sequence[Record], full_scale: float) -> set[Needs]:
    drives = [run.drive for run in runs if run.drive is not None]
    if any(drive_varies(drive, full_scale) for drive in drives):
        return {Needs.DRIVE_CHANGES, *_LEVEL_NEEDS}
    levels = level_groups([float(drive.mean()) for drive in drives], full_scale)
    return set(_LEVEL_NEEDS[: max(len(levels) - 1, 0)])

"""Takes the rig's own part out of a record. The record that is given stays as it is."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Gap, Record

# Savitzky-Golay windows and orders, from the smoothest to one that holds to a quarter of the rate.
_DIFFERENTIATORS = ((65, 4), (33, 4), (17, 4), (9, 4), (11, 6), (13, 8), (13, 10), (13, 12))
_NEGLIGIBLE = 1e-5


def without_delays(record: Record, force_delay_s: float, drive_delay_s: float = 0.0) -> Record:
    for name, delay_s in (("force_delay", force_delay_s), ("drive_delay", drive_delay_s)):
        if not abs(delay_s) < len(record) / record.rate_hz:
            raise InputError(
                f"{option(name)} must be finite, and no longer than {record.origin}. "
                "Give it in seconds."
            )
    if drive_delay_s and record.drive is None:
        raise InputError(
            f"{record.origin} has no drive to shift. Leave {option('drive_delay')} out."
        )
    if not (force_delay_s or drive_delay_s):
        return record
    from scipy.interpolate import CubicSpline

    force_shift, drive_shift = force_delay_s * record.rate_hz, drive_delay_s * record.rate_hz
    head = math.ceil(max(0, -force_shift, -drive_shift) - 1e-9)
    tail = math.ceil(max(0, force_shift, drive_shift) - 1e-9)
    force_n = record.force_n.copy()
    drive = None if record.drive is None else record.drive.copy()
    kept = np.zeros(len(record), dtype=np.bool_)
    for span in record.segment_spans():
        if span.stop - span.start < head + tail + 2:
            continue
        kept[span.start + head : span.stop - tail] = True
        at = np.arange(span.stop - span.start)
        if force_shift and record.has_force:
            force_n[span] = CubicSpline(at, force_n[span])(at + force_shift)
        if drive is not None:
            # Straight lines, because a spline would ring at each step of the drive.
            drive[span] = np.interp(at + drive_shift, at, drive[span])
    if not kept.any():
        raise InputError(f"The delay is longer than {record.origin}. Give it in seconds.")
    notes = [
        f"moved the {name} {abs(delay_s) * 1000:g} ms {'earlier' if delay_s > 0 else 'later'}"
        for name, delay_s in (("force", force_delay_s), ("drive", drive_delay_s))
        if delay_s
    ]
    shifted = replace(record, force_n=force_n, drive=drive, notes=(*record.notes, *notes))
    return _only(shifted, kept)


def _only(record: Record, kept: Mask) -> Record:
    """The kept samples, each at its old time."""
    time_s = record.time_s[kept]
    kept_before: Indices = np.cumsum(kept) - kept
    breaks = sorted({int(kept_before[gap.index]) for gap in record.gaps} - {0, len(time_s)})
    return replace(
        record,
        displacement_mm=record.displacement_mm[kept],
        force_n=record.force_n[kept],
        drive=None if record.drive is None else record.drive[kept],
        temperature_c=None if record.temperature_c is None else record.temperature_c[kept],
        start_s=float(time_s[0]),
        gaps=tuple(Gap(at, time_s[at] - time_s[at - 1] - 1 / record.rate_hz) for at in breaks),
        level_starts=tuple(int(kept_before[at]) for at in record.level_starts if at < len(kept)),
    )


def without_inertia(record: Record, mass_kg: float) -> Record:
    if not 0 <= mass_kg < math.inf:
        raise InputError(f"{option('moving_mass')} must be 0 kg or more, not {mass_kg:g}.")
    if not mass_kg:
        return record
    _check_force(record, "moving_mass")
    force_n = record.force_n - mass_kg * _acceleration_mm_s2(record, mass_kg) / 1000
    note = f"took the inertia of {mass_kg:g} kg out of the force"
    return replace(record, force_n=force_n, notes=(*record.notes, note))


def _check_force(record: Record, name: str) -> None:
    if not record.has_force:
        raise InputError(f"{record.origin} has no force to correct. Leave {option(name)} out.")


def _acceleration_mm_s2(record: Record, mass_kg: float) -> Floats:
    from scipy.signal import savgol_filter

    acceleration = np.zeros(len(record))
    for span in record.segment_spans():
        motion_mm = record.displacement_mm[span]
        if fitting := [pair for pair in _DIFFERENTIATORS if pair[0] <= len(motion_mm)]:
            felt_mm = record.force_n[span] * 1000 / mass_kg / record.rate_hz**2
            window, order = _best_differentiator(motion_mm, felt_mm, fitting)
            acceleration[span] = savgol_filter(motion_mm, window, order, 2, 1 / record.rate_hz)
            # At an end the polynomial is one-sided, and one of high order would swing wildly.
            if order > 4:
                low_order = savgol_filter(motion_mm, 9, 4, 2, 1 / record.rate_hz)
                ends = np.r_[: window // 2, -(window // 2) : 0]
                acceleration[span][ends] = low_order[ends]
    return acceleration


def _best_differentiator(
    motion_mm: Floats, felt_mm: Floats, pairs: list[tuple[int, int]]
) -> tuple[int, int]:
    """From the sharpest, take the next smoother for as long as it removes mostly noise.

    That is white noise, or anything that the load cell does not feel, such as an encoder's ripple.
    `felt_mm` is the force over the mass, in mm per sample squared.
    """
    from scipy.signal import savgol_coeffs

    variance = noise_sd(motion_mm) ** 2
    for sharp, smooth in pairwise(reversed(pairs)):
        width = max(sharp[0], smooth[0])
        taps = [np.pad(savgol_coeffs(*pair, 2), (width - pair[0]) // 2) for pair in (sharp, smooth)]
        kept, removed = (np.convolve(motion_mm, t, "valid") for t in (taps[1], taps[0] - taps[1]))
        of_noise = variance * np.sum((taps[0] - taps[1]) ** 2)
        # Summed twice, the taps take from an acceleration what they take from its displacement.
        felt = np.convolve(felt_mm, np.cumsum(np.cumsum(taps[0] - taps[1])), "valid")
        power = np.mean(removed**2)
        if 2 * of_noise + _NEGLIGIBLE**2 * np.mean(kept**2) < power < 2 * np.mean(felt**2):
            return sharp
    return pairs[0]


def without_stretch(record: Record, load_n: Floats, stiffness_n_mm: float | None) -> Record:
    if stiffness_n_mm is None:
        return record
    flag = option("fixture_stiffness")
    if not stiffness_n_mm > 0:
        raise InputError(f"{flag} must be above 0 N/mm, not {stiffness_n_mm:g}.")
    _check_force(record, "fixture_stiffness")
    stretch_mm = load_n / stiffness_n_mm
    if np.ptp(stretch_mm) > np.ptp(record.displacement_mm):
        raise InputError(
            f"A fixture of {stiffness_n_mm:g} N/mm would stretch by {np.ptp(stretch_mm):.3g} mm, "
            f"more than the whole stroke of {record.origin}. Check that {flag} is in N/mm."
        )
    note = f"took the stretch of a {stiffness_n_mm:g} N/mm fixture out of the displacement"
    return replace(
        record, displacement_mm=record.displacement_mm - stretch_mm, notes=(*record.notes, note)
    )

"""What limits a model: the warnings that it carries, and where a record leaves what it saw."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, FittedRange, Interval, worded
from mrdamper.records.drive_levels import (
    DISTINCT_LEVEL_SHARE,
    drive_range,
    drive_varies,
    scale_of_drive,
)
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.records.training import drives_under_motion
from mrdamper.warning import CodedWarning, coded

#: Motion may pass the fitted range by this share of its width before it is called outside.
_MOTION_MARGIN = 0.1
#: Beyond this share, which is twice the fitted reach, the model is not trusted.
_FAR_MARGIN = 0.5
_TEMPERATURE_MARGIN_K = 5.0

NO_COIL_LAG = CodedWarning(
    "no-coil-lag",
    "The model has no coil lag, as after a fit to steady drives, so its force follows a changing "
    "drive at once, where a real damper's takes tens of milliseconds. Fit a record in which the "
    "drive switches too.",
)


def limits_met(model: DamperModel, record: Record) -> list[CodedWarning]:
    found = carried_warnings(model)
    if model.lacks_coil_lag and _drive_changes(model, record):
        found.append(NO_COIL_LAG)
    found += _temperature_warnings(model, record)
    if fitted := model.fitted_range:
        seen = FittedRange.of([record], model.reference_position_mm, model.smoothing)
        here, there = (
            (low + (at := model.reference_position_mm), high + at)
            for low, high in (seen.position_mm, fitted.position_mm)
        )
        found += _motion_warnings("position", here, there, "mm", "a longer stroke")
        found += _motion_warnings(
            "velocity", seen.velocity_mm_s, fitted.velocity_mm_s, "mm/s", "a faster run"
        )
        found += _drive_warnings(model, record, fitted.drive, seen.drive)
    return found


def outside_range(
    quantity: str, seen: str, fitted: str, remedy: str, is_far: bool = False
) -> CodedWarning:
    so_far = "So far out, the model cannot be trusted. " * is_far
    text = f"The {quantity}, {seen}, goes outside the fitted range, {fitted}. {so_far}{remedy}."
    return CodedWarning(f"{quantity}-outside-range", text, withdraws_trust=bool(is_far))


def is_off_centre(model: DamperModel, record: Record) -> bool:
    """Whether the motion leaves the fitted range because it is about another position."""
    if not model.fitted_range:
        return False
    fitted, position_mm = model.fitted_range.position_mm, record.displacement_mm
    seen = (
        position_mm.min() - model.reference_position_mm,
        position_mm.max() - model.reference_position_mm,
    )
    off_centre_mm = abs(centre_of_motion_mm([record]) - model.reference_position_mm)
    return is_outside(seen, fitted) and off_centre_mm > _MOTION_MARGIN * (fitted[1] - fitted[0])


def check_only_drive(
    model: DamperModel, drive: ArrayLike | None, unit: str | None, where: str
) -> None:
    """Refuse to give the force at one drive for that at another."""
    fitted = model.fitted_range and model.fitted_range.drive
    if (
        fitted
        and drive is not None
        and not model.needs_drive
        and _leaves(drive, unit, model, fitted)
    ):
        raise InputError(
            f"This model is of one drive, {worded(fitted, model.drive_unit)}, and {where} is at "
            f"{worded(drive_range(drive), unit)}. Fit records at both drives."
        )


def _leaves(drive: ArrayLike, unit: str | None, model: DamperModel, fitted: Interval) -> bool:
    low, high = drive_range(drive)
    margin = DISTINCT_LEVEL_SHARE * max(fitted[1], scale_of_drive(np.ravel(drive)))
    if unit != model.drive_unit:  # Off is off in either unit.
        return max(high, fitted[0]) > margin
    return low < fitted[0] - margin or high > fitted[1] + margin


def carried_warnings(model: DamperModel) -> list[CodedWarning]:
    return [coded(warning).about("The model carries a warning") for warning in model.warnings]


def _drive_changes(model: DamperModel, record: Record) -> bool:
    """Within a block: a sweep's held levels were fitted, and are predicted, as steady drives."""
    full_scale = model.parameters.get("full_drive", 0.0)
    drive = record.drive
    return drive is not None and any(
        drive_varies(drive[s], full_scale) for s in record.block_spans()
    )


def _temperature_warnings(model: DamperModel, record: Record) -> Iterator[CodedWarning]:
    fitted = model.fitted_range.temperature_c if model.fitted_range else None
    if record.temperature_c is None:
        if model.needs_temperature:
            yield CodedWarning(
                "no-temperature",
                f"The model's force depends on temperature, and {record.origin} has none, so "
                f"{model.parameters['reference_temperature']:.3g} °C is assumed. Name its column "
                f"with {option('temperature')}, or state it with {option('temperature_level')}.",
            )
    elif fitted:
        seen = np.quantile(record.temperature_c, [0.002, 0.998])
        if max(fitted[0] - seen[0], seen[1] - fitted[1]) > _TEMPERATURE_MARGIN_K:
            ignored = "" if model.needs_temperature else "The model ignores temperature. "
            remedy = f"{ignored}Fit records at this temperature too"
            yield outside_range("temperature", worded(seen, "°C"), worded(fitted, "°C"), remedy)


def _motion_warnings(
    quantity: str, seen: Interval, fitted: Interval, unit: str, remedy: str
) -> Iterator[CodedWarning]:
    if is_outside(seen, fitted):
        here, there, is_far = worded(seen, unit), worded(fitted, unit), is_far_outside(seen, fitted)
        yield outside_range(quantity, here, there, f"Fit {remedy} too", is_far)


def _drive_warnings(
    model: DamperModel, record: Record, fitted: Interval | None, seen: Interval | None
) -> Iterator[CodedWarning]:
    if seen is None:
        return
    (drive,) = drives_under_motion([record])
    here = worded(seen, record.drive_unit)
    if fitted is None:
        yield CodedWarning(
            "drive-ignored",
            f"The model was fitted with no drive, and ignores this record's, {here}.",
            withdraws_trust=drive_varies(drive),
        )
        return
    if _leaves(drive, record.drive_unit, model, fitted):
        is_far = not model.needs_drive or is_far_outside(seen, fitted)
        there = worded(fitted, model.drive_unit)
        yield outside_range("drive", here, there, "Fit records at this drive too", is_far)


def is_far_outside(seen: Interval, fitted: Interval) -> bool:
    return is_outside(seen, fitted, _FAR_MARGIN)


def is_outside(seen: Interval, fitted: Interval, share: float = _MOTION_MARGIN) -> bool:
    margin = share * (fitted[1] - fitted[0])
    return seen[0] < fitted[0] - margin or seen[1] > fitted[1] + margin

"""What limits a model: the warnings that it carries, and where a record leaves what it saw."""

from collections.abc import Iterator

import numpy as np

from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, FittedRange, Interval, worded
from mrdamper.records.drive_levels import DISTINCT_LEVEL_SHARE, drive_varies
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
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
        found += _position_warnings(model, record, fitted.position_mm, seen.position_mm)
        found += _speed_warnings(model, record, fitted, seen)
        found += _drive_warnings(model, record, fitted.drive, seen.drive)
    return found


def outside_range(quantity: str, seen: str, fitted: str, remedy: str) -> CodedWarning:
    text = f"The {quantity}, {seen}, goes outside the fitted range, {fitted}. {remedy}."
    return CodedWarning(f"{quantity}-outside-range", text)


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


def _position_warnings(
    model: DamperModel, record: Record, fitted: Interval, seen: Interval
) -> Iterator[CodedWarning]:
    if not is_outside(seen, fitted):
        return
    here, there = (worded(np.add(i, model.reference_position_mm), "mm") for i in (seen, fitted))
    off_centre_mm = abs(centre_of_motion_mm([record]) - model.reference_position_mm)
    shifted = off_centre_mm > _MOTION_MARGIN * (fitted[1] - fitted[0])
    remedy = f"If the sensor was zeroed anew, add {option('centre')}"
    yield outside_range("position", here, there, remedy if shifted else "Fit a longer stroke too")


def _speed_warnings(
    model: DamperModel, record: Record, fitted: FittedRange, seen: FittedRange
) -> Iterator[CodedWarning]:
    here, there = (worded(each.velocity_mm_s, "mm/s") for each in (seen, fitted))
    if is_outside(seen.velocity_mm_s, fitted.velocity_mm_s):
        yield outside_range("velocity", here, there, "Fit a faster run too")
    if record.rate_hz > 3 * fitted.rate_hz[1] and not model.smoothing:
        yield CodedWarning(
            "rate-outside-range",
            f"The rate, {record.rate_hz:g} Hz, is far above the fitted {fitted.rate_hz[1]:g} Hz, "
            f"so sensor noise weighs more. Try {option('resample')} {fitted.rate_hz[1]:g}.",
        )


def _drive_warnings(
    model: DamperModel, record: Record, fitted: Interval | None, seen: Interval | None
) -> Iterator[CodedWarning]:
    if seen is None or record.drive is None:
        return
    here = worded(seen, record.drive_unit)
    if fitted is None:
        yield CodedWarning(
            "drive-ignored",
            f"The model was fitted with no drive, and ignores this record's, {here}.",
        )
        return
    margin = DISTINCT_LEVEL_SHARE * max(fitted[1], seen[1])
    low, high = np.quantile(np.abs(record.drive), [0.002, 0.998])
    within = fitted[0] - margin <= low and high <= fitted[1] + margin
    if not (within and record.drive_unit == model.drive_unit):
        ignored = "" if model.needs_drive else "The model ignores the drive. "
        there = worded(fitted, model.drive_unit)
        yield outside_range("drive", here, there, f"{ignored}Fit records at this drive too")


def is_far_outside(seen: Interval, fitted: Interval) -> bool:
    return is_outside(seen, fitted, _FAR_MARGIN)


def is_outside(seen: Interval, fitted: Interval, share: float = _MOTION_MARGIN) -> bool:
    margin = share * (fitted[1] - fitted[0])
    return seen[0] < fitted[0] - margin or seen[1] > fitted[1] + margin

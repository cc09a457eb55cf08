"""Runs a damper's model through another record, and says how far the result can be believed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mrdamper import scores
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel, FittedRange, Interval, worded
from mrdamper.records.drive_levels import DISTINCT_LEVEL_SHARE
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.scores import POOR_ERROR_PERCENT

#: Motion may pass the fitted range by this share of its width before it is called outside.
_MOTION_MARGIN = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction:
    """A free run. The scores are NaN where the record has no force.

    `model` has the zeros that were used. `band_n` is a posterior's 90% band, low then high.
    """

    predicted_n: Floats
    rmse_n: float
    error_percent: float
    model: DamperModel
    band_n: tuple[Floats, Floats] | None = None
    warnings: tuple[str, ...] = ()


def predict(model: DamperModel, record: Record, *, centre: bool = False) -> Prediction:
    """Force from the record's motion and drive alone.

    `centre` is for sensors that were zeroed anew. It moves the reference position to the middle of
    the record's motion, and takes one number from the measured force: the mean difference.
    """
    if centre:
        model = replace(model, reference_position_mm=centre_of_motion_mm([record]))
    predicted_n = model.simulate(record)
    if not np.isfinite(predicted_n).all():
        raise InputError(
            f"The model's force overflows on {record.origin}. Check the units of both."
        )
    if centre and record.has_force:
        shift_n = float(np.mean(record.force_n - predicted_n))
        model = replace(model, force_offset_n=model.force_offset_n + shift_n)
        predicted_n += shift_n
    warnings = [*record.warnings, *cautions(model, record), *_error_warnings(predicted_n, record)]
    return Prediction(
        predicted_n=predicted_n,
        rmse_n=scores.rmse(predicted_n, record.force_n),
        error_percent=scores.error_percent(predicted_n, record.force_n),
        model=model,
        warnings=tuple(warnings),
    )


def cautions(model: DamperModel, record: Record) -> list[str]:
    """The model's own warnings, and where the record's motion and drive leave the fitted range."""
    found = [f"The model carries a warning: {warning}" for warning in model.warnings]
    if fitted := model.fitted_range:
        seen = FittedRange.of([record], model.reference_position_mm)
        found += _position_warnings(model, record, fitted.position_mm, seen.position_mm)
        found += _speed_warnings(fitted, seen)
        found += _drive_warnings(model, record, fitted.drive, seen.drive)
    return found


def _position_warnings(
    model: DamperModel, record: Record, fitted: Interval, seen: Interval
) -> Iterator[str]:
    if not _outside(seen, fitted):
        return
    here, there = (worded(np.add(i, model.reference_position_mm), "mm") for i in (seen, fitted))
    off_centre_mm = abs(centre_of_motion_mm([record]) - model.reference_position_mm)
    shifted = off_centre_mm > _MOTION_MARGIN * (fitted[1] - fitted[0])
    remedy = "If the sensor was zeroed anew, add --centre" if shifted else "Fit a longer stroke too"
    yield f"The displacement, {here}, goes outside the fitted range, {there}. {remedy}."


def _speed_warnings(fitted: FittedRange, seen: FittedRange) -> Iterator[str]:
    here, there = (worded(each.velocity_mm_s, "mm/s") for each in (seen, fitted))
    if _outside(seen.velocity_mm_s, fitted.velocity_mm_s):
        yield f"The velocity, {here}, goes outside the fitted range, {there}. Fit a faster run too."
    if seen.rate_hz[0] > 3 * fitted.rate_hz[1]:
        yield (
            f"The rate, {seen.rate_hz[0]:g} Hz, is far above the fitted {fitted.rate_hz[1]:g} Hz, "
            f"so sensor noise weighs more. Try --resample {fitted.rate_hz[1]:g}."
        )


def _drive_warnings(
    model: DamperModel, record: Record, fitted: Interval | None, seen: Interval | None
) -> list[str]:
    if seen is None or record.drive is None:
        return []
    here = worded(seen, record.drive_unit)
    ignored = "" if model.needs_drive else " The model ignores the drive."
    if fitted is None:
        return [f"The model was fitted with no drive, and ignores this record's, {here}."]
    margin = DISTINCT_LEVEL_SHARE * max(fitted[1], seen[1])
    low, high = np.quantile(np.abs(record.drive), [0.002, 0.998])
    within = fitted[0] - margin <= low and high <= fitted[1] + margin
    if within and record.drive_unit == model.drive_unit:
        return []
    return [
        f"The drive, {here}, is outside the fitted range, {worded(fitted, model.drive_unit)}."
        f"{ignored} Fit records at this drive too."
    ]


def _error_warnings(predicted_n: Floats, record: Record) -> list[str]:
    error = scores.error_percent(predicted_n, record.force_n)
    if math.isnan(error):
        return []
    difference_n = record.force_n - predicted_n
    if error > 10 and abs(difference_n.mean()) > difference_n.std():
        return [
            f"Most of the error is a steady {difference_n.mean():.4g} N. "
            "If the sensors were zeroed anew, add --centre."
        ]
    if error > POOR_ERROR_PERCENT:
        return [f"The model misses this record by {error:.0f}%. Check its units, sign and drive."]
    return []


def _outside(seen: Interval, fitted: Interval) -> bool:
    margin = _MOTION_MARGIN * (fitted[1] - fitted[0])
    return seen[0] < fitted[0] - margin or seen[1] > fitted[1] + margin

"""From a damper's model or a short record of it to the tracker's model, or to a refusal."""

from dataclasses import replace

import numpy as np

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.control.tracker import usual_motion
from mrdamper.control.tracker_fit import (
    fit_to_model,
    fit_to_record,
    motion_of,
    with_offset_of,
)
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.models.validity import carried_warnings
from mrdamper.records.direction import damping_correlation, is_reversed
from mrdamper.records.drive_levels import DISTINCT_LEVEL_SHARE
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning, coded

_IDENTIFY = "run `mrdamper control` with no model, which identifies the damper first"
_NOISE_SDS_IN_MOTION = 20
_USUAL_SHARE_OF_RANGE = 0.5
#: Beside the model's own range, a smaller motion says little of the one to come.
_LEAST_SHARE_OF_USUAL_STROKE = 0.05
_WORST_FIT_PERCENT = 35.0
_LEAST_ACTIVE_SHARE = 0.1
#: The converter averages over a sample. Its filter, the board's step and the amplifiers then take
#: about 0.25 ms each.
_AVERAGING_SAMPLES, _FIXED_DELAY_S = 0.5, 0.00075
#: A small damper's. A lag that is too short costs the tracker less than one that is too long.
_USUAL_COIL_LAGS_S = {"rise_time": 0.004, "fall_time": 0.012}


def loop_delay_s(rate_hz: float) -> float:
    """From the instant that a reading shows to that of its drive. A sweep measures the rest."""
    return _AVERAGING_SAMPLES / rate_hz + _FIXED_DELAY_S


def check_model(model: DamperModel) -> None:
    """Refuse a model that no board could be controlled with."""
    for warning in map(coded, model.warnings):
        if warning.withdraws_trust:
            raise InputError(
                f"The model cannot be trusted, so control does not start. {warning} "
                f"Fit it again, or {_IDENTIFY}."
            )
    if not model.needs_drive:
        raise InputError(
            "The model's force does not depend on the drive, so it cannot say how to control the "
            f"damper. Fit records at several drives, or {_IDENTIFY}."
        )


def checked_max_drive(coil: CoilCalibration, asked: float | None) -> float:
    max_drive = coil.maximum if asked is None else asked
    if not 0 < max_drive <= coil.maximum:
        raise InputError(
            f"The highest drive must be above 0, and at most the coil's {coil.maximum:g} "
            f"{coil.unit}, not {max_drive:g}."
        )
    return max_drive


def model_warnings(model: DamperModel, coil: CoilCalibration, max_drive: float) -> list[str]:
    """Refuses a model of another kind of drive."""
    if model.drive_unit != coil.unit:
        raise InputError(
            f"The model's drive is in {model.drive_unit}, and this board's coil is calibrated in "
            f"{coil.unit}. Fit records whose drive is in {coil.unit}, or {_IDENTIFY}."
        )
    found: list[str] = [*carried_warnings(model)]
    if model.lacks_coil_lag:
        rise_s, fall_s = _USUAL_COIL_LAGS_S.values()
        message = (
            "The model has no coil lag, as after a fit to steady drives, so the tracker takes a "
            f"usual one: {1000 * rise_s:g} ms to rise, and {1000 * fall_s:g} ms to fall. To have "
            f"it measured, {_IDENTIFY}."
        )
        found.append(CodedWarning("no-coil-lag", message))
    seen = model.fitted_range.drive if model.fitted_range else None
    if seen and max_drive > (1 + DISTINCT_LEVEL_SHARE) * seen[1]:
        message = (
            f"The model was fitted up to {seen[1]:.3g} {coil.unit}, and control may use "
            f"{max_drive:g} {coil.unit}. Lower that with {option('max_drive')}, or {_IDENTIFY}."
        )
        found.append(CodedWarning("drive-outside-range", message))
    return found


def is_moving(record: Record, front: FrontEnd) -> bool:
    motion = motion_of(record)
    noise_mm = max(motion.noise_mm, abs(front.displacement.per_count))
    return motion.stroke_mm > _NOISE_SDS_IN_MOTION * noise_mm


def check_sign(record: Record) -> None:
    """With the sign reversed, feedback would raise the force that it means to lower."""
    if is_reversed(damping_correlation(record.displacement_mm, record.force_n)):
        raise InputError(
            "The force has the wrong sign: it helps the motion, where a damper's resists it. So "
            "control does not start. Reverse the force or the displacement: `mrdamper calibrate`."
        )


def from_sweep(sweep: Record, max_drive: float) -> TrackerModel:
    check_sign(sweep)
    fitted = fit_to_record(sweep, max_drive, motion_of(sweep), loop_delay_s(sweep.rate_hz))
    if not fitted.error_percent < _WORST_FIT_PERCENT:
        raise InputError(
            f"The damper's model misses the sweep by {fitted.error_percent:.0f}% of the force's "
            "spread, so control does not start. Check the load cell and the fixture for noise and "
            "play, with `mrdamper diagnose`."
        )
    if not _has_authority(fitted):
        raise InputError(
            f"The coil hardly changed the force during the sweep, up to {max_drive:.3g} "
            f"{sweep.drive_unit}, so control does not start. Check the coil's wires and its "
            f"driver's supply, and that {option('max_drive')} and {option('force_limit')} leave it "
            "room."
        )
    return fitted


def from_model(
    model: DamperModel, coil_off: Record, max_drive: float, motion: Motion
) -> TrackerModel:
    """`coil_off` gives today's zero of the force, and the displacement's noise."""
    fitted = derived(model, coil_off, max_drive, motion)
    return with_offset_of(fitted, coil_off, loop_delay_s(coil_off.rate_hz))


def derived(model: DamperModel, seen: Record, max_drive: float, motion: Motion) -> TrackerModel:
    """With the model's own zero of the force. `seen` gives the displacement's noise."""
    motion = replace(motion, noise_mm=motion_of(seen).noise_mm)
    if model.lacks_coil_lag:
        model = replace(model, parameters={**model.parameters, **_USUAL_COIL_LAGS_S})
    fitted = fit_to_model(model, max_drive, motion, seen.rate_hz, loop_delay_s(seen.rate_hz))
    if not (_has_authority(fitted) and fitted.error_percent < _WORST_FIT_PERCENT):
        raise InputError(
            "In this model the drive does not strengthen a force that resists the motion, so "
            f"control does not start. Check the signs of the records that it came from, or "
            f"{_IDENTIFY}."
        )
    return fitted


def expected_motion(model: DamperModel, seen: Record, front: FrontEnd, is_steady: bool) -> Motion:
    """That seen, if it `is_steady`, as an actuator's is and a structure's is not. Else a usual one.

    The tracker suffers far less from a motion that is smaller than expected than from a larger.
    """
    axis, motion = front.displacement, motion_of(seen)
    stroke_mm = _USUAL_SHARE_OF_RANGE * abs(axis.per_count) * axis.half_span_counts
    if model.fitted_range:
        stroke_mm = min(stroke_mm, float(np.ptp(model.fitted_range.position_mm)) / 2)
    if is_steady and motion.stroke_mm > _LEAST_SHARE_OF_USUAL_STROKE * stroke_mm:
        return motion
    return usual_motion(stroke_mm, motion.noise_mm, motion.centre_mm)


def _has_authority(model: TrackerModel) -> bool:
    """Whether the coil adds a force that resists the motion."""
    resists = bool(model.yield_n.any())
    return resists and model.active_force_n > _LEAST_ACTIVE_SHARE * model.force_n

"""Turns what the physical regressor has learnt into a model like any other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.errors import InputError
from mrdamper.estimators.factors import moments
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.physical import PhysicalRegressor, as_physical, physical_regressor_of
from mrdamper.estimators.physical_terms import COEFFICIENTS, POSITION_TERM, VELOCITY_TERM
from mrdamper.estimators.regressor import Regressor
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, FittedRange, Interval, worded
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, are_distinct, drive_varies
from mrdamper.records.record import DriveUnit, Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.warning import CodedWarning
from mrdamper_core import state as at
from mrdamper_core.coil_level import LEVEL_BITS
from mrdamper_core.physical_regressor import UNDRIVEN_TERMS

_FEWEST_SAMPLES = 100
#: Keeps θ small in directions that the motion did not excite.
_RIDGE = 3e-3
_POOR_SHARE = 0.3


def model_from_theta(theta: Floats, regressor: Regressor, record: Record) -> DamperModel:
    """The model of a θ, in mm, s and N, that was learnt from `record`."""
    centre_mm = centre_of_motion_mm([record])
    seen = FittedRange.of([record], centre_mm)
    model = _model(theta, as_physical(regressor), centre_mm, seen, record.drive_unit, record.origin)
    if record.drive is None or drive_varies(record.drive):
        return model
    # Only the sum of each coefficient and its gain has been learnt.
    return replace(model, parameters=model.at_drive(float(np.abs(record.drive).mean())))


def model_from_state(
    state: Int32s, settings: EstimatorSettings, front: FrontEnd, drive_unit: DriveUnit | None
) -> DamperModel:
    """Solves the board's normal equations: least squares over all the motion since a reset."""
    regressor = physical_regressor_of(state, settings, front)
    if state[at.SUMMED_SAMPLES] < _FEWEST_SAMPLES or not state[at.STARTED]:
        raise InputError(
            "The board has not seen enough motion to have a model. Move the damper through a few "
            "cycles first."
        )
    x_offset_mm, force_offset_n = regressor.offsets
    units = regressor.units_per_raw

    def seen(pair: int, per_raw: float, offset: float = 0.0) -> Interval:
        low, high = sorted(offset + per_raw * float(word) for word in state[pair : pair + 2])
        return low, high

    centre_mm = float(np.mean(seen(at.SEEN_POSITION, units[POSITION_TERM], x_offset_mm)))
    full_drive = regressor.constants.full_drive if regressor.constants.uses_drive else None
    fitted = FittedRange(
        position_mm=seen(at.SEEN_POSITION, float(units[POSITION_TERM]), x_offset_mm - centre_mm),
        velocity_mm_s=seen(at.SEEN_VELOCITY, float(units[VELOCITY_TERM])),
        force_n=seen(at.SEEN_FORCE, front.force.per_count, force_offset_n),
        rate_hz=(front.rate_hz, front.rate_hz),
        drive=seen(at.SEEN_COIL, full_drive / 2**LEVEL_BITS) if full_drive else None,
    )
    sums = moments(state)
    theta = np.zeros(len(regressor.names))
    # Gains on a drive that only flickers would be fitted to its noise.
    varied = False
    if fitted.drive and full_drive:
        low, high = _usual_drives(fitted.drive, sums, regressor)
        varied = are_distinct(low, high) and high - low > SAME_LEVEL_SHARE * full_drive
        fitted = fitted if varied else replace(fitted, drive=(low, high))
    terms = len(theta) if varied else UNDRIVEN_TERMS
    used = [*range(terms), -1]
    theta[:terms], missed_share = _solve(sums[np.ix_(used, used)])
    theta *= regressor.theta_per_raw
    model = _model(theta, regressor, centre_mm, fitted, drive_unit, "learnt on the board")
    warnings = list(_warnings(state, regressor, missed_share))
    if fitted.drive and not varied and not are_distinct(0.0, fitted.drive[0], full_drive or 1.0):
        message = (
            "The coil was off throughout, so the model is of the passive damper alone. To learn "
            "what the drive does, change it while the damper moves, as `mrdamper sweep` does."
        )
        warnings.append(CodedWarning("no-drive", message))
    return replace(model, warnings=tuple(warnings))


def holds_for(model: DamperModel) -> str:
    """What a learnt model has seen, in a sentence."""
    assert model.fitted_range
    seen = model.fitted_range
    motion = f"{worded(seen.position_mm, 'mm')} and {worded(seen.velocity_mm_s, 'mm/s')}"
    if seen.drive is None:
        drive = "whatever drive the coil had, which was not known"
    elif model.needs_drive:
        drive = f"drives of {seen.drive[0]:.2f} to {seen.drive[1]:.2f} {model.drive_unit}"
    else:
        drive = f"a steady drive of {np.mean(seen.drive):.2f} {model.drive_unit} only"
    return f"The model holds for {motion}, at {drive}."


def _usual_drives(seen: Interval, sums: Floats, regressor: PhysicalRegressor) -> Interval:
    """Two standard deviations either side of the mean. A spike or noise may set the extremes."""
    constants, drives = regressor.constants, np.linspace(*seen)
    levels = [constants.level_at(share) for share in drives / (constants.full_drive or 1.0)]
    # The last term is the last undriven one times the level, and both have the same unit.
    plain, driven = UNDRIVEN_TERMS - 1, len(regressor.names) - 1
    mean, mean_square = sums[driven, [plain, driven]] / max(sums[plain, plain], 1.0)
    spread = 2 * max(mean_square - mean**2, 0.0) ** 0.5
    low, high = np.interp([mean - spread, mean + spread], levels, drives)
    return float(low), float(high)


def _solve(sums: Floats) -> tuple[Floats, float]:
    """θ in raw units, and its error as a share of the force's spread. Term 0 is the constant."""
    means = sums[0, 1:] / sums[0, 0]
    centred = sums[1:, 1:] - np.outer(means, sums[0, 1:])
    spreads = np.sqrt(np.maximum(np.diag(centred), 1e-12 * sums[0, 0] ** 0.5))
    correlations = centred / np.outer(spreads, spreads)
    normal, with_force = correlations[:-1, :-1], correlations[:-1, -1]
    shares = np.linalg.solve(normal + _RIDGE**2 * np.eye(len(normal)), with_force)
    missed = 1 - 2 * shares @ with_force + shares @ normal @ shares
    theta = shares * spreads[-1] / spreads[:-1]
    return np.append(means[-1] - theta @ means[:-1], theta), float(np.sqrt(max(missed, 0)))


def _model(
    theta: Floats,
    regressor: PhysicalRegressor,
    centre_mm: float,
    seen: FittedRange,
    drive_unit: DriveUnit | None,
    origin: str,
) -> DamperModel:
    x_offset_mm, force_offset_n = regressor.offsets
    coefficients = dict(zip(COEFFICIENTS, theta[1:].tolist(), strict=False))
    return DamperModel(
        name="physical",
        parameters=coefficients | regressor.constants.as_parameters(),
        reference_position_mm=centre_mm,
        force_offset_n=float(force_offset_n + theta[0] + theta[1] * (centre_mm - x_offset_mm)),
        drive_unit=drive_unit,
        fitted_range=seen,
        origin=origin,
    )


def _warnings(state: Int32s, regressor: PhysicalRegressor, missed_share: float) -> Iterator[str]:
    if not missed_share < _POOR_SHARE:
        yield CodedWarning(
            "poor-fit",
            f"The model misses the force that it was learnt from by {missed_share:.0%} of its "
            "spread. If the drive changed, give the board that channel; else reset the "
            f"estimators and run again, with constants from {option('constants_from')}.",
            withdraws_trust=True,
        )
    if state[at.SUMMED_SAMPLES] < regressor.front.rate_hz:
        message = "The model was learnt from less than a second of motion. Run for longer."
        yield CodedWarning("too-short", message, withdraws_trust=True)
    share = state[at.SEEN_COIL + 1] / 2**LEVEL_BITS if regressor.constants.uses_drive else 0.0
    if share > 3.99 or share**regressor.constants.drive_exponent > 7.99:
        yield CodedWarning(
            "drive-beyond-constants",
            "The drive went far beyond the one that the constants were tuned for, and the board's "
            "level stopped at its limit. Tune them on a record that has the full drive.",
            withdraws_trust=True,
        )

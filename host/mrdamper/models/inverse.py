"""The inverse of a model: the drive that gives a wanted force at the present motion."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.models.compiled import Loop, compile_loop, named_floats
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Step
from mrdamper.models.prediction import cautions
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm

_BISECTIONS = 30
_NO_COIL_LAG = {"rise_time": 0.0, "fall_time": 0.0}


@dataclass(frozen=True, eq=False)
class DriveCommand:
    """The drive, the force that it gives, and where the wanted force was out of reach."""

    drive: Floats
    force_n: Floats
    clipped: Mask
    wanted_n: Floats
    warnings: tuple[str, ...] = ()


class Inverse:
    """Follows a damper sample by sample, since its force depends on where it has been.

    The answer is the drive that must be in effect in the coil. A real coil follows a command with
    its `rise_time` and `fall_time`, which nothing can undo without knowing the future.
    `drive_limits` default to the range that the model was fitted on.
    """

    def __init__(
        self, model: DamperModel, rate_hz: float, *, drive_limits: Interval | None = None
    ) -> None:
        if not model.needs_drive:
            raise InputError(
                "This model's force does not depend on the drive, so it has no inverse. "
                "Fit it to records at two or more drives."
            )
        if not 0 < rate_hz < math.inf:
            raise InputError(f"The rate must be above 0 Hz, not {rate_hz}.")
        low, high = map(float, drive_limits or _usual_limits(model))
        if not 0 <= low < high < math.inf:
            raise InputError(f"Drive limits run upward from 0 or more, not {low:g} to {high:g}.")
        self._model, self._interval_s, self._limits = model, 1 / rate_hz, (low, high)
        equations = model.equations
        values = [_NO_COIL_LAG.get(name, value) for name, value in model.parameters.items()]
        self._parameters = np.array(values).view(named_floats(equations.parameter_names))
        # The damper's own state, and a copy for trying drives on.
        self._states = np.zeros(2, named_floats(equations.states))
        self._loop = compile_loop(_loop_around, equations)

    def advance(
        self, displacement_mm: ArrayLike, velocity_mm_s: ArrayLike, wanted_n: ArrayLike
    ) -> DriveCommand:
        """Take the next sample, or the next several."""
        try:
            given = np.array(np.broadcast_arrays(displacement_mm, velocity_mm_s, wanted_n), float)
        except ValueError as error:
            raise InputError("Give displacement, velocity and force of one length.") from error
        if not np.isfinite(given).all():
            raise InputError("The displacement, velocity and wanted force must be finite.")
        x, v, wanted = given.reshape(3, -1)
        x -= self._model.reference_position_mm
        drive, force_n, clipped = np.empty(len(x)), np.empty(len(x)), np.empty(len(x), dtype=bool)
        self._loop(
            self._parameters,
            self._states,
            (x, v, wanted - self._model.force_offset_n),
            self._interval_s,
            self._limits,
            (drive, force_n, clipped),
        )
        return DriveCommand(drive, force_n + self._model.force_offset_n, clipped, wanted)


def drive_for_force(
    model: DamperModel,
    record: Record,
    wanted_n: ArrayLike,
    *,
    drive_limits: Interval | None = None,
    centre: bool = False,
) -> DriveCommand:
    """`Inverse` along a record's motion, for one wanted force or one for each sample.

    `centre` moves the reference position to the middle of the motion.
    """
    wanted = np.asarray(wanted_n, dtype=float)
    if wanted.shape not in ((), (len(record),)):
        raise InputError(f"Give one wanted force, or one for each of the {len(record)} samples.")
    if centre:
        model = replace(model, reference_position_mm=centre_of_motion_mm([record]))
    wanted, velocity_mm_s = np.broadcast_to(wanted, len(record)), record.velocity_mm_s
    parts = [
        Inverse(model, record.rate_hz, drive_limits=drive_limits).advance(
            record.displacement_mm[span], velocity_mm_s[span], wanted[span]
        )
        for span in record.segment_spans()
    ]
    drive = np.concatenate([part.drive for part in parts])
    return DriveCommand(
        drive,
        np.concatenate([part.force_n for part in parts]),
        np.concatenate([part.clipped for part in parts]),
        wanted.copy(),
        tuple(cautions(model, replace(record, drive=drive, drive_unit=model.drive_unit))),
    )


def _usual_limits(model: DamperModel) -> Interval:
    fitted = model.fitted_range.drive if model.fitted_range else None
    if fitted and fitted[0] < fitted[1]:
        return fitted
    raise InputError("This model has no fitted range of drive. Give one with --drive-limits.")


def _loop_around(step: Step) -> Loop:
    def invert(p: Any, s: Any, given: Any, dt: float, limits: Interval, found: Any) -> None:
        x, v, wanted = given
        drive, force, clipped = found

        def miss(at: int, u: float) -> float:
            s[1] = s[0]
            return float(step(p[0], s[1], x[at], v[at], u, dt) - wanted[at])

        for at in range(len(x)):
            low, high = limits
            miss_low, miss_high = miss(at, low), miss(at, high)
            clipped[at] = miss_low * miss_high > 0
            drive[at] = low if abs(miss_low) <= abs(miss_high) else high
            for _ in range(_BISECTIONS if miss_low * miss_high < 0 else 0):
                drive[at] = 0.5 * (low + high)
                if miss(at, drive[at]) * miss_low > 0:
                    low = drive[at]
                else:
                    high = drive[at]
            force[at] = step(p[0], s[0], x[at], v[at], drive[at], dt)

    return invert

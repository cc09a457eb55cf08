"""The inverse of a model: the drive that gives a wanted force at the present motion."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats, Mask
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordLike, read_record
from mrdamper.messages import option
from mrdamper.models.coil_lead import leading_drive
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.drive import COIL_LAGS
from mrdamper.models.loops import invert_samples
from mrdamper.models.simulator import Simulator
from mrdamper.models.trust import check_trusted
from mrdamper.models.validity import is_off_centre, limits_met
from mrdamper.records.record import DriveUnit, Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.scores import rmse


@dataclass(frozen=True, eq=False)
class DriveCommand(Displayed):
    """The drive, and the force that `predict` gives for it, through the coil's lag.

    `no_lag_force_n` is the nearest to the wanted force that a coil with no lag could give, and
    `clipped` is where even that falls short. `record` is the motion with this drive.
    """

    drive: Floats = field(repr=False)
    force_n: Floats = field(repr=False)
    clipped: Mask = field(repr=False)
    wanted_n: Floats = field(repr=False)
    warnings: tuple[str, ...] = ()
    no_lag_force_n: Floats = field(kw_only=True, repr=False)
    record: Record = field(kw_only=True, repr=False)

    _figure = "models.drive_figure"

    @property
    def drive_unit(self) -> DriveUnit | None:
        return self.record.drive_unit

    def _computed(self) -> dict[str, Any]:
        return {
            "drive_unit": self.drive_unit,
            "lowest_drive": self.drive.min(),
            "highest_drive": self.drive.max(),
            "clipped_share": self.clipped.mean(),
            "rmse_n": rmse(self.force_n, self.wanted_n),
            "no_lag_rmse_n": rmse(self.no_lag_force_n, self.wanted_n),
        }

    def summary(self) -> str:
        return (
            "The drive runs from {lowest_drive:.4g} to {highest_drive:.4g} {drive_unit}, and its "
            "force misses the wanted one by {rmse_n:.4g} N RMS. With no lag in the coil it would "
            "miss by {no_lag_rmse_n:.4g} N, being out of reach in {clipped_share:.1%} of the "
            "samples."
        ).format_map(self._computed())

    def columns(self) -> dict[str, Floats]:
        """In the clean layout, so that `predict` reads it."""
        temperature_c = self.record.temperature_c
        return {
            "time (s)": self.record.time_s,
            "displacement (mm)": self.record.displacement_mm,
            "force (N)": self.wanted_n,
            f"drive ({self.drive_unit})": self.drive,
            "reached (N)": self.force_n,
            "clipped": self.clipped.astype(float),
            "with no lag (N)": self.no_lag_force_n,
        } | ({} if temperature_c is None else {"temperature (C)": temperature_c})


class Inverse:
    """Finds the drive for a wanted force, sample by sample, as the damper moves.

    Its answer is the drive that must be in effect in the coil. A real coil lags behind that, by its
    `rise_time` and `fall_time`. Where the whole motion is known, `drive_for_force` makes up for the
    lag.

    Args:
        model: One whose force depends on the drive.
        rate_hz: The sample rate, in Hz.
        drive_limits: The lowest and highest drive, in the model's V or A. By default, those that it
            was fitted on.
        allow_untrusted: Use a model even if it is not trusted.

    Example:
        >>> inverse = mrdamper.Inverse(mrdamper.spencer_1997(), 500, drive_limits=(0, 2.25))
    """

    def __init__(
        self,
        model: DamperModel,
        rate_hz: float,
        *,
        drive_limits: Interval | None = None,
        allow_untrusted: bool = False,
    ) -> None:
        check_trusted(model, allow_untrusted)
        if not model.needs_drive:
            raise InputError(
                "This model's force does not depend on the drive, so it has no inverse. "
                "Fit it to records at two or more drives."
            )
        low, high = map(float, drive_limits or _usual_limits(model))
        if not 0 <= low < high < math.inf:
            raise InputError(f"Drive limits run upward from 0 or more, not {low:g} to {high:g}.")
        of_sensors = "filter_lag", "filter_share", "record_shift", "drive_band"
        if any(model.parameters.get(name) for name in of_sensors):
            # The force and the drive are the damper's, and not a sensor's reading of them.
            model = replace(model.without_rig(keep_zeros=True), smoothing=model.smoothing)
        no_lag = {k: 0.0 if k in COIL_LAGS else v for k, v in model.parameters.items()}
        self._damper = Simulator(model, rate_hz)
        self._with_no_lag = Simulator(replace(model, parameters=no_lag), rate_hz)
        self._rate_hz, self._limits, self._samples = rate_hz, (low, high), 0

    def advance(
        self,
        displacement_mm: ArrayLike,
        velocity_mm_s: ArrayLike,
        wanted_n: ArrayLike,
        *,
        temperature_c: ArrayLike | None = None,
    ) -> DriveCommand:
        """Take the next sample, or the next several, and find their drive.

        Args:
            displacement_mm: The displacement, in mm.
            velocity_mm_s: The velocity, in mm/s.
            wanted_n: The wanted force, in N.
            temperature_c: The damper's temperature in °C, which holds until another is given.

        Returns:
            A `DriveCommand` for these samples.

        Example:
            >>> inverse = mrdamper.Inverse(mrdamper.spencer_1997(), 500, drive_limits=(0, 2.25))
            >>> command = inverse.advance(0.2 * np.arange(100), 100, wanted_n=800)
            >>> print(command.force_n[-1].round(-1), command.clipped[-1])
            800.0 False
        """
        return self._advance(displacement_mm, velocity_mm_s, wanted_n, temperature_c, lead=False)

    def _advance(
        self,
        displacement_mm: ArrayLike,
        velocity_mm_s: ArrayLike,
        wanted_n: ArrayLike,
        temperature_c: ArrayLike | None,
        lead: bool,
    ) -> DriveCommand:
        model, ideal, dt_s = self._damper.model, self._with_no_lag, 1 / self._rate_hz
        values, (x, v, wanted, temperature) = ideal.take_inputs(
            displacement_mm, velocity_mm_s, wanted_n, dt_s, temperature_c
        )
        if not len(x):
            raise InputError("Give at least one sample.")
        bare_n = wanted - model.force_offset_n
        drive, no_lag_n, lowest_n, highest_n = invert_samples(
            ideal.kernel,
            values,
            model.equations.thermal_columns,
            ideal.state,
            (x, v, bare_n, temperature),
            dt_s,
            self._limits,
        )
        moved_mm, speed = np.ravel(displacement_mm), np.ravel(velocity_mm_s)
        warmth = temperature if len(temperature) else None

        def force_n(damper: Simulator, drive: Floats) -> Floats:
            return damper.run(moved_mm, speed, drive, temperature_c=warmth)

        def miss_n(drive: Floats) -> Floats:
            return force_n(self._damper.copy(), drive) - wanted

        if lead and "coil" in model.equations.states and not model.lacks_coil_lag:
            drive = leading_drive(model, miss_n, drive, self._limits, dt_s)
        record = Record(
            rate_hz=self._rate_hz,
            displacement_mm=np.broadcast_to(moved_mm, len(x)),
            force_n=wanted,
            drive=drive,
            drive_unit=model.drive_unit,
            temperature_c=warmth,
            start_s=self._samples * dt_s,
        )
        self._samples += len(x)
        return DriveCommand(
            drive,
            force_n(self._damper, drive),
            (lowest_n - bare_n) * (highest_n - bare_n) > 0,
            wanted,
            no_lag_force_n=no_lag_n + model.force_offset_n,
            record=record,
        )


def drive_for_force(
    model: DamperModel,
    record: RecordLike,
    wanted_n: ArrayLike,
    *,
    drive_limits: Interval | None = None,
    centre: bool | None = None,
    lead: bool = True,
    allow_untrusted: bool = False,
) -> DriveCommand:
    """Find the drive that gives a wanted force, along a record's motion.

    Args:
        model: One whose force depends on the drive.
        record: A `Record`, a file or a DataFrame, with the motion.
        wanted_n: The wanted force in N: one value, or one for each sample.
        drive_limits: The lowest and highest drive, in the model's V or A. By default, those that it
            was fitted on.
        centre: Whether the middle of the motion is the model's reference position. By default it
            is, if the sensor's zero has plainly moved.
        lead: Change the drive early, to make up for the coil's lag.
        allow_untrusted: Use a model even if it is not trusted.

    Returns:
        A `DriveCommand`, with the `drive` in the model's V or A, and the `force_n` that it gives.
        It is `clipped` where the wanted force is out of reach.

    Example:
        >>> record = mrdamper.read_record("run.csv")
        >>> model, wanted_n = mrdamper.load_model("model.json"), 8 * record.velocity_mm_s
        >>> mrdamper.drive_for_force(model, record, wanted_n).drive_unit
        'V'
    """
    record, wanted = read_record(record, need_force=False), np.asarray(wanted_n, dtype=float)
    if wanted.shape not in ((), (len(record),)):
        raise InputError(f"Give one wanted force, or one for each of the {len(record)} samples.")
    if centre or (centre is None and is_off_centre(model, record)):
        model = replace(model, reference_position_mm=centre_of_motion_mm([record]))
    wanted, velocity_mm_s = np.broadcast_to(wanted, len(record)).copy(), record.velocity_mm_s
    parts = [
        Inverse(
            model, record.rate_hz, drive_limits=drive_limits, allow_untrusted=allow_untrusted
        )._advance(run.displacement_mm, velocity_mm_s[span], wanted[span], run.temperature_c, lead)
        for run, span in zip(record.segments(), record.segment_spans(), strict=True)
    ]
    drive = np.concatenate([part.drive for part in parts])
    driven = replace(record, force_n=wanted, drive=drive, drive_unit=model.drive_unit)
    return DriveCommand(
        drive,
        np.concatenate([part.force_n for part in parts]),
        np.concatenate([part.clipped for part in parts]),
        wanted,
        tuple(limits_met(model, driven)),
        no_lag_force_n=np.concatenate([part.no_lag_force_n for part in parts]),
        record=driven,
    )


def _usual_limits(model: DamperModel) -> Interval:
    fitted = model.fitted_range.drive if model.fitted_range else None
    if fitted and fitted[0] < fitted[1]:
        return fitted
    raise InputError(
        f"This model has no fitted range of drive. Give one with {option('drive_limits')}."
    )

"""A model of one damper: its equations, values, sensor zeros, and where it is known to hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.batch import Inputs, simulate_batch
from mrdamper.models.drive import COIL_LAGS, drive_law
from mrdamper.models.model import FORCE_UNITS, TEMPERATURES_C, Model
from mrdamper.models.registry import find_model
from mrdamper.models.rig import RIG_PARAMETERS, with_rig
from mrdamper.models.smoothing import SETTLING_SAMPLES, Smoothing
from mrdamper.records.record import DriveUnit, Record
from mrdamper.records.scales import temperature_range_c
from mrdamper.records.training import tested_drives
from mrdamper.tables import number_text

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class FittedRange:
    """The lowest and highest values that a fit saw. Position is from the reference position."""

    position_mm: Interval
    velocity_mm_s: Interval
    force_n: Interval
    rate_hz: Interval
    drive: Interval | None = None
    temperature_c: Interval | None = None

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        reference_position_mm: float,
        smoothing: Smoothing | None = None,
    ) -> "FittedRange":
        """With `smoothing`, the velocity is the filtered one, since noise is no speed."""
        return cls(
            position_mm=_extremes([r.displacement_mm - reference_position_mm for r in records]),
            velocity_mm_s=_extremes([_speeds(record, smoothing) for record in records]),
            force_n=_extremes([record.force_n for record in records]),
            rate_hz=_extremes([np.array([record.rate_hz]) for record in records]),
            drive=tested_drives(records),
            temperature_c=temperature_range_c(records),
        )

    def in_words(self, drive_unit: str | None) -> str:
        motion = f"{worded(self.position_mm, 'mm')}, {worded(self.velocity_mm_s, 'mm/s')}"
        drive = worded(self.drive, drive_unit) if self.drive else "no drive"
        warmth = f", at {worded(self.temperature_c, '°C')}" if self.temperature_c else ""
        return f"{motion}, {worded(self.force_n, 'N')} and {drive}{warmth}"


def worded(interval: Interval | Floats, unit: str | None) -> str:
    low, high = (number_text(end, 4) for end in interval)
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}"


def _speeds(record: Record, smoothing: Smoothing | None) -> Floats:
    """The lowest and the highest velocity, once any filter has settled."""
    inputs = Inputs.of([record], 0.0, smoothing)
    settling = SETTLING_SAMPLES if smoothing else 0
    runs = [inputs.velocity_mm_s[span] for span in inputs.spans]
    return np.array(_extremes([run[min(settling, len(run) // 8) :] for run in runs]))


def _extremes(channels: Sequence[Floats]) -> Interval:
    return float(min(map(np.min, channels))), float(max(map(np.max, channels)))


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """How `runs` runs of one damper differed, beyond their noise, as standard deviations.

    `strength` is that of the factor on the model's force, and `offset_n` that of the force's zero.
    """

    strength: float
    offset_n: float
    runs: int
    degrees_of_freedom: int

    def in_words(self) -> str:
        return (
            f"From block to block, the strength scatters by {self.strength:.1%} and the force's "
            f"zero by {number_text(self.offset_n, 2)} N (standard deviations over {self.runs} "
            "blocks)."
        )


@dataclass(frozen=True, kw_only=True)
class DamperModel(Displayed):
    """A model of one damper: its equations, and a value for each of their parameters.

    `fit` and `load_model` give one, or you can type one in.

    Args:
        name: Which equations, such as "bouc-wen" (docs/models.md).
        parameters: By name, in mm, s and N: `units` has each one's. They are the damper's, and then
            the rig's. Those that are left out take their defaults.
        reference_position_mm: What the displacement sensor reads at the damper's zero, in mm.
        force_offset_n: A force that is added to the model's, in N.
        drive_unit: "V" or "A", if the force depends on the drive.
        fitted_range: The motion, force and drive that it was fitted on.
        standard_errors: Of the parameters, by name, in their units.
        origin: Where it came from, in words.
        warnings: Whatever limits the model. Every prediction and export repeats them.
        smoothing: The filter that keeps the sensor's noise out of the force.
        scatter: How the damper's strength and zero differed from run to run.
        expected_error_percent: The free-run error to expect on a fresh run, in percent, if a test
            has measured it.
        rivals: Other models that fit its records as well, and differ from it in small motions.

    Example:
        >>> values = {"yield_force": 80, "damping": 1.5, "rho": 3}
        >>> mrdamper.DamperModel(name="dahl", parameters=values).units["rho"]
        '1/mm'
    """

    name: str
    parameters: Mapping[str, float]
    reference_position_mm: float = 0.0
    force_offset_n: float = 0.0
    drive_unit: DriveUnit | None = None
    fitted_range: FittedRange | None = None
    standard_errors: Mapping[str, float] = field(default_factory=dict)
    origin: str = ""
    warnings: tuple[str, ...] = ()
    smoothing: Smoothing | None = None
    scatter: Scatter | None = None
    #: The free-run error on a fresh run of the same kind, where a test has measured it.
    expected_error_percent: float | None = None
    rivals: tuple["DamperModel", ...] = field(default=(), compare=False, repr=False)

    _figure = "models.model_figure"

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", self.rig_equations.complete(self.parameters))
        if not math.isfinite(self.reference_position_mm + self.force_offset_n):
            raise InputError("The reference position and the force offset must be finite numbers.")
        if self.drive_unit not in ("V", "A", None) or (self.needs_drive and not self.drive_unit):
            raise InputError('A model that depends on the drive needs its drive_unit, "V" or "A".')

    @property
    def equations(self) -> Model:
        """With the rig's part only if there is one."""
        bare = find_model(self.name)
        has_rig = any(self.parameters.get(parameter.name) for parameter in RIG_PARAMETERS)
        return with_rig(bare) if has_rig else bare

    @property
    def rig_equations(self) -> Model:
        """Those that `parameters` are for."""
        return with_rig(find_model(self.name))

    @property
    def units(self) -> dict[str, str]:
        return {p.name: p.unit_with(self.drive_unit) for p in self.rig_equations.parameters}

    @property
    def needs_drive(self) -> bool:
        """Whether the drive changes the force: it does so only through parameters named *_gain."""
        return any(value for name, value in self.parameters.items() if name.endswith("_gain"))

    @property
    def needs_temperature(self) -> bool:
        return any(self.parameters[slope] for slope in self.equations.slope_names.values())

    @property
    def lacks_coil_lag(self) -> bool:
        """Whether the force follows the drive at once, as after a fit to steady drives."""
        return self.needs_drive and all(self.parameters.get(name) == 0 for name in COIL_LAGS)

    def range_or_usual(self) -> FittedRange:
        """The fitted range, or a usual one for a model that was typed in from a paper."""
        return self.fitted_range or FittedRange(
            position_mm=(-10.0, 10.0),
            velocity_mm_s=(-150.0, 150.0),
            force_n=(0.0, 0.0),
            rate_hz=(500.0, 500.0),
            drive=(0.0, self.parameters.get("full_drive", 1.0)) if self.needs_drive else None,
        )

    def values(self, temperature_c: float | None = None) -> Floats:
        """The parameters in the model's order, as a step takes them at that temperature."""
        values = np.array(list(self.parameters.values()))
        if temperature_c is not None:
            check_temperature(temperature_c)
            columns, slopes, references = self.equations.thermal_columns.T
            values[columns] *= np.exp(values[slopes] * (temperature_c - values[references]))
        return values

    def at_temperature(self, temperature_c: float) -> "DamperModel":
        """State the model's coefficients at another temperature. The damper stays the same.

        Args:
            temperature_c: The temperature, in °C.

        Returns:
            A new model. One that does not depend on temperature has the same values.

        Example:
            >>> warm = mrdamper.load_model("model.json").at_temperature(60)
        """
        values = dict(zip(self.parameters, self.values(temperature_c).tolist(), strict=True))
        moved = {"reference_temperature": temperature_c} if self.needs_temperature else {}
        rivals = tuple(rival.at_temperature(temperature_c) for rival in self.rivals)
        return replace(self, parameters=values | moved, rivals=rivals)

    def scaled(self, strength: float) -> "DamperModel":
        """Make the damper stronger or weaker.

        Args:
            strength: The factor on its force. The force offset stays as it is.

        Returns:
            A new model.

        Example:
            >>> mrdamper.spencer_1997().scaled(2).parameters["damping"]
            4.2
        """
        if not 0 < strength < math.inf:
            raise InputError(f"A damper's strength must be above 0, not {strength}.")
        scaled = {p.name: strength for p in self.rig_equations.parameters if p.unit in FORCE_UNITS}
        return replace(
            self,
            parameters={k: v * scaled.get(k, 1) for k, v in self.parameters.items()},
            standard_errors={k: v * scaled.get(k, 1) for k, v in self.standard_errors.items()},
            rivals=tuple(rival.scaled(strength) for rival in self.rivals),
        )

    def without_rig(self, keep_zeros: bool = False) -> "DamperModel":
        """Leave out the rig: the sensors' zeros, filters and delay, moving mass and ringing.

        Args:
            keep_zeros: Keep the reference position and the force offset.

        Returns:
            A model of the damper alone.

        Example:
            >>> mrdamper.spencer_1997().without_rig().force_offset_n
            0.0
        """
        absent = {p.name: p.default or 0.0 for p in self.rig_equations.parameters if p.of_rig}
        fitted = self.fitted_range
        if fitted:
            # A fit shows mass as a negative spring, above all at one frequency. No damper has one.
            spring = absent["stiffness"] = max(self.parameters.get("stiffness", 0.0), 0.0)
            absent["stiffness_gain"] = max(self.parameters.get("stiffness_gain", 0.0), -spring)
            low_n, high_n = (end - self.force_offset_n * (not keep_zeros) for end in fitted.force_n)
            fitted = replace(fitted, force_n=(low_n, high_n))
        parameters = {name: absent.get(name, value) for name, value in self.parameters.items()}
        return replace(
            self,
            parameters=parameters,
            standard_errors={k: v for k, v in self.standard_errors.items() if parameters.get(k)},
            reference_position_mm=self.reference_position_mm if keep_zeros else 0.0,
            force_offset_n=self.force_offset_n if keep_zeros else 0.0,
            fitted_range=fitted,
            smoothing=None,
        )

    def at_drive(self, drive: float) -> dict[str, float]:
        """Work out the parameters at a steady drive.

        Args:
            drive: The drive, in the model's V or A.

        Returns:
            Each parameter by name, with its gain added in. The gains themselves are then 0.

        Example:
            >>> print(f"{mrdamper.spencer_1997().at_drive(2)['damping']:.1f} N s/mm")
            2.8 N s/mm
        """
        values = dict(self.parameters)
        if self.needs_drive:
            named: Any = SimpleNamespace(**values)
            level = drive_law(named, abs(drive) / named.full_drive)
            for name in self.parameters:
                if f"{name}_gain" in values:
                    values[name] += level * values[f"{name}_gain"]
                    values[f"{name}_gain"] = 0.0
        return values

    def check_drive(self, record: Record) -> None:
        """Refuse a record that lacks the drive that this model needs."""
        if self.needs_drive and record.drive is None:
            raise InputError(
                f"{record.origin} has no drive, and this model's force depends on it. Name its "
                f"column with {option('drive')}, or state it, as in {option('drive_level')} "
                f"0.5{self.drive_unit}."
            )
        if self.needs_drive and record.drive_unit != self.drive_unit:
            raise InputError(
                f"The drive of {record.origin} is in {record.drive_unit}, and the model's in "
                f"{self.drive_unit}. Convert it with the coil's resistance, as a factor in "
                f"{option('drive')} COLUMN:FACTOR{self.drive_unit}."
            )

    def inputs(self, record: Record) -> Inputs:
        inputs = Inputs.of([record], self.reference_position_mm, self.smoothing)
        return inputs.delayed(self.parameters.get("record_shift", 0.0))

    def simulate(self, record: Record) -> Floats:
        """Simulate a record's force, starting afresh after each gap.

        Unlike `predict`, this neither looks for moved sensor zeros nor warns.

        Args:
            record: The motion, with the drive and the temperature if the model needs them.

        Returns:
            The force at each sample, in N.

        Example:
            >>> mrdamper.spencer_1997().simulate(mrdamper.read_record("run.csv")).shape
            (2000,)
        """
        self.check_drive(record)
        force_n: Floats = simulate_batch(
            self.rig_equations, self.values()[None], self.inputs(record)
        )[0]
        if not np.isfinite(force_n).all():
            raise InputError(
                f"The model's force overflows on {record.origin}. Check the units of both."
            )
        return force_n + self.force_offset_n

    def summary(self) -> str:
        fitted = self.fitted_range
        return self.name + (f", fitted over {fitted.in_words(self.drive_unit)}" if fitted else "")

    def columns(self) -> dict[str, Any]:
        errors = {name: self.standard_errors.get(name, math.nan) for name in self.parameters}
        return {"value": dict(self.parameters), "unit": self.units, "standard_error": errors}


def check_temperature(temperature_c: float) -> None:
    low, high = TEMPERATURES_C
    if not low <= temperature_c <= high:
        raise InputError(f"Give a temperature from {low:g} to {high:g} °C, not {temperature_c}.")

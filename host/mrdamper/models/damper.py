"""A model of one damper: its equations, values, sensor zeros, and where it is known to hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.drive import drive_law
from mrdamper.models.model import Model
from mrdamper.models.registry import find_model
from mrdamper.models.simulation import Inputs, simulate_batch
from mrdamper.records.record import DriveUnit, Record

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class FittedRange:
    """The lowest and highest values that a fit saw. Position is from the reference position."""

    position_mm: Interval
    velocity_mm_s: Interval
    force_n: Interval
    rate_hz: Interval
    drive: Interval | None = None

    @classmethod
    def of(cls, records: Sequence[Record], reference_position_mm: float) -> "FittedRange":
        drives = [np.abs(record.drive) for record in records if record.drive is not None]
        return cls(
            position_mm=_extremes([r.displacement_mm - reference_position_mm for r in records]),
            velocity_mm_s=_extremes([record.velocity_mm_s for record in records]),
            force_n=_extremes([record.force_n for record in records]),
            rate_hz=_extremes([np.array([record.rate_hz]) for record in records]),
            drive=_extremes(drives) if drives else None,
        )

    def in_words(self, drive_unit: str | None) -> str:
        motion = f"{worded(self.position_mm, 'mm')}, {worded(self.velocity_mm_s, 'mm/s')}"
        drive = worded(self.drive, drive_unit) if self.drive else "no drive"
        return f"{motion}, {worded(self.force_n, 'N')} and {drive}"


def worded(interval: Interval | Floats, unit: str | None) -> str:
    low, high = (f"{end:.4g}" for end in interval)
    return f"{low} {unit}" if low == high else f"{low} to {high} {unit}"


def _extremes(channels: Sequence[Floats]) -> Interval:
    return float(min(map(np.min, channels))), float(max(map(np.max, channels)))


@dataclass(frozen=True, kw_only=True)
class DamperModel:
    """The model called `name`, with a value for each parameter. Those left out take defaults.

    The physics is in `parameters`. `reference_position_mm` and `force_offset_n` belong to the day's
    sensors. `warnings` are the reasons, if any, to doubt the model; every prediction repeats them.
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", self.equations.complete(self.parameters))
        if not math.isfinite(self.reference_position_mm + self.force_offset_n):
            raise InputError("The reference position and the force offset must be finite numbers.")
        if self.drive_unit not in ("V", "A", None) or (self.needs_drive and not self.drive_unit):
            raise InputError('A model that depends on the drive needs its drive_unit, "V" or "A".')

    @property
    def equations(self) -> Model:
        return find_model(self.name)

    @property
    def needs_drive(self) -> bool:
        """Whether the drive changes the force: it does so only through parameters named *_gain."""
        return any(value for name, value in self.parameters.items() if name.endswith("_gain"))

    def at_drive(self, drive: float) -> dict[str, float]:
        """The parameters with each gain folded into its base, for a steady `drive`."""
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
                f"column with --drive, or state it, as in --drive-level 0.5{self.drive_unit}."
            )
        if self.needs_drive and record.drive_unit != self.drive_unit:
            raise InputError(
                f"The drive of {record.origin} is in {record.drive_unit}, and the model's in "
                f"{self.drive_unit}. Convert it with the coil's resistance, as a factor in "
                f"--drive COLUMN:FACTOR{self.drive_unit}."
            )

    def simulate(self, record: Record) -> Floats:
        """Force in N from the record's motion and drive alone, starting afresh after each gap."""
        self.check_drive(record)
        values = np.array([list(self.parameters.values())])
        inputs = Inputs.of([record], self.reference_position_mm)
        force_n: Floats = simulate_batch(self.equations, values, inputs)[0]
        return force_n + self.force_offset_n

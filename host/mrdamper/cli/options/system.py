"""The flags that `simulate` and `update` share: the damper, and what shakes the structure."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mrdamper.cli.options.flags import RATE, Range, flag
from mrdamper.cli.options.reading import (
    DecimalMark,
    MotionColumn,
    MotionUnit,
    reading_flag,
    tell_notes,
)
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper.io.channels import Channels
    from mrdamper.structures.system.excitation import Loading
    from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True)
class SystemFlags:
    motion: Annotated[Path | None, flag("The ground acceleration.", "FILE")] = None
    forces: Annotated[Path | None, flag("Applied forces, instead of a motion.", "FILE")] = None
    damper: Annotated[
        Path | None, flag("From fit --out or bayes --out, instead of the file's.", "MODEL")
    ] = None
    time_scale: Annotated[
        float | None,
        flag("Multiplies the motion's times, instead of the file's.", "X", Range(0.001, 1000)),
    ] = None
    motion_column: MotionColumn = None
    motion_unit: MotionUnit = None
    force_unit: Annotated[str | None, reading_flag("The unit of the applied forces.", "UNIT")] = (
        None
    )
    rate_hz: Annotated[
        float | None,
        reading_flag("For a motion or forces with no time.", "HZ", RATE, name="--rate"),
    ] = None
    time: Annotated[str | None, reading_flag("Their time, or none.", "COLUMN[:UNIT]")] = None
    sheet: Annotated[str | None, reading_flag("Their sheet in a workbook.", "NAME")] = None
    decimal: DecimalMark = None

    def load(self, description: Path) -> "Structure":
        from mrdamper.structures.system.description import load_structure

        return load_structure(description, self.damper)

    def loading(self, structure: "Structure") -> "Loading":
        import msgspec

        from mrdamper.io.channels import read_forces
        from mrdamper.io.ground_motion import read_ground_motion
        from mrdamper.structures.system.excitation import loading_of

        if self.motion and self.forces:
            raise InputError("Say what shook the structure: either --motion FILE or --forces FILE.")
        how = {name: getattr(self, name) for name in ("rate_hz", "time", "sheet", "decimal")}
        of_motion: dict[str, Any] = how | {"column": self.motion_column, "unit": self.motion_unit}
        given: Loading | None = None
        if self.motion:
            given = read_ground_motion(self.motion, **of_motion)
        elif self.forces:
            given = read_forces(self.forces, unit=self.force_unit, **how)
        elif structure.motion:
            keys = {key: value for key, value in of_motion.items() if value is not None}
            structure = replace(structure, motion=msgspec.structs.replace(structure.motion, **keys))
        loading = loading_of(structure, given, time_scale=self.time_scale)
        tell_notes(loading.notes)
        return loading


@dataclass(frozen=True)
class MeasuredFlags:
    """How to read a structure's response."""

    measured_unit: Annotated[str | None, reading_flag("Of the measured accelerations.", "UNIT")] = (
        None
    )
    measured_rate: Annotated[
        float | None, reading_flag("For measurements with no time.", "HZ", RATE)
    ] = None
    measured_time: Annotated[str | None, reading_flag("Their time, or none.", "COLUMN[:UNIT]")] = (
        None
    )
    measured_sheet: Annotated[str | None, reading_flag("Their sheet in a workbook.", "NAME")] = None

    def read(self, path: Path, decimal: str | None) -> "Channels":
        from mrdamper.io.channels import read_channels

        measured = read_channels(
            path,
            unit=self.measured_unit,
            rate_hz=self.measured_rate,
            time=self.measured_time,
            sheet=self.measured_sheet,
            decimal=decimal,
        )
        tell_notes(measured.notes)
        return measured

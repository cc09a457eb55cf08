"""The flags of `simulate`, `tune` and `update`: the damper, and what shakes the structure."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import mrdamper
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
    from mrdamper.structures.system.excitation import Loading
    from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True)
class SystemFlags:
    motion: Annotated[
        list[Path] | None,
        flag("The ground acceleration. Repeat it, or use *, for a suite.", "FILE"),
    ] = None
    forces: Annotated[Path | None, flag("Applied forces, instead of a motion.", "FILE")] = None
    damper: Annotated[
        Path | None,
        flag("Your damper, from fit --out or bayes --out, in place of the file's.", "MODEL"),
    ] = None
    time_scale: Annotated[
        float | None,
        flag("Multiply the motion's times by this, as for a scale model.", "X", Range(0.001, 1000)),
    ] = None
    peak: Annotated[
        float | None,
        flag("Scale each motion to this peak, in m/s2.", "M_S2", Range(1e-6, 1e3, "m/s2")),
    ] = None
    motion_column: MotionColumn = None
    motion_unit: MotionUnit = None
    force_unit: Annotated[str | None, reading_flag("The unit of the applied forces.", "UNIT")] = (
        None
    )
    rate_hz: Annotated[
        float | None,
        reading_flag("The sample rate of a motion or forces with no time.", "HZ", RATE),
    ] = None
    time: Annotated[
        str | None,
        reading_flag("The motion's or forces' column of times, or none.", "COLUMN[:UNIT]"),
    ] = None
    sheet: Annotated[
        str | None, reading_flag("The motion's or forces' sheet in a workbook.", "NAME")
    ] = None
    decimal: DecimalMark = None

    def load(self, description: Path) -> "Structure":
        """With these flags in place of the keys of its `[motion]`."""
        import msgspec

        from mrdamper.structures.system.excitation import MotionTable

        structure = mrdamper.load_structure(description, self.damper)
        keys = {"time_scale": self.time_scale, "peak_m_s2": self.peak, **self._of_motion}
        if given := {key: value for key, value in keys.items() if value is not None}:
            motion = msgspec.structs.replace(structure.motion or MotionTable(), **given)
            return replace(structure, motion=motion)
        return structure

    def loadings(self, structure: "Structure") -> "list[Loading]":
        from mrdamper.structures.system.excitation import loadings_of

        if self.motion and self.forces:
            raise InputError("Say what shook the structure: either --motion FILE or --forces FILE.")
        given: list[Loading] = [
            mrdamper.read_ground_motion(it, **self._of_motion) for it in self.motion or ()
        ]
        if self.forces:
            given = [mrdamper.read_forces(self.forces, unit=self.force_unit, **self._of_any_file)]
        loadings = loadings_of(structure, given)
        tell_notes(note for loading in loadings for note in loading.notes)
        return loadings

    @property
    def _of_any_file(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rate_hz", "time", "sheet", "decimal")}

    @property
    def _of_motion(self) -> dict[str, Any]:
        return self._of_any_file | {"column": self.motion_column, "unit": self.motion_unit}


@dataclass(frozen=True)
class MeasuredFlags:
    """How to read a structure's response."""

    measured_unit: Annotated[
        str | None, reading_flag("The unit of the measured accelerations.", "UNIT")
    ] = None
    measured_rate: Annotated[
        float | None, reading_flag("The sample rate of measurements with no time.", "HZ", RATE)
    ] = None
    measured_time: Annotated[
        str | None, reading_flag("The measurements' column of times, or none.", "COLUMN[:UNIT]")
    ] = None
    measured_sheet: Annotated[
        str | None, reading_flag("The measurements' sheet in a workbook.", "NAME")
    ] = None

    def read(self, path: Path, decimal: str | None) -> "mrdamper.Channels":
        measured = mrdamper.read_channels(
            path,
            unit=self.measured_unit,
            rate_hz=self.measured_rate,
            time=self.measured_time,
            sheet=self.measured_sheet,
            decimal=decimal,
        )
        tell_notes(measured.notes)
        return measured

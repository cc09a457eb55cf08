"""The flags of every command that reads a file."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Any

import mrdamper
from mrdamper.cli.console.output import progress, tell
from mrdamper.cli.options.flags import RATE, Range, flag

_MOST_RECORDS_NOTED = 20


reading_flag = partial(flag, panel="Reading the file")
_correction = partial(flag, panel="Correcting for the rig")
_column = partial(reading_flag, metavar="COLUMN[:UNIT]")
_DELAY = Range(-100, 100, "s")


DecimalMark = Annotated[
    str | None, reading_flag("The decimal mark, '.' or ',', if 1,234 could be either.", "MARK")
]


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(note, style="dim")


@dataclass(frozen=True)
class ReadFlags:
    """How to read a damper's record."""

    time: Annotated[
        str | None, _column("The column of times, by name or number from 1: t:ms, or 1:s.")
    ] = None
    displacement: Annotated[
        str | None, _column("Such as D:cm, or CH0:10mm for a column of 10 mm a unit.")
    ] = None
    velocity: Annotated[
        str | None, _column("A column to integrate, if there is no displacement.")
    ] = None
    force: Annotated[str | None, _column("Such as F:kN, or F:-1N to reverse the sign.")] = None
    drive: Annotated[str | None, _column("The column of the coil's voltage or current.")] = None
    temperature: Annotated[str | None, _column("The column of temperatures, in C, F or K.")] = None
    rate_hz: Annotated[
        float | None, reading_flag("The sample rate of a file with no time.", "HZ", RATE)
    ] = None
    resample_hz: Annotated[
        float | None, reading_flag("Filter, and resample at this rate.", "HZ", RATE)
    ] = None
    from_s: Annotated[
        float | None, reading_flag("Start at this time.", "S", Range(-inf, 1e10, "s"))
    ] = None
    to_s: Annotated[
        float | None, reading_flag("Stop before this time.", "S", Range(-1e10, inf, "s"))
    ] = None
    segment: Annotated[
        int | None,
        reading_flag("Take only this block of a paused log, from 1.", "K", Range(1, 10**6)),
    ] = None
    drive_level: Annotated[
        str | None,
        reading_flag(
            "A drive that was not logged: 0.5A. Or one for each file or block: 0,0.25,0.5A.",
            "LEVELS",
        ),
    ] = None
    temperature_level: Annotated[
        str | None, reading_flag("A temperature that was not logged: 40C, or 20,40,60C.", "LEVELS")
    ] = None
    lever_arm_mm: Annotated[
        float | None,
        reading_flag(
            "For a rotary damper: read angle and torque at this radius.",
            "MM",
            Range(0.001, 1e5, "mm"),
        ),
    ] = None
    join: Annotated[
        Path | None, reading_flag("A second file, with more channels of the same run.", "FILE")
    ] = None
    sheet: Annotated[str | None, reading_flag("A workbook's sheet, or a TDMS group.", "NAME")] = (
        None
    )
    decimal: DecimalMark = None
    force_delay_s: Annotated[
        float, _correction("How far the logged force lags the displacement.", "S", _DELAY)
    ] = 0.0
    drive_delay_s: Annotated[
        float, _correction("How far the logged drive lags the displacement.", "S", _DELAY)
    ] = 0.0
    moving_mass_kg: Annotated[
        float,
        _correction(
            "The mass that moves between the load cell and the damper.", "KG", Range(0, 1e6, "kg")
        ),
    ] = 0.0
    fixture_stiffness_n_mm: Annotated[
        float | None,
        _correction(
            "The stiffness of a fixture whose stretch is in the displacement.",
            "N/MM",
            Range(0.001, 1e12, "N/mm"),
        ),
    ] = None

    def read(self, path: Path, *, need_force: bool = True) -> "mrdamper.Record":
        """Read the file, and say what was chosen. The command passes on the record's warnings."""
        record = mrdamper.read_record(path, need_force=need_force, **self._given())
        tell_notes(record.notes)
        return record

    def campaign(self, paths: Iterable[Path], *, need_force: bool = True) -> "mrdamper.Campaign":
        """The same for a campaign file, or for data files in its place."""
        with progress() as show:
            found = mrdamper.read_campaign(
                paths, need_force=need_force, progress=show, **self._given()
            )
        tell_notes(note for record in found.records[:_MOST_RECORDS_NOTED] for note in record.notes)
        if others := len(found.records[_MOST_RECORDS_NOTED:]):
            tell_notes([f"Read {others} more. Any warnings about them follow the result."])
        return found

    def _given(self) -> dict[str, Any]:
        return {k: value for k, value in asdict(self).items() if value != getattr(ReadFlags, k)}


MotionColumn = Annotated[
    str | None,
    reading_flag("The ground acceleration's column, by name or number from 1.", "COLUMN"),
]
MotionUnit = Annotated[
    str | None, reading_flag("The ground motion's unit, such as g or cm/s2.", "UNIT")
]

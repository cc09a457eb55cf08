"""The flags of every command that reads a file."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrdamper.cli.console.output import progress, tell

if TYPE_CHECKING:
    from mrdamper.analysis.campaign.campaign import Campaign
    from mrdamper.records.record import Record


_MOST_RECORDS_NOTED = 20


def reading_flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Reading the file")


def _correction(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Correcting for the rig")


def _column(help: str) -> Any:
    return reading_flag("COLUMN[:UNIT]", help)


DecimalMark = Annotated[
    str | None, reading_flag("MARK", "'.' or ',', where 1,234 could be either.")
]


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(note, style="dim")


@dataclass(frozen=True)
class ReadFlags:
    """How to read a damper's record."""

    time: Annotated[str | None, _column("A name, or a number from 1: t:ms.")] = None
    displacement: Annotated[str | None, _column("Such as D:cm or CHANNEL0:10mm.")] = None
    velocity: Annotated[str | None, _column("Integrated, if there is no displacement.")] = None
    force: Annotated[str | None, _column("Such as F:kN, or F:-1N to reverse it.")] = None
    drive: Annotated[str | None, _column("The coil's voltage or current.")] = None
    temperature: Annotated[str | None, _column("In C, F or K.")] = None
    rate_hz: Annotated[float | None, reading_flag("HZ", "For a file with no time.", "--rate")] = (
        None
    )
    resample_hz: Annotated[
        float | None, reading_flag("HZ", "Filter, then resample.", "--resample")
    ] = None
    from_s: Annotated[float | None, reading_flag("S", "Start at this time.", "--from")] = None
    to_s: Annotated[float | None, reading_flag("S", "Stop before this time.", "--to")] = None
    segment: Annotated[int | None, reading_flag("K", "One block of a paused log, from 1.")] = None
    drive_level: Annotated[
        str | None,
        reading_flag("LEVELS", "A drive not logged: 0.5A, or 0,0.25,0.5A by file or block."),
    ] = None
    temperature_level: Annotated[
        str | None, reading_flag("LEVELS", "A temperature not logged: 40C, or 20,40,60C.")
    ] = None
    lever_arm_mm: Annotated[
        float | None,
        reading_flag("MM", "Reads angle and torque as motion at this radius.", "--lever-arm"),
    ] = None
    join: Annotated[
        Path | None, reading_flag("FILE", "A second file, with more channels of the same run.")
    ] = None
    sheet: Annotated[str | None, reading_flag("NAME", "A workbook's sheet, or a TDMS group.")] = (
        None
    )
    decimal: DecimalMark = None
    force_delay_s: Annotated[
        float,
        _correction("--force-delay", "S", "How much later than displacement force was logged."),
    ] = 0.0
    drive_delay_s: Annotated[
        float, _correction("--drive-delay", "S", "The same for the drive.")
    ] = 0.0
    moving_mass_kg: Annotated[
        float, _correction("--moving-mass", "KG", "Mass between the load cell and the damper.")
    ] = 0.0
    fixture_stiffness_n_mm: Annotated[
        float | None,
        _correction(
            "--fixture-stiffness", "N/MM", "Of a fixture that stretches inside the displacement."
        ),
    ] = None

    def read(self, path: Path, *, need_force: bool = True) -> "Record":
        """Read the file, and say what was chosen. The command passes on the record's warnings."""
        from mrdamper.io.read import read_record

        record = read_record(path, need_force=need_force, **self._given())
        tell_notes(record.notes)
        return record

    def campaign(self, paths: Iterable[Path], *, need_force: bool = True) -> "Campaign":
        """The same for a campaign file, or for data files in its place."""
        from mrdamper.analysis.campaign.campaign import read_campaign

        with progress() as show:
            found = read_campaign(paths, need_force=need_force, progress=show, **self._given())
        tell_notes(note for record in found.records[:_MOST_RECORDS_NOTED] for note in record.notes)
        if others := len(found.records[_MOST_RECORDS_NOTED:]):
            tell_notes([f"Read {others} more. Any warnings about them follow the result."])
        return found

    def _given(self) -> dict[str, Any]:
        return {k: value for k, value in asdict(self).items() if value != getattr(ReadFlags, k)}


MotionColumn = Annotated[
    str | None, reading_flag("COLUMN", "The ground acceleration: a name, or a number from 1.")
]
MotionUnit = Annotated[
    str | None, reading_flag("UNIT", "The ground motion's unit, such as g or cm/s2.")
]

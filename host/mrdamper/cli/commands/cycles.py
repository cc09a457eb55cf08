from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Files, show_tables
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.file_kinds import CYCLES

if TYPE_CHECKING:
    from mrdamper.cycles.characteristics import Characteristics

_CSV_HEADINGS = {
    "start_s": "start (s)",
    "steady": "steady",
    "drive": "drive ({drive_unit})",
    "frequency_hz": "frequency (Hz)",
    "amplitude_mm": "amplitude (mm)",
    "peak_velocity_mm_s": "peak velocity (mm/s)",
    "peak_force_n": "peak force (N)",
    "max_force_n": "max force (N)",
    "min_force_n": "min force (N)",
    "force_offset_n": "force offset (N)",
    "energy_j": "energy (J)",
    "damping_n_s_mm": "damping (N s/mm)",
    "stiffness_n_mm": "stiffness (N/mm)",
}


def command(
    files: Files,
    reading: ReadFlags,
    out: Annotated[
        Path | None,
        typer.Option(metavar="CYCLES.csv", help="Save one row for each cycle."),
        flags.Writes(CYCLES),
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Measure each cycle and drive level: force, energy, dynamic range and response time."""
    from mrdamper.cycles.characteristics import characterise
    from mrdamper.records.labels import record_names
    from mrdamper.report.cycle_tables import levels_table, ranges_table, responses_table

    records = reading.read_all(files)
    found = characterise(records)
    if out:
        _save_cycles(out, found)
    if plot:
        from mrdamper.plots.cycles import cycles_figure
        from mrdamper.plots.style import save_figure

        save_figure(cycles_figure(records, found), plot)
    cycles = [cycle for of_record in found.cycles for cycle in of_record]
    headline = (
        f"{len(cycles)} whole cycles, {sum(cycle.steady for cycle in cycles)} of them steady."
    )
    if cycles and not found.levels:
        headline += " The motion or the drive never repeats; --out lists each cycle."
    names = record_names(records)
    shown = show_tables(levels_table(names, found), ranges_table(found), responses_table(found))
    output.finish(found.as_dict(), headline, *shown, warnings=found.warnings, as_json=as_json)


def _save_cycles(path: Path, found: "Characteristics") -> None:
    import numpy as np

    from mrdamper.io.write import write_columns

    rows = found.as_dict()["cycles"]
    columns = {
        heading.format(drive_unit=found.drive_unit): np.array([row[key] for row in rows], float)
        for key, heading in {"file": "file", **_CSV_HEADINGS}.items()
        if key != "drive" or found.drive_unit
    }
    write_columns(path, columns)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.constraints import interval
from mrdamper.cli.options.model_argument import ModelFile, load_best_model
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import DRIVE

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel
    from mrdamper.models.inverse import DriveCommand
    from mrdamper.records.record import Record


def command(
    model: ModelFile,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The motion, and as its force the one wanted.")
    ],
    reading: ReadFlags,
    resist_n: Annotated[
        float | None,
        typer.Option("--resist", metavar="N", min=0, help="Want this force against the motion."),
    ] = None,
    drive_limits: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="The fitted range, if left out.")
    ] = None,
    centre: Annotated[
        bool, typer.Option("--centre", help="Take the motion's middle as the reference position.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DRIVE.csv", help="Save the drive."), flags.Writes(DRIVE)
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Find the drive that gives a wanted force, clipped to what the damper can do."""
    import numpy as np

    from mrdamper.models.inverse import drive_for_force
    from mrdamper.scores import rmse

    try:
        limits = interval(drive_limits) if drive_limits else None
    except ValueError:
        raise InputError(f"Cannot read --drive-limits {drive_limits}. Write it as 0:2.") from None
    damper = load_best_model(model)
    record = reading.read(file, need_force=False)
    if resist_n is not None:
        wanted_n = damper.force_offset_n + resist_n * np.sign(record.velocity_mm_s)
    elif record.has_force:
        wanted_n = record.force_n
    else:
        raise InputError(f"{file} has no wanted force. Name it with --force, or give --resist N.")
    found = drive_for_force(damper, record, wanted_n, drive_limits=limits, centre=centre)
    if out:
        _save_drive(out, record, found, damper)
    if plot:
        from mrdamper.plots.fits import inverse_figure
        from mrdamper.plots.style import save_figure

        save_figure(inverse_figure(record, found, damper.drive_unit), plot)
    result = {
        "drive_unit": damper.drive_unit,
        "lowest_drive": found.drive.min(),
        "highest_drive": found.drive.max(),
        "clipped_share": found.clipped.mean(),
        "rmse_n": rmse(found.force_n, wanted_n),
    }
    summary = (
        "The drive runs from {lowest_drive:.4g} to {highest_drive:.4g} {drive_unit}. The wanted "
        "force is out of reach in {clipped_share:.1%} of the samples, by {rmse_n:.4g} N RMS in all."
    )
    output.finish(result, summary.format_map(result), warnings=found.warnings, as_json=as_json)


def _save_drive(path: Path, record: "Record", found: "DriveCommand", model: "DamperModel") -> None:
    """In the clean layout, so that `predict` can try the drive through the coil's lag."""
    from mrdamper.io.write import write_columns

    columns = {
        "time (s)": record.time_s,
        "displacement (mm)": record.displacement_mm,
        "force (N)": found.wanted_n,
        f"drive ({model.drive_unit})": found.drive,
        "reached (N)": found.force_n,
        "clipped": found.clipped.astype(float),
    }
    write_columns(path, columns)

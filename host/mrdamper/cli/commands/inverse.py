from pathlib import Path
from typing import Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import ModelFile
from mrdamper.cli.options.constraints import interval
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import TABLE


def command(
    model: ModelFile,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The motion, and as its force the one wanted.")
    ],
    reading: ReadFlags,
    resist_n: Annotated[
        float | None,
        typer.Option("--resist", metavar="N", help="Want this force against the motion."),
    ] = None,
    drive_limits: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="The fitted range, if left out.")
    ] = None,
    centre: Annotated[
        bool, typer.Option("--centre", help="Take the motion's middle as the reference position.")
    ] = False,
    no_lead: Annotated[
        bool, typer.Option("--no-lead", help="Give the drive in effect, without leading the coil.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DRIVE.csv", help="Save the drive."), flags.Writes(TABLE)
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Find the drive that gives a wanted force, clipped to what the damper can do."""
    import numpy as np

    from mrdamper.analysis.bayes.saved import load_damper
    from mrdamper.analysis.inverse import drive_for_force
    from mrdamper.io.write import write_columns

    try:
        limits = interval(drive_limits) if drive_limits else None
    except ValueError:
        raise InputError(f"Cannot read --drive-limits {drive_limits}. Write it as 0:2.") from None
    damper, _ = load_damper(model)
    record = reading.read(file, need_force=False)
    if resist_n is not None:
        wanted_n = damper.force_offset_n + resist_n * np.sign(record.velocity_mm_s)
    elif record.has_force:
        wanted_n = record.force_n
    else:
        raise InputError(f"{file} has no wanted force. Name it with --force, or give --resist N.")
    found = drive_for_force(
        damper, record, wanted_n, drive_limits=limits, centre=centre, lead=not no_lead
    )
    if out:
        write_columns(out, found.columns())
    output.save_plot(found.plot, plot)
    output.finish(found, found.summary(), as_json=as_json)

from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import ModelFile
from mrdamper.cli.options.constraints import interval
from mrdamper.cli.options.flags import FORCE, flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import TABLE


def command(
    model: ModelFile,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="The motion. Its force column is the wanted force."),
    ],
    reading: ReadFlags,
    resist_n: Annotated[
        float | None,
        flag("Ask for this force against the motion, in place of the file's.", "N", FORCE),
    ] = None,
    drive_limits: Annotated[
        str | None,
        flag("The drives to keep within, in V or A. By default, those fitted on.", "LOW:HIGH"),
    ] = None,
    centre: Annotated[bool, flag("Take the motion's middle as the reference position.")] = False,
    no_lead: Annotated[
        bool, flag("Do not change the drive early to make up for the coil's lag.")
    ] = False,
    allow_untrusted: flags.AllowUntrusted = False,
    out: Annotated[Path | None, flag("Save the drive.", "DRIVE.csv"), flags.Writes(TABLE)] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Find the drive that gives a wanted force, clipped to what the damper can do."""
    import numpy as np

    from mrdamper.analysis.bayes.saved import load_damper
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
    found = mrdamper.drive_for_force(
        damper,
        record,
        wanted_n,
        drive_limits=limits,
        centre=centre or None,
        lead=not no_lead,
        allow_untrusted=allow_untrusted,
    )
    if out:
        write_columns(out, found.columns())
    output.save_plot(found.plot, plot)
    output.finish(found, found.summary(), as_json=as_json)

from pathlib import Path
from typing import Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import ModelFile


def command(
    model: ModelFile,
    format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="c, matlab, opensees or fmu.")
    ],
    out: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="The folder to write into."),
        flags.Writes(None),
    ],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Of the function, and of its files.")
    ] = "mr_damper",
    drive_level: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="For OpenSees: the drive, such as 0.5A.")
    ] = None,
    temperature_level: Annotated[
        float | None, typer.Option(metavar="C", help="For OpenSees: the temperature, in °C.")
    ] = None,
    damper_only: Annotated[
        bool,
        typer.Option(
            "--damper-only", help="Leave out the sensors' zeros, filter and delay, and moving mass."
        ),
    ] = False,
    platforms: Annotated[
        list[str] | None,
        typer.Option(
            "--platform",
            metavar="P",
            help="For an FMU: win64, linux64 or aarch64-linux, once for each.",
        ),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Hand a model to C, MATLAB, OpenSees, Simulink or Modelica."""
    from mrdamper.analysis.bayes.saved import load_damper
    from mrdamper.export.export import export_model

    done = export_model(
        load_damper(model)[0],
        out,
        format,
        name=name,
        drive_level=drive_level,
        temperature_level_c=temperature_level,
        damper_only=damper_only,
        platforms=platforms or (),
    )
    output.finish(done, done.summary(), as_json=as_json)

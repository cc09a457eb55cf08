from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import ModelFile
from mrdamper.cli.options.flags import Range, flag


def command(
    model: ModelFile,
    format: Annotated[
        str, flag("c, matlab, opensees, or fmu for Simulink and Modelica.", "FORMAT")
    ],
    out: Annotated[Path, flag("The folder to write into.", "DIR"), flags.Writes(None)],
    name: Annotated[str, flag("The name of the function and its files.", "NAME")] = "mr_damper",
    drive_level: Annotated[
        str | None, flag("For OpenSees: the drive, such as 0.5A.", "LEVEL")
    ] = None,
    temperature_level: Annotated[
        float | None, flag("For OpenSees: the temperature, in °C.", "C", Range(-100, 300, "°C"))
    ] = None,
    damper_only: Annotated[
        bool,
        flag(
            "Export the damper alone, or with the rig's sensor zeros, filters, delay and mass.",
            name="--damper-only/--with-rig",
        ),
    ] = True,
    platforms: Annotated[
        list[str] | None,
        flag(
            "Where an FMU is to run: win64, linux64 or aarch64-linux. May be repeated.",
            "NAME",
            name="--platform",
        ),
    ] = None,
    allow_untrusted: flags.AllowUntrusted = False,
    as_json: flags.Json = False,
) -> None:
    """Hand a model to C, MATLAB, OpenSees, Simulink or Modelica."""
    from mrdamper.analysis.bayes.saved import load_damper

    done = mrdamper.export_model(
        load_damper(model)[0],
        out,
        format,
        name=name,
        drive_level=drive_level,
        temperature_level_c=temperature_level,
        damper_only=damper_only,
        platforms=platforms or (),
        allow_untrusted=allow_untrusted,
    )
    output.finish(done, done.summary(), as_json=as_json)

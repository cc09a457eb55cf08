from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.file_kinds import MODEL
from mrdamper.tables import Table, by_heading


def command(
    recording: Annotated[
        Path, typer.Argument(metavar="RUN.mrd", help="A run recorded with --regressor physical.")
    ],
    *,
    at_s: Annotated[
        float | None, flag("The moment to show.", "S", Range(0, 1e10, "s"), show_default="the end")
    ] = None,
    out: Annotated[
        Path | None, flag("Save what was learnt as a model.", "MODEL.json"), flags.Writes(MODEL)
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Show what the board had learnt at any moment of a recording, and save it as a model."""
    from mrdamper.estimators.learnt_model import holds_for
    from mrdamper.estimators.quantities import Quantity

    learnt = mrdamper.learnt_in(recording, at_s)
    warnings, saved = learnt.warnings, []
    if out:
        model = learnt.save(out)
        warnings = model.warnings
        saved = [f"Saved the model of all the motion until then in {out}", holds_for(model)]
    output.save_plot(learnt.plot, plot)
    output.finish(
        learnt.as_dict() | {"model": out},
        f"At {learnt.time_s:g} s of {recording}:",
        Table.of("", by_heading(Quantity, learnt.quantities)),
        *saved,
        warnings=warnings,
        as_json=as_json,
    )

from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Arithmetic
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import MODEL, TABLE


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording or a test file.")],
    reading: ReadFlags,
    estimators: EstimatorFlags,
    arithmetic: Arithmetic = "float",
    terms: Annotated[
        str | None, flag("Terms of your own, such as `mrdamper select` prints.", "TERM,...")
    ] = None,
    holdout: flags.Holdout = 0.0,
    out: Annotated[
        Path | None, flag("Save the predictions.", "PREDICTIONS.csv"), flags.Writes(TABLE)
    ] = None,
    save_model: Annotated[
        Path | None,
        flag("Save what the physical regressor has learnt.", "MODEL.json"),
        flags.Writes(MODEL),
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Run the board's estimators, and batch least squares, on a file."""
    from mrdamper.io.write import write_columns
    from mrdamper.views.report import identification_tables as tables

    settings = estimators.settings()
    if save_model and settings.regressor != "physical":
        raise InputError("--save-model needs --regressor physical. Add that.")
    record = reading.read(file)
    with output.progress() as progress:
        found = mrdamper.identify(
            record,
            settings,
            arithmetic=arithmetic,
            holdout=holdout,
            terms=terms,
            progress=progress,
        )
    if out:
        write_columns(out, found.histories())
    if save_model and found.model:
        mrdamper.save_model(found.model, save_model)
        output.tell(f"Saved {save_model}: batch least squares on the whole record.")
    output.save_plot(found.plot, plot)
    output.finish(
        found,
        f"{len(record)} samples at {record.rate_hz:g} Hz. "
        f"The force's standard deviation is {record.force_n.std():.4g} N.",
        tables.scores_table(found),
        tables.theta_table(found),
        tables.quantities_table(found),
        "\n" + tables.residuals_verdict(found),
        as_json=as_json,
    )

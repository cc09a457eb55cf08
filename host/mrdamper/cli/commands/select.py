from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.reading import ReadFlags


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording or a test file.")],
    reading: ReadFlags,
    lags: Annotated[int, flag("How many samples a term may look back.", "N", Range(0, 100))] = 3,
    max_terms: Annotated[int, flag("The most terms to keep.", "N", Range(1, 1000))] = 16,
    fisher_threshold: Annotated[
        float, flag("Keep only terms with at least this Fisher statistic.", "F", Range(0, 1e12))
    ] = 10.0,
    holdout: flags.Holdout = 0.0,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Choose the terms that best predict a file's force, and compare them with the usual ones."""
    from mrdamper.views.report.identification_tables import regressors_table, steps_table

    record = reading.read(file)
    with output.progress() as progress:
        chosen = mrdamper.select(
            record,
            lags=lags,
            max_terms=max_terms,
            fisher_threshold=fisher_threshold,
            holdout=holdout,
            progress=progress,
        )
        progress("Running the estimators", None)
        runs = chosen.runs
    output.save_plot(chosen.plot, plot)
    output.finish(
        chosen,
        f"Chose {len(chosen.terms)} of {chosen.candidates} terms, then stopped: "
        f"{chosen.stop_reason}.",
        steps_table(chosen),
        regressors_table(runs),
        f'\nTo run them, give `mrdamper identify` this:\n--terms "{",".join(chosen.terms)}"',
        warnings=runs["selected"].warnings,
        as_json=as_json,
    )

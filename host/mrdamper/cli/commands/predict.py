from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import ModelFile
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.file_kinds import TABLE


def command(
    model: ModelFile,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A record of motion and drive, or a campaign. Its force is scored."
        ),
    ],
    reading: ReadFlags,
    centre: Annotated[
        bool | None,
        flag(
            "Take the sensors' zeros from the record. By default, only if they have moved.",
            name="--centre/--no-centre",
        ),
    ] = None,
    adapt_s: Annotated[
        float | None,
        flag(
            "Take the zeros and the damper's strength from the first S seconds. Score the rest.",
            "S",
            Range(0.001, 1e7, "s"),
        ),
    ] = None,
    out: Annotated[
        Path | None, flag("Save the prediction.", "PREDICTIONS.csv"), flags.Writes(TABLE)
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Simulate the force from motion and drive alone, by a model or a posterior."""
    from mrdamper.analysis.campaign.run_by_run import CampaignPrediction
    from mrdamper.io.write import write_columns

    predict = partial(_predictor(model), centre=centre, adapt_s=adapt_s)
    campaign = reading.campaign([file], need_force=False)
    runs = CampaignPrediction(
        tuple(run.name for run in campaign.runs), tuple(map(predict, campaign.aligned()))
    )
    found = runs if file.suffix.lower() == ".toml" else runs.runs[0]
    if out:
        write_columns(out, found.columns())
    output.save_plot(found.plot, plot)
    summary: list[output.Part] = [found.summary()]
    if found is runs:
        summary.insert(0, runs.table())
    output.finish(found, *summary, as_json=as_json)


def _predictor(path: Path) -> Callable[..., "mrdamper.Prediction"]:
    from mrdamper.analysis.bayes.saved import load_damper

    model, posterior = load_damper(path)
    if posterior is None:
        return partial(mrdamper.predict, model)
    return partial(mrdamper.predict_posterior, posterior)

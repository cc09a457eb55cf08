from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.model_argument import ModelFile, is_posterior
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.file_kinds import PREDICTIONS

if TYPE_CHECKING:
    from mrdamper.models.prediction import Prediction
    from mrdamper.records.record import Record


def command(
    model: ModelFile,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Motion and drive. A force is only for scoring.")
    ],
    reading: ReadFlags,
    centre: Annotated[
        bool, typer.Option("--centre", help="Align a record whose sensors were zeroed anew.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PREDICTIONS.csv", help="Save the prediction."),
        flags.Writes(PREDICTIONS),
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Simulate the force from motion and drive alone, by a model or a posterior."""
    record, found = _predict(model, file, reading, centre)
    if out:
        _save_prediction(out, record, found)
    if plot:
        from mrdamper.plots.fits import prediction_figure
        from mrdamper.plots.style import save_figure

        save_figure(prediction_figure(record, found), plot)
    result = _result(record, found)
    output.finish(
        result, *_summary(record, result, centre), warnings=found.warnings, as_json=as_json
    )


def _predict(
    model: Path, file: Path, reading: ReadFlags, centre: bool
) -> tuple["Record", "Prediction"]:
    from mrdamper.models.model_file import load_model
    from mrdamper.models.prediction import predict

    if is_posterior(model):
        from mrdamper.bayes.bands import predict_posterior
        from mrdamper.bayes.posterior_file import load_posterior

        posterior, record = load_posterior(model), reading.read(file, need_force=False)
        return record, predict_posterior(posterior, record, centre=centre)
    damper, record = load_model(model), reading.read(file, need_force=False)
    return record, predict(damper, record, centre=centre)


def _result(record: "Record", found: "Prediction") -> dict[str, Any]:
    result = {
        "model": found.model.name,
        "samples": len(record),
        "rmse_n": found.rmse_n,
        "error_percent": found.error_percent,
        "lowest_n": found.predicted_n.min(),
        "highest_n": found.predicted_n.max(),
        "reference_position_mm": found.model.reference_position_mm,
        "force_offset_n": found.model.force_offset_n,
    }
    if found.band_n and record.has_force:
        from mrdamper.bayes.bands import coverage

        result["coverage_90"] = coverage(found.band_n, record.force_n)
    return result


def _summary(record: "Record", result: dict[str, Any], centre: bool) -> list[str]:
    lines = ["{model}, {samples} samples: the force runs from {lowest_n:.4g} to {highest_n:.4g} N."]
    if centre:
        lines.append("Centred on {reference_position_mm:.4g} mm and {force_offset_n:.4g} N.")
    if record.has_force:
        lines.append(
            "Free-run error: {rmse_n:.4g} N RMS, {error_percent:.3g}% of the force's spread."
        )
    if "coverage_90" in result:
        lines.append("The 90% band holds {coverage_90:.1%} of the measured samples.")
    return [line.format_map(result) for line in lines]


def _save_prediction(path: Path, record: "Record", found: "Prediction") -> None:
    from mrdamper.io.write import write_columns

    columns = {
        "time (s)": record.time_s,
        "force (N)": record.force_n,
        "predicted (N)": found.predicted_n,
    }
    if found.band_n:
        columns["low 90 (N)"], columns["high 90 (N)"] = found.band_n
    write_columns(path, columns)

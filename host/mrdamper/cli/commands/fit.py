from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import MODEL

if TYPE_CHECKING:
    from mrdamper.fitting.fit import Fit
    from mrdamper.models.damper import DamperModel


def command(
    files: Files,
    reading: ReadFlags,
    constraints: ConstraintFlags,
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME|auto",
            help="bouc-wen, spencer, dahl, tanh, bingham, series, series-plus; auto chooses.",
        ),
    ] = "auto",
    holdout: flags.Holdout = 0.0,
    centre: flags.CommonZeros = False,
    seven_constants: Annotated[
        float | None,
        typer.Option(metavar="A", help="Also give Bouc-Wen's seven constants, for this A."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="Save the model."), flags.Writes(MODEL)
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Fit one model to all the files. It needs no start values."""
    from mrdamper.fitting.fit import fit
    from mrdamper.models.model_file import save_model

    if seven_constants is not None and model not in ("bouc-wen", "dahl"):
        raise InputError("--seven-constants goes with --model bouc-wen or --model dahl.")
    options: dict[str, Any] = {"fixed": constraints.fixed(), "bounds": constraints.bounds()}
    records = reading.read_all(files)
    with output.progress() as progress:
        options |= {"centre": centre, "progress": progress}
        saved = found = fit(records, model, holdout=holdout, **options)
        if out and holdout:
            saved = fit(records, found.model.name, **options)
    result, warnings = found.as_dict(), list(found.warnings)
    if out:
        save_model(saved.model, out)
        second = ": a second fit, to all the data" if holdout else ""
        output.tell(f"Saved {out}{second} (error {saved.error_percent:.3g}%).")
        warnings += [f"The saved fit: {w}" for w in saved.model.warnings if w not in warnings]
        result["saved"] = {"path": out, "second_fit": bool(holdout), **saved.as_dict()}
    if seven_constants is not None:
        result["seven_constants"] = _seven_constants(found.model, seven_constants)
    if plot:
        from mrdamper.plots.fits import fit_figure
        from mrdamper.plots.style import save_figure

        save_figure(fit_figure(found), plot)
    output.finish(result, *_summary(found, result), warnings=warnings, as_json=as_json)


def _seven_constants(model: "DamperModel", a: float) -> list[dict[str, float]]:
    """At each end of the fitted drive, if the drive matters."""
    from mrdamper.models.published import BoucWenConstants

    ends = model.fitted_range.drive if model.fitted_range and model.needs_drive else None
    return [
        ({"drive": drive} if ends else {})
        | asdict(BoucWenConstants.from_model(model, a=a, drive=drive))
        for drive in ends or [0.0]
    ]


def _summary(found: "Fit", result: dict[str, Any]) -> Iterator[RenderableType]:
    model = found.model
    if found.validation_error_percent:
        yield output.table(["tried", "validation (%)"], found.validation_error_percent.items())
        yield ""
    yield f"{model.name}: {model.equations.summary}"
    yield output.table(
        ["parameter", "value", "standard error", "unit", ""],
        [
            (p.name, p.value, p.standard_error, p.unit, p.status * (p.status != "determined"))
            for p in found.parameters
        ],
    )
    if sets := result.get("seven_constants"):
        yield "\nF = k x + c dx/dt + alpha z, in N, mm and s:"
        yield output.table(list(sets[0]), [list(constants.values()) for constants in sets])
    if len(found.blocks) > 1:
        yield ""
        yield output.table(
            ["block", "from (s)", f"mean drive ({model.drive_unit or '-'})", "error (%)"],
            [(Path(b.origin).name, b.start_s, b.drive, b.error_percent) for b in found.blocks],
        )
    yield f"\nReference position: {model.reference_position_mm:.4g} mm."
    if model.fitted_range:
        yield f"Fitted on {model.fitted_range.in_words(model.drive_unit)}."
    held_out = found.holdout_error_percent
    yield (
        f"Free-run error: {found.error_percent:.3g}%"
        + ("" if held_out is None else f" where it learnt, {held_out:.3g}% on the held-out part")
        + f". Fitted in {found.fit_seconds:.2g} s."
        + ("" if found.trusted else " This fit cannot be trusted: see the warnings.")
    )

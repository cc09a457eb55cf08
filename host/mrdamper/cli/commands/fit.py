from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import FIGURE, MODEL
from mrdamper.tables import Table, by_heading, values_of
from mrdamper.warning import about

_MOST_BLOCKS = 40


def command(
    files: Files,
    reading: ReadFlags,
    constraints: ConstraintFlags,
    model: Annotated[
        str,
        flag(
            "bouc-wen, spencer, dahl, herschel-bulkley, tanh, bingham, series, series-plus; "
            "auto chooses.",
            "NAME|auto",
        ),
    ] = "auto",
    holdout: flags.Holdout = 0.0,
    centre: flags.CommonZeros = False,
    seven_constants: Annotated[
        float | None,
        flag(
            "Also print Bouc-Wen's seven constants. One is free to choose: give A.",
            "A",
            Range(1e-9, 1e12),
        ),
    ] = None,
    out: Annotated[Path | None, flag("Save the model.", "MODEL.json"), flags.Writes(MODEL)] = None,
    plot: flags.Plot = None,
    plot_validation: Annotated[
        Path | None,
        flag("Save a figure of a campaign's validation runs.", "FIGURE"),
        flags.Writes(FIGURE),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Fit one model to all the files, or to a campaign's. It needs no start values."""
    if seven_constants is not None and model not in ("bouc-wen", "dahl"):
        raise InputError("--seven-constants goes with --model bouc-wen or --model dahl.")
    options: dict[str, Any] = {"fixed": constraints.fixed(), "bounds": constraints.bounds()}
    campaign = reading.campaign(files)
    if plot_validation and not campaign.to_validate:
        raise InputError('--plot-validation needs a campaign with a run whose role is "validate".')
    with output.progress() as progress:
        options |= {"centre": centre, "days": campaign.days, "progress": progress}
        saved = found = mrdamper.fit(campaign.to_fit, model, holdout=holdout, **options)
        if out and holdout:
            saved = mrdamper.fit(campaign.to_fit, found.model.name, start=found.model, **options)
    result, warnings = values_of(found), [*campaign.warnings, *found.warnings]
    if seven_constants is not None:
        result["seven_constants"] = _seven_constants(found.model, seven_constants)
    if out:
        mrdamper.save_model(saved.model, out)
        second = ": a second fit, to all the data" if holdout else ""
        output.tell(f"Saved {out}{second} (error {saved.error_percent:.3g}%).")
        warnings += about("The saved fit", [w for w in saved.model.warnings if w not in warnings])
        result["saved"] = {"path": out, "second_fit": bool(holdout), **values_of(saved)}
    checked = campaign.validate(saved.model)
    output.save_plot(checked.plot, plot_validation)
    output.save_plot(found.plot, plot)
    output.finish(
        result | values_of(checked),
        *_summary(found, result),
        checked.table(),
        warnings=[*warnings, *checked.warnings],
        as_json=as_json,
    )


def _seven_constants(model: "mrdamper.DamperModel", a: float) -> list[dict[str, float]]:
    """At each end of the fitted drive, if the drive matters."""
    ends = model.fitted_range.drive if model.fitted_range and model.needs_drive else None
    return [
        ({"drive": drive} if ends else {})
        | asdict(mrdamper.BoucWenConstants.from_model(model, a=a, drive=drive))
        for drive in ends or [0.0]
    ]


def _summary(found: "mrdamper.Fit", result: dict[str, Any]) -> Iterator[output.Part]:
    from mrdamper.analysis.fitting.uncertainty import Estimate

    model = found.model
    if found.validation_error_percent:
        yield Table("", ["tried", "validation (%)"], [*found.validation_error_percent.items()])
        yield ""
    yield f"{model.name}: {model.equations.summary}"
    yield Table.of("", by_heading(Estimate, found.parameters))
    if sets := result.get("seven_constants"):
        title = "F = k x + c dx/dt + alpha z, in N, mm and s"
        yield Table(title, list(sets[0]), [list(constants.values()) for constants in sets])
    if len(found.blocks) > 1:
        yield _block_table(found)
    yield f"\nReference position: {model.reference_position_mm:.4g} mm."
    if model.fitted_range:
        yield f"Fitted on {model.fitted_range.in_words(model.drive_unit)}."
    yield from found.notes
    held_out = found.holdout_error_percent
    yield (
        f"Free-run error: {found.error_percent:.3g}%"
        + ("" if held_out is None else f" where it learnt, {held_out:.3g}% on the held-out part")
        + f". Fitted in {found.fit_seconds:.2g} s."
        + ("" if found.trusted else " This fit cannot be trusted: see the warnings.")
    )


def _block_table(found: "mrdamper.Fit") -> Table:
    blocks, title = list(found.blocks), "Each block"
    if len(blocks) > _MOST_BLOCKS:
        judged = [block for block in blocks if block.verdict != "not judged"]
        blocks = sorted(judged, key=lambda block: -block.misfit_percent)[: _MOST_BLOCKS // 2]
        title = f"The worst {len(blocks)} of {len(found.blocks)} blocks (--json lists all)"
    return found.blocks_table(title, blocks)

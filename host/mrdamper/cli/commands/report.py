from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import CurveFlags
from mrdamper.cli.options.comparison import ComparisonFlags, FilesAndModels, data_files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import MODEL, REPORT


def command(
    files: FilesAndModels,
    out: Annotated[Path, flag("The page to write.", "REPORT.html"), flags.Writes(REPORT)],
    reading: ReadFlags,
    choices: ComparisonFlags,
    constraints: ConstraintFlags,
    curves: CurveFlags,
    estimators: EstimatorFlags,
    title: Annotated[str, flag("The page's heading.", "TEXT")] = "",
    note: Annotated[
        list[str] | None, flag("Shown under the heading. May be repeated.", "TEXT")
    ] = None,
    figures: Annotated[
        Path | None, flag("Also save each figure as PNG, SVG and PDF.", "DIR"), flags.Writes(None)
    ] = None,
    save_model: Annotated[
        Path | None,
        flag("Also save the model that the page describes.", "MODEL.json"),
        flags.Writes(MODEL),
    ] = None,
    system: Annotated[
        Path | None, flag("Propose the next test for this structure.", "SYSTEM.toml")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write a data sheet: one self-contained HTML page, with the curves and the model first."""

    settings, arguments = estimators.settings(), choices.arguments(files, constraints)
    campaign = reading.campaign(data_files(files))
    with output.progress() as progress:
        report = mrdamper.write_report(
            out,
            campaign,
            title=title,
            note="\n".join(note or ()),
            figures=figures,
            system=system,
            settings=settings,
            progress=progress,
            **curves.arguments(),
            **arguments,
        )
    if save_model:
        if not report.model:
            raise InputError("No model could be fitted. Leave out --save-model: the page says why.")
        mrdamper.save_model(report.model, save_model)
    output.finish(
        {"out": out, **report.as_dict()},
        *(f"{finding.topic}: {finding.text}" for finding in report.conclusions),
        f"\nWrote {out}{f' and {save_model}' if save_model else ''}.",
        warnings=report.warnings,
        as_json=as_json,
    )

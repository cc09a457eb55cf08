from pathlib import Path
from typing import Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.comparison import ComparisonFlags, FilesAndModels, data_files
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.file_kinds import REPORT


def command(
    files: FilesAndModels,
    out: Annotated[
        Path, typer.Option(metavar="REPORT.html", help="The page to write."), flags.Writes(REPORT)
    ],
    reading: ReadFlags,
    choices: ComparisonFlags,
    estimators: EstimatorFlags,
    title: Annotated[str, typer.Option(metavar="T", help="The page's heading.")] = "",
    note: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Shown under the heading. May be repeated."),
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also save each figure as PNG, SVG and PDF."),
        flags.Writes(None),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write one self-contained HTML page on a test, with its conclusions first."""
    from mrdamper.report.page import write_report

    settings, arguments = estimators.settings(), choices.arguments(files)
    records = reading.read_all(data_files(files))
    with output.progress() as progress:
        report = write_report(
            out,
            records,
            title=title,
            note="\n".join(note or ()),
            figures=figures,
            settings=settings,
            progress=progress,
            **arguments,
        )
    output.finish(
        {"out": out, **report.as_dict()},
        *(f"{finding.topic}: {finding.text}" for finding in report.conclusions),
        f"\nWrote {out}.",
        warnings=report.warnings,
        as_json=as_json,
    )

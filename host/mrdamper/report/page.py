"""Analyses records, and writes the result as one HTML file that needs nothing beside it."""

import base64
import datetime
import importlib.metadata
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from mrdamper.comparison.compare import Comparison, NothingLearntError, compare
from mrdamper.cycles.characteristics import Characteristics, characterise
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.file_kinds import FIGURE, REPORT
from mrdamper.files import check_output, make_folder, replacing
from mrdamper.models.damper import DamperModel
from mrdamper.plots.style import save_figure
from mrdamper.progress import Progress, no_progress
from mrdamper.records.labels import record_names
from mrdamper.records.record import Record
from mrdamper.records.suitability import as_records
from mrdamper.report.findings import Finding, conclude
from mrdamper.report.record_tables import conditions_table
from mrdamper.report.sections import Picture, Section, sections
from mrdamper.report.table import Table
from mrdamper.warning import CodedWarning, coded

if TYPE_CHECKING:
    from mrdamper.bayes.adaptive import AdaptiveSampler

_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:N|J|V|A|Hz|mm|ms|s)\b)")


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    """What the page says. `comparison` is None if no method could learn from the records."""

    conclusions: tuple[Finding, ...]
    warnings: tuple[str, ...]
    characteristics: Characteristics = field(repr=False)
    comparison: Comparison | None = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        compared = self.comparison.as_dict() if self.comparison else {}
        return {"conclusions": [finding._asdict() for finding in self.conclusions], **compared}


def write_report(
    path: str | PathLike[str],
    records: Record | Sequence[Record],
    *,
    title: str = "",
    note: str = "",
    figures: str | PathLike[str] | None = None,
    models: Sequence[str] | None = None,
    saved: Mapping[str, DamperModel] | None = None,
    holdout: float = 0.5,
    centre: bool = False,
    settings: EstimatorSettings | None = None,
    arithmetic: Arithmetic = "float",
    bayes: "bool | AdaptiveSampler" = False,
    seed: int = 0,
    progress: Progress | None = None,
    overwrite: bool = False,
) -> Report:
    """Each figure is also saved in the folder `figures`, as PNG, SVG and PDF.

    The arguments after that are `compare`'s. θ is shown for the regressor that `settings` name.
    """
    show = progress or no_progress
    records, settings = _without_folders(as_records(records)), settings or EstimatorSettings()
    check_output(Path(path), REPORT, overwrite)
    folder = None if figures is None else make_folder(Path(figures))
    show("Measuring the cycles", None)
    measured = characterise(records)
    try:
        compared = compare(
            records,
            models=models,
            saved=saved,
            holdout=holdout,
            centre=centre,
            settings=settings,
            arithmetic=arithmetic,
            bayes=bayes,
            seed=seed,
            progress=progress,
        )
        warnings = compared.warnings
    except NothingLearntError as error:
        if not any(measured.cycles):
            raise
        compared, warnings = (
            None,
            (CodedWarning("nothing-learnt", f"No method could be tried. {error}"),),
        )
    report = Report(
        conclusions=tuple(conclude(records, measured, compared)),
        warnings=tuple(dict.fromkeys([*measured.warnings, *warnings])),
        characteristics=measured,
        comparison=compared,
    )
    show("Drawing the figures", None)
    body = sections(records, measured, compared, settings.regressor)
    page = _render(report, records, body, title, note, folder)
    with replacing(Path(path), REPORT, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return report


def _without_folders(records: Sequence[Record]) -> list[Record]:
    """The page goes to other people, to whom the writer's folders mean nothing."""
    return [
        replace(
            record,
            origin=name,
            notes=tuple(text.replace(record.origin, name) for text in record.notes),
            warnings=tuple(
                CodedWarning(each.code, each.replace(record.origin, name), each.withdraws_trust)
                for each in map(coded, record.warnings)
            ),
        )
        for record, name in zip(records, record_names(records), strict=True)
    ]


def _render(
    report: Report,
    records: Sequence[Record],
    body: Sequence[Section],
    title: str,
    note: str,
    folder: Path | None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mrdamper.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.filters["units_kept_close"] = lambda text: _BEFORE_UNIT.sub("\u00a0", text)
    environment.filters["image_address"] = lambda picture: _image_address(picture, folder)
    return environment.get_template("report.html").render(
        title=title or "Damper test report",
        note=note,
        written=datetime.date.today().isoformat(),
        version=importlib.metadata.version("mrdamper"),
        report=report,
        conditions=conditions_table(records),
        notes=list(dict.fromkeys(text for record in records for text in record.notes)),
        sections=body,
    )


def _image_address(picture: Picture, folder: Path | None) -> str:
    """SVG prints sharply, and inside an image element it can neither run nor fetch anything."""
    figure, drawing = picture.draw(), io.BytesIO()
    figure.savefig(drawing, format="svg")
    if folder:
        figure.set_layout_engine("none")  # Laying out is most of the work, and it is done.
        for suffix in FIGURE.suffixes:
            save_figure(figure, folder / f"{picture.name}{suffix}")
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"

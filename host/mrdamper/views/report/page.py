"""Analyses records, and writes the result as one HTML file that needs nothing beside it."""

import datetime
import importlib.metadata
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from mrdamper.analysis.campaign.campaign import Campaign, read_campaign
from mrdamper.analysis.comparison.compare import NothingLearntError, compare
from mrdamper.analysis.cycles.characteristics import Characteristics, Removal
from mrdamper.analysis.cycles.coverage import NextTest, largest_gap
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.file_kinds import FIGURE, REPORT
from mrdamper.files import all_or_none, check_output, make_folder, replacing, without_folders
from mrdamper.io.read import RecordsLike
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.handing_on import to_hand_on
from mrdamper.progress import Progress, no_progress
from mrdamper.records.drive_levels import are_distinct, drive_scale
from mrdamper.records.labels import counted, record_names
from mrdamper.records.record import Record
from mrdamper.tables import Table
from mrdamper.views.plots.panels import figure_of
from mrdamper.views.plots.style import save_figure
from mrdamper.views.report import front_page, images
from mrdamper.views.report.findings import conclude
from mrdamper.views.report.result import Report
from mrdamper.views.report.sections import PICTURE_NAMES, Picture, front_picture, sections
from mrdamper.warning import CodedWarning, coded

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.adaptive import AdaptiveSampler

_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:N|J|V|A|Hz|mm|ms|s|°C)\b)")
_MOST_WARNINGS_OF_A_KIND = 5


@all_or_none()
def write_report(
    path: str | PathLike[str],
    records: "Campaign | RecordsLike",
    *,
    title: str = "",
    note: str = "",
    figures: str | PathLike[str] | None = None,
    overlay: str | None = None,
    remove_gas: Removal | None = None,
    models: Sequence[str] | None = None,
    saved: Mapping[str, DamperModel] | None = None,
    holdout: float = 0.5,
    centre: bool = False,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    settings: EstimatorSettings | None = None,
    arithmetic: Arithmetic = "float",
    bayes: "bool | AdaptiveSampler" = False,
    save_memory: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
    overwrite: bool = False,
) -> Report:
    """Write a data sheet. Each figure is also saved in the folder `figures`, as PNG, SVG and PDF.

    `overlay` and `remove_gas` are as for `Campaign.characterise`, and the arguments after them are
    `compare`'s. θ is shown for the regressor that `settings` name.
    """
    show, settings = progress or no_progress, settings or EstimatorSettings()
    check_output(Path(path), REPORT, overwrite)
    folder = None if figures is None else _figures_folder(Path(figures), overwrite)
    campaign = _for_readers(read_campaign(records))
    campaign.check_roles()
    # A validation run is seldom a dyno's sine, so it has curves only as the other of an overlay.
    overlaid = overlay or len({run.damper for run in campaign.runs}) > 1
    charted = campaign if overlaid else campaign.only(campaign.places("fit"))
    measured = charted.characterise(
        overlay, remove_gas=remove_gas, executor=executor, progress=show
    )
    try:
        compared = compare(
            campaign,
            models=models,
            saved={name: to_hand_on(model) for name, model in (saved or {}).items()},
            holdout=holdout,
            centre=centre,
            fixed=fixed,
            bounds=bounds,
            settings=settings,
            arithmetic=arithmetic,
            bayes=bayes,
            refit=True,
            save_memory=save_memory,
            seed=seed,
            executor=executor,
            progress=show,
        )
        warnings = compared.warnings
    except NothingLearntError as error:
        if not any(measured.cycles):
            raise
        compared = None
        warnings = (CodedWarning("nothing-learnt", "No method could be tried. ", error),)
    gap = _largest_gap(measured, charted.places("fit"))
    report = Report(
        conclusions=tuple(conclude(campaign.records, measured, compared, gap)),
        warnings=tuple(dict.fromkeys([*measured.warnings, *warnings])),
        characteristics=measured,
        comparison=compared,
        next_test=gap,
    )
    heading = {"title": title or campaign.title or "Damper test report", "note": note}
    page = _render(report, campaign, settings.regressor, heading, folder, overwrite, show)
    with replacing(Path(path), REPORT, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return report


def _figures_folder(folder: Path, overwrite: bool) -> Path:
    for path in sorted(make_folder(folder).iterdir()):
        if PICTURE_NAMES.fullmatch(path.stem) and path.suffix in FIGURE.suffixes:
            check_output(path, FIGURE, overwrite)
    return folder


def _largest_gap(measured: Characteristics, fitted: Sequence[int]) -> NextTest | None:
    """Among the levels, and the cycles of the records that have none."""
    levels = [level for level in measured.levels if level.record in fitted]
    irregular = sorted(set(fitted) - {level.record for level in levels})
    return largest_gap([*levels, *(cycle for at in irregular for cycle in measured.cycles[at])])


def _for_readers(campaign: Campaign) -> Campaign:
    """The page goes to other people, to whom the writer's folders mean nothing."""
    records = tuple(map(_renamed, campaign.records, record_names(campaign.records)))
    warnings = tuple(coded(it).reworded(without_folders(it)) for it in campaign.warnings)
    return replace(campaign, records=records, warnings=warnings)


def _renamed(record: Record, name: str) -> Record:
    """A log that was paused to change the drive needs no warning of its gaps."""
    drive, scale = record.drive, drive_scale(record)
    paused = drive is not None and all(
        are_distinct(drive[gap.index - 1], drive[gap.index], scale) for gap in record.gaps
    )
    warnings = [text for text in record.warnings if not (paused and coded(text).code == "gaps")]

    def renamed(text: str) -> str:
        return without_folders(text.replace(record.origin, name))

    return replace(
        record,
        origin=name,
        notes=tuple(map(renamed, record.notes)),
        warnings=tuple(coded(it).reworded(renamed(it)) for it in warnings),
    )


def _few_of_each_kind(warnings: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for warning in map(coded, warnings):
        seen[warning.code] += 1
        if seen[warning.code] <= _MOST_WARNINGS_OF_A_KIND or warning.code == "other":
            yield warning
    for code, count in seen.items():
        if count > _MOST_WARNINGS_OF_A_KIND and code != "other":
            more = counted(count - _MOST_WARNINGS_OF_A_KIND, "more warning")
            yield f"And {more} of the kind {code}."


def _render(
    report: Report,
    campaign: Campaign,
    regressor: str,
    heading: Mapping[str, Any],
    folder: Path | None,
    overwrite: bool,
    show: Progress,
) -> str:
    measured, compared = report.characteristics, report.comparison
    show("Drawing the figures", None)
    front, body = front_picture(measured), sections(campaign, measured, compared, regressor)
    pictures = [front, *(p for parts in body.values() for p in parts if isinstance(p, Picture))]
    if folder:
        for done, picture in enumerate(pictures):
            show("Saving the figures", done / len(pictures))
            _save(picture, folder, overwrite)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mrdamper.views.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["zip"] = zip
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.tests["picture"] = lambda part: isinstance(part, Picture)
    environment.filters["units_kept_close"] = lambda text: _BEFORE_UNIT.sub("\u00a0", text)
    environment.filters["panel_address"] = images.panel_address
    return environment.get_template("report.html").render(
        **heading,
        about=campaign.about,
        extent=front_page.extent_text(campaign),
        written=datetime.date.today().isoformat(),
        version=importlib.metadata.version("mrdamper"),
        key_figures=list(front_page.key_figures(measured, compared)),
        matrix=front_page.matrix_table(measured),
        front_picture=front,
        model=report.model,
        errors=compared and front_page.errors_table(compared),
        conclusions=report.conclusions,
        warnings=list(_few_of_each_kind(report.warnings)),
        sections=body,
    )


def _save(picture: Picture, folder: Path, overwrite: bool) -> None:
    figure = figure_of(*picture.plates)
    for suffix in FIGURE.suffixes:
        save_figure(figure, folder / f"{picture.name}{suffix}", overwrite)
        figure.set_layout_engine("none")  # Laying out is most of the work, and it is done.

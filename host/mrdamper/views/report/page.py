"""Analyses records, and writes the result as one HTML file that needs nothing beside it."""

import datetime
import importlib.metadata
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from mrdamper.analysis.campaign.campaign import Campaign, read_campaign
from mrdamper.analysis.comparison.compare import NothingLearntError, compare
from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics, Removal
from mrdamper.analysis.cycles.coverage import largest_gap, sine_to_reach
from mrdamper.analysis.cycles.modelled import modelled_test, planned_test, tested_loops
from mrdamper.analysis.endurance.result import find_endurance_tests
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.file_kinds import FIGURE, REPORT
from mrdamper.files import all_or_none, check_output, make_folder, replacing
from mrdamper.io.read import RecordsLike
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.handing_on import to_hand_on
from mrdamper.progress import Progress, no_progress
from mrdamper.tables import Table
from mrdamper.views.plots.panels import figure_of
from mrdamper.views.plots.style import save_figure
from mrdamper.views.report import front_page, images
from mrdamper.views.report.endurance import as_begun, with_endurance
from mrdamper.views.report.findings import conclude
from mrdamper.views.report.for_readers import few_of_each_kind, with_bare_names
from mrdamper.views.report.result import Report
from mrdamper.views.report.sections import PICTURE_NAMES, Picture, front_picture, sections
from mrdamper.warning import CodedWarning, coded

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
    from mrdamper.structures.simulation.reach import Reach

_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(?:N|J|V|A|Hz|mm|ms|s|°C)\b)")
_PHONE_CHARACTERS, _NAME_CHARACTERS = 52, 9
#: The conclusions say which steps were timed.
_SAID_ELSEWHERE = ("untimed-steps", "many-steps")


@all_or_none()
def write_report(
    path: str | PathLike[str],
    records: "Campaign | RecordsLike",
    *,
    title: str = "",
    note: str = "",
    figures: str | PathLike[str] | None = None,
    system: str | Path | None = None,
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
    """Write a damper's data sheet, as one HTML page that needs no other file.

    It measures the records as `characterise` does, and fits and scores models as `compare` does.

    Args:
        path: The page to write.
        records: A `Campaign` or its file, or any number of records, files or DataFrames.
        title: The page's heading. By default, the campaign's title.
        note: Text to show under the heading.
        figures: A folder in which each figure is also saved, as PNG, SVG and PDF.
        system: A system's file. The next test is then the motion that its structure asks of this
            damper.
        overlay: Give each "damper", "day" or "file" its own curves.
        remove_gas: The gas force to take off the curves and loops, in N, or "measured".
        models: The names of the models to fit. By default, all.
        saved: Models of your own to score too, each under a name.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on.
        centre: Give each record its own sensor zeros, and bring all to the first one's.
        fixed: Parameters to hold, by name, in the units that `DamperModel.units` gives.
        bounds: The lowest and highest value of parameters, by name, in the same units.
        settings: The estimators' gains, and the regressor whose θ is shown.
        arithmetic: "float" for float64, or "fixed" for the board's 32-bit integers.
        bayes: Add the posterior of the model that fits best. An `AdaptiveSampler` says how.
        save_memory: Of a long campaign, keep only the predictions of the strongest records.
        seed: The same seed gives the same result.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.
        overwrite: Replace whatever file is there, even one that mrdamper did not write.

    Returns:
        A `Report`, with the page's `conclusions` and the `model` that it describes.

    Example:
        >>> mrdamper.write_report("sheet.html", "logs/campaign.toml", models=["dahl"]).model.name
        'dahl'
    """
    show, settings = progress or no_progress, settings or EstimatorSettings()
    check_output(Path(path), REPORT, overwrite)
    folder = None if figures is None else _figures_folder(Path(figures), overwrite)
    reach = _reach(system)  # A mistake in that file shows before the long work.
    campaign = with_bare_names(read_campaign(records))
    tests = find_endurance_tests(campaign)
    campaign = as_begun(campaign, tests)
    campaign.check_roles()
    # A validation run is seldom a dyno's sine, so it has curves only as the other of an overlay.
    overlaid = overlay or len({run.damper for run in campaign.runs}) > 1
    charted = campaign if overlaid else campaign.only(campaign.places("fit"))
    measure = partial(charted.characterise, overlay, remove_gas=remove_gas, executor=executor)
    measured = measure(progress=show)
    # Ten cycles of one motion at one drive make no model, so one is fitted only if it is asked for.
    is_compared = bool(len(tests) < len(campaign.runs) or models or saved or bayes)
    try:
        compared = (
            None
            if not is_compared
            else compare(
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
        )
        warnings = compared.warnings if compared else ()
    except NothingLearntError as error:
        if not any(measured.cycles):
            raise
        compared = None
        warnings = (CodedWarning("nothing-learnt", "No method could be tried. ", error),)
    fitted = charted.places("fit")
    if compared and compared.final and any(f.channel == "drive" for f in compared.final.faults):
        # Only a model shows that a drive's reading was false.
        known = dict(zip(fitted, compared.final.record_faults, strict=True))
        measured = measure(faults=[known.get(at) for at in range(len(charted.runs))])
    if compared and compared.trusted_fit:
        reach = _reach(system, compared.trusted_fit.model)
    report = _report(measured, fitted, compared, warnings, bool(overlaid), remove_gas, reach)
    report = with_endurance(report, campaign, tests) if tests else report
    heading = {"title": title or campaign.title or "Damper test report", "note": note}
    page = _render(report, campaign, settings.regressor, heading, folder, overwrite, show)
    with replacing(Path(path), REPORT, overwrite) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return report


def _report(
    measured: Characteristics,
    fitted: Sequence[int],
    compared: Comparison | None,
    of_methods: Sequence[str],
    is_overlaid: bool,
    remove_gas: Removal | None,
    reach: "Reach | None",
) -> Report:
    """`fitted` are the places of the runs to fit, among those that were measured."""
    shown, final = planned_test(measured), compared and compared.trusted_fit
    warnings = dict.fromkeys([*measured.warnings, *of_methods])
    unsaid: tuple[str, ...] = _SAID_ELSEWHERE
    if not shown and final and any(measured.cycles) and not is_overlaid:
        shown = modelled_test(final.model, measured, remove_gas)
        unsaid += ("short-holds",)
    shown = shown or measured
    tested = tested_loops(shown, measured, fitted)
    report = Report(
        conclusions=(),
        warnings=tuple(text for text in warnings if coded(text).code not in unsaid),
        characteristics=measured,
        shown=shown,
        comparison=compared,
        next_test=sine_to_reach(tested, reach.stroke_mm, reach.speed_mm_s)
        if reach
        else largest_gap(tested),
    )
    return replace(report, conclusions=tuple(conclude(report, tested, reach)))


def _reach(system: str | Path | None, model: DamperModel | None = None) -> "Reach | None":
    if system is None:
        return None
    from mrdamper.structures.simulation.reach import reach_in  # Most sheets need no structure.

    return reach_in(system, model)


def _figures_folder(folder: Path, overwrite: bool) -> Path:
    for path in sorted(make_folder(folder).iterdir()):
        if PICTURE_NAMES.fullmatch(path.stem) and path.suffix in FIGURE.suffixes:
            check_output(path, FIGURE, overwrite)
    return folder


def _render(
    report: Report,
    campaign: Campaign,
    regressor: str,
    heading: Mapping[str, Any],
    folder: Path | None,
    overwrite: bool,
    show: Progress,
) -> str:
    compared = report.comparison
    show("Drawing the figures", None)
    front, body = front_picture(report), sections(campaign, report, regressor)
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
    environment.globals |= {"zip": zip, "is_wide": _is_wide}
    environment.tests["table"] = lambda part: isinstance(part, Table)
    environment.tests["picture"] = lambda part: isinstance(part, Picture)
    environment.filters["units_kept_close"] = lambda text: _BEFORE_UNIT.sub("\u00a0", text)
    environment.filters["panel_address"] = images.panel_address
    return environment.get_template("report.html").render(
        **heading,
        about=campaign.about,
        extent=front_page.extent_text(campaign, report),
        written=datetime.date.today().isoformat(),
        version=importlib.metadata.version("mrdamper"),
        key_figures=list(front_page.key_figures(report)),
        matrix=front_page.matrix_table(report.shown),
        is_modelled=bool(report.shown.model),
        front_picture=front,
        model=report.model,
        errors=compared and front_page.errors_table(compared),
        conclusions=report.conclusions,
        warnings=list(few_of_each_kind(report.warnings)),
        sections=body,
    )


def _save(picture: Picture, folder: Path, overwrite: bool) -> None:
    figure = figure_of(*picture.plates)
    for suffix in FIGURE.suffixes:
        save_figure(figure, folder / f"{picture.name}{suffix}", overwrite)
        figure.set_layout_engine("none")  # Laying out is most of the work, and it is done.


def _is_wide(columns: Sequence[Sequence[str]]) -> bool:
    """Whether a phone has no room for the columns side by side, with their words unbroken."""
    first, *others = (max(map(len, " ".join(each).split()), default=0) for each in columns)
    return max(first, _NAME_CHARACTERS) + sum(others) + 1.5 * len(others) > _PHONE_CHARACTERS

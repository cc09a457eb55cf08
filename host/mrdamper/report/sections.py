"""The body of the report: which tables and figures stand under which heading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from mrdamper.comparison.compare import Comparison
from mrdamper.cycles.characteristics import Characteristics
from mrdamper.identification.identify import Identification
from mrdamper.plots import comparison as comparison_plots
from mrdamper.plots.cycles import dyno_plate, excerpts_plate, measures_plate, response_plate
from mrdamper.plots.excerpts import evenly
from mrdamper.plots.fits import fit_figure
from mrdamper.plots.identification import theta_figure
from mrdamper.plots.panels import figure_of
from mrdamper.plots.style import new_figure
from mrdamper.records.labels import counted, record_names
from mrdamper.records.record import Record
from mrdamper.report import comparison_tables as tables
from mrdamper.report.cycle_tables import levels_table, ranges_table, responses_table
from mrdamper.report.identification_tables import quantities_table, residuals_table
from mrdamper.report.table import Table

_MOST_THETA_FIGURES = 6
_MOST_FREE_RUNS = 5
_MOST_LEVELS = 60


@dataclass(frozen=True)
class Picture:
    """Drawn only when it is needed, so that a long report holds one figure at a time."""

    name: str
    caption: str
    draw: Callable[[], Figure]


Part = str | Table | Picture


@dataclass(frozen=True)
class Section:
    heading: str
    parts: Sequence[Part]


def sections(
    records: Sequence[Record],
    measured: Characteristics,
    compared: Comparison | None,
    regressor: str,
) -> list[Section]:
    """Those that have something to show."""
    contents = {
        "Loops, energy and dynamic range": _loops(records, measured),
        "Response time": _responses(measured),
    }
    if compared:
        contents |= {
            "Methods side by side": _methods(compared),
            "The recommended model": _model(compared),
            "Posterior": _posterior(compared),
            "θ histories and residual checks": _estimators(compared, regressor),
        }
    filled = {heading: list(filter(_has_content, parts)) for heading, parts in contents.items()}
    return [Section(heading, parts) for heading, parts in filled.items() if parts]


def _has_content(part: Part) -> bool:
    return not isinstance(part, Table) or bool(part.rows)


def _drawn(height_in: float, draw: Callable[..., None], *arguments: Any) -> Callable[[], Figure]:
    def figure() -> Figure:
        draw(canvas := new_figure(10, height_in), *arguments)
        return canvas

    return figure


def _loops(records: Sequence[Record], found: Characteristics) -> Iterator[Part]:
    caption = "Steady cycles." if found.levels else "No cycle repeats, so these are excerpts."
    caption = f"Force against displacement and velocity. {caption}"
    yield Picture(
        "loops",
        caption,
        partial(figure_of, (dyno_plate if found.levels else excerpts_plate)(found)),
    )
    levels = levels_table(found)
    if len(levels.rows) > _MOST_LEVELS:
        yield f"{_MOST_LEVELS} of {len(levels.rows)} levels are listed; mrdamper cycles gives all."
    yield levels._replace(rows=evenly(levels.rows, _MOST_LEVELS))
    if any(found.cycles):
        caption = (
            "Peak force is half the force's range. Equivalent damping is that of the dashpot that "
            "would dissipate the same energy."
        )
        yield Picture("measures", caption, partial(figure_of, measures_plate(found)))
    yield ranges_table(found)


def _responses(found: Characteristics) -> Iterator[Part]:
    if found.responses:
        yield responses_table(found)
        caption = "Points are measured. Lines are a dead time followed by a first-order lag."
        yield Picture("response", caption, partial(figure_of, response_plate(found)))


def _methods(found: Comparison) -> Iterator[Part]:
    yield (
        f"Every method learns on the first {1 - found.holdout:.0%} of each block, and then runs "
        "free, from motion and drive alone. Its error is the RMSE on the rest, as a share of the "
        "force's standard deviation there. A regressor (paper or physical) learns a θ for each "
        "block; a fit is one model for all the records."
    )
    yield (
        "One step ahead is an easier task, scored over the whole record while the estimators "
        "keep learning. Read it against persistence, which repeats the last force. RLS, LMS and "
        "Projection learn in one pass, whose time they share."
    )
    yield tables.methods_table(found)
    height_in = comparison_plots.scores_height_in(found)
    draw = _drawn(height_in, comparison_plots.draw_scores, found)
    yield Picture("scores", "The three scores. Shorter is better.", draw)
    yield tables.records_table(found)
    if shown := tables.headline_methods(found)[:_MOST_FREE_RUNS]:
        height_in = comparison_plots.FREE_RUN_ROW_IN * len(shown)
        draw = _drawn(height_in, comparison_plots.draw_free_runs, found, shown)
        yield Picture("free-runs", "Free runs on held-out data, where the force is largest.", draw)


def _model(compared: Comparison) -> Iterator[Part]:
    if compared.recommended:
        found = compared.fits[compared.recommended]
        yield (
            f"{found.model.name}: {found.model.equations.summary}. To fit it to all the data and "
            f"save it, run mrdamper fit with --model {found.model.name} --out MODEL.json."
        )
        if compared.blocks > 1:
            yield Picture("model", "The one model, block by block.", partial(fit_figure, found))
        yield tables.parameters_table(found)


def _posterior(compared: Comparison) -> Iterator[Part]:
    if (found := compared.posterior) is None:
        return
    from mrdamper.plots.bands import band_figure
    from mrdamper.plots.posterior import marginals_figure

    posterior = found.posterior
    yield (
        f"The posterior of {found.model.name}, given the training part: "
        f"{posterior.effective_samples:,.0f} effective samples from "
        f"{counted(posterior.evaluations, 'evaluation')}, with a log evidence of "
        f"{posterior.log_evidence:.2f} ± {posterior.log_evidence_error:.2f}. "
        f"The samples {'can' if posterior.trusted else 'cannot'} be trusted."
    )
    yield Picture("band", "The prediction and its 90% band.", partial(band_figure, found))
    yield tables.posterior_table(posterior)
    caption = "Each parameter's posterior, over its prior."
    yield Picture("marginals", caption, partial(marginals_figure, posterior))


def _estimators(compared: Comparison, regressor: str) -> Iterator[Part]:
    runs: Sequence[Identification] = compared.identifications.get(regressor, ())
    if not runs:
        return
    names = record_names(compared.records)
    yield (
        f"These are the estimators on the {regressor} regressor. A Durbin-Watson statistic of 2 "
        "means no correlation from one sample to the next. Where residuals are correlated, the "
        "standard errors of θ are only a rough guide."
    )
    if any(run.excited_directions < len(run.terms) for run in runs):
        yield (
            "Where the motion excites fewer directions than there are terms, θ is not unique: "
            "it may wander while the predictions stay good."
        )
    yield residuals_table(names, runs)
    for at in evenly(range(len(runs)), _MOST_THETA_FIGURES):
        yield quantities_table(runs[at], names[at])
        caption = f"{names[at]}: θ as it was learnt, and the one-step residuals."
        yield Picture(f"theta-{at + 1}", caption, partial(theta_figure, runs[at]))

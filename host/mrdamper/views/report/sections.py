"""The body of the report: which tables and figures stand under which heading."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.fitting.blocks import FAIR_PERCENT, GOOD_PERCENT
from mrdamper.analysis.fitting.uncertainty import Estimate
from mrdamper.records.labels import counted, record_names
from mrdamper.tables import Table, by_heading
from mrdamper.views.plots import cycles as cycle_plots
from mrdamper.views.plots.comparison import free_runs_plate, model_plate, scores_plate
from mrdamper.views.plots.endurance import endurance_plate
from mrdamper.views.plots.excerpts import evenly
from mrdamper.views.plots.fading import fading_plate
from mrdamper.views.plots.identification import theta_plates
from mrdamper.views.plots.panels import Plate
from mrdamper.views.plots.validation import validation_plate
from mrdamper.views.report import comparison_tables as tables
from mrdamper.views.report import cycle_tables
from mrdamper.views.report.for_readers import without_advice
from mrdamper.views.report.identification_tables import quantities_table, residuals_table
from mrdamper.views.report.record_tables import conditions_table
from mrdamper.views.report.result import Report

_MOST_THETA_FIGURES = 6
#: Every name that a `Picture` may have, so that a folder can be checked before the work.
PICTURE_NAMES = re.compile(
    r"fading|loops|motions|excerpts|measures|response|model|validation|scores|free-runs|band|marginals"
    r"|endurance|theta-\d+"
)
_MOST_ROWS = 60
_MOST_NOTED = 20


@dataclass(frozen=True)
class Picture:
    """One that is not on the page is still saved with the figures."""

    name: str
    caption: str
    plates: Sequence[Plate]
    is_on_page: bool = True


#: A paragraph, a list in small print, a table or a figure.
Part = str | list[str] | Table | Picture


def front_picture(report: Report) -> Picture:
    if tests := report.endurance:
        caption = (
            "Each line is a median, and its band has every cycle. Peak force is half the force's "
            "range. The gas force is the mean force, which includes the load cell's zero."
        )
        return Picture("endurance", caption, [*map(endurance_plate, tests)])
    if fades := report.characteristics.fades:
        caption = "Each cycle against time, at a held drive and motion."
        return Picture("fading", caption, [fading_plate(fades, report.shown.drive_unit)])
    return _curves(report.shown)


def _curves(found: Characteristics) -> Picture:
    if not found.levels:
        caption = "No level was held, so these are excerpts."
        return Picture("loops", caption, [cycle_plots.excerpts_plate(found)])
    caption = (
        "The force at peak speed, and loops averaged over their steady cycles. Bars and shading "
        "are one standard deviation from cycle to cycle."
    )
    if found.model:
        caption = f"Simulated by the model {found.model}: the force at peak speed, and loops."
    return Picture("loops", caption, [cycle_plots.dyno_plate(found)])


def sections(campaign: Campaign, report: Report, regressor: str) -> dict[str, list[Part]]:
    """Those that have something to show, by their headings."""
    compared, source = report.comparison, ", from the model" * bool(report.shown.model)
    contents: dict[str, Iterable[Part]] = {
        "Endurance": [test.table() for test in report.endurance],
        f"Loops, energy and dynamic range{source}": _loops(report),
        "Response time": _responses(report.characteristics),
    }
    if compared:
        contents |= {
            "The recommended model" if compared.recommended else "The best model": _model(compared),
            "Validation": _validation(compared),
            "Methods side by side": _methods(compared),
            "Posterior": _posterior(compared),
            "θ histories and residual checks": _estimators(compared, regressor),
        }
    contents["Records, and how they were read"] = _records(campaign)
    filled = {heading: list(_shown(parts)) for heading, parts in contents.items()}
    return {heading: parts for heading, parts in filled.items() if parts}


def _shown(parts: Iterable[Part]) -> Iterator[Part]:
    """Without what is empty, and with long tables thinned."""
    for part in parts:
        if isinstance(part, Table):
            rows = evenly(part.rows, _MOST_ROWS)
            thinned = f" ({len(rows)} of {len(part.rows)} rows)" * (len(rows) < len(part.rows))
            yield from [part._replace(title=part.title + thinned, rows=rows)] if rows else []
        elif isinstance(part, Picture):
            yield from [part] if any(plate.panels for plate in part.plates) else []
        elif part:
            yield part


def _loops(report: Report) -> Iterator[Part]:
    found, measured = report.shown, report.characteristics
    if measured.fades or report.endurance:
        yield _curves(found)
    yield Picture("motions", "The mean loops of each motion.", [cycle_plots.loops_plate(found)])
    if found.levels and not found.model:
        caption = "Excerpts of the runs in which no level was held."
        yield Picture("excerpts", caption, [cycle_plots.excerpts_plate(found)])
        if others := len(measured.levels) - len(found.levels):
            yield f"Left out here: {counted(others, 'brief level')} of a ramp or a random drive."
    if any(found.cycles):
        caption = (
            "Peak force is half the force's range. Equivalent damping is that of the dashpot that "
            "would dissipate the same energy."
        )
        yield Picture("measures", caption, [cycle_plots.measures_plate(found)])
    yield cycle_tables.ranges_table(found)
    if found.gas_forces[1:]:
        yield cycle_tables.gas_table(found)
    yield cycle_tables.dyno_table(found)
    yield cycle_tables.levels_table(found)


def _responses(found: Characteristics) -> Iterator[Part]:
    yield cycle_tables.responses_table(found)
    caption = "Points are measured. Lines are a dead time followed by a first-order lag."
    yield Picture("response", caption, [cycle_plots.response_plate(found)])


def _model(compared: Comparison) -> Iterator[Part]:
    if found := compared.final:
        yield (
            f"{found.model.name}: {found.model.equations.summary}. It was chosen by its held-out "
            "error, and then fitted to all the runs to fit. That final model is the one given here."
        )
        yield Picture("model", "The final model, run free.", [model_plate(found)])
        title = f"Parameters of the final {found.model.name}"
        yield Table.of(title, by_heading(Estimate, found.parameters))
        yield list(map(without_advice, found.notes))
        if found.blocks[1:]:
            title = "The final model on each block that it learnt from"
            yield found.blocks_table(title, found.blocks)
            yield [
                "A block is a part of a run, between two pauses or two levels of the drive. Its "
                "misfit is the error against its own force, without the load cell's noise and the "
                f"run-in: good to {GOOD_PERCENT}%, fair to {FAIR_PERCENT}%, and poor beyond."
            ]


def _validation(compared: Comparison) -> Iterator[Part]:
    if found := compared.validation:
        yield (
            "These runs had no part in fitting or in choosing the model. The error takes the "
            "sensors' zeros alone from the run. The strength is the factor on the model's force "
            "that fits the run best: a damper differs from day to day, which no model of other "
            "days can know. The shape error is what is left with that factor."
        )
        yield found.table()
        caption = "Each run where the damper works most, and its error from start to end."
        yield Picture("validation", caption, [validation_plate(found)])


def _methods(found: Comparison) -> Iterator[Part]:
    yield (
        f"Every method learns on the first {1 - found.holdout:.0%} of each block, and then runs "
        "free, from motion and drive alone. Its error is the RMSE on the rest, as a share of the "
        "force's standard deviation there. A regressor (Kaul's, called paper, or the physical "
        "one) learns a θ for each block; a fit is one model for all the runs."
    )
    yield (
        "One step ahead is an easier task, scored over the whole run while the estimators "
        "keep learning. Read it against persistence, which repeats the last force. RLS, LMS and "
        "Projection learn in one pass, whose time they share."
    )
    yield tables.methods_table(found)
    yield Picture("scores", "The three scores. Shorter is better.", [scores_plate(found)])
    yield tables.records_table(found)
    caption = "Free runs on held-out data, where the force is largest."
    yield Picture("free-runs", caption, [free_runs_plate(found)])


def _posterior(compared: Comparison) -> Iterator[Part]:
    if (found := compared.posterior) is None:
        return
    from mrdamper.views.plots.bands import band_plate
    from mrdamper.views.plots.posterior import marginals_plate

    posterior = found.posterior
    yield (
        f"The posterior of {found.model.name}, given the training part: "
        f"{posterior.effective_samples:,.0f} effective samples from "
        f"{counted(posterior.evaluations, 'evaluation')}, with a log evidence of "
        f"{posterior.log_evidence:.2f} ± {posterior.log_evidence_error:.2f}. "
        f"The samples {'can' if posterior.trusted else 'cannot'} be trusted."
    )
    yield Picture("band", "The prediction and its 90% band.", [band_plate(found)])
    yield posterior.table("Each parameter's posterior")
    caption = "Each parameter's posterior, over its prior."
    yield Picture("marginals", caption, [marginals_plate(posterior)])


def _estimators(compared: Comparison, regressor: str) -> Iterator[Part]:
    runs = compared.identifications.get(regressor, ())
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
    strongest = max(compared.detailed, key=lambda at: compared.records[at].force_n.std())
    for at in sorted({strongest, *evenly(compared.detailed, _MOST_THETA_FIGURES)}):
        yield quantities_table(runs[at], names[at])
        caption = f"{names[at]}: θ as it was learnt, and the one-step residuals."
        yield Picture(
            f"theta-{at + 1}", caption, theta_plates(runs[at]), is_on_page=at == strongest
        )


def _records(campaign: Campaign) -> Iterator[Part]:
    labels: dict[str, list[str | None]] = {
        "damper": [run.damper for run in campaign.runs],
        "day": [run.day for run in campaign.runs],
        "role": [run.role if campaign.to_validate else None for run in campaign.runs],
    }
    yield conditions_table(campaign.records, labels)
    noted = [record for record in campaign.records if record.notes]
    yield [
        f"{record.origin}: "
        + "; ".join(
            without_advice(text).removeprefix(f"{record.origin}: ").rstrip(".")
            for text in record.notes
        )
        for record in evenly(noted, _MOST_NOTED)
    ]

"""The recursive estimators and batch least squares on one record, with their scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mrdamper.analysis.identification.frozen import parts_to_learn_from, run_free
from mrdamper.analysis.identification.regression import Regression, regression_for
from mrdamper.analysis.identification.residuals import ResidualCheck, check_residuals
from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.estimators.quantities import Quantity
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.io.read import RecordLike, read_record
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.progress import Progress, no_progress
from mrdamper.records.holdout import scored_samples, split_warnings
from mrdamper.records.labels import METHOD_TITLES, listed
from mrdamper.records.record import Record
from mrdamper.records.training import check_identifiable
from mrdamper.scores import POOR_ERROR_PERCENT, SETTLING_PREDICTIONS, Score
from mrdamper.tables import Result, values_of
from mrdamper.warning import CodedWarning, about

_HISTORY_POINTS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodResult(Result):
    """`theta` is the last estimate, and `predicted_n` is NaN until the regressor has its history.

    Only recursive methods have a `theta_history`, and only batch least squares `standard_errors`.
    The rest needs a holdout: `holdout_error_percent` is None if the free run diverged, and
    `learning_seconds` is the time taken on the training part.
    """

    one_step_rmse_n: float
    theta: Floats
    predicted_n: Floats = field(repr=False)
    theta_history: Floats | None = field(repr=False)
    standard_errors: Floats | None = field(repr=False)
    free_run_n: Floats | None = field(default=None, repr=False)
    holdout_error_percent: float | None = field(default=None, repr=False)
    learning_seconds: float | None = field(default=None, repr=False)

    def _computed(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.standard_errors is not None:
            found["standard_errors"] = self.standard_errors
        if self.free_run_n is not None:
            found["holdout_error_percent"] = self.holdout_error_percent
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class Identification(Displayed):
    """`methods` holds rls, lms, projection and bls; `residuals` checks the first and the last.

    θ is unique only where `excited_directions` equals the number of `terms`. `settings` are those
    used, with any tuned constants. Each `theta_history` has a row for each of `history_s`.
    Only the physical regressor gives a `model` and `quantities`, from the batch θ.
    """

    terms: tuple[str, ...]
    theta_units: tuple[str, ...] = field(repr=False)
    methods: dict[str, MethodResult]
    persistence_rmse_n: float
    rank: int
    excited_directions: int
    residuals: dict[str, ResidualCheck] = field(repr=False)
    history_s: Floats = field(repr=False)
    settings: EstimatorSettings = field(repr=False)
    model: DamperModel | None = field(repr=False)
    quantities: tuple[Quantity, ...]
    warnings: tuple[str, ...]
    record: Record = field(repr=False)
    _figure, _index = "identification.identification_figure", ("method",)

    def summary(self) -> str:
        errors = [f"{METHOD_TITLES[n]} {it.one_step_rmse_n:.3g}" for n, it in self.methods.items()]
        return (
            f"{len(self.terms)} terms on {self.record.origin}; one-step RMSE in N: "
            f"{', '.join(errors)}, persistence {self.persistence_rmse_n:.3g}"
        )

    def columns(self) -> dict[str, Any]:
        """A row for each method: its scores, and then its θ."""
        names = "one_step_rmse_n", "holdout_error_percent", *self.terms
        rows = [
            (m.one_step_rmse_n, m.holdout_error_percent, *m.theta) for m in self.methods.values()
        ]
        return {"method": [*self.methods], **dict(zip(names, np.array(rows, float).T, strict=True))}

    def histories(self) -> dict[str, Floats]:
        columns = {"time (s)": self.record.time_s, "force (N)": self.record.force_n}
        columns |= {f"{name} (N)": method.predicted_n for name, method in self.methods.items()}
        runs = {f"{name} free run (N)": it.free_run_n for name, it in self.methods.items()}
        return columns | {name: run for name, run in runs.items() if run is not None}

    def _computed(self) -> dict[str, Any]:
        methods = {name: values_of(method) for name, method in self.methods.items()}
        for name, check in self.residuals.items():
            methods[name]["residuals"] = check
        return {
            "samples": len(self.record),
            "rate_hz": self.record.rate_hz,
            "force_std_n": self.record.force_n.std(),
            "methods": methods,
        }


def identify(
    record: RecordLike,
    settings: EstimatorSettings | None = None,
    *,
    arithmetic: Arithmetic = "float",
    holdout: float = 0.0,
    terms: str | Sequence[str] | None = None,
    progress: Progress | None = None,
) -> Identification:
    """Run the board's estimators, and batch least squares, on a record.

    Each predicts the force one sample ahead.

    Args:
        record: A `Record`, a file or a DataFrame.
        settings: The regressor and the gains. By default, Kaul's regressor.
        arithmetic: "float" for float64, or "fixed" for the board's 32-bit integers.
        holdout: The last share of each block, from 0 to 1. With one, θ is also frozen before it,
            and scored there on a free run.
        terms: A regressor of your own, such as `select` gives, in place of that in `settings`.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        An `Identification`. Its `methods` are "rls", "lms", "projection" and "bls", each with its
        `theta` and its `one_step_rmse_n`.

    Example:
        >>> found = mrdamper.identify("run.csv")
        >>> found.methods["rls"].one_step_rmse_n < found.persistence_rmse_n
        True
    """
    record, show = read_record(record), progress or no_progress
    check_identifiable(record, terms=8)
    training = parts_to_learn_from(record, holdout)
    show("Running the estimators", None)
    regression = regression_for(settings or EstimatorSettings(), arithmetic, training, terms)
    batch = regression.solve(record)
    tracking = regression.track(record, _HISTORY_POINTS)
    predicted_n = {**tracking.predicted_n, "bls": regression.one_step(record, batch.theta)}
    spans = _scored_spans(record, predicted_n["bls"])
    methods = {}
    for name, predicted in predicted_n.items():
        history = tracking.theta_history.get(name)
        methods[name] = MethodResult(
            one_step_rmse_n=_root_mean_square(_errors_n(record, predicted, spans)),
            theta=batch.theta if history is None else history[-1],
            predicted_n=predicted,
            theta_history=history,
            standard_errors=batch.standard_errors if history is None else None,
        )
    units = regression.theta_units(record)
    excited = regression.excited_directions(record, batch)
    warnings = list(_uniqueness_warnings(record, len(batch.theta), excited))
    if model := regression.model(record, batch):
        model = replace(model, warnings=tuple(_model_warnings(record, methods["bls"])))
        warnings += model.warnings
    if holdout:
        show("Running free", None)
        methods = dict(_with_free_runs(methods, regression, record, holdout))
        warnings += [*split_warnings(record, holdout), *_divergence_warnings(record, methods)]
    return Identification(
        terms=tuple(units),
        theta_units=tuple(units.values()),
        methods=methods,
        persistence_rmse_n=_root_mean_square(
            np.diff(record.force_n[max(span.start - 1, 0) : span.stop]) for span in spans
        ),
        rank=batch.rank,
        excited_directions=excited,
        residuals={
            name: check_residuals(list(_errors_n(record, predicted_n[name], spans)))
            for name in ("rls", "bls")
        },
        history_s=record.time_s[tracking.history_samples],
        settings=regression.settings,
        model=model,
        quantities=regression.quantities(record, batch),
        warnings=(*record.warnings, *about(record.origin, tracking.warnings), *warnings),
        record=record,
    )


def _with_free_runs(
    methods: dict[str, MethodResult], regression: Regression, record: Record, holdout: float
) -> Iterator[tuple[str, MethodResult]]:
    forces_n, seconds = run_free(regression, record, holdout)
    scored = scored_samples(record, holdout)
    for name, method in methods.items():
        score = Score.of(forces_n[name][scored], record.force_n[scored])
        method = replace(method, free_run_n=forces_n[name], learning_seconds=seconds[name])
        error_percent = None if math.isnan(score.rmse_n) else score.error_percent
        yield name, replace(method, holdout_error_percent=error_percent)


def _scored_spans(record: Record, predicted_n: Floats) -> list[slice]:
    """The samples with a prediction and a force before them, less the first predictions."""
    spans, settling = [], SETTLING_PREDICTIONS
    for segment in record.segment_spans():
        first = segment.start + max(int(np.isnan(predicted_n[segment]).sum()), 1)
        if first + settling < segment.stop:
            spans.append(slice(first + settling, segment.stop))
        settling = max(settling - max(segment.stop - first, 0), 0)
    if not spans:
        raise InputError(
            f"{record.origin} gives no prediction beyond the first {SETTLING_PREDICTIONS}, which "
            "are not scored. Give a longer record, or one with fewer gaps."
        )
    return spans


def _errors_n(record: Record, predicted_n: Floats, spans: list[slice]) -> Iterator[Floats]:
    return (record.force_n[span] - predicted_n[span] for span in spans)


def _root_mean_square(pieces: Iterator[Floats]) -> float:
    squares, counts = zip(*((float(piece @ piece), len(piece)) for piece in pieces), strict=True)
    return math.sqrt(sum(squares) / sum(counts))


def _uniqueness_warnings(record: Record, terms: int, excited: int) -> Iterator[str]:
    if excited < terms:
        yield CodedWarning(
            "theta-not-unique",
            f"{record.origin}: theta is not unique, because the test excites only {excited} "
            f"of the regressor's {terms} directions. The predictions hold for this motion. To "
            "pin theta down, test over a wider band of frequencies, or lower the rate with "
            f"{option('resample')}.",
        )


def _model_warnings(record: Record, batch: MethodResult) -> Iterator[str]:
    """With no force among its terms, a model's one-step error is its free run's."""
    if (error := 100 * batch.one_step_rmse_n / record.force_n.std()) > POOR_ERROR_PERCENT:
        yield CodedWarning(
            "poor-fit",
            f"The physical regressor misses {record.origin} by {error:.0f}%, so its model and "
            "quantities are poor. Check the columns, and give the drive if it changed.",
            withdraws_trust=True,
        )


def _divergence_warnings(record: Record, methods: dict[str, MethodResult]) -> Iterator[str]:
    diverged = [
        text for name, text in METHOD_TITLES.items() if methods[name].holdout_error_percent is None
    ]
    if diverged:
        yield CodedWarning(
            "free-run-diverged",
            f"{record.origin}: the free run of {listed(diverged)} diverged. That theta "
            f"predicts one step ahead only; to simulate, use {option('regressor')} physical "
            "or `mrdamper fit`.",
        )

"""Runs each kind of method through every record, and keeps little more than its scores."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mrdamper.analysis.comparison.result import Kind, MethodScore
from mrdamper.analysis.identification.identify import Identification, identify
from mrdamper.analysis.prediction import predict
from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.models.damper import DamperModel
from mrdamper.records.fault_finder import find_faults
from mrdamper.records.faults import Fault, bridged, usable_samples
from mrdamper.records.holdout import scored_samples, training_parts
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.records.record import Record
from mrdamper.scores import Score

#: About 25 forces are predicted for each sample. Beyond the first count, only the second keep them.
_ALL_DETAILED_SAMPLES, _FEW_DETAILED_SAMPLES = 2_000_000, 300_000
_DROPPED: Floats = np.empty(0)


@dataclass(frozen=True, eq=False)
class FreeRun:
    """One method through one record. `score` is of the held-out part."""

    score: Score
    force_n: Floats
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Trial:
    """A record with its false readings bridged, and how it is to be scored."""

    record: Record
    holdout: float
    is_detailed: bool
    usable: Mask | bool = True

    def with_faults(self, faults: Sequence[Fault]) -> "Trial":
        record = bridged(self.record, faults)
        return replace(self, record=record, usable=not faults or usable_samples(record, faults))

    def scored(self, force_n: Floats, warnings: Sequence[str] = ()) -> FreeRun:
        at = scored_samples(self.record, self.holdout) & self.usable
        score = Score.of(force_n[at], self.record.force_n[at])
        own = [text for text in warnings if text not in self.record.warnings]
        return FreeRun(score, force_n if self.is_detailed else _DROPPED, own)


def trials_of(records: Sequence[Record], holdout: float, save_memory: bool) -> list[Trial]:
    """The records with the largest forces are detailed first, since the figures show those."""
    by_force = np.argsort([-record.force_n.std() for record in records], kind="stable")
    samples = np.cumsum([len(records[at]) for at in by_force])
    is_long = save_memory and samples[-1] > _ALL_DETAILED_SAMPLES
    most = _FEW_DETAILED_SAMPLES if is_long else samples[-1]
    detailed = {by_force[0], *by_force[samples <= most]}
    return [
        Trial(record, holdout, at in detailed).with_faults(find_faults(record, quick=True))
        for at, record in enumerate(records)
    ]


def row_of(kind: Kind, name: str, runs: Sequence[FreeRun], **others: Any) -> MethodScore:
    def error_percent(score: Score) -> float | None:
        return None if math.isnan(score.error_squares) else score.error_percent

    found = MethodScore(
        kind=kind,
        name=name,
        holdout_error_percent=error_percent(sum((run.score for run in runs), Score())),
        record_errors_percent=tuple(error_percent(run.score) for run in runs),
        warnings=tuple(dict.fromkeys(text for run in runs for text in run.warnings)),
        free_run_n=tuple(run.force_n for run in runs),
    )
    return replace(found, **others)


def regressor_rows(
    trials: Sequence[Trial],
    settings: EstimatorSettings,
    arithmetic: Arithmetic,
    executor: Executor | None,
    show: Callable[[float], None],
) -> tuple[list[MethodScore], tuple[Identification, ...]]:
    found, runs = [], []
    for each, of_methods in mapped(partial(_identified, settings, arithmetic), trials, executor):
        found.append(each)
        runs.append(of_methods)
        show(len(found) / len(trials))
    rows = [
        row_of(
            settings.regressor,
            name,
            [of_methods[name] for of_methods in runs],
            one_step_rmse_n=pooled([each.methods[name].one_step_rmse_n for each in found], found),
            seconds=sum(each.methods[name].learning_seconds or 0 for each in found),
        )
        for name in METHOD_TITLES
    ]
    return rows, tuple(found)


def _identified(
    settings: EstimatorSettings, arithmetic: Arithmetic, trial: Trial
) -> tuple[Identification, dict[str, FreeRun]]:
    found = identify(trial.record, settings, arithmetic=arithmetic, holdout=trial.holdout)
    runs = {
        name: trial.scored(method.free_run_n)
        for name, method in found.methods.items()
        if method.free_run_n is not None
    }
    if not trial.is_detailed:
        dropped: dict[str, Any] = dict.fromkeys(("predicted_n", "free_run_n"), _DROPPED)
        methods = {
            name: replace(method, theta=method.theta.copy(), theta_history=None, **dropped)
            for name, method in found.methods.items()
        }
        found = replace(found, methods=methods, history_s=_DROPPED)
    return found, runs


def pooled(rmse_n: Sequence[float], found: Iterable[Identification]) -> float:
    samples = [each.residuals["bls"].samples for each in found]
    return math.sqrt(np.average(np.square(rmse_n), weights=samples))


def saved_run(model: DamperModel, trial: Trial) -> FreeRun:
    """Any zeros that have moved are taken from the part that the other methods learn from."""
    training = max(training_parts(trial.record, trial.holdout), key=len, default=trial.record)
    found = predict(predict(model, training).model, trial.record, centre=False)
    return trial.scored(found.predicted_n, found.warnings)

"""Runs a fitted model through every record, and gathers its scores and warnings."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mrdamper.analysis.fitting import verdict
from mrdamper.analysis.fitting.blocks import JudgedBlock, judged_blocks
from mrdamper.analysis.fitting.problem import FORCE_OFFSET, Constraints, Problem
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.fitting.scatter import scatter_of
from mrdamper.analysis.fitting.training_set import TrainingRecord, TrainingSet
from mrdamper.analysis.fitting.uncertainty import Estimate, Solution, estimate_of
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.damper import DamperModel, Scatter
from mrdamper.records.holdout import pooled_errors, split_scores
from mrdamper.records.record import Record
from mrdamper.scores import Score
from mrdamper.warning import is_trusted

#: Beyond this many samples, a fit keeps no predictions, and runs a record again when asked.
_MOST_KEPT = 2_000_000
#: These concern the parameters, and do not limit a prediction.
_NOT_KEPT_IN_THE_MODEL = ("not-determined", "at-bound", "not-converged", "constant-held-out-force")


class LazyPredictions(Sequence[Floats]):
    """A model's force through each record, simulated when it is asked for."""

    def __init__(self, model: DamperModel, records: Sequence[Record]) -> None:
        self._model, self._records = model, records

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return LazyPredictions(self._model, self._records[place])
        return self._model.simulate(self._records[place])


def assess(
    training: TrainingSet,
    problem: Problem,
    solution: Solution,
    constraints: Constraints,
    rivals: Sequence[DamperModel],
    executor: Executor | None,
) -> Fit:
    """`rivals` are the other models that came near in validation."""
    damper = replace(problem.damper(solution.values), fitted_range=training.fitted_range)
    stroke_mm = problem.samples.excitation.scales.stroke_mm
    if problem.samples.runs is not training.samples.runs:
        problem = problem.on(replace(problem.samples, runs=training.samples.runs))
    records = training.records
    is_small = sum(len(logged.given) for logged in records) <= _MOST_KEPT
    judge = partial(_judged, damper, training.holdout, is_small)
    scores, judged, forces_n = zip(*mapped(judge, enumerate(records), executor), strict=True)
    blocks = tuple(block for of_record in judged for block, _ in of_record)
    error_percent, holdout_error_percent = pooled_errors(scores)
    scatter = _scatter(damper, records, judged)
    covariance = solution.covariance(scatter.strength if scatter else 0.0)
    estimates = _estimates(problem, damper, solution.values, covariance, constraints)
    warnings = [
        *(fault.warning() for fault in training.faults),
        *verdict.about_losses(training.faults, blocks),
        *training.motion_warnings,
        *verdict.about_drive(damper),
        *verdict.about_blocks(damper, blocks),
        *verdict.about_errors(error_percent, holdout_error_percent),
        *verdict.about_parameters(estimates, solution.converged),
        *(w for each in (damper, *rivals) for w in verdict.about_hardening(each, stroke_mm)),
    ]
    damper = replace(
        damper,
        scatter=scatter,
        standard_errors={
            each.name: each.standard_error
            for each in estimates
            if math.isfinite(each.standard_error)
        },
        warnings=tuple(w for w in dict.fromkeys(warnings) if w.code not in _NOT_KEPT_IN_THE_MODEL),
    )
    read = (warning for logged in records for warning in logged.given.warnings)
    return Fit(
        model=damper,
        parameters=estimates,
        error_percent=error_percent,
        holdout_error_percent=holdout_error_percent,
        trusted=is_trusted(warnings),
        blocks=blocks,
        record_faults=tuple(logged.faults for logged in records),
        notes=tuple(_notes(damper)),
        warnings=tuple(dict.fromkeys([*read, *warnings])),
        records=tuple(logged.shown for logged in records),
        predicted_n=forces_n
        if is_small
        else LazyPredictions(damper, [logged.record for logged in records]),
        problem=problem,
        best=solution.values,
        covariance=covariance,
    )


def _judged(
    damper: DamperModel, holdout: float, keep: bool, numbered: tuple[int, TrainingRecord]
) -> tuple[tuple[Score, Score], list[tuple[JudgedBlock, Score]], Floats | None]:
    """One record's `split_scores`, its `judged_blocks`, and its force if that is to be kept."""
    place, logged = numbered
    record, predicted_n = logged.record, damper.simulate(logged.record)
    scores = split_scores(record, predicted_n, holdout, logged.usable)
    blocks = judged_blocks(
        place, record, predicted_n, damper.force_offset_n, logged.usable, holdout
    )
    return scores, list(blocks), predicted_n if keep else None


def _scatter(
    damper: DamperModel,
    records: Sequence[TrainingRecord],
    judged: Sequence[list[tuple[JudgedBlock, Score]]],
) -> Scatter | None:
    """Between the records or between their blocks, whichever is the wider."""
    whole, blocks = [], []
    for logged, of_record in zip(records, judged, strict=True):
        record = logged.record
        whole.append((sum((score for _, score in of_record), Score()), record))
        blocks += [(score, record.cut(b.span.start, b.span.stop)) for b, score in of_record]
    found = filter(None, (scatter_of(damper, scored) for scored in (whole, blocks)))
    return max(found, key=lambda scatter: scatter.strength, default=None)


def _estimates(
    problem: Problem, damper: DamperModel, best: Floats, covariance: Floats, given: Constraints
) -> tuple[Estimate, ...]:
    """In the model's order, without the parameters that the records gave no part to."""
    found = {
        parameter.name: estimate_of(parameter, float(value), float(variance))
        for parameter, value, variance in zip(problem.free, best, np.diag(covariance), strict=True)
    }
    matters = {"full_drive": damper.needs_drive, "reference_temperature": damper.needs_temperature}
    parameters = (*problem.model.parameters, FORCE_OFFSET)
    for parameter in parameters:
        name = parameter.name
        if name in given.fixed or matters.get(name):
            unit = parameter.unit_with(damper.drive_unit)
            found[name] = Estimate(name, problem.held[name], unit, math.nan, "fixed")
    return tuple(found[parameter.name] for parameter in parameters if parameter.name in found)


def _notes(damper: DamperModel) -> Iterator[str]:
    if damper.smoothing:
        yield damper.smoothing.in_words()
    if damper.scatter:
        yield f"{damper.scatter.in_words()} The standard errors allow for that."
    else:
        yield (
            "The standard errors cover these records' noise, and not another day, on which a "
            "damper's strength may differ by 10 to 20%."
        )

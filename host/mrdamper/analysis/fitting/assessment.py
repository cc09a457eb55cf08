"""Runs a fitted model through every record, and gathers its scores and warnings."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mrdamper.analysis.fitting import verdict
from mrdamper.analysis.fitting.blocks import BlockScore, block_scores
from mrdamper.analysis.fitting.problem import FORCE_OFFSET, Constraints, Problem
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.training_set import Source, TrainingSet
from mrdamper.analysis.fitting.uncertainty import Estimate, Solution, estimate_of
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.adaptation import best_line, scatter_of_lines, settled_samples
from mrdamper.models.damper import DamperModel, Scatter
from mrdamper.records.holdout import ErrorSums, error_sums, pooled_errors, training_samples
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning, coded, is_trusted

#: Beyond this many samples, a fit keeps no predictions, and runs a record again when asked.
_MOST_KEPT = 2_000_000
#: These concern the parameters, and do not limit a prediction.
_NOT_KEPT_IN_THE_MODEL = ("not-determined", "at-bound", "not-converged", "constant-held-out-force")
#: The readers' warnings that a fault's own says better.
_SUPERSEDED = ("clipping", "spikes")


class FreeRuns(Sequence[Floats]):
    """A model's force through each record, simulated when it is asked for."""

    def __init__(self, model: DamperModel, records: Sequence[Record]) -> None:
        self._model, self._records = model, records

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return FreeRuns(self._model, self._records[place])
        return self._model.simulate(self._records[place])


@dataclass(frozen=True, eq=False)
class _RecordScore:
    """`line` is the strength and offset of its training part."""

    sums: tuple[ErrorSums, ErrorSums]
    blocks: list[BlockScore]
    line: tuple[float, float]
    predicted_n: Floats | None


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
    stroke_mm = problem.samples.conditions.scales.stroke_mm
    if problem.runs is not training.runs:
        problem = problem.on(replace(problem.samples, runs=training.runs))
    sources = training.sources
    is_small = sum(len(source.given) for source in sources) <= _MOST_KEPT
    scores = list(mapped(partial(_scored, damper, training.holdout, is_small), sources, executor))
    blocks = tuple(replace(b, record=at) for at, score in enumerate(scores) for b in score.blocks)
    error_percent, holdout_error_percent = pooled_errors(score.sums for score in scores)
    scatter = _scatter(damper, sources, scores)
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
    kept_n = tuple(score.predicted_n for score in scores if score.predicted_n is not None)
    return Fit(
        model=damper,
        parameters=estimates,
        error_percent=error_percent,
        holdout_error_percent=holdout_error_percent,
        trusted=is_trusted(warnings),
        blocks=blocks,
        record_faults=tuple(source.faults for source in sources),
        notes=tuple(_notes(damper)),
        warnings=tuple(dict.fromkeys([*_readers_warnings(sources), *warnings])),
        records=tuple(source.shown for source in sources),
        predicted_n=kept_n or FreeRuns(damper, [source.record for source in sources]),
        problem=problem,
        best=solution.values,
        covariance=covariance,
    )


def day_zeros_n(damper: DamperModel, samples: Samples, executor: Executor | None) -> Floats:
    """What each day's force has beyond the model's, on average. The first day's is the offset."""
    later = [at for at, day in enumerate(samples.days) if day]
    tasks = [(samples.runs[at], samples.weights[at]) for at in later]
    sums = np.zeros((max(samples.days) + 1, 2))
    for at, pair in zip(later, mapped(partial(_excess_sums, damper), tasks, executor), strict=True):
        sums[samples.days[at]] += pair
    return np.asarray(sums[:, 0] / np.maximum(sums[:, 1], 1e-300))


def _excess_sums(damper: DamperModel, task: tuple[Record, Floats]) -> tuple[float, float]:
    run, weights = task
    squares = weights**2 * settled_samples(run)
    return float(np.sum(squares * (run.force_n - damper.simulate(run)))), float(squares.sum())


def _scored(damper: DamperModel, holdout: float, keep: bool, source: Source) -> _RecordScore:
    record, usable, offset_n = source.record, source.usable, damper.force_offset_n
    predicted_n = damper.simulate(record)
    learnt = usable & settled_samples(record) & training_samples(record, holdout)
    blocks = block_scores(record, predicted_n, offset_n, usable, holdout)
    line = math.nan, math.nan
    if any(math.isfinite(block.strength) for block in blocks):
        line = best_line(predicted_n[learnt] - offset_n, record.force_n[learnt] - offset_n)
    sums = error_sums(record, predicted_n, holdout, usable)
    return _RecordScore(sums, blocks, line, predicted_n if keep else None)


def _scatter(
    damper: DamperModel, sources: Sequence[Source], scores: Sequence[_RecordScore]
) -> Scatter | None:
    """Between the records or between their blocks, whichever is the wider."""
    records = [(score.line, source.record) for source, score in zip(sources, scores, strict=True)]
    blocks = [
        ((block.strength, block.offset_n), source.record.cut(block.span.start, block.span.stop))
        for source, score in zip(sources, scores, strict=True)
        for block in score.blocks
    ]
    found = []
    for pairs in (records, blocks):
        judged = [(line, run) for line, run in pairs if math.isfinite(line[0])]
        found.append(scatter_of_lines(damper, [line for line, _ in judged], [r for _, r in judged]))
    return max(filter(None, found), key=lambda scatter: scatter.strength, default=None)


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


def _readers_warnings(sources: Sequence[Source]) -> Iterator[CodedWarning]:
    for source in sources:
        for warning in map(coded, source.given.warnings):
            if not (source.faults and warning.code in _SUPERSEDED):
                yield warning

"""Runs a fitted model through every record, and gathers its scores and warnings."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mrdamper.analysis.fitting import verdict
from mrdamper.analysis.fitting.blocks import JudgedBlock, judged_blocks
from mrdamper.analysis.fitting.problem import FORCE_OFFSET, Problem
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.fitting.rivals import rivals_of
from mrdamper.analysis.fitting.scatter import scatter_of
from mrdamper.analysis.fitting.selection import Ranking
from mrdamper.analysis.fitting.training_set import TrainingRecord, TrainingSet
from mrdamper.analysis.fitting.uncertainty import Estimate, Solution, estimate_of
from mrdamper.analysis.fitting.validation_split import Candidate
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.damper import DamperModel, Scatter
from mrdamper.records.holdout import pooled_errors, split_scores
from mrdamper.records.labels import counted, listed
from mrdamper.records.record import Record
from mrdamper.scores import Score
from mrdamper.warning import is_trusted

#: Beyond this many samples, a fit keeps no predictions, and runs a record again when asked.
_MOST_KEPT = 2_000_000
#: A model within this many times the error has something to say of the damper.
_NEAR = 4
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
    chosen: Candidate,
    ranking: Ranking,
    executor: Executor | None,
) -> Fit:
    """`solution` is the last polish of `chosen`, which is among the `ranking`."""
    tried, near = [*ranking.best, *ranking.others], _NEAR * chosen.error_percent
    others = [each.problem.damper_at(each.point) for each in tried if each.error_percent < near]
    damper = replace(
        problem.damper(solution.values),
        fitted_range=training.fitted_range,
        smoothing=solution.smoothing,
    )
    stroke_mm = problem.excitation.scales.stroke_mm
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
    estimates = _estimates(problem, damper, solution.values, covariance)
    warnings = [
        *(fault.warning() for fault in training.faults),
        *verdict.about_losses(damper, training.faults, blocks),
        *training.motion_warnings,
        *verdict.about_drive(damper),
        *verdict.about_blocks(damper, blocks),
        *verdict.about_errors(error_percent, holdout_error_percent),
        *verdict.about_parameters(problem.model, estimates, solution.converged),
        *(w for each in (damper, *others) for w in verdict.about_hardening(each, stroke_mm)),
    ]
    damper = replace(
        damper,
        scatter=scatter,
        rivals=rivals_of(damper, chosen, tried, training.samples, training.fitted_range),
        standard_errors={
            each.name: each.standard_error
            for each in estimates
            if math.isfinite(each.standard_error)
        },
        warnings=tuple(w for w in dict.fromkeys(warnings) if w.code not in _NOT_KEPT_IN_THE_MODEL),
    )
    read = (warning for logged in records for warning in logged.warnings)
    return Fit(
        model=damper,
        parameters=estimates,
        error_percent=error_percent,
        holdout_error_percent=holdout_error_percent,
        trusted=is_trusted(warnings),
        blocks=blocks,
        record_faults=tuple(logged.faults for logged in records),
        notes=tuple(_notes(damper, records)),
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
    problem: Problem, damper: DamperModel, best: Floats, covariance: Floats
) -> tuple[Estimate, ...]:
    """In the model's order, without the parameters that the records gave no part to."""
    found = {
        parameter.name: estimate_of(parameter, float(value), float(variance))
        for parameter, value, variance in zip(problem.free, best, np.diag(covariance), strict=True)
    }
    matters = {
        "full_drive": damper.needs_drive,
        "reference_temperature": damper.needs_temperature,
        "reference_velocity": True,
    }
    parameters = (*problem.model.parameters, FORCE_OFFSET)
    for parameter in parameters:
        name = parameter.name
        if name in problem.constraints.fixed or matters.get(name):
            unit = parameter.unit_with(damper.drive_unit)
            found[name] = Estimate(
                name,
                problem.held[name],
                unit,
                math.nan,
                "rig" if parameter.of_rig else "damper",
                "fixed",
            )
    return tuple(found[parameter.name] for parameter in parameters if parameter.name in found)


def _notes(damper: DamperModel, records: Sequence[TrainingRecord]) -> Iterator[str]:
    if damper.smoothing:
        yield damper.smoothing.in_words()
    if moved := [logged for logged in records if logged.zero_mm or logged.zero_n]:
        most_mm, most_n = (
            max(abs(getattr(it, key)) for it in moved) for key in ("zero_mm", "zero_n")
        )
        yield (
            f"The sensors' zeros had moved, by up to {most_mm:.3g} mm and {most_n:.3g} N, in "
            f"{counted(len(moved), 'record')}. All were brought to the zeros of the first."
        )
    if rig := _rig_in_words(damper):
        yield f"The rig adds {listed(rig)}. An export or a structure gets the damper without that."
    if damper.scatter:
        yield f"{damper.scatter.in_words()} The standard errors allow for that."
    else:
        yield (
            "The standard errors cover these records' noise, and not another day, on which a "
            "damper's strength may differ by 10 to 20%."
        )


def _rig_in_words(damper: DamperModel) -> list[str]:
    p, alone = defaultdict(float, damper.parameters), damper.without_rig().parameters
    late = "force" if p["delay"] > 0 else "displacement"
    is_off_zero = abs(p["drive_zero"]) > p["drive_band"] / 10
    effects = {
        f"a lag of {1000 * abs(p['delay']):.3g} ms in the {late}": p["delay"],
        "a filter on the force": p["filter_lag"] or p["filter_share"],
        f"{abs(p['mass']):.3g} kg of moving mass": p["mass"],
        f"{p['drive_zero']:.2g} {damper.drive_unit} to the drive": is_off_zero,
        "inertia that acts as a negative spring": p["stiffness"] != alone.get("stiffness", 0),
    }
    return [text for text, is_there in effects.items() if is_there]

"""Fits one model to one record or many, with no start values and the same answer every time."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from mrdamper import scores
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.fitting import verdict
from mrdamper.fitting.levenberg_marquardt import LevenbergMarquardt
from mrdamper.fitting.problem import FORCE_OFFSET, Problem
from mrdamper.fitting.search import Coordinates, multistart, polish
from mrdamper.fitting.selection import rank
from mrdamper.fitting.uncertainty import Estimate, covariance_at, estimate_of
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Model
from mrdamper.models.registry import find_model, fittable_models
from mrdamper.models.simulation import prepare
from mrdamper.progress import Progress, no_progress
from mrdamper.records.holdout import errors_percent
from mrdamper.records.record import Record
from mrdamper.records.training import training_runs
from mrdamper.records.zeros import with_common_zeros
from mrdamper.warning import CodedWarning, is_trusted

#: Longer training parts are fitted on excerpts of this many samples, and scored on all.
MOST_SAMPLES = 100_000
_SAMPLES_FOR_EACH_PARAMETER = 3


@dataclass(frozen=True)
class BlockScore:
    """The error on one whole block, against its own spread. `drive` is its mean, if it has one."""

    origin: str
    start_s: float
    drive: float | None
    error_percent: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A model learnt from the training part, and how well it does.

    `error_percent` scores the training part, and `holdout_error_percent` the rest. `trusted` says
    whether its predictions can be believed within the fitted range; each parameter has a `status`
    of its own. `predicted_n` is a free run through each of `records`, which are the records given
    unless they were centred. `validation_error_percent` lists the models that "auto" tried.
    `best` and `covariance` follow the order of `problem.free`.
    """

    model: DamperModel
    parameters: tuple[Estimate, ...]
    error_percent: float
    holdout_error_percent: float | None
    trusted: bool
    fit_seconds: float
    validation_error_percent: Mapping[str, float]
    blocks: tuple[BlockScore, ...]
    warnings: tuple[str, ...]
    records: tuple[Record, ...] = field(repr=False)
    predicted_n: tuple[Floats, ...] = field(repr=False)
    problem: Problem = field(repr=False)
    best: Floats = field(repr=False)
    covariance: Floats = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "trusted": self.trusted,
            "parameters": [asdict(estimate) for estimate in self.parameters],
            "error_percent": self.error_percent,
            "holdout_error_percent": self.holdout_error_percent,
            "fit_seconds": self.fit_seconds,
            "reference_position_mm": self.model.reference_position_mm,
            "drive_unit": self.model.drive_unit,
            "fitted_range": self.model.fitted_range and asdict(self.model.fitted_range),
            "validation_error_percent": self.validation_error_percent,
            "blocks": [asdict(block) for block in self.blocks],
        }


def fit(
    records: Record | Sequence[Record],
    model: str = "auto",
    *,
    holdout: float = 0.0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    centre: bool = False,
    progress: Progress | None = None,
) -> Fit:
    """Least squares on the free run. Nothing is learnt or chosen from the last `holdout`.

    `fixed` and `bounds` are by parameter name. `centre` first brings every record to the first
    one's position and force zeros.
    """
    records = [records] if isinstance(records, Record) else list(records)
    show = progress or no_progress
    if centre and records:
        records = with_common_zeros(records, holdout)
    problems = _problems(model, training_runs(records, holdout), fixed or {}, bounds or {})
    for place, problem in enumerate(problems):
        show("Loading the models (the first run compiles them)", place / len(problems))
        prepare(problem.model)
        if problem.model.extends:
            prepare(find_model(problem.model.extends))
    started_s = time.perf_counter()

    candidates = rank(problems, show) if model == "auto" else []
    problem = candidates[0].problem if candidates else problems[0]
    show(f"Fitting {problem.model.name}", None)
    point = candidates[0].point if candidates else multistart(problem)
    sampled = problem.shortened(MOST_SAMPLES)
    if len(sampled.inputs) > MOST_SAMPLES // 4:  # Most of the way is covered on a tenth of them.
        point = polish(problem.shortened(MOST_SAMPLES // 10), point, 2e-3).point
    found = polish(sampled, point)
    validated = {c.problem.model.name: c.validation_error_percent for c in candidates}
    result = _assess(problem, sampled, found, records, holdout, fixed or {})
    return replace(
        result, validation_error_percent=validated, fit_seconds=time.perf_counter() - started_s
    )


def _problems(
    name: str, runs: list[Record], fixed: Mapping[str, float], bounds: Mapping[str, Interval]
) -> list[Problem]:
    """One for the named model, or for each that "auto" may choose."""
    models = fittable_models()
    if name != "auto" and name not in models:
        raise InputError(
            f"There is no model {name!r} to fit. Choose auto or one of: {', '.join(models)}."
        )
    wanted = [models[name]] if name != "auto" else _having({*fixed, *bounds}, [*models.values()])
    problems = [Problem.on_runs(model, runs, fixed, bounds) for model in wanted]
    affordable = [p for p in problems if len(p.scored) >= _SAMPLES_FOR_EACH_PARAMETER * len(p.free)]
    if not affordable:
        raise InputError(
            f"Too few samples to fit: {len(problems[0].scored)} for the {len(problems[0].free)} "
            f"parameters of {problems[0].model.name}. Give a longer record, or a simpler model."
        )
    return affordable


def _having(names: set[str], models: list[Model]) -> list[Model]:
    able = [model for model in models if names <= {*model.parameter_names, FORCE_OFFSET.name}]
    if not able:
        raise InputError(
            f"No model has a parameter for each of: {', '.join(sorted(names))}. "
            "Name a model with --model to see its parameters."
        )
    return able


def _assess(
    problem: Problem,
    sampled: Problem,
    found: LevenbergMarquardt,
    records: list[Record],
    holdout: float,
    fixed: Mapping[str, float],
) -> Fit:
    best = Coordinates(problem.free).to_values(found.point)
    covariance = covariance_at(sampled, found)
    damper = problem.damper(best)
    estimates = _estimates(problem, damper, best, covariance, fixed)
    predicted_n = tuple(damper.simulate(record) for record in records)
    error_percent, holdout_error_percent = errors_percent(records, predicted_n, holdout)
    warnings = [
        *verdict.about_motion(problem.runs),
        *verdict.about_blocks(damper, problem.runs),
        *verdict.about_errors(error_percent, holdout_error_percent),
        *verdict.about_parameters(estimates),
    ]
    if not found.converged:
        warnings.append(
            CodedWarning(
                "not-converged", "The search had not quite converged. Try a simpler model."
            )
        )
    return Fit(
        model=replace(
            damper,
            standard_errors={
                each.name: each.standard_error
                for each in estimates
                if math.isfinite(each.standard_error)
            },
            warnings=tuple(dict.fromkeys(w for w in warnings if w.withdraws_trust)),
        ),
        parameters=estimates,
        error_percent=error_percent,
        holdout_error_percent=holdout_error_percent,
        trusted=is_trusted(warnings),
        fit_seconds=0.0,
        validation_error_percent={},
        blocks=_block_scores(records, predicted_n),
        warnings=tuple(dict.fromkeys([*(w for r in records for w in r.warnings), *warnings])),
        records=tuple(records),
        predicted_n=predicted_n,
        problem=problem,
        best=best,
        covariance=covariance,
    )


def _estimates(
    problem: Problem,
    damper: DamperModel,
    best: Floats,
    covariance: Floats,
    fixed: Mapping[str, float],
) -> tuple[Estimate, ...]:
    """In the model's order, without the parameters that the records gave no part to."""
    found = {
        parameter.name: estimate_of(parameter, float(value), float(variance))
        for parameter, value, variance in zip(problem.free, best, np.diag(covariance), strict=True)
    }
    parameters = (*problem.model.parameters, FORCE_OFFSET)
    for parameter in parameters:
        name = parameter.name
        if name in fixed or (name == "full_drive" and damper.needs_drive):
            unit = parameter.unit_with(damper.drive_unit)
            found[name] = Estimate(name, problem.held[name], unit, math.nan, "fixed")
    return tuple(found[parameter.name] for parameter in parameters if parameter.name in found)


def _block_scores(
    records: Sequence[Record], predictions_n: Sequence[Floats]
) -> tuple[BlockScore, ...]:
    return tuple(
        BlockScore(
            block.origin,
            block.start_s,
            None if block.drive is None else float(block.drive.mean()),
            scores.error_percent(predicted_n[span], block.force_n),
        )
        for record, predicted_n in zip(records, predictions_n, strict=True)
        for block, span in zip(record.blocks(), record.block_spans(), strict=True)
    )

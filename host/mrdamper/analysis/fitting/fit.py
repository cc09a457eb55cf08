"""Fits one model to one record or many, with no start values and the same answer every time."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from mrdamper.analysis.fitting.assessment import assess
from mrdamper.analysis.fitting.balancing import balanced
from mrdamper.analysis.fitting.problem import FORCE_OFFSET, Constraints, Problem
from mrdamper.analysis.fitting.refinement import MOST_SAMPLES, filtered_if_useful, refined
from mrdamper.analysis.fitting.result import Fit as Fit
from mrdamper.analysis.fitting.samples import day_zeros_n
from mrdamper.analysis.fitting.screening import SCREENING_MODEL, screened
from mrdamper.analysis.fitting.search import (
    Values,
    multistart,
    part_of,
)
from mrdamper.analysis.fitting.selection import Candidate, ValidationSplit
from mrdamper.analysis.fitting.training_set import TrainingSet
from mrdamper.analysis.fitting.uncertainty import Solution
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.messages import option
from mrdamper.models.batch import prepare
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Model, Needs
from mrdamper.models.registry import find_model, fittable_models
from mrdamper.progress import Progress, no_progress

_SAMPLES_FOR_EACH_PARAMETER = 3
#: A model within this many times the best validation error has something to say of the damper.
_NEAR = 2
_CLOSE = 1.1


def fit(
    records: RecordsLike,
    model: str = "auto",
    *,
    holdout: float = 0.0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    centre: bool = False,
    days: Sequence[Hashable] | None = None,
    start: DamperModel | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Least squares on the free run. Nothing is learnt or chosen from the last `holdout`.

    `fixed` and `bounds` are by parameter name. `days` labels each record: those of one day share
    their sensors' zeros, and all are brought to the first one's. With `centre`, each has its own.
    `start` is an earlier fit to begin from, in place of the search. The work is shared among the
    cores, or given to `executor`; the result is the same.
    """
    constraints = Constraints(fixed or {}, bounds or {})
    show = progress or no_progress
    names = [model] if model != "auto" else [start.name] if start else None
    models = models_to_fit(names, [*constraints.fixed, *constraints.bounds])
    with _one_blas_thread():
        job = _Job(records, models, constraints, holdout, centre, days, executor, show)
        problems = job.with_enough_samples(models)
        ranked = [job.from_start(problems[0], start)] if start else job.ranked(problems)
        near = _NEAR * ranked[0].validation_error_percent
        rivals = [c.problem.damper_at(c.point) for c in ranked if c.validation_error_percent < near]
        found = job.finished(ranked[:1], rivals[1:])[0]
    if model != "auto":
        return replace(found, validation_error_percent={})
    errors = {each.problem.model.name: each.validation_error_percent for each in ranked}
    return replace(found, validation_error_percent=errors | dict(found.validation_error_percent))


def fit_each(
    records: RecordsLike,
    models: Sequence[str],
    *,
    holdout: float = 0.0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    centre: bool = False,
    days: Sequence[Hashable] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> dict[str, Fit | InputError]:
    """As `fit` for each of the named `models`, with what they have in common done once.

    A model that cannot be fitted has its error in place of a fit.
    """
    constraints = Constraints(fixed or {}, bounds or {})
    named = models_to_fit(models)
    found: dict[str, Fit | InputError] = {}
    with _one_blas_thread():
        show = progress or no_progress
        job = _Job(records, named, constraints, holdout, centre, days, executor, show)
        problems = []
        for model in named:
            try:
                problems += job.with_enough_samples([model])
            except InputError as error:
                found[model.name] = error
        for each in job.finished(job.ranked(problems, polish_all=True)) if problems else ():
            found[each.model.name] = replace(each, validation_error_percent={})
    return {model.name: found[model.name] for model in named}


class _Job:
    """What the fits of several models to the same records share."""

    def __init__(
        self,
        given: RecordsLike,
        models: Sequence[Model],
        constraints: Constraints,
        holdout: float,
        centre: bool,
        days: Sequence[Hashable] | None,
        executor: Executor | None,
        progress: Progress,
    ) -> None:
        records = read_records(given)
        self._constraints, self._executor, self._progress = constraints, executor, progress
        progress("Loading the models", 0.0)
        needed = {SCREENING_MODEL, *(name for m in models for name in (m.name, m.extends) if name)}
        for name in sorted(needed):
            prepare(find_model(name))
        self._started_s = time.perf_counter()
        progress("Checking the records", 0.05)
        if centre or days is None:
            days = range(len(records)) if centre else [None] * len(records)
        training = TrainingSet.of(records, holdout, days, executor)
        self._training, screening_values = screened(training, executor)
        self._validation = ValidationSplit.of(self._training.samples)
        self._effects, self._start_values = self._likely_effects(screening_values)

    def with_enough_samples(self, models: Sequence[Model]) -> list[Problem]:
        samples = self._training.samples
        count = len(samples.shortened(MOST_SAMPLES).scored)
        problems = [Problem.of(m, samples, self._constraints, self._effects) for m in models]
        enough = [p for p in problems if count >= _SAMPLES_FOR_EACH_PARAMETER * len(p.free)]
        if not enough:
            raise InputError(
                f"Too few samples to fit: {count} for the {len(problems[0].free)} parameters of "
                f"{problems[0].model.name}. Give a longer record, or a simpler model."
            )
        return enough

    def ranked(self, problems: Sequence[Problem], polish_all: bool = False) -> list[Candidate]:
        progress = part_of(self._progress, 0.15, 0.6)
        validation = self._validation
        ranked = validation.ranked(
            problems, self._start_values, polish_all, self._executor, progress
        )
        best = ranked[0]
        close = sum(
            c.validation_error_percent < _CLOSE * best.validation_error_percent for c in ranked
        )
        if close > 1 and not polish_all and best.problem.samples.smoothing:
            # The filter can decide a close contest, and should not if the winner will do without.
            tried = filtered_if_useful(best.problem.shortened(MOST_SAMPLES), best.point)
            if tried.samples.smoothing is None:
                return validation.ranked_unfiltered(ranked, close)
        return ranked

    def from_start(self, problem: Problem, start: DamperModel) -> Candidate:
        """A parameter that `start` left at its default begins in the middle of its start range."""
        known = dict(start.parameters)
        known = {
            p.name: known[p.name] for p in start.equations.parameters if known[p.name] != p.default
        }
        known |= {FORCE_OFFSET.name: start.force_offset_n}
        values = {p.name: sum(p.start) / 2 for p in problem.free} | known
        return self._validation.polished(problem, problem.point_at(values))

    def finished(
        self, candidates: Sequence[Candidate], rivals: Sequence[DamperModel] = ()
    ) -> list[Fit]:
        """The time that they have shared is divided as their last polishes' is."""
        self._progress(f"Fitting {', '.join(c.problem.model.name for c in candidates)}", 0.6)
        choose = partial(self._validation.with_supported_effects, constraints=self._constraints)
        candidates = list(mapped(choose, candidates))
        tasks = [(each.problem.shortened(MOST_SAMPLES), each.point) for each in candidates]
        solutions, own_s = zip(
            *list(mapped(refined, tasks[::-1], self._executor))[::-1], strict=True
        )
        tuned = [
            self._tuned(each.problem, it) for each, it in zip(candidates, solutions, strict=True)
        ]
        errors = [each.validation_error_percent for each in candidates]
        training = self._on_common_zeros(*tuned[int(np.argmin(errors))])
        shares_s = (time.perf_counter() - self._started_s) * np.array(own_s) / sum(own_s)
        fits = []
        for place, (problem, solution) in enumerate(tuned):
            self._progress("Scoring every block", 0.9 + 0.1 * place / len(tuned))
            started_s = time.perf_counter()
            found = assess(training, problem, solution, self._constraints, rivals, self._executor)
            seconds = float(shares_s[place]) + time.perf_counter() - started_s
            validated = {found.model.name: errors[place]}
            fits.append(replace(found, fit_seconds=seconds, validation_error_percent=validated))
        return fits

    def _tuned(self, problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
        problem = problem.on(problem.samples.with_smoothing(solution.smoothing))
        problem, values = balanced(problem, solution.values, MOST_SAMPLES, self._executor)
        return problem, replace(solution, values=values)

    def _on_common_zeros(self, problem: Problem, solution: Solution) -> TrainingSet:
        """The zeros belong to the sensors, so the best model finds them for all."""
        if not any(problem.samples.days):
            return self._training
        zeros_n = day_zeros_n(problem.damper(solution.values), problem.samples, self._executor)
        return self._training.with_day_zeros(zeros_n)

    def _likely_effects(self, start: Values) -> tuple[set[Needs], Values]:
        """Those that a cheap model supports, and its values for them. Every model starts so."""
        problem = Problem.of(find_model(SCREENING_MODEL), self._training.samples)
        learning = problem.on(self._validation.learning)
        point = problem.point_at(start) if start else multistart(learning)
        plain = self._validation.polished(problem, point)
        best = self._validation.with_supported_effects(plain, Constraints({}, {}), is_first=True)
        values = best.problem.values_at(best.point)
        of_effects = (p.name for p in problem.model.parameters if p.needs in best.effects)
        return best.effects, {name: values[name] for name in of_effects}


def _one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small: BLAS threads would only fight ours, and vary the last bits."""
    limits: AbstractContextManager[object] = threadpool_limits(1, user_api="blas")
    return limits


def models_to_fit(names: Sequence[str] | None, constrained: Iterable[str] = ()) -> list[Model]:
    """Those named; with no names, each that has the `constrained` parameters."""
    known, needed = fittable_models(), set(constrained) - {FORCE_OFFSET.name}
    if unknown := [name for name in names or () if name not in known]:
        raise InputError(
            f"There is no model {unknown[0]!r} to fit. Choose from: {', '.join(known)}."
        )
    if names is not None:
        return [known[name] for name in dict.fromkeys(names)]
    if able := [model for model in known.values() if needed <= {*model.parameter_names}]:
        return able
    raise InputError(
        f"No model has a parameter for each of: {', '.join(sorted(needed))}. Name a model with "
        f"{option('model')} to see its parameters."
    )

"""Fits one model to one record or many, with no start values and the same answer every time."""

import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from mrdamper.analysis.fitting.assessment import assess
from mrdamper.analysis.fitting.drive_curve import with_finite_slope
from mrdamper.analysis.fitting.effects import with_supported_effects
from mrdamper.analysis.fitting.problem import FORCE_OFFSET, OWN_ZEROS, Constraints, Problem
from mrdamper.analysis.fitting.refinement import MOST_SAMPLES, is_biased_by_noise, refined
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.fitting.screening import SCREENING_MODEL, screened
from mrdamper.analysis.fitting.search import scattered
from mrdamper.analysis.fitting.selection import Ranking, ranked
from mrdamper.analysis.fitting.time_units import check_time_units
from mrdamper.analysis.fitting.training_set import TrainingSet
from mrdamper.analysis.fitting.validation_split import ValidationSplit
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.errors import InputError
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.messages import option
from mrdamper.models.batch import prepare
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Model
from mrdamper.models.registry import find_model, fittable_models
from mrdamper.models.rig import RIG_EFFECTS, with_rig
from mrdamper.models.smoothing import LOOKING_AHEAD
from mrdamper.progress import Progress, no_progress

_SAMPLES_FOR_EACH_PARAMETER = 3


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
    """Fit a damper's model to records. It needs no start values.

    It minimises the squared error of the free run: the force as simulated from the motion, the
    drive and the temperature alone. Sensor zeros that have plainly moved between records are found
    without `centre` or `days`.

    Args:
        records: One `Record`, file or DataFrame, or several.
        model: The model's name, such as "bouc-wen" (docs/models.md), or "auto" to choose one.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on. Nothing
            is learnt or chosen from it.
        fixed: Parameters to hold, by name, in the units that `DamperModel.units` gives.
        bounds: The lowest and highest value of parameters, by name, in the same units.
        centre: Give each record its own sensor zeros, and bring all to the first one's.
        days: A label for each record. Those of one day share their sensor zeros.
        start: An earlier fit's model to begin from, in place of the search.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Fit`, with the `model`, its `error_percent` and `holdout_error_percent`, and whether it
        is `trusted`.

    Example:
        >>> found = mrdamper.fit("logs/sine-1Hz-0A.csv", "dahl", holdout=0.5)
        >>> round(found.model.parameters["yield_force"])
        80
    """
    constraints = Constraints(fixed or {}, bounds or {})
    show = progress or no_progress
    names = [model] if model != "auto" else [start.name] if start else None
    models = models_to_fit(names, [*constraints.fixed, *constraints.bounds])
    with one_blas_thread():
        job = _Job(records, models, constraints, holdout, centre, days, executor, show)
        problems = job.with_enough_samples(models)
        ranking = job.ranked(problems) if start is None else job.from_start(problems[0], start)
        (found,) = job.finished(ranking, 1)
    if start:
        return replace(found, model=replace(found.model, rivals=start.rivals))
    errors = {each.problem.model.name: each.validation_error_percent for each in ranking.best}
    return replace(found, validation_error_percent=errors if model == "auto" else {})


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
    """Fit several models to the same records. That is faster than calling `fit` for each.

    Args:
        records: One `Record`, file or DataFrame, or several.
        models: Their names.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on.
        fixed: Parameters to hold, by name, in the units that `DamperModel.units` gives.
        bounds: The lowest and highest value of parameters, by name, in the same units.
        centre: Give each record its own sensor zeros, and bring all to the first one's.
        days: A label for each record. Those of one day share their sensor zeros.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Fit` under each name. A model that cannot be fitted has its `InputError` there.

    Example:
        >>> fits = mrdamper.fit_each("logs/chirp.csv", ["bingham", "dahl"])
        >>> fits["dahl"].error_percent < fits["bingham"].error_percent
        True
    """
    constraints = Constraints(fixed or {}, bounds or {})
    named = models_to_fit(models)
    found: dict[str, Fit | InputError] = {}
    with one_blas_thread():
        show = progress or no_progress
        job = _Job(records, named, constraints, holdout, centre, days, executor, show)
        problems = []
        for model in named:
            try:
                problems += job.with_enough_samples([model])
            except InputError as error:
                found[model.name] = error
        if problems:
            fits = job.finished(job.ranked(problems, finish_all=True), len(problems))
            found |= {each.model.name: each for each in fits}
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
        needed = {SCREENING_MODEL, *(it for m in models for it in (m.name, m.starts_from) if it)}
        for name in sorted(needed):
            prepare(with_rig(find_model(name)))
        self._started_s = time.perf_counter()
        progress("Checking the records", 0.05)
        if centre or days is None:
            days = range(len(records)) if centre else [None] * len(records)
        training = TrainingSet.of(records, holdout, days, executor)
        check_time_units(records)
        self._training, problem, point = screened(training, executor)
        smoothing = LOOKING_AHEAD if is_biased_by_noise(problem, point) else None
        self._split = ValidationSplit.of(self._training.samples.with_smoothing(smoothing))
        self._simple = self._split.polished(*with_finite_slope(problem, point, constraints))

    def with_enough_samples(self, models: Sequence[Model]) -> list[Problem]:
        samples = self._training.samples
        count = len(samples.shortened(MOST_SAMPLES).scored)
        excitation = self._simple.problem.excitation
        problems = [
            replace(Problem.of(model, samples, self._constraints), excitation=excitation)
            for model in models
        ]
        enough = [p for p in problems if count >= _SAMPLES_FOR_EACH_PARAMETER * len(p.free)]
        if not enough:
            raise InputError(
                f"Too few samples to fit: {count} for the {len(problems[0].free)} parameters of "
                f"{problems[0].model.name}. Give a longer record, or a simpler model."
            )
        return enough

    def ranked(self, problems: Sequence[Problem], finish_all: bool = False) -> Ranking:
        return ranked(
            self._split, self._simple, problems, finish_all, self._executor, self._progress
        )

    def from_start(self, problem: Problem, start: DamperModel) -> Ranking:
        """The rig has the effects that it has in `start`. A parameter that `start` left at its
        default begins in the middle of its start range.
        """
        used = [p for p in start.rig_equations.parameters if start.parameters[p.name] != p.default]
        known = {p.name: start.parameters[p.name] for p in used}
        known |= {FORCE_OFFSET.name: start.force_offset_n}
        problem = problem.with_effects(
            {OWN_ZEROS, *(p.effect for p in used)} & set(problem.optional)
        )
        polished = self._split.polished(problem, scattered(problem, known, 1)[0])
        return Ranking([with_supported_effects(self._split, polished, RIG_EFFECTS)], [])

    def finished(self, ranking: Ranking, count: int) -> list[Fit]:
        """Of the first `count` in the ranking. The very first finds the sensors' zeros for all.

        The time that they have shared is divided as their last polishes' is.
        """
        candidates = ranking.best[:count]
        self._progress(f"Fitting {', '.join(c.problem.model.name for c in candidates)}", 0.7)
        zeros, samples = candidates[0].problem.effects & {OWN_ZEROS}, self._training.samples
        tasks = [
            (c.problem.with_effects(c.problem.effects - {OWN_ZEROS} | zeros).on(samples), c.point)
            for c in candidates
        ]
        problems, solutions, own_s = zip(*mapped(refined, tasks, self._executor), strict=True)
        best = replace(problems[0].damper(solutions[0].values), smoothing=solutions[0].smoothing)
        training = self._training.with_force_zeros(best, bool(zeros), self._executor)
        shares_s = (time.perf_counter() - self._started_s) * np.array(own_s) / sum(own_s)
        fits = []
        for place, (problem, solution) in enumerate(zip(problems, solutions, strict=True)):
            self._progress("Scoring every block", 0.9 + 0.1 * place / len(problems))
            started_s = time.perf_counter()
            found = assess(training, problem, solution, candidates[place], ranking, self._executor)
            seconds = float(shares_s[place]) + time.perf_counter() - started_s
            fits.append(replace(found, fit_seconds=seconds))
        return fits


def models_to_fit(names: Sequence[str] | None, constrained: Iterable[str] = ()) -> list[Model]:
    """Those named; with no names, each that has the `constrained` parameters."""
    known, needed = fittable_models(), set(constrained) - {FORCE_OFFSET.name}
    if unknown := [name for name in names or () if name not in known]:
        raise InputError(
            f"There is no model {unknown[0]!r} to fit. Choose from: {', '.join(known)}."
        )
    if names is not None:
        return [known[name] for name in dict.fromkeys(names)]
    if able := [model for model in known.values() if needed <= {*with_rig(model).parameter_names}]:
        return able
    raise InputError(
        f"No model has a parameter for each of: {', '.join(sorted(needed))}. Name a model with "
        f"{option('model')} to see its parameters."
    )

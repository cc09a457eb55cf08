"""Ranks models, the simplest that the records support first. Each starts from a simpler one.

A filter on the force rounds a loop much as a damper's own creep and compliance do. So where a
filter helps the first, simple model, every other is tried both with it and without.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

from mrdamper.analysis.fitting.effects import filtered_entries, with_filters, with_supported_effects
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import Values, multistart, multistart_each, scattered
from mrdamper.analysis.fitting.validation_split import Candidate, ValidationSplit, penalised
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.registry import find_model
from mrdamper.models.rig import RIG_EFFECTS, with_rig
from mrdamper.progress import Progress
from mrdamper.records.noise import noise_sd

#: A model this many times worse than the best is not polished; or not tried with other effects.
_WORTH_POLISHING, _WORTH_VARYING = 1.3, 1.1
#: A model with this many times the simple model's error is too simple for the damper.
_TOO_SIMPLE = 1.2
#: Beyond what an effect must, each parameter of a richer model must remove this share of the error,
#: and explain a force of so many percent of the spread.
_PRICE, _PARAMETER_PERCENT = 0.002, 0.2
#: Ringing is a second filter on the force, which says nothing for the one model that has it.
_RINGING_PRICE = 0.08
#: A residual that looks white is noise, which no model removes. Above this it may be fast dynamics.
_MOST_NOISE_PERCENT = 2.0


@dataclass(frozen=True, eq=False)
class Ranking:
    """`best` has a candidate for each model that was tried, the chosen one first."""

    best: list[Candidate]
    others: list[Candidate]


def ranked(
    split: ValidationSplit,
    simple: Candidate,
    problems: Sequence[Problem],
    finish_all: bool,
    executor: Executor | None,
    progress: Progress,
) -> Ranking:
    """`simple` shows the delay, and roughly the damper.

    Unless all are to be finished, a model that cannot win is left unfinished or untried.
    """
    progress("Telling the rig from the damper", 0.2)
    bases = _bases(split, simple)
    first = {problem.model.name: problem for problem in problems if not problem.model.starts_from}
    for problem in problems:
        if (name := problem.model.starts_from) and name not in first:
            first[name] = replace(problem, model=with_rig(find_model(name)))
    progress(f"Trying {', '.join(first)}", 0.3)
    same = first.get(simple.problem.model.name)
    tried = [base for base in bases if same and same.constraints == base.problem.constraints]
    entries = [
        e for p in first.values() if p is not same or not tried for e in _entries(p, bases, simple)
    ]
    if tried and not finish_all:
        best = min(tried, key=_cost)
        noise = 100 * noise_sd(best.problem.residuals_at(best.point)[0]) / split.spread_n
        least = min(noise, _MOST_NOISE_PERCENT)
        entries = [entry for entry in entries if _cost_at(entry[0], least) < _cost(best)]
    if entries:
        tried += _searched(split, entries, finish_all, executor)
    progress("Validating the best models", 0.5)
    found = [best for problem in problems for best in _best_of(tried, problem.model.name)]
    for problem in problems:
        for related in _best_of(tried, problem.model.starts_from):
            started, known = _entry(problem, related)
            point = scattered(started, known, 1)[0]
            found.append(_scored(split, (started, point, not problem.model.extends)))
    limit = _TOO_SIMPLE * min(base.error_percent for base in bases)
    able = [each for each in found if each.error_percent <= limit]
    unable = [each for each in found if each not in able]
    if finish_all or not able:
        unable = list(mapped(partial(_without_rig, split), unable, executor))
    able = _varied(split, able, finish_all, executor) if able else []
    return Ranking([*able, *sorted(unable, key=_cost)], tried)


def _without_rig(split: ValidationSplit, candidate: Candidate) -> Candidate:
    """A model that cannot follow the damper would pass off its own faults as the rig's."""
    effects = candidate.problem.effects - RIG_EFFECTS
    problem = replace(candidate.problem, effects=effects, shift_s=0.0)
    return with_supported_effects(split, split.polished(problem, multistart(problem)), RIG_EFFECTS)


def _bases(split: ValidationSplit, simple: Candidate) -> list[Candidate]:
    """The simple model, and the same with filters if they pay."""
    filtered = split.polished(*with_filters(simple.problem, simple.values))
    bases = [simple, filtered] if filtered.penalised_error < simple.penalised_error else [simple]
    # The rig's effects wait for the model that they go with. The others would slow every search.
    return [with_supported_effects(split, base, RIG_EFFECTS) for base in bases]


def _entries(
    problem: Problem, bases: Sequence[Candidate], simple: Candidate
) -> Iterator[tuple[Problem, Values]]:
    """Dahl's model imitates some dampers by false values, which would mislead their own model."""
    if _is_a_curve(problem):  # It imitates that by a false delay or filter.
        plain, known = _entry(problem, simple)
        yield plain, {name: value for name, value in known.items() if name != "delay"}
        yield from filtered_entries(plain, known)
        return
    yield from (_entry(problem, base) for base in bases)
    filtered, known = _entry(problem, bases[-1])
    creeps = "series_damping" in problem.model.parameter_names
    if len(bases) > 1 and filtered.shift_s > 0 and creeps:
        # It imitates creep by a delay beyond the filter's own.
        yield replace(filtered, shift_s=0.0), {**known, "delay": known["delay"] - filtered.shift_s}
    plain, known = _entry(problem, bases[0])
    if known["yield_force"] + known.get("yield_force_gain", 0) <= 0:
        yield plain, {"delay": known["delay"]}  # No search recovers from no friction.


def _is_a_curve(problem: Problem) -> bool:
    """Of force against speed, with no hysteresis."""
    return "rho" not in problem.model.parameter_names


def _entry(problem: Problem, simpler: Candidate) -> tuple[Problem, Values]:
    """With the samples, effects and values of the simpler model."""
    like, values = simpler.problem, simpler.values
    known = {parameter.name: values[parameter.name] for parameter in like.free}
    return replace(problem, samples=like.samples, effects=like.effects, shift_s=like.shift_s), known


def _searched(
    split: ValidationSplit,
    entries: Sequence[tuple[Problem, Values]],
    finish_all: bool,
    executor: Executor | None,
) -> list[Candidate]:
    searches = multistart_each(entries, executor, race=not finish_all)
    rough = [(problem, search) for (problem, _), search in zip(entries, searches, strict=True)]
    tasks = []
    for problem, search in rough:
        # A sharp curve is quick to run, and slow to find its delay.
        is_apart = finish_all or _is_a_curve(problem)
        least = min(it.cost for p, it in rough if p.model is problem.model or not is_apart)
        tasks.append((problem, search.point, search.cost <= _WORTH_POLISHING**2 * least))
    return list(mapped(partial(_scored, split), tasks[::-1], executor))


def _scored(split: ValidationSplit, task: tuple[Problem, Floats, bool]) -> Candidate:
    problem, point, is_promising = task
    return split.polished(problem, point) if is_promising else split.scored(problem, point)


def _varied(
    split: ValidationSplit, found: list[Candidate], finish_all: bool, executor: Executor | None
) -> list[Candidate]:
    """Sorted, once those that may win have their effects. A model that extends one gains most."""
    vary = partial(with_supported_effects, split)
    if finish_all:
        return sorted(mapped(vary, found[::-1], executor), key=_cost)
    found = [vary(each) if each.problem.model.extends else each for each in found]
    limit = _WORTH_VARYING * min(map(_cost, found))
    near = [each for each in found if not each.problem.model.extends and _cost(each) <= limit]
    varied = mapped(vary, near[::-1], executor)
    return sorted([*varied, *(each for each in found if each not in near)], key=_cost)


def _cost(candidate: Candidate) -> float:
    return _cost_at(candidate.problem, candidate.error_percent)


def _cost_at(problem: Problem, error_percent: float) -> float:
    """Of two models that fit as many parameters, the one that has fewer is the simpler."""
    size = len(problem.free) + 0.1 * len(problem.model.parameters)
    price = _PRICE * size + _RINGING_PRICE * ("ring" in problem.effects)
    return math.hypot(
        penalised(problem, error_percent) * math.exp(price),
        _PARAMETER_PERCENT * math.sqrt(size),
    )


def _best_of(candidates: Iterable[Candidate], model: str | None) -> list[Candidate]:
    """One, or none if that model was not tried."""
    return sorted((c for c in candidates if c.problem.model.name == model), key=_cost)[:1]

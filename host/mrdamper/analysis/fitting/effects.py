"""Gives a model the optional effects that the records support, and no others.

To fit the model again with and without each effect would take long. So each change is first tried
on the linearised model, where one run shows what the other parameters can make up for. Only a
change that promises well there is fitted and validated.
"""

import math
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mrdamper.analysis.fitting.levenberg_marquardt import sum_of_squares
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import Values, linearised, multistart_each, scattered
from mrdamper.analysis.fitting.validation_split import Candidate, ValidationSplit, penalised
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.model import Parameter
from mrdamper.models.rig import RIG_EFFECTS
from mrdamper.toolchain.vector_ir import LANES

FILTERS = frozenset({"filter", "lag"})
_OF_THE_RIG = RIG_EFFECTS | {"ring"}
_ROUNDS = 3
#: The period of a filter whose cut-off is ten times the frequency of the motion.
_SLOW_FILTER_RADIANS = 0.2 * math.pi
#: A rig's effect must gain so many standard errors, over the cycles or so many parts.
_STANDARD_ERRORS, _FEWEST_PARTS = 2, 6
#: Unless it changes the error by this factor, which it may do in a chirp's last cycles alone.
_BEYOND_LUCK = 1.5
#: The share of the error that an effect must promise to leave. A filter is slow to fit, and ringing
#: gains more than it promises.
_PROMISING = {"filter": 0.98, "lag": 0.98, "ring": 1.015}
#: A change is fitted to the end if so many iterations bring it within this factor of winning.
_TRIAL_ITERATIONS, _NEAR = 2, 1.03
#: An effect that leaves the error within this factor as it goes needs no new fit.
_UNCHANGED = 1.002
#: The linearised model holds up to so many times the size at which an effect was tried.
_MOST_SCALING = 3.0


class _Change(NamedTuple):
    """`promise` is the penalised error that it should leave, over the present one."""

    promise: float
    effects: frozenset[str]
    is_added: bool
    start: Values
    must_be_steady: bool
    is_promising: bool = False


def with_supported_effects(
    split: ValidationSplit, candidate: Candidate, settled: Collection[str] = ()
) -> Candidate:
    """The `settled` effects stay as they are."""
    undecided = {effect for effect in candidate.problem.optional if effect not in settled}
    for round_number in range(_ROUNDS if undecided else 0):
        is_open = False
        for change in _worth_fitting(candidate, undecided, split.cycles, round_number == 0):
            rival = _changed(split, candidate, change)
            ratio = rival.penalised_error / candidate.penalised_error
            if _is_better(split.cycles, change, ratio, candidate.residuals, rival.residuals):
                # A mass and a delay can prop each other up, so the loss of one reopens the other.
                candidate = rival
                is_open |= change.is_added or change.must_be_steady
            elif not is_open or round_number:  # The first round's changes earn a second chance.
                undecided -= change.effects
        if not is_open:
            break
    return candidate


def _worth_fitting(
    candidate: Candidate, effects: Collection[str], cycles: int, is_first: bool
) -> list[_Change]:
    """The best first. The damper's new effects are fitted as one; the next round drops any idle.

    The seals' friction pays only once the fluid's has made room for it, which the linearised model
    cannot see. So at first it always joins in.
    """
    tried = sorted(_changes(candidate, effects, cycles), key=lambda change: change.promise)
    own = [change for change in tried if change.is_added and not change.effects & _OF_THE_RIG]
    worth = [change for change in tried if change.is_promising and change not in own]
    if any(change.is_promising for change in own):
        own = [it for it in own if it.is_promising or (is_first and "seal" in it.effects)]
        joint = own[0]._replace(
            effects=frozenset().union(*(change.effects for change in own)),
            start={name: value for change in own for name, value in change.start.items()},
        )
        worth.append(joint)
    return sorted(worth, key=lambda change: change.promise)


def with_filters(problem: Problem, values: Values) -> tuple[Problem, Floats]:
    """And a start. The loop's own rounding has stood in for any filter, so it is searched anew."""
    known = {p.name: values[p.name] for p in problem.free if p.unit != "1/mm" and not p.linear}
    entries = filtered_entries(problem, known)
    found = zip(multistart_each(entries, race=True), entries, strict=True)
    search, (problem, _) = min(found, key=lambda pair: pair[0].cost)
    return problem, search.point


def filtered_entries(problem: Problem, known: Values) -> list[tuple[Problem, Values]]:
    """Searches for a filter: any at all, and a slow one, whose lag the shift must not repeat."""
    problem = problem.with_effects(problem.effects | FILTERS)
    period_s = _SLOW_FILTER_RADIANS * problem.excitation.scales.radian_s
    slow = {**known, "filter_share": 1.0, "filter_period": period_s, "filter_damping": 0.7}
    start = problem.values_at(scattered(problem, slow, 1)[0])
    return [(problem, known), (problem.aligned(start), slow)]


def _is_better(cycles: int, change: _Change, ratio: float, before: Floats, after: Floats) -> bool:
    """From the ratio of the penalised errors, and the residuals.

    A delay or a mass readily follows coloured noise, but then gains in some cycles and loses in
    others.
    """
    if not (change.must_be_steady and 1 / _BEYOND_LUCK < ratio < _BEYOND_LUCK):
        return ratio < 1
    parts = max(cycles, _FEWEST_PARTS)
    gains = np.add.reduceat(before**2 - after**2, np.arange(parts) * len(after) // parts)
    chance = _STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(parts)
    if change.is_added:
        return bool(ratio < 1 and gains.mean() > chance)
    return bool(ratio < 1 or gains.mean() > -chance)


def _changed(split: ValidationSplit, candidate: Candidate, change: _Change) -> Candidate:
    problem = _toggled(candidate.problem, change.effects, change.is_added)
    point = problem.point_at({**candidate.values, **change.start})
    if not change.is_added:
        rival = split.scored(problem, point)
        if rival.error_percent < _UNCHANGED * candidate.error_percent:
            return rival
    if "seal_rho" in change.start:
        # Seals that take up their force over a short travel and over a long one are two minima.
        (longest,) = (p.start[0] for p in problem.free if p.name == "seal_rho")
        other = problem.point_at({**candidate.values, **change.start, "seal_rho": longest})
        found = mapped(partial(split.polished, problem), [point, other])
        return min(found, key=lambda rival: rival.error_percent)
    rival = split.polished(problem, point, _TRIAL_ITERATIONS)
    is_near = rival.penalised_error < _NEAR * candidate.penalised_error
    return split.polished(rival.problem, rival.point) if is_near and not rival.converged else rival


def _toggled(problem: Problem, effects: frozenset[str], is_added: bool) -> Problem:
    """A filter's own lag is counted in the delay, so it comes with one."""
    added = effects | {"delay"} if effects & FILTERS else effects
    return problem.with_effects(problem.effects | added if is_added else problem.effects - effects)


def _changes(candidate: Candidate, effects: Collection[str], cycles: int) -> Iterator[_Change]:
    """Each effect's coming or going, tried on the linearised model."""
    problem, values = candidate.problem, candidate.values
    residual, slopes = linearised(problem, candidate.point)
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
    curvature = slopes @ slopes.T + 1e-6 * np.eye(len(slopes))

    def unexplained(rows: Floats, other: Problem) -> Floats:
        """What the parameters that both problems fit cannot make up for."""
        kept = np.array([parameter.name not in other.held for parameter in problem.free])
        steps = np.zeros((len(slopes), len(rows)))
        steps[kept] = np.linalg.solve(curvature[np.ix_(kept, kept)], (slopes @ rows.T)[kept])
        return rows - steps.T @ slopes

    left = unexplained(residual[None], problem)[0]

    def tried(effect: str) -> _Change | None:
        is_added = effect not in problem.effects
        if not (other := _toggled(problem, frozenset({effect}), is_added)).free:
            return None
        new = [p for p in other.model.parameters if p.effect == effect and p.name not in other.held]
        known = {name: value for name, value in values.items() if all(p.name != name for p in new)}
        points = scattered(other, known, LANES * (1 + (len(new) > 2)) if new else 1)
        rows = other.errors_n(other.coordinates.to_values(points))
        if new:
            after, start = _best_addition(other, new, points, unexplained(rows, other) - left, left)
        else:
            after, start = unexplained(rows, other)[0], {}
            after *= _penalty(other, points[0]) / _penalty(problem, candidate.point)
        expected = candidate.error_percent * math.sqrt(after @ after / (left @ left or 1.0))
        promise = penalised(other, expected) / candidate.penalised_error
        needed = _PROMISING.get(effect, 1) if is_added else 1
        # The series models predict measured dampers better with a rig that pays only on the whole.
        must_be_steady = effect in RIG_EFFECTS and (is_added or "series_stiffness" not in values)
        change = _Change(promise, frozenset({effect}), is_added, start, must_be_steady)
        return change._replace(
            is_promising=_is_better(cycles, change, promise / needed, left, after)
        )

    return filter(None, mapped(tried, filter(effects.__contains__, problem.optional)))


def _best_addition(
    problem: Problem, new: list[Parameter], points: Floats, changes: Floats, residual: Floats
) -> tuple[Floats, Values]:
    """The residuals and the values of the best trial. An effect's first parameter is its size."""
    size, absent = new[0].name, new[0].default or 0.0
    least = -_MOST_SCALING * (new[0].search[0] < absent)
    scalings = np.clip(
        -(changes @ residual) / (sum_of_squares(changes) + 1e-300), least, _MOST_SCALING
    )
    trials = residual + scalings[:, None] * changes
    best = int(np.argmin(sum_of_squares(trials)))
    values = problem.values_at(points[best])
    values[size] = absent + scalings[best] * (values[size] - absent)
    return trials[best], {parameter.name: values[parameter.name] for parameter in new}


def _penalty(problem: Problem, point: Floats) -> float:
    return float(problem.rig_penalty(problem.coordinates.to_values(point)).item())

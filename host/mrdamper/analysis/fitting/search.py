"""Finds the best fit with no start values: multistart by successive halving, then a polish."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from mrdamper.analysis.fitting.levenberg_marquardt import LevenbergMarquardt, sum_of_squares
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.registry import find_model
from mrdamper.progress import Progress, no_progress
from mrdamper.toolchain.vector_ir import LANES

#: The starts are compared on about this many samples.
_MULTISTART_SAMPLES = 2500
_SCATTERED_STARTS = 16
#: How many starts enter each round, and for how many iterations.
_ROUNDS = ((4, 4), (2, 8))
_ROUNDS_FROM_SIMPLER = ((6, 2), (3, 2), (2, 3))
_SAMPLES_WORTH_A_THREAD = 2000

Values = Mapping[str, float]


def search_from(problem: Problem, point: Floats) -> LevenbergMarquardt:
    return LevenbergMarquardt(partial(_residuals_at, problem), *problem.coordinates.box(), point)


def multistart(problem: Problem) -> Floats:
    """The most promising point, judged on excerpts of the records."""
    return multistart_each([problem])[0]


def multistart_each(
    problems: Sequence[Problem],
    start_values: Values | None = None,
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> list[Floats]:
    """`start_values` take the place of draws. A model that extends another starts from its fit."""
    start_values = start_values or {}
    first = {p.model.name: p for p in problems if not p.model.extends}
    for problem in problems:
        if (base := problem.model.extends) and base not in first:
            first[base] = problem.as_simpler(find_model(base))
    scattered = [(problem, start_values) for problem in first.values() if problem.free]
    found = _successive_halving(scattered, _ROUNDS, executor, part_of(progress, 0, 0.6))
    extended = []
    for problem in problems:
        if base := problem.model.extends:
            known = first[base].values_at(found[base]) if base in found else start_values
            extended.append((problem, known))
    found |= _successive_halving(
        extended, _ROUNDS_FROM_SIMPLER, executor, part_of(progress, 0.6, 1)
    )
    return [found[problem.model.name] for problem in problems]


def _successive_halving(
    entries: Sequence[tuple[Problem, Values]],
    rounds: Sequence[tuple[int, int]],
    executor: Executor | None,
    progress: Progress,
) -> dict[str, Floats]:
    """Every start of every model is a task of its own."""
    # The largest go first, so that the workers end together.
    short = [(_for_multistart(problem), known) for problem, known in entries[::-1]]
    stage = f"Trying {', '.join(problem.model.name for problem, _ in entries)}"
    searches = list(mapped(_starts, short, executor))
    for place, (kept, iterations) in enumerate(rounds if entries else ()):
        progress(stage, (place + 1) / (len(rounds) + 1))
        going = [search for of_model in searches for search in of_model[:kept]]
        done = list(mapped(partial(_advanced, iterations), going, executor))
        searches = [
            sorted(done[at : at + kept], key=lambda search: search.cost)
            for at in range(0, len(done), kept)
        ]
    return {p.model.name: best[0].point for (p, _), best in zip(short, searches, strict=True)}


def _for_multistart(problem: Problem) -> Problem:
    """A model's extras act at reversals, which a lower rate would blur."""
    if problem.model.extends:
        return problem.shortened(_MULTISTART_SAMPLES)
    return problem.on(problem.samples.decimated(_MULTISTART_SAMPLES))


def _advanced(iterations: int, search: LevenbergMarquardt) -> LevenbergMarquardt:
    return search.run(iterations, 2e-3)


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """For a step that takes the whole from `start` to `stop`."""
    return lambda stage, done: progress(stage, start + (stop - start) * (done or 0.0))


def polish(
    problem: Problem, point: Floats, tolerance: float = 3e-4, iterations: int = 100
) -> LevenbergMarquardt:
    return search_from(problem, point).run(iterations, tolerance)


def _residuals_at(problem: Problem, points: Floats) -> Floats:
    """A large batch is shared among the cores. Rows are independent, so the result is the same."""
    values = problem.coordinates.to_values(points)
    rows = LANES if len(problem.samples) >= _SAMPLES_WORTH_A_THREAD else len(values)
    batches = [values[first : first + rows] for first in range(0, len(values), rows)]
    return np.concatenate(list(mapped(problem.residuals, batches)))


def _starts(entry: tuple[Problem, Values]) -> list[LevenbergMarquardt]:
    """A fixed Latin hypercube over the start ranges of what is not known, the best first."""
    problem, known = entry
    low, high = (
        problem.point_at({p.name: known.get(p.name, p.start[end]) for p in problem.free})
        for end in (0, 1)
    )
    strata = np.tile((np.arange(_SCATTERED_STARTS) + 0.5) / _SCATTERED_STARTS, (len(low), 1))
    points = low + (high - low) * np.random.default_rng(0).permuted(strata, axis=1).T
    if any(parameter.linear and parameter.name not in known for parameter in problem.free):
        points = np.array([_with_linear_part_solved(problem, point) for point in points])
    costs = sum_of_squares(_residuals_at(problem, points))
    return [search_from(problem, point) for point in points[np.argsort(costs)]]


def _with_linear_part_solved(problem: Problem, point: Floats) -> Floats:
    linear = np.array([parameter.linear for parameter in problem.free])
    whole = search_from(problem, point)

    def residuals(linear_parts: Floats) -> Floats:
        points = np.tile(point, (len(linear_parts), 1))
        points[:, linear] = linear_parts
        return whole.residuals(points)

    part = LevenbergMarquardt(residuals, whole.low[linear], whole.high[linear], point[linear])
    solved = point.copy()
    solved[linear] = part.newton_point()
    return solved

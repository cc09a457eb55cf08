"""Finds the law that beats the best steady drive, or finds that none does.

Only the families that win on motions that they never saw are then tuned on them all.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.progress import Progress, no_progress
from mrdamper.structures.dynamics.plant import Variant
from mrdamper.structures.simulation.scenario import Scenario
from mrdamper.structures.simulation.scores import score_names
from mrdamper.structures.simulation.steady import best_steady_share
from mrdamper.structures.simulation.verdict import by_motion, judged
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.excitation import LoadingLike, file_of, loadings_of
from mrdamper.structures.system.law_table import LawTable
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.tuning.contest import cross_validate, search_families
from mrdamper.structures.tuning.families import Table, steady_table
from mrdamper.structures.tuning.goal import Goal
from mrdamper.structures.tuning.problem import SHARES, Problem
from mrdamper.structures.tuning.result import Tuning
from mrdamper.structures.tuning.search import Search, run_generation
from mrdamper.warning import CodedWarning

#: The gains of the best two are seldom further apart than their scatter.
_FINALISTS = 2
_LAST_GENERATIONS = 12
#: The laws that are run exactly are the best for limits that are tighter by these shares.
_MARGINS = (-0.005, 0, 0.003, 0.006, 0.01, 0.02, 0.04, 0.08)


@one_blas_thread()
def tune_system(
    system: Structure | str | Path,
    motions: Sequence[LoadingLike] = (),
    *,
    max_drift_m: float | None = None,
    max_tyre_load: float | None = None,
    seed: int = 0,
    allow_untrusted: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Find the law that beats the best steady drive, or show that none does (docs/tuning.md).

    With a limit, it minimises the acceleration. With none, it minimises the sum of the acceleration
    and the drift, each as a ratio to no damper. For a car, those are comfort and tyre load.

    Args:
        system: A system file, or what `load_structure` made of one.
        motions: Each is a `GroundMotion`, its file, or `AppliedForces`. By default, the system's.
        max_drift_m: A limit on the largest peak drift, in m, as a mean over the motions.
        max_tyre_load: A limit on a car's RMS tyre load, as a share of its weight.
        seed: Draws the search, the sensors' noise and any motions that are made.
        allow_untrusted: Use a model even if it is not trusted.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Tuning`. It says whether a "law" or a "steady" drive is `recommended`, and has that `law`
        and the best law's `gain_percent`.

    Example:
        >>> tuning = mrdamper.tune_system("examples/three-storey.toml")
        >>> tuning.recommended
        'steady'
    """
    structure = system if isinstance(system, Structure) else load_structure(system)
    structure.check_trusted(allow_untrusted)
    limit = _checked_limit(structure, max_drift_m, max_tyre_load)
    given, progress = loadings_of(structure, motions), progress or no_progress
    progress("Running the steady drives", None)
    problem = Problem(structure, given, limit, max_drift_m is not None, seed, executor)
    searches = search_families(problem, seed, progress)
    progress("Scoring each law on the motions that it was not tuned on", None)
    contenders, leaders = cross_validate(problem, searches)
    steady, steady_points = _exactly(problem, _steady_tables(problem), problem.goal(problem.given))
    has_rival = problem.goal(problem.given).share_of_limit(steady_points) <= 1
    ranked = sorted(contenders, key=lambda it: (it.wins, it.meets_limit, it.gain_percent))[::-1]
    best, table, points = ranked[0], steady, steady_points
    if finalists := [it for it in ranked[:_FINALISTS] if it.wins or not has_rival]:
        going = [leaders[contenders.index(it)] for it in finalists]
        tables = _tune_on_all(problem, going, progress)
        law, law_points = _exactly(problem, [*chain(*tables)], problem.goal(problem.all))
        shares = problem.goal(problem.all).share_of_limit(np.array([law_points, steady_points]))
        if shares[0] <= 1:
            best = next(it for it, own in zip(finalists, tables, strict=True) if law in own)
            table, points = law, law_points
        elif not has_rival:
            raise problem.beyond_reach(shares.min())
    progress("Checking the result", None)
    laws = problem.fast.designer.laws(LawTable.of(problem.board | table, "law"))
    warnings = _warnings(problem, laws, seed)
    return Tuning(
        recommended="steady" if table is steady else "law",
        gain_percent=best.gain_percent,
        scatter_percent=best.scatter_percent,
        best_law=best.name,
        contenders=tuple(contenders),
        law=problem.board | table,
        steady_drive=steady["least_drive"],
        steady_meets_limit=bool(has_rival),
        limit=limit,
        motions=tuple(file_of(loading) for loading in given),
        made_motions=len(problem.motions) - len(given),
        structure=replace(structure, law=problem.board | table),
        description=laws[0].describe(structure.drive_unit),
        score_names=score_names(structure, problem.by_drift),
        point=points[problem.given].mean(axis=0),
        steady_point=steady_points[problem.given].mean(axis=0),
        steady_curve=problem.steady[:, problem.given].mean(axis=1),
        warnings=warnings,
    )


def _checked_limit(
    structure: Structure, max_drift_m: float | None, max_tyre_load: float | None
) -> float | None:
    if not structure.max_drives.any():
        raise InputError(
            f"{structure.origin} has no damper that depends on its drive, so there is nothing to "
            "tune. Give one whose model was fitted at two drives or more."
        )
    if max_tyre_load is not None and (max_drift_m is not None or not structure.is_quarter_car):
        raise InputError(
            f"Give one limit: {option('max_tyre_load')} for a [quarter_car], or else "
            f"{option('max_drift')}."
        )
    limit = max_drift_m if max_tyre_load is None else max_tyre_load
    if limit is not None and not 0 < limit < math.inf:
        raise InputError(f"The limit is {limit:g}. Give one above 0.")
    return limit


def _tune_on_all(
    problem: Problem, searches: Sequence[Search], progress: Progress
) -> list[list[Table]]:
    """Each one's best laws, for the limit and for tighter ones."""
    for generation in range(_LAST_GENERATIONS):
        progress("Tuning the best on all the motions", generation / _LAST_GENERATIONS)
        run_generation(searches, problem.fast)
    tables = []
    for search in searches:
        rows = {int(np.argmin(search.goal.cost(np.array(search.points), it))) for it in _MARGINS}
        tables.append(
            [search.family.table(search.places[it], problem.structure) for it in sorted(rows)]
        )
    return tables


def _steady_tables(problem: Problem) -> list[Table]:
    """The same for steady drives, under the given motions. With no limit, it is `simulate`'s."""
    goal = problem.goal(problem.given)
    if goal.limits:
        rows = {int(np.argmin(goal.cost(problem.steady, margin))) for margin in _MARGINS}
        shares = SHARES[sorted({*rows, goal.best(problem.steady)})].tolist()
    else:
        shares = [
            best_steady_share([problem.scenarios[it].scorer().coarse() for it in problem.given])
        ]
    return [steady_table(problem.structure, share) for share in shares]


def _exactly(problem: Problem, tables: Sequence[Table], goal: Goal) -> tuple[Table, Floats]:
    """The best of them, and its points, so that `simulate` will find it within the limit too."""
    points = problem.exact().laws([(table, problem.all) for table in tables])
    best = goal.best(points)
    return tables[best], points[best]


def _warnings(problem: Problem, laws: Sequence[Law], seed: int) -> tuple[CodedWarning, ...]:
    """What `simulate` would say of the controlled case, under each of the given motions."""

    def of(scenario: Scenario) -> Sequence[str]:
        cases = scenario.passive({}, [Variant()])[0]
        (cases["controlled"],) = scenario.controlled(laws, None, [Variant()], seed)
        found = judged(problem.structure, cases, scenario.step_error, True)[1]
        return [*scenario.loading.warnings, *found]

    scenarios = [problem.scenarios[place] for place in problem.given]
    return by_motion([it.loading for it in scenarios], list(mapped(of, scenarios)))

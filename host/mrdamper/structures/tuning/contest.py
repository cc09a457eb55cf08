"""Tunes each family of laws on some of the motions, and scores it on the others."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.progress import Progress
from mrdamper.structures.tuning.goal import gain_over
from mrdamper.structures.tuning.problem import Problem, steady_curve
from mrdamper.structures.tuning.result import Contender
from mrdamper.structures.tuning.search import Search, run_generation

_STRENGTHS = (1.0, 0.8, 1.2)
#: For each axis of a family, shared among the splits.
_GENERATIONS = 12
#: A search does not get below this share of the least that its first generation found.
_REACH = 0.85
#: A search's law may pass its limit by this much, and still count as within it.
_SLACK = 1.01
#: The share of the weight that is on the first score, for each law of a family's curve.
_FRONT_WEIGHTS = np.array([0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.95])


def search_families(problem: Problem, seed: int, progress: Progress) -> list[list[Search]]:
    """For each family, a search on each split. A limit that is out of reach is refused first."""
    goals = [problem.goal_within(split.training) for split in problem.splits]
    families = [
        [Search(family, goal, [seed, place, split]) for split, goal in enumerate(goals)]
        for place, family in enumerate(problem.families)
    ]
    searches = [search for own in families for search in own]
    progress("Trying laws across their ranges", None)
    run_generation(searches, problem.fast)
    shares = [it.goal.share_of_limit(np.array(it.points)).min() for it in searches]
    least = min(*shares, problem.goal(problem.given).share_of_limit(problem.steady).min())
    if _REACH * least > 1:
        raise problem.beyond_reach(least)

    lengths = [_GENERATIONS * search.family.size // len(goals) for search in searches]
    for generation in range(max(lengths)):
        done = sum(min(length, generation) for length in lengths) / sum(lengths)
        progress(f"Searching {len(families)} kinds of law", done)
        going = [it for it, length in zip(searches, lengths, strict=True) if generation < length]
        run_generation(going, problem.fast)
    return families


def cross_validate(
    problem: Problem, families: Sequence[Sequence[Search]]
) -> tuple[list[Contender], list[Search]]:
    """How each family did on motions that it never saw; and its best search, to go on with."""
    structure, splits = problem.structure, problem.splits
    unseen = problem.goal_within(np.concatenate([split.test for split in splits]))
    jobs = [
        (search.family.table(search.best, structure), split.test)
        for searches in families
        for search, split in zip(searches, splits, strict=True)
    ]
    shares = [float(np.mean([it.share_of_limit for it in searches])) for searches in families]
    gains = []
    for strength in _STRENGTHS:
        runner = problem.fast.at_strength(strength)
        steady = problem.steady if strength == 1 else steady_curve(runner)
        # Under each motion, only one law of a family was run.
        laws = runner.laws(jobs).reshape(len(families), len(splits), -1, 2).min(axis=1)
        gains.append(
            [gain_over(steady, law, unseen, it) for law, it in zip(laws, shares, strict=True)]
        )

    contenders, leaders, goal = [], [], problem.goal(problem.all)
    for searches, share, nominal, weaker, stronger in zip(families, shares, *gains, strict=True):
        family = searches[0].family
        places = [it.best for it in searches] + [place for it in searches for place in _front(it)]
        points = problem.fast.laws([(family.table(it, structure), problem.all) for it in places])
        leaders.append(searches[int(np.argmin(goal.cost(points[: len(searches)])))])
        leaders[-1].go_on_for(goal, places, points)
        contenders.append(
            Contender(
                name=family.name,
                gain_percent=nominal.percent,
                scatter_percent=nominal.scatter_percent,
                weaker_gain_percent=weaker.percent,
                stronger_gain_percent=stronger.percent,
                meets_limit=share <= _SLACK,
                front=points[:, problem.given].mean(axis=1),
            )
        )
    return contenders, leaders


def _front(search: Search) -> list[Floats]:
    """The places that would be best with more weight on one score or the other."""
    logarithms = np.log(np.array(search.points)[:, search.goal.motions].mean(axis=1))
    chosen = np.argmin(logarithms @ [_FRONT_WEIGHTS, 1 - _FRONT_WEIGHTS], axis=0)
    return [search.places[row] for row in np.unique(chosen)]

"""Runs laws on the motions, and several searches by CMA-ES (Hansen, 2016) a generation at a time.

The work is split in the same way for any number of workers, so they never change the result.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from cmaes import CMA
from scipy.stats import qmc

from mrdamper.arrays import Floats, Indices
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.structures.laws.design import Designer
from mrdamper.structures.simulation.closed_loop import Controller
from mrdamper.structures.simulation.scores import Scorer
from mrdamper.structures.simulation.trackers import Trackers
from mrdamper.structures.system.law_table import LawTable
from mrdamper.structures.tuning.families import Family, Table
from mrdamper.structures.tuning.goal import Goal
from mrdamper.toolchain.vector_ir import LANES

_FIRST_SAMPLE = 32
_WORST_COST = 1e9
_STIFFNESS = 20
_FIRST_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class Runner:
    """Gives points, which are scores over `units`. `trackers` are each motion's, or shared."""

    designer: Designer
    board: Table
    scorers: Sequence[Scorer]
    trackers: Sequence[Trackers]
    units: Floats
    seed: int
    executor: Executor | None

    def at_strength(self, strength: float) -> "Runner":
        scorers = [
            replace(it, variant=it.variant._replace(strength=strength)) for it in self.scorers
        ]
        return replace(self, scorers=scorers)

    def steady(self, shares: Floats) -> Floats:
        scores = mapped(partial(Scorer.steady, shares=shares), self.scorers, self.executor)
        return np.asarray(np.stack(list(scores), axis=1) / self.units)

    def laws(self, jobs: Sequence[tuple[Table, Indices]]) -> Floats:
        """Each law under its own motions. It scores infinity under the rest, or if unstable."""
        design = partial(_controllers, self.designer, self.trackers, self.board)
        groups = _by_lanes([table for table, _ in jobs])
        designed = [each for group in mapped(design, groups, self.executor) for each in group]
        places, tasks = [], []
        for motion, scorer in enumerate(self.scorers):
            rows = [row for row, (_, own) in enumerate(jobs) if designed[row] and motion in own]
            for batch in _by_lanes(rows):
                places.append((batch, motion))
                tasks.append((scorer, [designed[it][motion % len(self.trackers)] for it in batch]))
        points = np.full((len(jobs), len(self.scorers), 2), np.inf)
        done = mapped(partial(_scores, self.seed), tasks, self.executor)
        for place, scores in zip(places, done, strict=True):
            points[place] = scores
        return np.asarray(points / self.units)


def _by_lanes(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[first : first + LANES] for first in range(0, len(items), LANES)]


def _controllers(
    designer: Designer, trackers: Sequence[Trackers], board: Table, tables: Sequence[Table]
) -> list[list[Controller]]:
    """None for a law that the design or the board would refuse."""
    found = []
    for table in tables:
        try:
            laws = designer.laws(LawTable.of(board | table, "law"))
            found.append([each.controller(laws) for each in trackers])
        except (InputError, np.linalg.LinAlgError):
            found.append([])
    return found


def _scores(seed: int, task: tuple[Scorer, Sequence[Controller]]) -> Floats:
    return task[0].controlled(task[1], seed)


class Search:
    """Of one family, for one goal. It keeps the `places` in the cube that it tried.

    Its first generation is spread evenly, and the best of that is the optimiser's start.
    """

    def __init__(self, family: Family, goal: Goal, seed: Sequence[int]) -> None:
        self.family, self.goal = family, goal
        self.places: list[Floats] = []
        self.points: list[Floats] = []
        self._multiplier = 1.0
        self._random = np.random.default_rng(seed)
        self._optimiser: CMA | None = None

    @property
    def best(self) -> Floats:
        return self.places[self._best_row]

    @property
    def share_of_limit(self) -> float:
        """That of its best."""
        return float(self.goal.share_of_limit(self.points[self._best_row]))

    @property
    def _best_row(self) -> int:
        return int(np.argmin(self.goal.cost(np.array(self.points))))

    def go_on_for(self, goal: Goal, places: list[Floats], points: Floats) -> None:
        """With what the optimiser has learnt, and these in place of all that was tried."""
        self.goal, self.places, self.points = goal, places, list(points)

    def ask(self) -> list[Floats]:
        if self._optimiser is None:
            return list(qmc.Sobol(self.family.size, seed=self._random).random(_FIRST_SAMPLE))
        return [self._optimiser.ask() for _ in range(LANES)]

    def tell(self, places: list[Floats], points: list[Floats]) -> None:
        self.places += [np.clip(place, 0, 1) for place in places]
        self.points += points
        if self._optimiser is None:
            seed = int(self._random.integers(2**31))
            start = places[int(np.argmin(self._lagrangian(np.array(points))))]
            self._optimiser = CMA(start, _FIRST_SPREAD, seed=seed, population_size=LANES)
            return
        # A place outside the cube is run at its edge, and is drawn gently back.
        outside = np.sum((places - np.clip(places, 0, 1)) ** 2, axis=1)
        costs = np.minimum(self._lagrangian(np.array(points)), _WORST_COST) + 0.1 * outside
        self._optimiser.tell(list(zip(places, costs, strict=True)))

    def _lagrangian(self, points: Floats) -> Floats:
        """Augmented, so that it is smooth along a limit. Its multiplier follows the best few."""
        costs = np.log(self.goal.values(points).mean(axis=-1))
        if self.goal.limits:
            excess = np.log(self.goal.share_of_limit(points))
            costs += np.maximum(self._multiplier + _STIFFNESS * excess, 0) ** 2 / (2 * _STIFFNESS)
            usual = np.clip(np.median(excess[np.argsort(costs)[: LANES // 2]]), -0.05, 0.05)
            self._multiplier = max(self._multiplier + _STIFFNESS * usual / 2, 0)
        return np.asarray(costs)


def run_generation(searches: Sequence[Search], runner: Runner) -> None:
    asked = [search.ask() for search in searches]
    jobs = [
        (search.family.table(place, runner.designer.structure), search.goal.motions)
        for search, places in zip(searches, asked, strict=True)
        for place in places
    ]
    points = iter(runner.laws(jobs))
    for search, places in zip(searches, asked, strict=True):
        search.tell(places, list(islice(points, len(places))))

"""A system, its motions and a limit, made ready for a search."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.structures.laws.design import Designer
from mrdamper.structures.simulation.scenario import Scenario
from mrdamper.structures.simulation.scores import ACCELERATION, DRIFT, Scorer
from mrdamper.structures.simulation.steady import steady_shares
from mrdamper.structures.system.excitation import Loading, file_of
from mrdamper.structures.system.law_table import BOARD_KEYS, LawTable
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.tuning.families import families_of
from mrdamper.structures.tuning.goal import Goal, Limit
from mrdamper.structures.tuning.motions import in_folds
from mrdamper.structures.tuning.search import Runner

_SCANNED_SHARES = steady_shares(24)
#: Of the largest drive: the steady drives' curve, filled in between those that were run.
SHARES = steady_shares(500)


class Split(NamedTuple):
    """The places of the motions that a law is tuned on, and of those that it is then scored on."""

    training: Indices
    test: Indices


class Problem:
    """`limit` is on the mean of the first score under the `given` motions.

    `fast` runs laws at a coarse step, all with the tracker of the strongest motion. `steady` has
    the points of the `SHARES`.
    """

    def __init__(
        self,
        structure: Structure,
        given: Sequence[Loading],
        limit: float | None,
        by_drift: bool,
        seed: int,
        executor: Executor | None,
    ) -> None:
        self.structure, self.limit, self.by_drift = structure, limit, by_drift
        self._is_random_road = _is_random_road(structure, given)
        self.motions = in_folds(structure, given, self._is_random_road, seed)
        self.all = np.arange(len(self.motions))
        self.given = np.flatnonzero([motion.is_given for motion in self.motions])
        # Every seed has the road's very spectrum, so the given one is enough to search on.
        folds = np.array([it.is_given if self._is_random_road else it.fold for it in self.motions])
        halves = np.flatnonzero(folds), np.flatnonzero(folds == 0)
        self.splits = [Split(*halves), Split(*halves[::-1])][: 1 if self._is_random_road else 2]
        self.board = {key: it for key, it in (structure.law or {}).items() if key in BOARD_KEYS}
        prepare = partial(Scenario, structure, board=LawTable.of(self.board, "law"))
        self.scenarios = list(mapped(prepare, [it.loading for it in self.motions], executor))
        self._scorers = [replace(it.scorer(), by_drift=by_drift) for it in self.scenarios]

        units = np.array(list(mapped(Scorer.bare, self._scorers, executor)))
        if limit is not None:
            units[:, DRIFT] = 1
        if limit is not None and structure.is_quarter_car:
            units[:, ACCELERATION] = 1
        strongest = max(self.scenarios, key=lambda it: max(e.peak_stroke_mm for e in it.expected))
        designer, coarse = (
            Designer(structure),
            list(mapped(Scorer.coarsest, self._scorers, executor)),
        )
        self.fast = Runner(
            designer, self.board, coarse, [strongest.trackers()], units, seed, executor
        )
        self.families = families_of(designer, max(it.peak_force_n for it in strongest.expected))
        self.steady = steady_curve(self.fast)

    def exact(self) -> Runner:
        """It runs a law just as `simulate` does."""
        trackers = list(mapped(Scenario.trackers, self.scenarios, self.fast.executor))
        return replace(self.fast, scorers=self._scorers, trackers=trackers)

    def goal(self, motions: Indices) -> Goal:
        """For the law that is written. On a random road, it keeps the limit on other seeds too."""
        if self.limit is None:
            return Goal(motions, ())
        limited = [self.given, *[self.all] * self._is_random_road]
        return Goal(motions, [Limit(each, self.limit) for each in limited])

    def goal_within(self, motions: Indices) -> Goal:
        """For these motions alone, with a limit that is the same share of the coil-off score."""
        if self.limit is None:
            return Goal(motions, ())
        coil_off = self.steady[0]
        most = coil_off[motions, DRIFT].mean() / self.goal(self.given).share_of_limit(coil_off)
        return Goal(motions, [Limit(motions, float(most))])

    def beyond_reach(self, least_share: float) -> InputError:
        """`least_share` is the nearest that anything came to the limit."""
        assert self.limit
        name, unit = ("drift", " m") if self.by_drift else ("tyre load", "")
        return InputError(
            f"No law holds the {name} to {self.limit:g}{unit} under these motions: the least that "
            f"was found is {least_share * self.limit:.3g}{unit}. Raise "
            f"{option('max_' + name.replace(' ', '_'))}, or use a stronger damper."
        )


def steady_curve(runner: Runner) -> Floats:
    scanned = runner.steady(_SCANNED_SHARES)
    return np.apply_along_axis(lambda each: np.interp(SHARES, _SCANNED_SHARES, each), 0, scanned)


def _is_random_road(structure: Structure, given: Sequence[Loading]) -> bool:
    road = structure.road
    return bool(road and road.iso_class and [*map(file_of, given)] == [road.motion().origin])

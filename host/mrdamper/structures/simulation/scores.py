"""The two things that a damper trades against each other, and a fast way to run for them alone.

A building has its largest peak drift and its largest peak acceleration. A car has its RMS tyre load
and its comfort. Every array of scores has that pair for its last axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.front_end import COUNT_LIMIT
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.dynamics.plant import Plants, SteadyRun, Variant, batches, run_steadily
from mrdamper.structures.simulation.closed_loop import Controller, run_controlled
from mrdamper.structures.simulation.loop_kernels import NEWTONS
from mrdamper.structures.simulation.ride import comfort_m_s2, tyre_load
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.law_table import LawTable
from mrdamper.structures.system.structure import Structure

DRIFT, ACCELERATION = range(2)

#: A search runs at this many times the converged step, which costs about 1% of a peak.
_COARSENESS = 4
_MOST_CHANGE = 0.015
_MOST_SEARCH_MODES = 24


def score_names(structure: Structure, by_drift: bool = False) -> tuple[str, str]:
    if structure.is_quarter_car:
        return "drift" if by_drift else "tyre load", "comfort"
    return "drift", "acceleration"


def scores_of(structure: Structure, history: History, by_drift: bool = False) -> Floats:
    """`by_drift` judges a car too by its largest peak drift, in place of its tyre."""
    if structure.is_quarter_car and not by_drift:
        first = np.sqrt(np.mean(tyre_load(structure, history) ** 2))
    else:
        first = history.peaks("drift_m").max()
    if structure.is_quarter_car:
        return np.array([first, comfort_m_s2(history)])
    return np.array([first, history.peaks("acceleration_m_s2").max()])


@dataclass(frozen=True, eq=False)
class Scorer:
    """Runs a system under one loading. A run that diverges or trips scores infinity."""

    structure: Structure
    loading: Loading
    board: LawTable
    substeps: int
    stride: int = 1
    variant: Variant = Variant()  # noqa: RUF009
    by_drift: bool = False

    def coarse(self) -> Self:
        substeps = max(self.substeps // _COARSENESS, 1)
        structure = self.structure.with_modes(_MOST_SEARCH_MODES)
        return replace(self, structure=structure, substeps=substeps, stride=substeps)

    def coarsest(self) -> Self:
        """For many runs: with a step that is longer still, if the scores hardly change."""
        scorer, shares = self.coarse(), np.array([0, 0.3, 1])
        wanted = scorer.steady(shares)
        while scorer.substeps > 1:
            longer = replace(scorer, substeps=scorer.substeps // 2, stride=scorer.substeps // 2)
            if not np.allclose(longer.steady(shares), wanted, rtol=_MOST_CHANGE, atol=0):
                break
            scorer = longer
        return scorer

    def bare(self) -> Floats:
        scorer = replace(self, structure=replace(self.structure, dampers=()))
        return np.asarray(scorer.steady(np.zeros(1))[0])

    def steady(self, shares: Floats) -> Floats:
        """With every damper at each of these shares of its largest drive."""
        runs = [SteadyRun(share * self.structure.max_drives, self.variant) for share in shares]
        histories = run_steadily(self.structure, self.loading, self._step_s, runs, self.stride)
        return np.array([self._scores(each) for each in histories])

    def controlled(self, controllers: Sequence[Controller], seed: int) -> Floats:
        """A law that wants more than the load cell's range would trip under a stronger motion."""
        scores, most_n = [], 0.99 * COUNT_LIMIT * controllers[0].scales[:, NEWTONS]
        interval_s = self.stride * self._step_s
        for batch in batches(len(controllers), self.structure, self.loading, interval_s):
            variants = [self.variant] * len(controllers[batch])
            plants = Plants(self.structure, self.loading, self._step_s, variants, self.stride)
            for run in run_controlled(plants, controllers[batch], self.board, seed):
                has_failed = run.tripped_s or (np.abs(run.wanted_n) > most_n).any()
                scores.append(np.full(2, np.inf) if has_failed else self._scores(run.history))
        return np.array(scores)

    @property
    def _step_s(self) -> float:
        return 1 / self.board.rate_hz / self.substeps

    @np.errstate(all="ignore")
    def _scores(self, history: History) -> Floats:
        scores = scores_of(self.structure, history, self.by_drift)
        return np.where(np.isnan(scores), np.inf, scores)

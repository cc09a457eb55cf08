"""What is minimised, under what limit; and what a law gains over the best steady drive.

A *point* is a pair of scores under one motion, in the units that are averaged: the first is what a
limit is on, and the second the acceleration or the comfort. Arrays of them have the axes
[candidate, motion, score].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mrdamper.arrays import Floats, Indices
from mrdamper.structures.simulation.scores import ACCELERATION, DRIFT

#: In a search, to pass a limit by 1% costs as much as this many percent of the goal.
_PENALTY = 8
_CONFIDENCE = 0.95


class Limit(NamedTuple):
    """On the mean of the first score, over these motions."""

    motions: Indices
    most: float


@dataclass(frozen=True)
class Goal:
    """The mean over `motions` of the second score or, with no `limits`, of the sum of the two."""

    motions: Indices
    limits: Sequence[Limit]

    def values(self, points: Floats) -> Floats:
        """For each of its motions."""
        own = points[..., self.motions, :]
        return own[..., ACCELERATION] if self.limits else own.sum(axis=-1)

    def share_of_limit(self, points: Floats) -> Floats:
        shares = [points[..., it.motions, DRIFT].mean(axis=-1) / it.most for it in self.limits]
        return np.asarray(np.max([np.zeros(points.shape[:-2]), *shares], axis=0))

    def cost(self, points: Floats, margin: float = 0.0) -> Floats:
        """For a search: its logarithm, with a penalty for coming within `margin` of a limit."""
        excess = np.maximum(self.share_of_limit(points) * (1 + margin), 1)
        return np.asarray(np.log(self.values(points).mean(axis=-1)) + _PENALTY * np.log(excess))

    def best(self, points: Floats) -> int:
        """Of those within the limits or, if none is, the nearest."""
        excess = np.maximum(self.share_of_limit(points), 1)
        return int(np.lexsort([self.values(points).mean(axis=-1), excess])[0])


class Gain(NamedTuple):
    """In percent of the steady drive's value. `scatter` is how far chance alone could take it."""

    percent: float
    scatter_percent: float


def gain_over(steady: Floats, law: Floats, goal: Goal, tuned_share: float) -> Gain:
    """The law had `tuned_share` of its limit where it was tuned. The steady drives' limit moves
    as far as the law's score has since, so that a law at its limit is compared at an equal score.
    """
    if not np.isfinite(law[goal.motions]).all():
        return Gain(-np.inf, np.inf)
    room = float(goal.share_of_limit(law)) / (min(tuned_share, 1) or 1)
    eased = Goal(goal.motions, [Limit(it.motions, room * it.most) for it in goal.limits])
    rival = goal.values(steady[eased.best(steady)])
    gains = 100 * (rival - goal.values(law)) / rival.mean()
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return Gain(float(gains.mean()), float(stdtrit(len(gains) - 1, _CONFIDENCE) * error))

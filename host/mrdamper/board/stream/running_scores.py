"""One-step scores of a stream, kept as sums so that a run of any length takes no more memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.board.stream.block import Block
from mrdamper.estimators.settings import METHODS
from mrdamper.scores import SETTLING_PREDICTIONS
from mrdamper_core.state import PREDICTED

SCORED = (*METHODS, "persistence")
LABELS = dict(zip(SCORED, ("RLS", "LMS", "Projection", "persistence"), strict=True))

_RECENT_S = 1.0
# A prediction may be of the sample before, and persistence looks back one more.
_UNKNOWN_FORCES = np.full(2, np.nan)


@dataclass(frozen=True)
class Scores:
    """RMSE in N for each of `SCORED`, over the run and over its last second. NaN at first."""

    force_std_n: float
    rmse_n: dict[str, float]
    recent_rmse_n: dict[str, float]


class RunningScores:
    """Scores the estimators and persistence on the same samples."""

    def __init__(self) -> None:
        self._unsettled = SETTLING_PREDICTIONS
        self._next_sample, self._last_forces_n = -1, _UNKNOWN_FORCES
        self._samples, self._mean_n, self._scatter = 0, 0.0, 0.0
        self._scored, self._squares = 0, np.zeros(len(SCORED))
        self._recent_samples: Indices = np.empty(0, np.int64)
        self._recent_squares: Floats = np.empty((len(SCORED), 0))

    def add(self, block: Block) -> None:
        if not len(block):
            return
        self._add_to_spread(block.force_n)
        force_n, before_n = self._predicted_forces(block)
        predicted_n = np.array([*block.predicted_n.values(), before_n])
        usable = np.flatnonzero((block.flags >> 8 & PREDICTED > 0) & np.isfinite(predicted_n[-1]))
        scored = usable[self._unsettled :]
        self._unsettled -= len(usable) - len(scored)
        squares = np.square(predicted_n[:, scored] - force_n[scored])
        self._squares += squares.sum(axis=1)
        self._scored += len(scored)
        samples = np.append(self._recent_samples, scored + block.first)
        oldest = np.searchsorted(samples, self._next_sample - _RECENT_S * block.rate_hz)
        self._recent_samples = samples[oldest:]
        self._recent_squares = np.hstack([self._recent_squares, squares])[:, oldest:]

    def scores(self) -> Scores:
        return Scores(
            force_std_n=(self._scatter / self._samples) ** 0.5 if self._samples else np.nan,
            rmse_n=_root_means(self._squares, self._scored),
            recent_rmse_n=_root_means(self._recent_squares.sum(axis=1), len(self._recent_samples)),
        )

    def _predicted_forces(self, block: Block) -> tuple[Floats, Floats]:
        """The force that each of the block's predictions is of, and the one before that."""
        earlier_n = self._last_forces_n if block.first == self._next_sample else _UNKNOWN_FORCES
        known_n = np.concatenate([earlier_n, block.force_n])
        self._next_sample, self._last_forces_n = block.first + len(block), known_n[-2:]
        first = len(earlier_n) - block.settings.prediction_lag
        return known_n[first:][: len(block)], known_n[first - 1 :][: len(block)]

    def _add_to_spread(self, force_n: Floats) -> None:
        """Chan's update, which a large gas force cannot swamp as it would a sum of squares."""
        shift_n = float(force_n.mean()) - self._mean_n
        share = len(force_n) / (self._samples + len(force_n))
        self._scatter += float(force_n.var()) * len(force_n) + shift_n**2 * self._samples * share
        self._mean_n += shift_n * share
        self._samples += len(force_n)


def recent_rmse_n(blocks: Iterable[Block], end_sample: int) -> dict[str, float]:
    """Over the second before `end_sample`. Blocks begin with the run, or a second earlier still."""
    scores = RunningScores()
    for block in blocks:
        if block.first < end_sample:
            scores.add(block.cut(0, end_sample))
    return scores.scores().recent_rmse_n


def _root_means(squares: Floats, count: float) -> dict[str, float]:
    means = squares / count if count else np.full(len(squares), np.nan)
    return dict(zip(SCORED, np.sqrt(means).tolist(), strict=True))

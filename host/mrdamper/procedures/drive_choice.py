"""Which drive to hold next: all through the range, and most often where the model is least sure."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mrdamper.analysis.fitting.result import Fit
from mrdamper.arrays import Floats
from mrdamper.records.record import Record

#: The range is cut into so many bands, and a round draws so many levels beside its two ends.
_BANDS, _LEVELS_IN_A_ROUND = 8, 7
#: The share of the levels that are spread evenly, since a wrong model can be sure of itself.
_EVEN_SHARE = 0.3
#: Short holds show the coil's lag, and long ones the settled force. They grow with a slow motion.
_SHORTEST_S, _LONGEST_S, _AT_AN_END_S, _SLOW_PERIOD_S = 0.04, 0.3, 0.2, 0.6
_PROBE_SAMPLES = 1500
#: Of a finite difference, in standard errors.
_STEP = 1e-3


class DriveChoice:
    """Another thread may set `weights`, which are the bands', and the motion's `period_s`."""

    def __init__(self, seed: int = 0) -> None:
        self.weights = np.full(_BANDS, 1 / _BANDS)
        self.period_s = 0.0
        self._random = np.random.default_rng(seed)

    def holds(self) -> Iterator[tuple[float, float]]:
        """Without end: a share of the highest drive, and the seconds to hold it."""
        random, edges = self._random, np.linspace(0, 1, _BANDS + 1)
        while True:
            strata = (np.arange(_LEVELS_IN_A_ROUND) + random.random()) / _LEVELS_IN_A_ROUND
            shares = np.interp(strata, np.append(0, np.cumsum(self.weights)), edges)
            holds_s = _SHORTEST_S * (_LONGEST_S / _SHORTEST_S) ** random.random(len(shares))
            ends = [(0.0, _AT_AN_END_S), (1.0, _AT_AN_END_S)]
            for share, hold_s in random.permutation([*zip(shares, holds_s, strict=True), *ends]):
                yield float(share), float(hold_s) * max(self.period_s / _SLOW_PERIOD_S, 1)

    def aim_at(self, fit: Fit) -> None:
        doubts = doubts_by_band(fit)
        if 0 < doubts.sum() < np.inf:
            self.weights = _EVEN_SHARE / _BANDS + (1 - _EVEN_SHARE) * doubts / doubts.sum()


def doubts_by_band(fit: Fit) -> Floats:
    """The variance that the parameters' covariance gives the force, over the force's own.

    Each band's middle drive is held through the last of the fitted motion.
    """
    record, seen = fit.records[0], fit.model.fitted_range
    assert seen and seen.drive
    motion = record.cut(max(len(record) - _PROBE_SAMPLES, 0), len(record))
    drives = (np.arange(_BANDS) + 0.5) / _BANDS * seen.drive[1]
    probes = [replace(motion, drive=np.full(len(motion), drive)) for drive in drives]
    low, high = np.array([(each.low, each.high) for each in fit.problem.free]).T
    sizes = _STEP * np.minimum(np.sqrt(np.abs(np.diag(fit.covariance))), high - low)
    steps = np.where(fit.best - low < high - fit.best, sizes, -sizes)
    return np.array([_doubt(fit, probe, steps) for probe in probes])


def _doubt(fit: Fit, probe: Record, steps: Floats) -> float:
    force_n, *moved_n = (
        fit.problem.damper(values).simulate(probe)
        for values in (fit.best, *(fit.best + np.diag(steps)))
    )
    slopes = (moved_n - force_n) / np.where(steps, steps, 1)[:, None]
    variance = np.sum(fit.covariance * (slopes @ slopes.T)) / len(probe)
    return max(float(variance), 0.0) / (float(force_n.var()) or np.inf)

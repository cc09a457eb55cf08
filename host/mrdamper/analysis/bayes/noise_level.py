"""How large a damper's residuals are: a floor, and a share of the force that it is then giving.

    sd² = floor² + (share × the predicted force's recent root mean square)²

A model that misses by 15 N with the coil off misses by 50 N at full drive, and so should its band.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from mrdamper.arrays import Floats
from mrdamper.records.autoregression import lagged_products
from mrdamper.records.record import Record

#: The parts of the mean variance that may follow the force.
_PARTS = expit(np.linspace(-6, 6, 41))
_SHORTEST_WINDOW = 16


def recent_squares(runs: Sequence[Record], force_n: Floats) -> Floats:
    """The mean square of the force over about one cycle, for unbroken runs that lie end to end."""
    pieces = np.split(force_n, np.cumsum([len(run) for run in runs])[:-1])
    return np.concatenate(
        [
            np.maximum(uniform_filter1d(piece**2, _cycle_samples(run)), 0)
            for run, piece in zip(runs, pieces, strict=True)
        ]
    )


def independent_squares(residual: Floats) -> float:
    """How many independent samples would tell the variance as well (Bartlett 1946)."""
    covariances = lagged_products(residual, residual)
    correlations = covariances[1:] / (covariances[0] or 1)
    return len(residual) / float(1 + 2 * correlations @ correlations)


def _cycle_samples(run: Record) -> int:
    speed = float(np.std(run.velocity_mm_s)) or np.inf
    cycle = 2 * np.pi * run.rate_hz * float(np.std(run.displacement_mm)) / speed
    return max(min(round(cycle), len(run)), _SHORTEST_WINDOW)


@dataclass(frozen=True, eq=False)
class NoiseLevel:
    """The posterior of floor and share, on a grid of their ratio: `odds` sum to 1.

    Where the force never changes its size, the grid stays open, and so does the band elsewhere.
    """

    floors_n: Floats
    shares: Floats
    odds: Floats
    independent: float

    @classmethod
    def of(cls, residual_n: Floats, squares: Floats, independent: float) -> "NoiseLevel":
        """The residuals are worth `independent` uncorrelated ones."""
        mean_square = float(squares.mean()) or 1.0
        variances, scores = np.empty((2, len(_PARTS)))
        for place, part in enumerate(_PARTS):
            shape = 1 - part + part * squares / mean_square
            variances[place] = np.mean(residual_n**2 / shape) + np.finfo(float).tiny
            scores[place] = np.log(variances[place]) + np.mean(np.log(shape))
        return cls(
            np.sqrt(variances * (1 - _PARTS)),
            np.sqrt(variances * _PARTS / mean_square),
            softmax(-independent / 2 * scores),
            independent,
        )

    def sd_n(self, squares: Floats) -> Floats:
        return noise_sd_n(self.floors_n, self.shares, squares, self.odds)

    def draw(self, generator: np.random.Generator, count: int) -> dict[str, Floats]:
        places = generator.choice(len(self.odds), count, p=self.odds)
        scales = np.sqrt(self.independent / generator.chisquare(self.independent, count))
        return {"floor_n": scales * self.floors_n[places], "share": scales * self.shares[places]}


def noise_sd_n(
    floors_n: Floats, shares: Floats, squares: Floats, odds: Floats | None = None
) -> Floats:
    """For each of `squares`, over all the pairs of floor and share."""
    floor, share = (np.average(values**2, weights=odds) for values in (floors_n, shares))
    return np.asarray(np.sqrt(floor + share * squares))

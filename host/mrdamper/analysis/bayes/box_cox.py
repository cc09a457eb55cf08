"""The scale on which each parameter moves.

A ridge that curves in stiffness can be straight in flexibility, and a product of two parameters is
a sum in their logarithms. So each level raises each positive parameter to the power that makes
its samples most nearly normal, jointly (Box and Cox 1964).
"""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Mask

_POWERS = np.array([1.0, 0.5, 0.0, -1.0])  # 0 stands for the logarithm


@dataclass(frozen=True)
class BoxCox:
    powers: Floats

    def forward(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.where(self.powers == 0, np.log(points), points**self.powers)

    def backward(self, scaled: Floats) -> Floats:
        """NaN where no point has that image."""
        with np.errstate(all="ignore"):
            points = np.where(self.powers == 0, np.exp(scaled), scaled ** (1 / self.powers))
        return np.where((scaled > 0) | np.isin(self.powers, (0, 1)), points, np.nan)

    def log_slopes(self, points: Floats) -> Floats:
        """The logarithm of the derivative of `forward`, for each entry."""
        with np.errstate(all="ignore"):
            slopes = (self.powers - 1) * np.log(points)
        factors = np.abs(np.where(self.powers == 0, 1, self.powers))
        return np.asarray(np.where(self.powers == 1, 0, slopes) + np.log(factors))


def choose_box_cox(points: Floats, weights: Floats, positive: Mask) -> BoxCox:
    size = points.shape[1]
    free = positive & (points > 0).all(axis=0)
    options = [BoxCox(np.where(free, power, 1.0)) for power in _POWERS]
    columns = np.hstack([option.forward(points) for option in options])
    slopes = np.concatenate([weights @ option.log_slopes(points) for option in options])
    with np.errstate(all="ignore"):
        covariance = np.cov(columns.T, aweights=weights, bias=True)

    def score(choice: tuple[int, ...]) -> float:
        chosen = np.array(choice) * size + np.arange(size)
        with np.errstate(all="ignore"):
            sign, log_volume = np.linalg.slogdet(covariance[np.ix_(chosen, chosen)])
        return float(slopes[chosen].sum() - log_volume / 2) if sign > 0 else -np.inf

    # A ridge straightens only when all its parameters change scale together: start from those.
    best = max(((option,) * size for option in range(len(options))), key=score)
    for place in 2 * list(np.flatnonzero(free)):
        trials = [(*best[:place], option, *best[place + 1 :]) for option in range(len(options))]
        best = max([best, *trials], key=score)
    return BoxCox(np.where(free, _POWERS[list(best)], 1.0))

"""The scores that every method is judged by (docs/methods.md)."""

import math
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats

#: One-step scores leave out this many first predictions, while the estimators converge.
SETTLING_PREDICTIONS = 100
#: A free run that misses by more than this gets a warning.
POOR_ERROR_PERCENT = 30
_TIE_SHARE, _TIE_POINTS = 0.02, 0.05


@dataclass(frozen=True)
class Score:
    """A model's force against the measured one. Scores add, so no long array is ever joined.

    The sums of squares and products are about the means. With no samples, every figure is NaN.
    """

    samples: int = 0
    model_mean_n: float = 0.0
    measured_mean_n: float = 0.0
    model_squares: float = 0.0
    measured_squares: float = 0.0
    products: float = 0.0
    error_squares: float = 0.0

    @classmethod
    def of(cls, model_n: Floats, measured_n: Floats) -> "Score":
        if not len(measured_n):
            return cls()
        means_n = float(model_n.mean()), float(measured_n.mean())
        x, y, error = model_n - means_n[0], measured_n - means_n[1], model_n - measured_n
        sums = (np.einsum("i,i", *pair) for pair in ((x, x), (y, y), (x, y), (error, error)))
        return cls(len(measured_n), *means_n, *map(float, sums))

    def __add__(self, other: "Score") -> "Score":
        """By Chan, Golub and LeVeque's update of a variance."""
        samples = self.samples + other.samples
        share = other.samples / (samples or 1)
        x, y = other.model_mean_n - self.model_mean_n, other.measured_mean_n - self.measured_mean_n
        return Score(
            samples,
            self.model_mean_n + share * x,
            self.measured_mean_n + share * y,
            self.model_squares + other.model_squares + x * x * self.samples * share,
            self.measured_squares + other.measured_squares + y * y * self.samples * share,
            self.products + other.products + x * y * self.samples * share,
            self.error_squares + other.error_squares,
        )

    @property
    def rmse_n(self) -> float:
        return math.sqrt(self.error_squares / (self.samples or math.nan))

    @property
    def error_percent(self) -> float:
        """The RMSE as a percentage of the measured force's spread; NaN if it has none."""
        return 100 * math.sqrt(self.error_squares / (self.measured_squares or math.nan))

    @property
    def strength(self) -> float:
        """The factor on the model's force that fits best, along with `offset_n`."""
        return self.products / (self.model_squares or math.nan)

    @property
    def offset_n(self) -> float:
        return self.measured_mean_n - self.strength * self.model_mean_n

    @property
    def shape_error_percent(self) -> float:
        """The error that is left with that strength and offset."""
        explained = self.strength * self.products / (self.measured_squares or math.nan)
        return 100 * math.sqrt(abs(1 - explained))


def rmse(predicted: Floats, measured: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - measured))))


def ties_with(error_percent: float, best_percent: float) -> bool:
    """Whether a model is as good as the best, so that the simpler of the two should be taken."""
    return error_percent <= best_percent * (1 + _TIE_SHARE) + _TIE_POINTS < math.inf

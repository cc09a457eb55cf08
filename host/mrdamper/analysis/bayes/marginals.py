"""Each parameter's interval, and whether the data have determined it."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.tables import Column

#: An identifiable parameter has one peak, and keeps less than this share of the prior's spread.
IDENTIFIABLE_SPREAD = 0.5
_LEAST_PEAK = 0.05


@dataclass(frozen=True)
class Marginal:
    """`spread_kept` is the posterior's spread over the prior's, on the scale where that is flat."""

    name: Annotated[str, Column("parameter")]
    unit: Annotated[str, Column("unit")]
    mean: Annotated[float, Column("mean", lambda it: it.rounded(it.mean))]
    sd: Annotated[float, Column("sd", lambda it: it.rounded(it.sd))]
    q05: Annotated[float, Column("5%", lambda it: it.rounded(it.q05))]
    median: float
    q95: Annotated[float, Column("95%", lambda it: it.rounded(it.q95))]
    identifiable: Annotated[bool, Column("determined", lambda it: it.verdict)]
    spread_kept: float
    separate_peaks: bool

    @property
    def verdict(self) -> str:
        """A short answer to: have the data determined it?"""
        if self.identifiable:
            return "yes"
        return "separate peaks" if self.separate_peaks else "poorly"

    def rounded(self, value: float) -> str:
        """To the second digit of the standard deviation, as one would quote it."""
        places = 1 - math.floor(math.log10(self.sd)) if self.sd > 0 else 6
        return f"{value:.{max(places, 0)}f}" if places < 10 else f"{value:.6g}"


def summarise(name: str, unit: str, samples: Floats, prior_samples: Floats) -> Marginal:
    # Few knots: between neighbouring draws, a narrow posterior would see only their noise.
    knots = np.linspace(0, 1, 41)
    flat = np.interp(samples, np.quantile(prior_samples, knots), knots)
    kept = float(np.std(flat) * np.sqrt(12))
    peaks = _has_separate_peaks(samples)
    q05, median, q95 = map(float, np.quantile(samples, [0.05, 0.5, 0.95]))
    mean, sd = float(np.mean(samples)), float(np.std(samples))
    identifiable = kept < IDENTIFIABLE_SPREAD and not peaks
    return Marginal(name, unit, mean, sd, q05, median, q95, identifiable, kept, peaks)


def _has_separate_peaks(samples: Floats) -> bool:
    """Whether some stretch holds samples ten times more thinly than a stretch on either side."""
    widths = np.diff(np.quantile(samples, np.linspace(0, 1, 51)))
    span = round(_LEAST_PEAK * len(widths))
    smooth = np.convolve(widths, np.ones(span) / span, mode="valid")
    return any(
        widths[at] > 10 * max(smooth[: at - span + 1].min(), smooth[at + 1 :].min()) > 0
        for at in range(span, len(widths) - span)
    )


def crowded_bound(samples: Floats, low: float, high: float) -> float | None:
    """The bound of a flat prior that the data push against, if there is one."""
    mean, sd = float(np.mean(samples)), float(np.std(samples))
    if sd * np.sqrt(12) < IDENTIFIABLE_SPREAD * (high - low):
        for bound in (low, high):
            if abs(mean - bound) < 1.6 * sd:
                return bound
    return None

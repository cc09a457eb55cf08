"""Cycles on one grid of phases, so that any frequency is read alike and loops can be averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated

import numpy as np
from scipy.interpolate import CubicSpline

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.tables import Column

PHASES = 120
# Velocity is a difference over a thirtieth of a cycle: single steps would give noise's peaks.
_REACH = 2
#: The time of a peak is the centroid of this top share of it, which noise barely moves.
CAP_SHARE = 0.25
# A parabola through ±18° averages the noise, and takes nothing off the top of a sine.
_NEAR = np.arange(-6, 7)


@dataclass(frozen=True, eq=False)
class MeanLoop:
    """A level's cycles, averaged phase by phase from the peak of displacement.

    `force_sd_n` is the scatter from cycle to cycle, and NaN for a single cycle.
    """

    displacement_mm: Annotated[Floats, Column("displacement (mm)")]
    velocity_mm_s: Annotated[Floats, Column("velocity (mm/s)")]
    force_n: Annotated[Floats, Column("force (N)")]
    force_sd_n: Annotated[Floats, Column("force sd (N)")]


@dataclass(frozen=True, eq=False)
class Phased:
    """A row for each cycle, and a column for each phase. A cell is the mean over its width."""

    displacement_mm: Floats
    velocity_mm_s: Floats
    force_n: Floats

    @classmethod
    def of(cls, run: Record, starts: Floats, periods: Floats) -> "Phased":
        """`starts` and `periods` are in samples, with their fraction."""
        widths = periods[:, None] / PHASES
        edges = starts[:, None] + widths * np.arange(-_REACH - 0.5, PHASES + _REACH)

        def cell_means(values: Floats) -> Floats:
            mean = values.mean()
            integral = CubicSpline(np.arange(len(values)), values - mean).antiderivative()
            return np.asarray(np.diff(integral(edges)) / widths + mean)

        x, inner = cell_means(run.displacement_mm), slice(_REACH, -_REACH)
        velocity = (x[:, 2 * _REACH :] - x[:, : -2 * _REACH]) * run.rate_hz / (2 * _REACH * widths)
        return cls(x[:, inner], velocity, cell_means(run.force_n)[:, inner])

    @classmethod
    def joined(cls, parts: "Sequence[Phased]") -> "Phased":
        return cls(*(np.vstack([getattr(it, each.name) for it in parts]) for each in fields(cls)))

    def part(self, rows: slice) -> "Phased":
        return Phased(self.displacement_mm[rows], self.velocity_mm_s[rows], self.force_n[rows])

    def peak_speed(self) -> Floats:
        """Either way. The single fastest cell would have the noise's peak on top."""
        speed = np.abs(self.velocity_mm_s)
        return _parabola_at(speed, speed.argmax(axis=1).astype(np.float64))

    def force_range_n(self) -> Floats:
        """Of the force smoothed by the parabolas, which has little noise and no sharp peak."""
        weights = np.linalg.pinv(np.vander(_NEAR, 3))[-1]
        parts = zip(_NEAR.tolist(), weights, strict=True)
        return np.asarray(np.ptp(sum(w * np.roll(self.force_n, by, 1) for by, w in parts), axis=1))

    def at_peak_speed(self, direction: int) -> tuple[Floats, Floats]:
        """Velocity and force where the damper extends fastest, or with -1 compresses."""
        speed = direction * self.velocity_mm_s
        phase = _centroid(speed - (1 - CAP_SHARE) * speed.max(axis=1, keepdims=True))
        return _parabola_at(self.velocity_mm_s, phase), _parabola_at(self.force_n, phase)

    def at_dead_centres(self) -> tuple[Floats, Floats]:
        """The force where the motion turns, fully extended and fully compressed."""
        depth = self.displacement_mm.min(axis=1, keepdims=True) - self.displacement_mm
        phase = _centroid(depth + CAP_SHARE * np.ptp(self.displacement_mm, axis=1, keepdims=True))
        before, after = _cells(self.force_n, phase.astype(np.int64)[:, None] + [0, 1]).T
        return self.force_n[:, 0], before + (after - before) * (phase % 1)

    def departure_from_sine(self) -> Floats:
        """The RMS of the displacement beyond its fundamental, as a share of the whole."""
        power = np.abs(np.fft.rfft(self.displacement_mm)[:, 1:]) ** 2
        return np.asarray(np.sqrt(power[:, 1:].sum(axis=1) / power.sum(axis=1)))

    def mean_loop(self) -> MeanLoop:
        several = len(self.force_n) > 1
        return MeanLoop(
            self.displacement_mm.mean(axis=0),
            self.velocity_mm_s.mean(axis=0),
            self.force_n.mean(axis=0),
            self.force_n.std(axis=0, ddof=1) if several else np.full(PHASES, np.nan),
        )


def _centroid(heights: Floats) -> Floats:
    """Of what lies above zero in each row, in cells."""
    weights = np.maximum(heights, 1e-300)
    return np.asarray(weights @ np.arange(PHASES) / weights.sum(axis=1))


def _cells(values: Floats, columns: np.ndarray) -> Floats:
    return np.take_along_axis(values, columns % PHASES, axis=1)


def _parabola_at(values: Floats, phase: Floats) -> Floats:
    nearest = np.rint(phase).astype(np.int64)
    terms = np.polynomial.polynomial.polyfit(_NEAR, _cells(values, nearest[:, None] + _NEAR).T, 2)
    return np.asarray(np.polynomial.polynomial.polyval(phase - nearest, terms, tensor=False))

"""The newest samples as columns to plot against time, and against each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.joining import join_blocks
from mrdamper.estimators.settings import METHODS
from mrdamper_core.state import MOVING, PREDICTED

#: In the order in which they are drawn.
FORCES = ("reachable_n", "wanted_n", "force_n")
COLUMNS = ("time_s", "displacement_mm", "velocity_mm_s", *FORCES, "drive", *METHODS)
WINDOWS_S = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0)
MOST_POINTS = 3000

_FEWEST_CYCLES, _MOST_CYCLES = 2, 7
#: Velocity is a central difference over this part of a cycle each way, which costs it 0.07%.
_VELOCITY_SPAN = 0.01


@dataclass(frozen=True)
class Traces:
    """Time counts up to 0, and a lost sample is NaN. `cycles` is None if it cannot be told."""

    columns: dict[str, Floats]
    cycles: int | None

    @property
    def is_controlled(self) -> bool:
        """Whether any of its samples is."""
        return bool(np.isfinite(self.columns["wanted_n"]).any())

    def better_window_s(self, window_s: float) -> float:
        """One step towards a window that holds a few cycles."""
        place = WINDOWS_S.index(window_s)
        if self.cycles is not None:
            place += (self.cycles < _FEWEST_CYCLES) - (self.cycles > _MOST_CYCLES)
        return WINDOWS_S[min(max(place, 0), len(WINDOWS_S) - 1)]


def traces_of(blocks: Sequence[Block], end_sample: int, window_s: float) -> Traces:
    """The `window_s` before `end_sample`, with the delay between the channels taken out."""
    blocks = _within(blocks, end_sample, window_s)
    if not blocks:
        return Traces({name: np.empty(0) for name in COLUMNS}, None)
    joined = join_blocks(blocks)
    rate_hz, length = joined.rate_hz, max(round(window_s * joined.rate_hz), 3)
    places = np.concatenate([np.arange(len(each)) + each.first for each in blocks])
    places -= end_sample - length
    is_shown = (places >= 0) & (places < length)

    def spread(values: Floats | None) -> Floats:
        column = np.full(length, np.nan)
        if values is not None:
            column[places[is_shown]] = values[is_shown]
        return column

    time_s = np.arange(1 - length, 1) / rate_hz
    displacement_mm = spread(joined.displacement_mm)
    cycles = _cycles_in(displacement_mm)
    if delay_s := joined.calibration.force_delay_s:
        displacement_mm = np.interp(time_s - delay_s, time_s, displacement_mm, np.nan, np.nan)
    reach = max(int(_VELOCITY_SPAN * length / max(cycles, _FEWEST_CYCLES)), 1)
    is_predicted = joined.flags >> 8 & PREDICTED > 0
    columns = {
        "time_s": time_s,
        "displacement_mm": displacement_mm,
        "velocity_mm_s": _slope(displacement_mm, reach) * rate_hz,
        "force_n": spread(joined.force_n),
        "wanted_n": spread(joined.wanted_force_n),
        "reachable_n": spread(joined.reachable_force_n),
        "drive": spread(joined.drive),
    }
    lag = joined.settings.prediction_lag
    for method, predicted_n in joined.predicted_n.items():
        column = spread(np.where(is_predicted, predicted_n, np.nan))
        columns[method] = np.append(column[lag:], np.full(lag, np.nan))
    kept = _extremes(columns["force_n"])
    can_tell = places[0] <= 0 and joined.flags[-1] >> 8 & MOVING
    return Traces(
        {name: each[kept] for name, each in columns.items()}, cycles if can_tell else None
    )


def _within(blocks: Sequence[Block], end_sample: int, window_s: float) -> list[Block]:
    """Only those with the newest calibration, so that they convert to units in one go."""
    found: list[Block] = []
    for block in reversed(blocks):
        if block.first >= end_sample:
            continue
        is_too_old = block.end_sample <= end_sample - window_s * block.rate_hz
        if is_too_old or (found and block.calibration != found[0].calibration):
            break
        found.append(block)
    return found[::-1]


def _cycles_in(displacement_mm: Floats) -> int:
    known = np.isfinite(displacement_mm)
    swing_mm = np.where(known, displacement_mm - displacement_mm[known].mean(), 0)
    return int(np.argmax(np.abs(np.fft.rfft(swing_mm))))


def _slope(values: Floats, reach: int) -> Floats:
    slope = np.full(len(values), np.nan)
    slope[reach:-reach] = (values[2 * reach :] - values[: -2 * reach]) / (2 * reach)
    return slope


def _extremes(force_n: Floats) -> np.ndarray | slice:
    """Few enough samples to draw, among them every peak and every gap (`argmin` finds NaN)."""
    if len(force_n) <= MOST_POINTS:
        return slice(None)
    size = -(-2 * len(force_n) // MOST_POINTS)
    first = len(force_n) % size
    buckets = force_n[first:].reshape(-1, size)
    starts = first + size * np.arange(len(buckets))
    return np.union1d(starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1))

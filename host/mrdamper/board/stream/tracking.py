"""How closely the force has followed the law."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrdamper.arrays import Floats, Mask
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import ControlStarted
from mrdamper.scores import Score
from mrdamper.warning import CodedWarning
from mrdamper_core import messages
from mrdamper_core.state import MOVING

#: The strength is found in this time. It is scored only until there is a second after it.
_ADAPTING_S = 2.0
_STARTING_S = 0.2
#: The tracker usually misses by 2 to 12%, and switching the coil on and off by 20 to 30%.
_POOR_PERCENT = 15.0
_MOSTLY_PERCENT = 50.0
#: A drive that has been at its least or its most for this long is waiting for the coil.
_WAITING_S = 0.006

Cause = Literal["coil", "power", "model"]
_EXPLANATIONS: dict[Cause, str] = {
    "coil": "The coil's speed is the cause: most of the miss came while the drive was already at "
    "its least or its most. Use a slower motion, a smoother law, or a current driver.",
    "power": "The limit on the coil's mean power is the cause. Raise it, or ask for less force.",
    "model": "The model is the cause: the drive had room, and was set wrongly. Have the damper "
    "identified under this motion, and check the load cell for noise.",
}


@dataclass(frozen=True, kw_only=True)
class Tracking:
    """Over the samples in which the damper moved. With none, the errors are NaN.

    The reachable force is the wanted one, clipped between those with the coil off and at its
    maximum, as the board estimates them. `error_percent` is the RMS error against it, over its
    standard deviation. `seconds` and `mean_drive` count rest too.

    `cause` is what most of the error comes from: the "coil" for its speed, the limit on its
    "power", or else the "model".
    """

    seconds: float
    error_percent: float
    rmse_n: float
    out_of_reach_percent: float
    power_limited_percent: float
    mean_drive: float
    cause: Cause | None

    @property
    def warnings(self) -> list[CodedWarning]:
        found = {
            "poor-tracking": self.error_percent > _POOR_PERCENT
            and self.cause
            and f"The force missed the reachable one by {self.error_percent:.0f}% of its spread. "
            + _EXPLANATIONS[self.cause],
            "out-of-reach": self.out_of_reach_percent > _MOSTLY_PERCENT
            and f"The wanted force was out of the damper's reach {self.out_of_reach_percent:.0f}% "
            "of the time. A damper can only resist, with a force between those of its coil off "
            "and at its maximum.",
            "power-limited": self.power_limited_percent > 0
            and f"The limit on the coil's mean power held the drive down "
            f"{self.power_limited_percent:.2g}% of the time.",
        }
        return [CodedWarning(code, message) for code, message in found.items() if message]

    def summary(self) -> str:
        if math.isnan(self.error_percent):
            return f"{self.seconds:.4g} s under control, with no motion to score"
        return (
            f"{self.seconds:.4g} s under control: error {self.error_percent:.1f}% "
            f"({self.rmse_n:.3g} N), and out of reach {self.out_of_reach_percent:.0f}% of the time"
        )


class TrackingScore:
    """Running sums, so that a run may be of any length."""

    def __init__(self) -> None:
        self._started = -math.inf
        self._rate_hz = math.inf
        self._samples, self._drive_sum = 0, 0.0
        # While adapting, and after. The counts are of samples out of reach, and held down by power.
        self._scores, self._counts = [Score(), Score()], np.zeros((2, 2))
        self._squares_by_cause = np.zeros((2, len(_EXPLANATIONS)))
        self._least_drive, self._most_drive = math.inf, -math.inf
        self._earlier_drive: Floats = np.empty(0)

    def add(self, block: Block) -> None:
        for event in block.events:
            if isinstance(event, ControlStarted):
                self._started = event.sample
        wanted_n, reachable_n = block.wanted_force_n, block.reachable_force_n
        if wanted_n is None or reachable_n is None or (drive := block.commanded_drive) is None:
            return
        is_controlled = ~np.isnan(wanted_n)
        self._rate_hz = block.rate_hz
        self._samples += int(is_controlled.sum())
        self._drive_sum += float(np.nansum(drive))
        since_s = block.time_s - self._started / block.rate_hz
        is_scored = is_controlled & ((block.flags >> 8) & MOVING > 0) & (since_s >= _STARTING_S)
        flags = np.array([wanted_n != reachable_n, block.flags & messages.POWER_LIMITED > 0])
        causes = np.where(flags[1], 1, np.where(self._waits_for_coil(drive), 0, 2))
        parts = (since_s >= _ADAPTING_S).astype(int)
        for part in set(parts.tolist()):
            chosen = is_scored & (parts == part)
            self._scores[part] += Score.of(block.force_n[chosen], reachable_n[chosen])
            self._counts[part] += flags[:, chosen].sum(axis=1)
            squares = (block.force_n[chosen] - reachable_n[chosen]) ** 2
            self._squares_by_cause[part] += np.bincount(causes[chosen], squares, len(_EXPLANATIONS))

    def _waits_for_coil(self, drive: Floats) -> Mask:
        """For each sample, whether those just before it had the least or the most drive so far."""
        self._least_drive = np.fmin.reduce(drive, initial=self._least_drive)
        self._most_drive = np.fmax.reduce(drive, initial=self._most_drive)
        count = math.ceil(_WAITING_S * self._rate_hz)
        drives = np.concatenate([np.full(count, np.nan), self._earlier_drive, drive])
        self._earlier_drive = drives[-count:]
        before = sliding_window_view(drives, count)[-len(drive) - 1 : -1]
        ends = ((before == end).all(axis=1) for end in (self._least_drive, self._most_drive))
        return np.asarray(np.logical_or(*ends))

    def tracking(self) -> Tracking:
        first = int(self._scores[1].samples >= self._rate_hz)
        score = sum(self._scores[first:], Score())
        percents = 100 * self._counts[first:].sum(axis=0) / (score.samples or math.nan)
        squares = self._squares_by_cause[first:].sum(axis=0)
        return Tracking(
            seconds=self._samples / self._rate_hz,
            error_percent=score.error_percent,
            rmse_n=score.rmse_n,
            out_of_reach_percent=float(percents[0]),
            power_limited_percent=float(percents[1]),
            mean_drive=self._drive_sum / (self._samples or math.nan),
            cause=[*_EXPLANATIONS][squares.argmax()] if squares.any() else None,
        )


def tracking_of(blocks: Iterable[Block]) -> Tracking:
    """Of live blocks, or a recording's."""
    score = TrackingScore()
    for block in blocks:
        score.add(block)
    return score.tracking()

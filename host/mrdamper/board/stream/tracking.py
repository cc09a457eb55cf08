"""How closely the force has followed the law."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import ControlStarted
from mrdamper.scores import Score
from mrdamper.warning import CodedWarning
from mrdamper_core import messages
from mrdamper_core.state import MOVING

#: The strength is found in this time. It is scored only until there is a second after it.
_ADAPTING_S = 2.0
_STARTING_S = 0.2
#: Switching the coil on and off by the error's sign misses by 20 to 30%.
_POOR_PERCENT = 35.0
_MOSTLY_PERCENT = 50.0


@dataclass(frozen=True, kw_only=True)
class Tracking:
    """Over the samples in which the damper moved. With none, the errors are NaN.

    The reachable force is the wanted one, clipped between those with the coil off and at its
    maximum, as the board estimates them. `error_percent` is the RMS error against it, over its
    standard deviation. `seconds` and `mean_drive` count rest too.
    """

    seconds: float
    error_percent: float
    rmse_n: float
    out_of_reach_percent: float
    power_limited_percent: float
    mean_drive: float

    @property
    def warnings(self) -> list[CodedWarning]:
        found = {
            "poor-tracking": self.error_percent > _POOR_PERCENT
            and f"The force missed the reachable one by {self.error_percent:.0f}% of its spread. "
            "The motion may be too fast for the coil, or the model may not suit this damper.",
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
        parts = (since_s >= _ADAPTING_S).astype(int)
        for part in set(parts.tolist()):
            chosen = is_scored & (parts == part)
            self._scores[part] += Score.of(block.force_n[chosen], reachable_n[chosen])
            self._counts[part] += flags[:, chosen].sum(axis=1)

    def tracking(self) -> Tracking:
        first = int(self._scores[1].samples >= self._rate_hz)
        score = sum(self._scores[first:], Score())
        percents = 100 * self._counts[first:].sum(axis=0) / (score.samples or math.nan)
        return Tracking(
            seconds=self._samples / self._rate_hz,
            error_percent=score.error_percent,
            rmse_n=score.rmse_n,
            out_of_reach_percent=float(percents[0]),
            power_limited_percent=float(percents[1]),
            mean_drive=self._drive_sum / (self._samples or math.nan),
        )


def tracking_of(blocks: Iterable[Block]) -> Tracking:
    """Of live blocks, or a recording's."""
    score = TrackingScore()
    for block in blocks:
        score.add(block)
    return score.tracking()

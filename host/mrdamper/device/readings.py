"""A short look at a board's channels, for calibrating and diagnosing. All is in counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.device.block import Block
from mrdamper.device.connection import Connection
from mrdamper.device.description import Channel
from mrdamper.device.joining import join_blocks
from mrdamper.errors import RunError
from mrdamper_core.messages import CHANNELS

_FEWEST_SAMPLES = 40
# A channel moves if it varies this much more than its noise, and by this share of its range.
_MOTION_IN_NOISE = 10
_MOTION_SHARE = 2e-4


@dataclass(frozen=True, eq=False)
class Reading:
    """One channel, over an unbroken run of samples."""

    name: str
    channel: Channel
    counts: Floats
    rate_hz: float

    @property
    def span(self) -> int:
        return self.channel.high - self.channel.low

    @property
    def mean(self) -> float:
        return float(self.counts.mean())

    @property
    def mean_error(self) -> float:
        """From the means of ten parts, so drift counts too. Never below a count's rounding."""
        parts = [part.mean() for part in np.array_split(self.counts, 10)]
        return max(float(np.std(parts, ddof=1)) / 10**0.5, 12**-0.5)

    @property
    def clipped(self) -> int:
        return int(np.sum((self.counts <= self.channel.low) | (self.counts >= self.channel.high)))

    @property
    def noise(self) -> float:
        """The white noise under the signal: the median ignores the motion's harmonics."""
        power = self.spectrum()[1]
        return float(np.sqrt(np.median(power[len(power) // 2 :]) / np.log(2)))

    @property
    def moves(self) -> bool:
        return float(self.counts.std()) > max(
            _MOTION_IN_NOISE * self.noise, _MOTION_SHARE * self.span
        )

    def spectrum(self) -> tuple[Floats, Floats]:
        """Frequencies in Hz, and power whose mean is the variance."""
        window = np.hanning(len(self.counts))
        power = np.abs(np.fft.rfft((self.counts - self.mean) * window)) ** 2 / (window @ window)
        return np.fft.rfftfreq(len(self.counts), 1 / self.rate_hz), power


def listen(board: Connection, seconds: float) -> dict[str, Reading]:
    """Fresh readings: the stream starts now, so nothing in them is from before."""
    board.stop()
    board.start()
    blocks = list(board.stream(seconds))
    board.stop()
    return read_channels(blocks, board.description.channels)


def unbroken_runs(blocks: Sequence[Block]) -> list[Block]:
    runs: list[list[Block]] = []
    for block in filter(len, blocks):
        if not runs or block.first != runs[-1][-1].first + len(runs[-1][-1]):
            runs.append([])
        runs[-1].append(block)
    return [join_blocks(run) for run in runs]


def read_channels(blocks: Sequence[Block], channels: dict[str, Channel]) -> dict[str, Reading]:
    """Displacement, force and any measured drive, from the longest unbroken run in `blocks`."""
    block = max(unbroken_runs(blocks), key=len, default=None)
    if block is None or len(block) < _FEWEST_SAMPLES:
        raise RunError(
            f"Fewer than {_FEWEST_SAMPLES} samples came without a loss. Check the cable and the "
            "converter's wiring."
        )
    return {
        name: Reading(name, channels[name], block.counts[:, column].astype(float), block.rate_hz)
        for column, name in enumerate(CHANNELS[:3])
        if name in channels
    }

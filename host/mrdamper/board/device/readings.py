"""A short look at a board's channels, for calibrating and diagnosing. All is in counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.device.connection import Connection
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Channel
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.errors import RunError
from mrdamper.records.noise import noise_sd, periodogram
from mrdamper_core.messages import CHANNELS

_FEWEST_SAMPLES = 40
# A channel moves if it varies this much more than its noise, and by this share of its range.
_MOTION_IN_NOISE = 10
_MOTION_SHARE = 2e-4
_ENCODER_DITHER_COUNTS = 4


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
        return noise_sd(self.counts, has_steps=self.name == "drive")

    @property
    def moves(self) -> bool:
        if self.channel.is_encoder:
            return bool(np.ptp(self.counts) > _ENCODER_DITHER_COUNTS)
        return float(self.counts.std()) > max(
            _MOTION_IN_NOISE * self.noise, _MOTION_SHARE * self.span
        )

    def spectrum(self) -> tuple[Floats, Floats]:
        """Frequencies in Hz, and power whose mean is the variance."""
        power = periodogram(self.counts)
        return np.arange(len(power), dtype=float) * self.rate_hz / len(self.counts), power


def listen(board: Connection, seconds: float) -> dict[str, Reading]:
    """Fresh readings: the stream starts now, so nothing in them is from before."""
    board.stop()
    board.start()
    blocks = list(board.stream(seconds))
    board.stop()
    return read_channels(blocks, board.description.channels)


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

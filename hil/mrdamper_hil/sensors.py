"""Simulated transducers, and the converter that turns their volts into counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.board.stream.description import Channel
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper_core.messages import CHANNELS

_CONVERTER_RANGE_V = 1.2  # either side of zero, as on an ADS131M02


def converter(bits: int) -> Channel:
    if not 8 <= bits <= 24:
        raise InputError(f"The converter has 8 to 24 bits, not {bits}.")
    half = 1 << (bits - 1)
    return Channel(-half, half - 1, _CONVERTER_RANGE_V / half)


@dataclass(frozen=True)
class Transducer:
    """Meant to fill the converter at ±`full_scale`. It really gives `gain` × value + `offset`.

    `noise` is the standard deviation of white noise. All are in the measured quantity's unit.
    """

    full_scale: float
    noise: float = 0.0
    gain: float = 1.0
    offset: float = 0.0

    def nominal_scale(self, channel: Channel) -> Scale:
        return Scale(self.full_scale / -channel.low)

    def true_scale(self, channel: Channel) -> Scale:
        nominal = self.nominal_scale(channel).per_count
        return Scale(nominal / self.gain, self.offset / nominal)

    @property
    def per_volt(self) -> float:
        """The sensitivity that a calibration certificate would give."""
        return self.full_scale / self.gain / _CONVERTER_RANGE_V


class Instruments:
    """Transducers on one converter. Each gives what was true so many steps before its sample."""

    def __init__(
        self,
        transducers: Sequence[Transducer],
        late_steps: Sequence[float],
        channel: Channel,
        random: np.random.Generator,
    ) -> None:
        scales = [each.true_scale(channel) for each in transducers]
        self._per_count = np.array([scale.per_count for scale in scales])
        self._zero_counts = np.array([scale.zero_counts for scale in scales])
        self._noise = np.array([each.noise for each in transducers])
        self._channel, self._random = channel, random
        self._columns = np.arange(len(transducers))
        self._part_step, whole_steps = np.modf(np.round(late_steps, 9))
        self._recent = np.zeros((math.ceil(max(late_steps)) + 2, len(transducers)))
        self._newer_rows = len(self._recent) - whole_steps.astype(np.int64)

    def sample(self, truth: Floats, steps: int) -> Int32s:
        """Counts after every `steps` rows of `truth`, which has a column for each transducer."""
        known = np.concatenate([self._recent, truth])
        self._recent = known[len(truth) :]
        rows = np.arange(steps - 1, len(truth), steps)[:, None] + self._newer_rows
        values = known[rows, self._columns]
        values += self._part_step * (known[rows - 1, self._columns] - values)
        values += self._noise * self._random.standard_normal(values.T.shape).T
        measured = np.rint(values / self._per_count + self._zero_counts)
        counts = np.zeros((len(values), len(CHANNELS)), dtype=np.int32)
        counts[:, self._columns] = measured.clip(self._channel.low, self._channel.high)
        return counts

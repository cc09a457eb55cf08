"""Simulated transducers, and the converter that turns their volts into counts."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.errors import InputError
from mrdamper.stream.calibration import Scale
from mrdamper.stream.description import Channel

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

    def measure(self, values: Floats, channel: Channel, random: np.random.Generator) -> Int32s:
        noisy = values + self.noise * random.standard_normal(len(values))
        counts = np.rint(self.true_scale(channel).to_counts(noisy))
        return np.asarray(np.clip(counts, channel.low, channel.high), dtype=np.int32)

    def nominal_scale(self, channel: Channel) -> Scale:
        return Scale(self.full_scale / -channel.low)

    def true_scale(self, channel: Channel) -> Scale:
        nominal = self.nominal_scale(channel).per_count
        return Scale(nominal / self.gain, self.offset / nominal)

    @property
    def per_volt(self) -> float:
        """The sensitivity that a calibration certificate would give."""
        return self.full_scale / self.gain / _CONVERTER_RANGE_V

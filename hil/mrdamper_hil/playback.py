"""A measured record, played into a virtual board in place of a rig."""

from dataclasses import replace
from typing import Any

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.device.board_setup import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from mrdamper.board.stream.calibration import Calibration
from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper_core.messages import CHANNELS
from mrdamper_hil.sensors import Transducer, converter

_HEADROOM = 2.0


class Playback:
    """A `Source` that gives the record's own samples, rounded to `bits`, once for each stream."""

    def __init__(self, record: Record, bits: int = 24) -> None:
        if not LOWEST_RATE_HZ <= round(record.rate_hz, 3) <= HIGHEST_RATE_HZ:
            raise InputError(
                f"{record.origin} is sampled at {record.rate_hz:g} Hz, and a board runs at "
                f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz. Add --resample 500."
            )
        if record.gaps:
            raise InputError(
                f"{record.origin} has {len(record.gaps) + 1} blocks with pauses between them, and "
                "a board needs one unbroken signal. Choose one with --segment."
            )
        channel = converter(bits)
        signals = record.displacement_mm, record.force_n, record.drive, record.temperature_c
        self._counts = np.zeros((len(record), len(CHANNELS)), dtype=np.int32)
        scales: dict[str, Any] = {}
        for column, (name, values) in enumerate(zip(CHANNELS, signals, strict=True)):
            if values is not None:
                transducer = Transducer(_HEADROOM * float(np.abs(values).max()) or 1.0)
                scales[name] = transducer.true_scale(channel)
                self._counts[:, column] = np.rint(scales[name].to_counts(values))
        self.channels = dict.fromkeys(scales, channel)
        self.calibration = Calibration(
            **scales, drive_unit=record.drive_unit, note="a replayed record"
        )
        self.fixed_rate_hz = record.rate_hz
        self.seconds = len(record) / record.rate_hz
        self._record = record
        self._played = 0

    def trial(self) -> Record:
        """What may be tuned on, so that the second half is still a fair test."""
        half = self._record.cut(0, max(len(self._record) // 2, 1))
        return replace(half, origin=f"the first half of {self._record.origin}")

    def start(self, rate_hz: float) -> None:
        self._played = 0

    def read(self, count: int, duty: float) -> Int32s:
        counts = self._counts[self._played : self._played + count]
        self._played += len(counts)
        return counts

"""Connects a `Source` to the emulated Pico's inputs, and gives the board settings to match."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.stream.calibration import Calibration
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper_core import messages
from mrdamper_core.messages import CHANNELS
from mrdamper_hil.pico.emulator import (
    CONVERTER_CLOCK_HZ,
    Conversion,
    ConverterFault,
    Emulator,
)
from mrdamper_hil.virtual.interfaces import Source, SourceFault

SensorName = Literal["ads131m0x", "adc"]

# For each sensor: the volts that a source's 0 and its full scale add at the pin, and of one count.
_PIN_VOLTS = {"ads131m0x": (0.0, 1.2, 1.2 / 2**23), "adc": (1.65, 1.5, 3.3 / 2**16)}
_ADC_INPUTS = 3
_FASTEST_CLOCK_HZ = 8_400_000
_FAULTS: dict[int, ConverterFault] = {
    messages.SENSOR_ABSENT: "absent",
    messages.SENSOR_BAD_CRC: "one-bad-crc",
    messages.SENSOR_MISCONFIGURED: "brown-out",
}


class Leads:
    """The source follows the Pico's time. A record that has ended stays at its last sample."""

    def __init__(self, source: Source, sensor: SensorName) -> None:
        if sensor not in _PIN_VOLTS:
            raise InputError(f"The Pico's sensor is {' or '.join(_PIN_VOLTS)}, not {sensor!r}.")
        self._source = source
        self._sensor = sensor
        self._names = [name for name in CHANNELS if name in source.channels]
        if sensor == "adc":
            self._names = self._names[:_ADC_INPUTS]
        self._zero_v, span_v, self._volts_per_count = _PIN_VOLTS[sensor]
        self._pin_volts_per_source_count = {
            name: span_v / max(-source.channels[name].low, source.channels[name].high)
            for name in self._names
        }
        self._columns = [CHANNELS.index(name) for name in self._names]
        self._to_volts = np.array(list(self._pin_volts_per_source_count.values()))
        self._rows = np.zeros((2, len(self._names)))
        self._newest_row = self._conversions = 0
        self._last_time_s = 0.0

    @property
    def converter_clock_hz(self) -> int:
        """The ADS131M0x's oscillator, chosen so that it can convert at a record's own rate."""
        if self._source.fixed_rate_hz is None:
            return CONVERTER_CLOCK_HZ
        clocks_hz = (round(self._source.fixed_rate_hz * 2 * ratio) for ratio in (8192, 4096, 2048))
        return next(clock_hz for clock_hz in clocks_hz if clock_hz <= _FASTEST_CLOCK_HZ)

    def board_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"sensor": self._sensor, "clock_hz": self.converter_clock_hz}
        if self._source.fixed_rate_hz is not None:
            settings["rate_hz"] = round(self._source.fixed_rate_hz, 3)
        for number, (name, pin_volts) in enumerate(self._pin_volts_per_source_count.items()):
            divider = self._source.channels[name].volts_per_count / pin_volts
            settings[name] = {"input": number, "divider": divider}
        return settings

    def calibration(self) -> Calibration | None:
        """The source's own, in the counts of the Pico's sensor."""
        own = self._source.calibration
        if own is None:
            return None
        scales: dict[str, Any] = dict.fromkeys(CHANNELS)
        for name, pin_volts in self._pin_volts_per_source_count.items():
            if scale := getattr(own, name):
                ratio = pin_volts / self._volts_per_count
                zero_counts = self._zero_v / self._volts_per_count + scale.zero_counts * ratio
                scales[name] = Scale(scale.per_count / ratio, zero_counts)
        return replace(own, **scales)

    def connect(self, pico: Emulator) -> None:
        def signal(conversion: Conversion) -> list[float]:
            try:
                counts = self._counts_at(conversion)
            except SourceFault as fault:
                pico.break_converter(_FAULTS.get(fault.args[0], "stopped"))
                counts = self._rows[1]
            volts: list[float] = (self._zero_v + counts * self._to_volts).tolist()
            return volts

        pico.signal = signal

    def _counts_at(self, conversion: Conversion) -> Floats:
        """Between a record's samples, if the board converts at another rate, a straight line."""
        source_hz = self._source.fixed_rate_hz or conversion.rate_hz
        if conversion.first:
            self._source.start(source_hz)
            self._newest_row, self._conversions = -1, 0
        else:
            self._conversions += round((conversion.time_s - self._last_time_s) * conversion.rate_hz)
        self._last_time_s = conversion.time_s
        place = self._conversions * round(source_hz / conversion.rate_hz, 5)
        while self._newest_row < place:
            self._newest_row += 1
            self._rows[0] = self._rows[1]
            for row in self._source.read(1, conversion.coil_duty):
                self._rows[1] = row[self._columns]
        back = self._newest_row - place
        counts: Floats = back * self._rows[0] + (1 - back) * self._rows[1]
        return counts

"""The board's own ADC, for amplifiers that give 0 to 3.3 V. Counts have 16 bits, from 0 V up.

It has one converter for all channels, and a delay between displacement and force would add false
area to every loop. So each burst of readings goes through the channels forwards, then backwards:
the mean of every channel then belongs to the same instant, the middle of the burst.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.hardware import Sensor
from mrdamper_board.ring import DUTY
from mrdamper_board.sensors.conversions import (
    DUTY_SUM,
    count_missed,
    discard,
    end_conversion,
    expect_next,
    new_driver_state,
)
from mrdamper_core.messages import CHANNELS, NO_FAULT
from mrdamper_core.native import Volatile, Words, inline, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.settings import Settings
    from mrdamper_board.boards.wired import WiredBoard

FULL_SCALE = 1 << 16
FULL_SCALE_V = 3.3
CLIP_MARGIN = 512  # these converters' offsets keep them from ever reading 0 or full scale
FEWEST_BURSTS_HZ = 500


@inline
def is_burst_due(ring: Volatile, driver: Words, now_us: int) -> int:
    """1 if this tick is on time. After a late one, the periods that it missed are discarded."""
    missed = count_missed(driver, now_us)
    if missed > 0:
        discard(ring, driver, missed + 1, NO_FAULT)
    if missed == 0:
        driver[DUTY_SUM] += ring[DUTY]
    return 1 if missed == 0 else 0


@kernel
def begin_burst(ring: Volatile, driver: Words, now_us: int) -> int:
    return is_burst_due(ring, driver, now_us)


@kernel
def end_burst(ring: Volatile, driver: Words) -> None:
    end_conversion(ring, driver)


class Adc(Sensor):
    name = "ADC"

    def __init__(self, board: WiredBoard, settings: Settings) -> None:
        self._board = board
        self._readings_each = settings.oversampling
        self._pins = {}
        self.channels = {}
        analog_pins = settings.pins["analog"]
        for name, channel in settings.channels.items():
            if channel.input >= len(analog_pins):
                raise ValueError(f"[{name}] input must be 0 to {len(analog_pins) - 1}")
            if channel.gain != 1:
                raise ValueError(f"[{name}] gain must be 1, as the board's ADC has no amplifier")
            self._pins[name] = analog_pins[channel.input]
            low = -1 if name == "drive" else CLIP_MARGIN  # a coil at rest is not clipped
            volts = FULL_SCALE_V * channel.divider / FULL_SCALE
            self.channels[name] = (low, FULL_SCALE - CLIP_MARGIN, volts)
        self.set_rate(settings.rate_hz)

    def set_rate(self, rate_hz: float) -> None:
        self._per_sample = max(1, int(FEWEST_BURSTS_HZ / rate_hz))
        self._burst_hz = round(rate_hz * self._per_sample)
        self.rate_hz = self._burst_hz / self._per_sample

    def start(self, ring: Volatile) -> None:
        driver = new_driver_state(self._burst_hz, self._per_sample, self._readings_each, {})
        forwards = [name for name in CHANNELS if name in self._pins]
        order = (forwards + forwards[::-1]) * (self._readings_each // 2)
        handler = self._handler(ring, driver, order)
        self._board.start_ticker(self._burst_hz, handler)
        expect_next(driver, self._board.ticks_us())
        self._board.start_trigger(ring, driver)

    def stop(self) -> None:
        self._board.stop_ticker()
        self._board.stop_trigger()

    def _handler(self, ring: Volatile, driver: Words, order: list[str]) -> Callable[[object], None]:
        """What each tick calls: it adds a reading of each channel in `order` to its sum."""
        raise NotImplementedError

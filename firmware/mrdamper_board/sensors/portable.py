"""Both sensors' interrupt handlers for any board, through MicroPython's `machine` module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from machine import ADC, Pin

from mrdamper_board.coil import cut_coil
from mrdamper_board.ring import TRIP_IS_NEW
from mrdamper_board.sensors.adc import Adc, begin_burst, end_burst
from mrdamper_board.sensors.ads131m0x import Ads131m0x
from mrdamper_board.sensors.ads131m0x_frames import take_frame
from mrdamper_board.sensors.conversions import SUMS
from mrdamper_core.messages import CHANNELS
from mrdamper_core.native import Volatile, Words

if TYPE_CHECKING:
    from collections.abc import Callable


class PortableAds131m0x(Ads131m0x):
    def _handler(self, ring: Volatile, driver: Words) -> Callable[[Pin], None]:
        def on_data_ready(_: Pin) -> None:  # a closure of more than four variables would allocate
            now_us = self._board.ticks_us()
            self._read_frame()
            if take_frame(ring, driver, self._frame, now_us):
                self._recover(ring, driver)

        return on_data_ready


class PortableAdc(Adc):
    def _handler(self, ring: Volatile, driver: Words, order: list[str]) -> Callable[[object], None]:
        readers = {name: ADC(Pin(pin)).read_u16 for name, pin in self._pins.items()}
        burst = [(SUMS + CHANNELS.index(name), readers[name]) for name in order]

        def on_tick(_: object) -> None:
            if begin_burst(ring, driver, self._board.ticks_us()):
                for word, read in burst:
                    driver[word] += read()
                end_burst(ring, driver)
            if ring[TRIP_IS_NEW]:
                cut_coil(self._board, ring)

        return on_tick

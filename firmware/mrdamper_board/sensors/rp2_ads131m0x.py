"""The ADS131M0x's interrupt handler for an RP2040 or RP2350. Its work is in `rp2_registers`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from machine import Pin

from mrdamper_board.sensors import rp2_registers as at
from mrdamper_board.sensors.ads131m0x import Ads131m0x
from mrdamper_board.sensors.rp2_registers import (
    new_interrupt,
    note_first_position,
    read_and_take_frame,
)
from mrdamper_core.native import Volatile, Words, viper

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.pico import Pico


class Rp2Ads131m0x(Ads131m0x):
    _board: Pico

    def _handler(self, ring: Volatile, driver: Words) -> Callable[[Pin], None]:
        pins = self._settings.pins
        driver[at.SELECT_BIT] = 1 << pins["cs"]
        driver[at.HAS_ENCODER] = bool(pins["encoder"])
        bus = "spi1" if pins["spi"] else "spi0"
        self._interrupt = new_interrupt(ring, driver, self._frame, bus, self._board.addresses)
        self._ring, self._driver, self._take = ring, driver, read_and_take_frame
        return self._on_data_ready

    @viper
    def _on_data_ready(self, _: Pin) -> None:
        if self._take(self._interrupt):
            self._recover(self._ring, self._driver)

    def _begin(self, driver: Words) -> None:
        super()._begin(driver)
        if driver[at.HAS_ENCODER]:
            note_first_position(self._interrupt)

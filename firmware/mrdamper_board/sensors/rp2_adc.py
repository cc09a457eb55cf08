"""The interrupt handler for an RP2040's or RP2350's own ADC. Its work is in `rp2_registers`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from machine import ADC, Pin

from mrdamper_board.coil import cut_coil
from mrdamper_board.sensors import rp2_registers as at
from mrdamper_board.sensors.adc import Adc
from mrdamper_board.sensors.conversions import SUMS
from mrdamper_board.sensors.rp2_registers import (
    new_interrupt,
    take_burst,
)
from mrdamper_core.messages import CHANNELS
from mrdamper_core.native import Volatile, Words, viper

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.pico import Pico

FIRST_ADC_PIN = 26


class Rp2Adc(Adc):
    _board: Pico

    def _handler(self, ring: Volatile, driver: Words, order: list[str]) -> Callable[[object], None]:
        for pin in self._pins.values():
            ADC(Pin(pin))
        sequence = bytearray()
        for name in order:
            sequence += bytes((self._pins[name] - FIRST_ADC_PIN, SUMS + CHANNELS.index(name)))
        driver[at.SEQUENCE_BYTES] = len(sequence)
        driver[at.HAS_ENCODER] = bool(self._board.settings.pins["encoder"])
        driver[at.HALF_READINGS] = self._readings_each // 2
        self._interrupt = new_interrupt(ring, driver, sequence, "adc", self._board.addresses)
        # The interrupt's table holds only addresses, so these keep its arrays alive.
        self._ring, self._driver, self._sequence, self._take = ring, driver, sequence, take_burst
        return self._on_tick

    @viper
    def _on_tick(self, _: object) -> None:
        if self._take(self._interrupt):
            self._cut_coil()

    def _cut_coil(self) -> None:
        cut_coil(self._board, self._ring)

"""The ADC of the RP2040 and RP2350, read through its registers.

A reading then costs little more than its 2 µs of conversion, a fifth of the cost in bytecode.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from machine import ADC, Pin

from mrdamper_board.boards.rp2 import ALL_MEMORY
from mrdamper_board.coil import cut_coil
from mrdamper_board.ring import TRIP_IS_NEW
from mrdamper_board.sensors.adc import Adc, is_burst_due
from mrdamper_board.sensors.conversions import FIRST_OWN_WORD, SUMS, end_conversion
from mrdamper_board.sensors.rp2_encoder import PIO, read_position
from mrdamper_core.messages import CHANNELS, WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.pico import Pico

FIRST_ADC_PIN = 26

RESULT = 1  # the register after the control register
ENABLE_AND_START = 0b101
READY = 1 << 8
INPUT_SHIFT = 12
TO_16_BITS = 4

# In the driver's state.
SEQUENCE_BYTES = FIRST_OWN_WORD
CLOCK = FIRST_OWN_WORD + 1
CONTROL = FIRST_OWN_WORD + 2
HALF_READINGS = FIRST_OWN_WORD + 3  # of one channel, in a burst


@inline
def _add_position(driver: Words, memory: Words) -> None:
    """Before and after the burst, so that the mean belongs to its middle."""
    if driver[PIO]:
        position = read_position(driver, memory)
        driver[SUMS] += position * driver[HALF_READINGS]


@kernel
def take_burst(ring: Words, driver: Words, sequence: Bytes, memory: Words) -> int:
    """1 at a trip. `sequence` has two bytes a reading: the ADC's input, and the word of its sum."""
    is_due = is_burst_due(ring, driver, memory[driver[CLOCK]] & WRAP_MASK)
    if is_due:
        _add_position(driver, memory)
        control = driver[CONTROL]
        for step in range(0, driver[SEQUENCE_BYTES], 2):
            memory[control] = (sequence[step] << INPUT_SHIFT) | ENABLE_AND_START
            word = sequence[step + 1]
            total = driver[word]
            while memory[control] & READY == 0:
                pass
            driver[word] = total + (memory[control + RESULT] << TO_16_BITS)
        _add_position(driver, memory)
        end_conversion(ring, driver)
    return ring[TRIP_IS_NEW]


class Rp2Adc(Adc):
    _board: Pico

    def _handler(self, ring: Words, driver: Words, order: list[str]) -> Callable[[object], None]:
        for pin in self._pins.values():
            ADC(Pin(pin))
        sequence = bytearray()
        for name in order:
            sequence += bytes((self._pins[name] - FIRST_ADC_PIN, SUMS + CHANNELS.index(name)))
        driver[SEQUENCE_BYTES] = len(sequence)
        driver[CLOCK] = self._board.register("microseconds")
        driver[CONTROL] = self._board.register("adc")
        driver[PIO] = self._board.register("pio0") if self._board.settings.pins["encoder"] else 0
        driver[HALF_READINGS] = self._readings_each // 2

        def on_tick(_: object) -> None:
            if take_burst(ring, driver, sequence, ALL_MEMORY):
                cut_coil(self._board, ring)

        return on_tick

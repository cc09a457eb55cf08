"""The ADC of the RP2040 and RP2350, read through its registers.

A reading then costs little more than its 2 µs of conversion, a fifth of the cost in bytecode.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.boards.rp2 import ALL_MEMORY
from mrdamper_board.sensors.adc import Adc
from mrdamper_board.sensors.conversions import (
    DRIVER_WORDS,
    SUMS,
    count_missed,
    end_conversion,
    lose,
)
from mrdamper_core.messages import CHANNELS, NO_FAULT, WRAP_MASK
from mrdamper_core.native import Bytes, Words, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.pico import Pico

FIRST_ADC_PIN = 26

RESULT = 1  # the register after the control register
ENABLE_AND_START = 0b101
READY = 1 << 8
INPUT_SHIFT = 12
TO_16_BITS = 4

# In the tally.
PLAN_BYTES = DRIVER_WORDS
CLOCK = DRIVER_WORDS + 1
CONTROL = DRIVER_WORDS + 2


@kernel
def take_burst(ring: Words, tally: Words, plan: Bytes, memory: Words) -> None:
    """`plan` has two bytes for each reading: the ADC's input, and the tally's word for its sum."""
    missed = count_missed(tally, memory[tally[CLOCK]] & WRAP_MASK)
    if missed > 0:
        lose(ring, tally, missed + 1, NO_FAULT)
    elif missed == 0:
        control = tally[CONTROL]
        for step in range(0, tally[PLAN_BYTES], 2):
            memory[control] = (plan[step] << INPUT_SHIFT) | ENABLE_AND_START
            word = plan[step + 1]
            total = tally[word]
            while memory[control] & READY == 0:
                pass
            tally[word] = total + (memory[control + RESULT] << TO_16_BITS)
        end_conversion(ring, tally)


class Rp2Adc(Adc):
    _board: Pico

    def _handler(self, ring: Words, tally: Words, order: list[str]) -> Callable[[object], None]:
        for pin in self._pins.values():
            self._board.open_adc(pin)
        plan = bytearray()
        for name in order:
            plan += bytes((self._pins[name] - FIRST_ADC_PIN, SUMS + CHANNELS.index(name)))
        tally[PLAN_BYTES] = len(plan)
        tally[CLOCK] = self._board.register("microseconds")
        tally[CONTROL] = self._board.register("adc")

        def on_tick(_: object) -> None:
            take_burst(ring, tally, plan, ALL_MEMORY)

        return on_tick

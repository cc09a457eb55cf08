"""What the two Picos do in machine code: reach their registers, and sleep between samples."""

from __future__ import annotations

import sys
from time import ticks_us
from typing import TYPE_CHECKING

import machine

from mrdamper_board.ring import TAKEN, WRITTEN
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Words, kernel

if TYPE_CHECKING:
    from typing import Any

# As a kernel's pointer, 0 is all of memory.
ALL_MEMORY: Any = 0

ALARM_MS = 20  # a timer interrupts this often, in case the samples stop
PATIENCE_US = 2500  # after this long with no sample, any interrupt ends the sleep

# `machine.idle` sets and clears a timer each time, and is woken by it: 4,000 cycles a sample.
# This is compiled on the board, since mpy-cross would refuse it for other processors.
_WAIT_FOR_EVENT = """
@micropython.asm_thumb
def wait_for_event():
    data(2, 0xBF20)
"""

wait_for_event = machine.idle
if "RISCV" not in sys.implementation._machine:
    exec(_WAIT_FOR_EVENT)


@kernel
def sleep_until_sample(ring: Words) -> None:
    """USB and the alarm wake the processor too, and the loop need not hear of each time."""
    began_us = int(ticks_us())
    while ring[TAKEN] == ring[WRITTEN] and (int(ticks_us()) - began_us) & WRAP_MASK < PATIENCE_US:
        wait_for_event()

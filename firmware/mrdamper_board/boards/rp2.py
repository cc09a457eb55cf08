"""What the two Picos do in machine code: reach their registers, and sleep between samples."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import machine

if TYPE_CHECKING:
    from typing import Any

# As a kernel's pointer, 0 is all of memory.
ALL_MEMORY: Any = 0

ALARM_MS = 20  # a timer interrupts this often, in case the samples stop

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

"""What the two Picos share below MicroPython: their registers, USB's state, and sleep."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import machine
import uctypes

from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.microcontroller import ReplPort
from mrdamper_core.native import kernel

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

USB_SIE_STATUS = 0x50110050
SUSPENDED = 1 << 4


class Rp2Port(ReplPort):
    """While USB is suspended, `poll` says writable though the buffer is full, and a write blocks.

    A sleeping computer suspends it, and so does a cable pulled from a board with its own supply.
    The bus is looked at after `poll`, so that it cannot be suspended unseen between the two.
    """

    def __init__(self) -> None:
        super().__init__()
        self._usb_status = uctypes.bytearray_at(USB_SIE_STATUS, 1)

    @kernel
    def write_packet(self, data: memoryview, start: int) -> int:
        for _ in self._poll_output(0):
            if not int(self._usb_status[0]) & SUSPENDED:
                self._write(data, start, PACKET_BYTES)
                return 1
        return 0

"""What every real MicroPython board shares: its clock, its heap and the REPL's serial line."""

from __future__ import annotations

import gc
import select
import sys
import time
from typing import Any

import micropython

from mrdamper_board.hardware import PACKET_BYTES, Board, Port
from mrdamper_core.command_lines import CTRL_C
from mrdamper_core.native import kernel

# Sampling needs none of these. Their users import them inside functions, so that they can be freed.
_SET_UP_MODULES = (
    ("mrdamper_board.boards", "settings_file"),
    ("mrdamper_board", "description"),
    ("mrdamper_board", "storage"),
)


class ReplPort(Port):
    """Standard input and output, which is USB on most boards.

    A write blocks for a second or more once the USB buffer is full, and `poll` promises room for
    only one byte. But while we write nothing except whole packets, room for a byte is room for one.
    """

    def __init__(self) -> None:
        self._byte = bytearray(1)
        self._read_into = sys.stdin.buffer.readinto
        # MicroPython takes an offset and a length too. A slice would allocate.
        self._write: Any = sys.stdout.buffer.write
        readable = select.poll()
        readable.register(sys.stdin, select.POLLIN)
        self._poll_input = readable.ipoll
        writable = select.poll()
        writable.register(sys.stdout, select.POLLOUT)
        self._poll_output = writable.ipoll

    @kernel
    def read_byte(self) -> int:
        for _ in self._poll_input(0):
            self._read_into(self._byte)
            return int(self._byte[0])
        return -1

    @kernel
    def write_packet(self, data: memoryview, start: int) -> int:
        for _ in self._poll_output(0):
            self._write(data, start, PACKET_BYTES)
            return 1
        return 0


class Microcontroller(Board):
    """Subclasses add `name`, `sensor`, the coil's pin and the watchdog."""

    port_class = ReplPort

    def __init__(self) -> None:
        self.port = self.port_class()
        self._heap_is_locked = False
        # A method around it would cost 1,000 cycles a call.
        self.ticks_us = time.ticks_us  # type: ignore[assignment]

    def collect_garbage(self) -> int:
        for package, name in _SET_UP_MODULES:
            if sys.modules.pop(f"{package}.{name}", None):
                delattr(sys.modules[package], name)
        gc.collect()
        return gc.mem_free()

    def lock_heap(self) -> None:
        self._heap_is_locked = True
        micropython.heap_lock()

    def unlock_heap(self) -> None:
        if self._heap_is_locked:  # MicroPython counts, and one unlock too many locks it again
            micropython.heap_unlock()
            self._heap_is_locked = False

    def let_ctrl_c_interrupt(self, may_interrupt: bool) -> None:
        micropython.kbd_intr(CTRL_C if may_interrupt else -1)

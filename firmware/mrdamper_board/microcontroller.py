"""What every real MicroPython board shares: its clock, its heap and the REPL's serial line."""

from __future__ import annotations

import gc
import select
import sys
import time

import micropython

from mrdamper_board.hardware import Board, Port
from mrdamper_core.command_lines import CTRL_C


class ReplPort(Port):
    """Standard input and output, which is USB on most boards.

    A write blocks for a second or more once the USB buffer is full, and `poll` promises room for
    only one byte. But while we write nothing except whole packets, room for a byte is room for one.
    """

    def __init__(self) -> None:
        self._byte = bytearray(1)
        self._read_into = sys.stdin.buffer.readinto
        self._write = sys.stdout.buffer.write
        self._readable = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(sys.stdout, select.POLLOUT)

    def read_byte(self) -> int:
        for _ in self._readable.ipoll(0):
            self._read_into(self._byte)
            return self._byte[0]
        return -1

    def write_packet(self, packet: memoryview) -> bool:
        for _ in self._writable.ipoll(0):
            self._write(packet)
            return True
        return False


class Microcontroller(Board):
    """Subclasses add `name`, `sensor`, the coil's pin and the watchdog."""

    def __init__(self) -> None:
        self.port = ReplPort()
        self.ticks_us = time.ticks_us  # a method around it would cost 1,000 cycles a call

    def collect_garbage(self) -> int:
        gc.collect()
        return gc.mem_free()

    def enter_real_time(self) -> None:
        # MicroPython raises KeyboardInterrupt wherever it happens to be: inside the sensor's
        # handler, which swallows it, or halfway through turning the coil off.
        micropython.kbd_intr(-1)
        micropython.heap_lock()

    def leave_real_time(self) -> None:
        micropython.heap_unlock()
        micropython.kbd_intr(CTRL_C)

"""What every real MicroPython board shares: its clock, its heap and the REPL's serial line."""

from __future__ import annotations

import gc
import select
import sys
import time
from typing import Any

import micropython

from mrdamper_board.hardware import READABLE, WRITABLE, Board, Port
from mrdamper_core.command_lines import CTRL_C

# Sampling needs none of these. Their users import them inside functions, so that they can be freed.
_SET_UP_MODULES = (
    ("mrdamper_board.boards", "settings_file"),
    ("mrdamper_board", "description"),
    ("mrdamper_board", "storage"),
    ("mrdamper_board", "upload"),
    ("mrdamper_board.deployment", "power_up"),
    ("mrdamper_core", "messages"),  # whose numbers are pasted into their users
)
# Garbage that spread through the whole heap would leave it in pieces too small for a stored text.
_GARBAGE_BYTES = 12_000


class ReplPort(Port):
    """Standard input and output, which is USB on most boards.

    A write blocks for a second or more once the USB buffer is full, and `poll` promises room for
    only one byte. But while we write nothing except whole packets, room for a byte is room for one.
    """

    def __init__(self) -> None:
        poll = select.poll()
        poll.register(sys.stdin, READABLE | WRITABLE)  # It answers for the output too.
        poll.ipoll(0)  # Only its first call allocates.
        builtins: Any = poll.ipoll, sys.stdin.buffer.readinto, sys.stdout.buffer.write
        self.poll, self.read_into, self.write = builtins


class Microcontroller(Board):
    """Subclasses add `name`, `sensor`, the coil's pin and the watchdog."""

    def __init__(self) -> None:
        gc.threshold(_GARBAGE_BYTES)
        self.port = ReplPort()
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

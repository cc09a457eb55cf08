"""Runs code at the emulated Pico's raw REPL, with every timeout in the Pico's own time."""

import textwrap
from collections.abc import Mapping
from pathlib import PurePosixPath

from mrdamper.errors import RunError
from mrdamper_hil.pico.emulator import Emulator

_SLICE_S = 0.005

# Raw bytes go several times faster than source text, which the board would have to parse.
_RECEIVER = """
import micropython, os, sys
def receive(folders, path, size):
    for folder in folders:
        try:
            os.mkdir(folder)
        except OSError:
            pass
    micropython.kbd_intr(-1)
    print(end="!")
    with open(path, "wb") as file:
        while size:
            size -= file.write(sys.stdin.buffer.read(min(size, 4096)))
"""

# SysTick counts processor cycles down from 2**24, and MicroPython leaves it unused.
_CYCLE_COUNTER = """
import array, machine
def count_cycles(repeat):
    mem32 = machine.mem32
    mem32[0xE000E014] = 0xFFFFFF
    mem32[0xE000E010] = 5
    systick = 0xE000E018 - (1 << 32)
    counts = array.array("i", range(repeat))
    for i in range(repeat):
{prepare}
        start = mem32[systick]
{statement}
        counts[i] = (start - mem32[systick]) & 0xFFFFFF
    print(*counts)
count_cycles({repeat})
"""


class Repl:
    """Interrupts whatever runs, and starts from a fresh interpreter."""

    def __init__(self, pico: Emulator) -> None:
        self._pico = pico
        self._received = b""
        while not pico.usb_connected and pico.time_s < 10:
            pico.run(_SLICE_S)
        pico.write(b"\r\x03")
        pico.run(0.05)
        pico.write(b"\r\x01")
        self._read_until(b"raw REPL; CTRL-B to exit\r\n>")
        pico.write(b"\x04")
        self._read_until(b"soft reboot\r\nraw REPL; CTRL-B to exit\r\n>")

    def run(self, source: str, timeout_s: float = 60) -> str:
        """Run `source`, and return what it printed."""
        self.start(source)
        return self._finish(timeout_s)

    def start(self, source: str) -> None:
        """Leave `source` running."""
        self._received = b""
        self._pico.write(textwrap.dedent(source).encode() + b"\x04")
        self._read_until(b"OK")

    def copy(self, files: Mapping[str, bytes]) -> None:
        """Write files to the board's flash, making their folders."""
        self.run(_RECEIVER)
        for path, contents in files.items():
            folders = [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]
            self.start(f"receive({folders}, {path!r}, {len(contents)})")
            self._read_until(b"!")
            self._pico.write(contents)
            self._finish()

    def cycles(self, statement: str, repeat: int = 1, prepare: str = "pass") -> list[int]:
        """The cycles that each run of `statement` takes, up to 2**24.

        `prepare` runs untimed before each. Both see the globals and the run's number, `i`.
        """
        overhead = min(self._count("pass", 3, "pass"))
        return [count - overhead for count in self._count(statement, repeat, prepare)]

    def restart(self) -> None:
        """Leave the REPL by a soft reset, which runs main.py."""
        self._pico.write(b"\x02\x04")
        self._read_until(b"soft reboot\r\n")

    def _count(self, statement: str, repeat: int, prepare: str) -> list[int]:
        source = _CYCLE_COUNTER.format(
            statement=textwrap.indent(statement, " " * 8),
            prepare=textwrap.indent(prepare, " " * 8),
            repeat=repeat,
        )
        return [int(count) for count in self.run(source).split()]

    def _finish(self, timeout_s: float = 60) -> str:
        printed = self._read_until(b"\x04", timeout_s)
        if error := self._read_until(b"\x04>"):
            raise RunError(f"The emulated Pico raised an exception:\n{printed}{error}")
        return printed

    def _read_until(self, ending: bytes, timeout_s: float = 10) -> str:
        deadline_s = self._pico.time_s + timeout_s
        while ending not in self._received:
            if self._pico.time_s > deadline_s:
                raise RunError(f"The emulated Pico sent nothing after {self._received[-200:]!r}.")
            self._received += self._pico.run(_SLICE_S)
        before, _, self._received = self._received.partition(ending)
        return before.decode(errors="replace").replace("\r\n", "\n")

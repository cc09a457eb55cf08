"""A MicroPython board's REPL and files, through mpremote, with errors that a user can act on."""

import contextlib
import hashlib
import io
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from mrdamper.board.device import ports
from mrdamper.errors import InputError, RunError

INSTALL_MICROPYTHON = (
    "To install MicroPython 1.25 or later, get your board's file from micropython.org/download. "
    "On a Pico or Pico 2, hold BOOTSEL while you plug it in, and copy the .uf2 file to the drive "
    "that appears. A pyboard takes its .dfu file from dfu-util."
)
ANSWER_S = 10.0

_INTERRUPTION_S = 1.0
_REOPENING_S = 0.1
_CHUNK_BYTES = 1024
# By their numbers in `sys.implementation._mpy`, as mpy-cross names them.
_ARCHITECTURES = {
    4: "armv6m",
    5: "armv7m",
    6: "armv7em",
    7: "armv7emsp",
    8: "armv7emdp",
    11: "rv32imc",
}
_HELPERS = """
import hashlib, os, sys
def walk(path):
    try:
        if not os.stat(path)[0] & 0x4000:
            return [path]
    except OSError:
        return []
    return [found for name in os.listdir(path) for found in walk(path + "/" + name)]
def digest(path):
    total = hashlib.sha256()
    with open(path, "rb") as file:
        while True:
            chunk = file.read(512)
            if not chunk:
                return total.digest()
            total.update(chunk)
"""


@dataclass(frozen=True)
class Interpreter:
    """`architecture` is None if mpy-cross cannot make machine code for it."""

    name: str
    version: tuple[int, ...]
    platform: str
    machine: str
    mpy_version: tuple[int, int]
    architecture: str | None
    heap_bytes: int

    @property
    def version_text(self) -> str:
        return ".".join(map(str, self.version))


def digest(contents: bytes) -> bytes:
    return hashlib.sha256(contents).digest()


@contextlib.contextmanager
def board_repl(port: str) -> Iterator["BoardRepl"]:
    """Interrupts whatever the board runs. A board that is lost meanwhile raises `RunError`."""
    port = _interrupt(port)
    try:
        with contextlib.closing(SerialTransport(port, timeout=ANSWER_S)) as transport:
            transport.serial.write_timeout = ANSWER_S
            yield BoardRepl(transport)
    except (TransportError, OSError, struct.error) as error:
        cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        raise RunError(
            f"Work on the board at {port} stopped ({cause[0]}). Check the cable and the room "
            "on the board, then run `mrdamper flash` again: it carries on from here."
        ) from error


def _interrupt(port: str) -> str:
    """Returns the board's port. A pyboard may reset on its way to the REPL, and get another."""
    serial_number = ports.serial_number_of(port)
    line = ports.open_port(port)  # which knows why a port cannot be opened; mpremote does not say
    with contextlib.suppress(OSError), line:
        # A program may take the bytes that follow a Ctrl-C, and mpremote sends them at once.
        line.write(b"\r\x03")
        line.timeout = _INTERRUPTION_S
        line.read_until(b">>> ")
        return port
    deadline_s = time.monotonic() + ANSWER_S
    while time.monotonic() < deadline_s:
        time.sleep(_REOPENING_S)
        with contextlib.suppress(InputError):
            port = ports.present_name(port, serial_number)
            ports.open_port(port).close()
            break
    return port


class BoardRepl:
    """Paths are relative to the folder that the board boots from."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport
        try:
            self.soft_reset()
        except TransportError:
            raise InputError(
                f"No MicroPython prompt answers at {transport.device_name}. If the board has "
                f"MicroPython, reset it and try again. {INSTALL_MICROPYTHON}"
            ) from None

    @property
    def port(self) -> str:
        return str(self._transport.device_name)

    def soft_reset(self) -> None:
        """It stays at the raw REPL, and so does not run main.py."""
        with contextlib.redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            self._transport.enter_raw_repl(timeout_overall=ANSWER_S)
        self._has_helpers = False

    def restart(self) -> None:
        """Leave the REPL, and run main.py."""
        self._transport.exit_raw_repl()
        self._transport.serial.write(b"\x04")
        self._transport.read_until(1, b"soft reboot\r\n", timeout_overall=ANSWER_S)

    def interpreter(self) -> Interpreter:
        self._transport.exec("import gc, sys\nit = sys.implementation")
        name, version, platform, machine, mpy, heap_bytes = self._transport.eval(
            "(it.name, it.version[:3], sys.platform, getattr(it, '_machine', ''), "
            "getattr(it, '_mpy', 0), gc.mem_free() + gc.mem_alloc())"
        )
        mpy_version, architecture = (mpy & 0xFF, mpy >> 8 & 3), _ARCHITECTURES.get(mpy >> 10 & 0xF)
        return Interpreter(name, version, platform, machine, mpy_version, architecture, heap_bytes)

    def usb_mode(self) -> str:
        """A pyboard's, such as "VCP+MSC"."""
        return str(self._transport.eval("__import__('pyb').usb_mode()"))

    def error_from(self, source: str) -> str | None:
        """Run `source`, and return the last line of its exception, if any."""
        try:
            self._transport.exec(source)
        except TransportExecError as error:
            return str(error.error_output.strip().splitlines()[-1])
        return None

    def digests(self, *paths: str) -> dict[str, bytes]:
        """The SHA-256 of every file at or below `paths`."""
        found = [each for path in paths for each in self._evaluate(f"walk({path!r})")]
        return {path: self._evaluate(f"digest({path!r})") for path in found}

    def names(self) -> list[str]:
        return list(self._evaluate("os.listdir()"))

    def read(self, path: str) -> bytes | None:
        return bytes(self._transport.fs_readfile(path)) if self._transport.fs_exists(path) else None

    def write(self, path: str, contents: bytes) -> None:
        """Makes the file's folders, and checks that it reads back."""
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if not self._transport.fs_isdir(str(folder)):
                self._transport.fs_mkdir(str(folder))
        self._transport.fs_writefile(path, contents, chunk_size=_CHUNK_BYTES)
        if self._evaluate(f"digest({path!r})") != digest(contents):
            raise OSError(f"{path} does not read back as it was written")

    def replace(self, path: str, contents: bytes) -> None:
        """As `write`, but an interruption cannot leave half a file at `path`."""
        self.write(f"{path}.new", contents)
        self.rename(f"{path}.new", path)

    def rename(self, path: str, new_path: str) -> None:
        self._evaluate(f"os.rename({path!r}, {new_path!r})")

    def remove(self, path: str) -> None:
        self._transport.fs_rmfile(path)

    def _evaluate(self, expression: str) -> Any:
        if not self._has_helpers:
            self._transport.exec(_HELPERS)
            self._has_helpers = True
        return self._transport.eval(expression)

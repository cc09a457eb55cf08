"""Finding a board's serial port, and opening it for ourselves alone."""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import serial
from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from mrdamper.errors import InputError
from mrdamper.messages import option

#: That of a REPL on a UART. A board's own USB ignores it.
BAUD = 115_200
READ_TIMEOUT_S = 0.01
WRITE_TIMEOUT_S = 1.0
#: What a virtual board's socket says to a second reader.
BUSY_ANSWER = b"port busy\n"

# Raspberry Pi, MicroPython, and Espressif, so that `flash` can say why an ESP32 will not do.
# A USB-to-serial chip is never chosen unasked: it is as likely to lead to the test machine.
_BOARD_VENDORS = (0x2E8A, 0xF055, 0x303A)


def find_port() -> str:
    """The port that `MRDAMPER_PORT` names, or else the one board that is plugged in."""
    if named := os.environ.get("MRDAMPER_PORT"):
        return named
    ports = sorted(comports())
    boards = [port for port in ports if port.vid in _BOARD_VENDORS]
    if len(boards) == 1:
        return boards[0].device
    if boards:
        raise InputError(
            f"Several boards are plugged in: {_listed(boards)}. Choose with {option('port')}."
        )
    others = [port for port in ports if port.vid is not None]
    hint = f" If it is one of {_listed(others)}, name it with {option('port')}." if others else ""
    raise InputError(
        f"No MicroPython board is plugged in. Check that its cable carries data.{hint} "
        "With no board, `mrdamper rig` starts a virtual one and prints its port."
    )


def serial_number_of(name: str) -> str | None:
    if "://" in name:
        return None
    return next((port.serial_number for port in comports() if port.device == name), None)


def present_name(name: str, serial_number: str | None) -> str:
    """A board that is plugged in again may get another name."""
    found = sorted(comports()) if serial_number else []
    return next((port.device for port in found if port.serial_number == serial_number), name)


def open_port(name: str) -> serial.Serial:
    """`name` is a device, or a pyserial URL such as socket://HOST:PORT."""
    try:
        return serial.serial_for_url(
            name, BAUD, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise InputError(_explain(name, error)) from error


def busy_message(name: str) -> str:
    return (
        f"{name} is in use by another program. Close the other mrdamper, mpremote, Thonny or "
        "serial terminal: two readers would steal each other's samples."
    )


def _explain(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    # Windows lets one program have a port, and tells the next that access is denied.
    if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError(13" in str(error):
        return busy_message(name)
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"You have no permission to open {name}. "
            f"Run `sudo usermod -aG {_group_of(name)} $USER`, then log out and in again."
        )
    if code == errno.ENOENT or "FileNotFoundError" in str(error):
        return (
            f"There is no port {name}. Plug the board in, or leave out {option('port')} to have "
            "it found."
        )
    if name.startswith("socket://"):
        return f"Nothing answers at {name}. Start `mrdamper rig`, and use the port that it prints."
    return f"{name} cannot be opened as a serial port ({error}). Check {option('port')}."


def _group_of(name: str) -> str:
    if sys.platform != "win32":
        with suppress(OSError, KeyError):
            if (group := Path(name).group()) != "root":
                return group
    return "dialout"


def _listed(ports: Sequence[ListPortInfo]) -> str:
    return ", ".join(f"{port.device} ({port.description})" for port in ports)

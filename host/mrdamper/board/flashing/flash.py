"""Puts the firmware on a board.

main.py goes first and comes back last, so a board never runs a mixture of two releases. After an
interruption it waits at the REPL, and the next run copies only what is still missing.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.board.device.connection import Connection, connect
from mrdamper.board.device.ports import find_port
from mrdamper.board.flashing.board_settings import changes_counts, encode_settings
from mrdamper.board.flashing.firmware_files import MAIN, MAIN_MARK, SETTINGS, firmware_files
from mrdamper.board.flashing.repl import (
    INSTALL_MICROPYTHON,
    BoardRepl,
    Interpreter,
    board_repl,
    digest,
)
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.messages import option
from mrdamper.progress import Progress, no_progress
from mrdamper.tables import Result
from mrdamper.toolchain.micropython import FIRMWARE
from mrdamper.warning import CodedWarning

OLDEST_MICROPYTHON = (1, 25, 0)
MPY_VERSION = (6, 3)  # what our mpy-cross writes
PLATFORMS = ("rp2", "pyboard")
LEAST_HEAP_BYTES = 150_000

_TRIAL_SAMPLES = 50
_SUPPORTED = "Use a Raspberry Pi Pico, a Pico 2 or a D-series pyboard."
_STALE_CALIBRATION = CodedWarning(
    "stale-calibration",
    "The stored calibration was made with another sensor, encoder, input, gain or divider, so its "
    "mm and N no longer hold. Run `mrdamper calibrate`.",
)
_BOOT = "boot.py"
_SERIAL_ONLY = b"\nimport pyb\npyb.usb_mode('VCP')  # no USB drive: added by mrdamper flash\n"
_PYBOARD_EMPTY_MAIN = b"# main.py -- put your code here!"
_CHECK_SETTINGS = """
import json, mrdamper_board.loop
from mrdamper_board.boards.detect import new_board
new_board(json.loads({text!r}))
"""


@dataclass(frozen=True, kw_only=True)
class Flashed(Result):
    """Without `sensor_works`, the firmware was tried on samples that were sent through the link.

    `main_backup` is the name on the board of the main.py that was set aside, if one was.
    """

    port: str
    board: str
    micropython: str
    architecture: str
    files_copied: int
    main_backup: str | None
    sensor: str
    sensor_works: bool
    rate_hz: float
    calibrated: bool
    warnings: tuple[str, ...]


def flash(
    port: str | None = None,
    *,
    settings: Mapping[str, Any] | Path | str | None = None,
    replace_main: bool = False,
    progress: Progress | None = None,
) -> Flashed:
    """Install the firmware on a MicroPython board, restart it, and confirm that it streams.

    The board keeps its calibration.

    Args:
        port: Its serial port. By default it is found, as by `connect`.
        settings: A TOML file of board settings (docs/boards.md), or its table. By default the board
            keeps its own.
        replace_main: Set aside a main.py that is not mrdamper's, under another name.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Flashed`, which says what the board is and whether its `sensor_works`.

    Example:
        >>> mrdamper.flash().sensor_works
        True
    """
    show = progress or no_progress
    new_settings = None if settings is None else encode_settings(settings)
    port = port or _find_board()
    show("Checking the board", None)
    with board_repl(port) as repl:
        port = repl.port
        interpreter, old_settings = repl.interpreter(), repl.read(SETTINGS)
        try:
            architecture = _check_interpreter(interpreter)
            if interpreter.platform == "pyboard":
                _refuse_usb_drive(repl)
            copied, backup = _install(repl, architecture, new_settings, replace_main, show)
        except MrdamperError:
            repl.restart()
            raise
        repl.restart()

    show("Confirming that it streams", None)
    with connect(port) as board:
        is_stale = new_settings and changes_counts(old_settings, new_settings)
        warnings = [_STALE_CALIBRATION] if is_stale and board.is_calibrated else []
        fault = _try_streaming(board)
        return Flashed(
            port=port,
            board=board.description.board,
            micropython=interpreter.version_text,
            architecture=architecture,
            files_copied=copied,
            main_backup=backup,
            sensor=board.description.sensor,
            sensor_works=fault is None,
            rate_hz=board.rate_hz,
            calibrated=board.is_calibrated,
            warnings=(*warnings, *([fault] if fault else [])),
        )


def _find_board() -> str:
    """A board without MicroPython often has no serial port at all."""
    try:
        return find_port()
    except InputError as error:
        if str(error).startswith("Several"):
            raise
        raise InputError(f"{error} {INSTALL_MICROPYTHON}") from None


def _check_interpreter(found: Interpreter) -> str:
    """Returns the architecture to compile for."""
    if found.platform == "esp32":
        raise InputError(
            "mrdamper has no firmware for the ESP32-S3 or any other ESP32, whose watchdog leaves "
            f"the coil on. {_SUPPORTED}"
        )
    if found.name != "micropython" or found.version < OLDEST_MICROPYTHON:
        raise InputError(f"The board runs {found.name} {found.version_text}. {INSTALL_MICROPYTHON}")
    if found.mpy_version != MPY_VERSION:
        raise InputError(
            f"MicroPython {found.version_text} does not load the machine code that this mrdamper "
            "compiles. Upgrade mrdamper, or install a MicroPython from 1.25 to 1.29."
        )
    if found.platform not in PLATFORMS or found.architecture is None:
        raise InputError(
            f"mrdamper has no firmware for the {found.machine or found.platform}. {_SUPPORTED}"
        )
    if found.heap_bytes < LEAST_HEAP_BYTES:
        raise InputError(
            f"The {found.machine} has {found.heap_bytes // 1000} kB of heap, and the firmware "
            f"needs {LEAST_HEAP_BYTES // 1000}. {_SUPPORTED}"
        )
    return found.architecture


def _refuse_usb_drive(repl: BoardRepl) -> None:
    """The computer caches a mounted drive, and may write its stale blocks over what we copy."""
    if "MSC" not in repl.usb_mode():
        return
    boot = repl.read(_BOOT) or b""
    if not boot.endswith(_SERIAL_ONLY):
        repl.write(_BOOT, boot + _SERIAL_ONLY)
    raise InputError(
        "The pyboard is also a USB drive, and copying to it now could corrupt its files. A line "
        "that turns the drive off has been added to its boot.py. Eject the drive, press RST, and "
        "run `mrdamper flash` again."
    )


def _install(
    repl: BoardRepl, architecture: str, settings: bytes | None, replace_main: bool, show: Progress
) -> tuple[int, str | None]:
    """Returns how many files were copied, and the new name of someone else's main.py."""
    old_main = repl.read(MAIN) or b""
    was_ours = old_main.startswith(MAIN_MARK)
    is_foreign = old_main.strip() not in (b"", _PYBOARD_EMPTY_MAIN) and not was_ours
    if is_foreign and not replace_main:
        raise InputError(
            f"The board has a main.py that is not mrdamper's. Add {option('replace_main')} to go "
            "ahead: that file then stays on the board under another name."
        )
    show("Compiling", None)
    files = dict(firmware_files(architecture))
    main = files.pop(MAIN)
    if was_ours:
        repl.remove(MAIN)
    copied = _copy_packages(repl, files, show)

    show("Checking the settings", None)
    if refusal := _refuse_settings(repl, settings or repl.read(SETTINGS) or b"{}"):
        if was_ours:
            repl.replace(MAIN, main)
        raise refusal
    if settings:
        repl.replace(SETTINGS, settings)
    backup = _set_main_aside(repl) if is_foreign else None
    repl.replace(MAIN, main)
    return copied, backup


def _copy_packages(repl: BoardRepl, files: dict[str, bytes], show: Progress) -> int:
    there = repl.digests(*FIRMWARE)
    for stale in there.keys() - files.keys():
        repl.remove(stale)
    missing = {path: data for path, data in files.items() if there.get(path) != digest(data)}
    done_bytes, all_bytes = 0, sum(map(len, missing.values()))
    for path, contents in missing.items():
        show("Copying", done_bytes / all_bytes)
        repl.write(path, contents)
        done_bytes += len(contents)
    return len(missing)


def _refuse_settings(repl: BoardRepl, text: bytes) -> MrdamperError | None:
    repl.soft_reset()
    error = repl.error_from(_CHECK_SETTINGS.format(text=text))
    if error is None:
        return None
    kind, _, reason = error.partition(": ")
    if kind != "ValueError":
        return RunError(f"The firmware does not load on this board ({error}).")
    return InputError(
        f"The board cannot use its settings: {reason}. Give corrected ones with "
        f"{option('settings')}; the stored ones have not been changed."
    )


def _set_main_aside(repl: BoardRepl) -> str:
    taken = repl.names()
    names = (f"main-before-mrdamper{f'-{n}' if n > 1 else ''}.py" for n in itertools.count(1))
    backup = next(name for name in names if name not in taken)
    repl.rename(MAIN, backup)
    return backup


def _try_streaming(board: Connection) -> str | None:
    """Returns the sensor's fault, if it has one: a board is often flashed before it is wired."""
    try:
        fault, blocks = None, list(board.stream(_TRIAL_SAMPLES / board.rate_hz))
    except RunError as error:
        fault = CodedWarning("sensor-fault", f"The firmware runs, but its sensor does not. {error}")
        blocks = list(board.feed(np.zeros((_TRIAL_SAMPLES, 3), dtype=np.int32)))
    if not any(len(block) for block in blocks):
        raise RunError("The board answers, but sends no samples. Run `mrdamper diagnose`.")
    return fault

"""Finds which board this is, and sets it up from the stored settings."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from mrdamper_board.hardware import Board, Sensor, SensorError
from mrdamper_board.microcontroller import Microcontroller
from mrdamper_core.messages import SENSOR_MISCONFIGURED

if TYPE_CHECKING:
    from typing import Any

    from mrdamper_core.native import Volatile

# Each pin map's module and class, and the chip's name as MicroPython spells it.
PIN_MAPS = {
    "pico": ("Pico", "RP2040"),
    "pico2": ("Pico2", "RP2350"),
    "pyboard": ("Pyboard", "STM32"),
}


def this_board() -> Board:
    """With settings that cannot work, a board that drives no pin, and tells the host of a fault."""
    from mrdamper_board.boards.settings_file import read_overrides

    try:
        return new_board(read_overrides())
    except ValueError:
        return _Unwired()


def new_board(overrides: dict[str, Any]) -> Board:
    machine_name = sys.implementation._machine
    for module_name, (class_name, chip) in PIN_MAPS.items():
        if chip in machine_name:
            module = __import__("mrdamper_board.boards." + module_name, None, None, [class_name])
            board: Board = getattr(module, class_name)(overrides)
            return board
    raise ValueError(f"there is no pin map for the {machine_name}")


class _NoSensor(Sensor):
    name = "none: the board settings cannot be used"

    def __init__(self) -> None:
        self.channels = {"displacement": (-1, 1, 1.0), "force": (-1, 1, 1.0)}

    def start(self, ring: Volatile) -> None:
        raise SensorError(SENSOR_MISCONFIGURED)

    def stop(self) -> None:
        pass


class _Unwired(Microcontroller):
    def __init__(self) -> None:
        super().__init__()
        self.sensor = _NoSensor()

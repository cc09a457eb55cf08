"""The ADS131M0x on an RP2040 or RP2350, whose interrupt reads it through the SPI's registers.

The CRC is then worked out while the bytes come in, and the interrupt is a third shorter.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.boards.rp2 import ALL_MEMORY
from mrdamper_board.sensors.ads131m0x import (
    CHECKED_BYTES,
    CRC_START,
    FIRST_BOARD_WORD,
    Ads131m0x,
    add_frame,
    check_frame,
    must_recover,
    shift_crc,
)
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import Pin

    from mrdamper_board.boards.pico import Pico

# In the driver's state: four registers, and chip select's bit.
CLOCK = FIRST_BOARD_WORD
SET_PINS = CLOCK + 1
CLEAR_PINS = CLOCK + 2
BUS = CLOCK + 3
SELECT_BIT = CLOCK + 4

DATA = 2
STATUS = 3
RECEIVED = 1 << 2


@inline
def read_frame(driver: Words, frame: Bytes, memory: Words) -> int:
    """Returns its CRC, and leaves the chip selected."""
    data = driver[BUS] + DATA
    status = driver[BUS] + STATUS
    memory[driver[CLEAR_PINS]] = driver[SELECT_BIT]
    crc = CRC_START
    memory[data] = 0
    for place in range(driver[CHECKED_BYTES]):
        memory[data] = 0  # one byte ahead, so that the bus never waits
        while memory[status] & RECEIVED == 0:
            pass
        byte = memory[data]
        frame[place] = byte
        crc = shift_crc(crc, byte)
    while memory[status] & RECEIVED == 0:
        pass
    frame[driver[CHECKED_BYTES]] = memory[data]
    return crc


@inline
def deselect(driver: Words, memory: Words) -> None:
    """Last of all, so that it comes well after the last edge of the clock."""
    memory[driver[SET_PINS]] = driver[SELECT_BIT]


@kernel
def read_and_take_frame(ring: Words, driver: Words, frame: Bytes, memory: Words) -> int:
    now_us = memory[driver[CLOCK]] & WRAP_MASK
    crc = read_frame(driver, frame, memory)
    lost = check_frame(driver, frame, crc, now_us)
    if lost == 0:
        add_frame(ring, driver, frame, now_us)
    deselect(driver, memory)
    return must_recover(ring, driver)


class Rp2Ads131m0x(Ads131m0x):
    _board: Pico
    _kernel = staticmethod(read_and_take_frame)

    def _handler(self, ring: Words, driver: Words) -> Callable[[Pin], None]:
        register, pins, frame = self._board.register, self._settings.pins, self._frame
        self._kernel = self._kernel  # on the instance, where it is found sooner
        driver[CLOCK] = register("microseconds")
        driver[SET_PINS] = register("set_pins")
        driver[CLEAR_PINS] = register("clear_pins")
        driver[BUS] = register("spi1" if pins["spi"] else "spi0")
        driver[SELECT_BIT] = 1 << pins["cs"]

        def on_data_ready(_: Pin) -> None:  # a closure of more than four variables would allocate
            if self._kernel(ring, driver, frame, ALL_MEMORY):
                self._recover(ring, driver)

        return on_data_ready

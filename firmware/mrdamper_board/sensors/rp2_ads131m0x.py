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
from mrdamper_board.sensors.conversions import EARLY
from mrdamper_board.sensors.rp2_encoder import (
    PIO,
    add_earlier_position,
    keep_position,
    read_position,
)
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Words, kernel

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


@kernel
def read_and_take_frame(ring: Words, driver: Words, frame: Bytes, memory: Words) -> int:
    now_us = memory[driver[CLOCK]] & WRAP_MASK
    position = 0
    if driver[PIO]:
        position = read_position(driver, memory)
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
    lost = check_frame(driver, frame, crc, now_us)
    if driver[PIO] and lost != EARLY:
        if lost == 0:
            add_earlier_position(driver, position, now_us)
        keep_position(driver, position, now_us)
    if lost == 0:
        add_frame(ring, driver, frame, now_us)
    memory[driver[SET_PINS]] = driver[SELECT_BIT]  # well after the last edge of the clock
    return must_recover(ring, driver)


@kernel
def note_first_position(driver: Words, memory: Words) -> None:
    position = read_position(driver, memory)
    keep_position(driver, position, memory[driver[CLOCK]] & WRAP_MASK)


class Rp2Ads131m0x(Ads131m0x):
    _board: Pico

    def _begin(self, driver: Words) -> None:
        super()._begin(driver)
        if driver[PIO]:
            note_first_position(driver, ALL_MEMORY)

    def _handler(self, ring: Words, driver: Words) -> Callable[[Pin], None]:
        register, pins, frame = self._board.register, self._settings.pins, self._frame
        driver[CLOCK] = register("microseconds")
        driver[SET_PINS] = register("set_pins")
        driver[CLEAR_PINS] = register("clear_pins")
        driver[BUS] = register("spi1" if pins["spi"] else "spi0")
        driver[SELECT_BIT] = 1 << pins["cs"]
        driver[PIO] = register("pio0") if pins["encoder"] else 0

        def on_data_ready(_: Pin) -> None:
            if read_and_take_frame(ring, driver, frame, ALL_MEMORY):
                self._recover(ring, driver)

        return on_data_ready

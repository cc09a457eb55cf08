"""The ADS131M0x on an RP2040 or RP2350, with an encoder for the displacement."""

from __future__ import annotations

from mrdamper_board.boards.rp2 import ALL_MEMORY
from mrdamper_board.sensors.ads131m0x import add_frame, check_frame, must_recover
from mrdamper_board.sensors.conversions import AGE_US, EARLY, PERIOD_US, SUMS, lateness_us
from mrdamper_board.sensors.rp2_ads131m0x import CLOCK, Rp2Ads131m0x, deselect, read_frame
from mrdamper_board.sensors.rp2_encoder import PIO, read_position
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel

# In the driver's state.
LAST_POSITION = PIO - 2
LAST_POSITION_US = PIO - 1


@inline
def _add_earlier_position(driver: Words, position: int, now_us: int) -> None:
    """Add where the encoder was when the conversion's force was measured.

    That is between this reading and the last. It is timed from when the interrupt was due, so one
    that comes late changes nothing. `count_missed` has already moved on to the next conversion.
    """
    back_us = driver[AGE_US] + driver[PERIOD_US] + lateness_us(driver, now_us)
    between_us = (now_us - driver[LAST_POSITION_US]) & WRAP_MASK
    moved = position - driver[LAST_POSITION]
    driver[SUMS] += position - (moved * back_us + (between_us >> 1)) // between_us


@kernel
def take_frame_and_position(ring: Words, driver: Words, frame: Bytes, memory: Words) -> int:
    now_us = memory[driver[CLOCK]] & WRAP_MASK
    position = read_position(driver, memory)
    crc = read_frame(driver, frame, memory)
    lost = check_frame(driver, frame, crc, now_us)
    if lost == 0:
        _add_earlier_position(driver, position, now_us)
        add_frame(ring, driver, frame, now_us)
    if lost != EARLY:
        driver[LAST_POSITION] = position
        driver[LAST_POSITION_US] = now_us
    deselect(driver, memory)
    return must_recover(ring, driver)


@kernel
def note_first_position(driver: Words, memory: Words) -> None:
    driver[LAST_POSITION_US] = memory[driver[CLOCK]] & WRAP_MASK
    driver[LAST_POSITION] = read_position(driver, memory)


class Rp2Ads131m0xWithEncoder(Rp2Ads131m0x):
    _kernel = staticmethod(take_frame_and_position)

    def _begin(self, driver: Words) -> None:
        super()._begin(driver)
        driver[PIO] = self._board.register("pio0")
        note_first_position(driver, ALL_MEMORY)

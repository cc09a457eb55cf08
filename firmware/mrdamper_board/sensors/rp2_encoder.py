"""An encoder's position, read from `rp2_edge_counters` inside the sensor's interrupt."""

from __future__ import annotations

from mrdamper_board.sensors.conversions import AGE_US, PERIOD_US, SUMS, lateness_us
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Words, inline

FULL_SCALE = 1 << 23

# The last words of the driver's state.
PIO = 29  # its first register, or 0 with no encoder
LAST_POSITION = 30
LAST_POSITION_US = 31

# Registers, in words, of state machines 0 and 1.
FIFO_A = 0x20 >> 2
FIFO_B = 0x24 >> 2
EXECUTE_A = 0xD8 >> 2
EXECUTE_B = 0xF0 >> 2
PUSH_X = 0x4020  # in x, 32
PUSH_Y = 0x4040


@inline
def read_position(driver: Words, memory: Words) -> int:
    """In counts, which rise while A leads B. The totals wrap, and their differences are right."""
    pio = driver[PIO]
    memory[pio + EXECUTE_A] = PUSH_X
    memory[pio + EXECUTE_B] = PUSH_Y
    memory[pio + EXECUTE_A] = PUSH_Y
    memory[pio + EXECUTE_B] = PUSH_X
    forwards = memory[pio + FIFO_A] + memory[pio + FIFO_B]
    backwards = memory[pio + FIFO_A] + memory[pio + FIFO_B]
    position = backwards - forwards
    if position >= FULL_SCALE:
        position = FULL_SCALE - 1
    if position + FULL_SCALE < 0:
        position = 0 - FULL_SCALE
    return position


@inline
def add_earlier_position(driver: Words, position: int, now_us: int) -> None:
    """Add where the encoder was when the conversion's force was measured.

    That is between this reading and the last. It is timed from when the interrupt was due, so one
    that comes late changes nothing. `count_missed` has already moved on to the next conversion.
    """
    back_us = driver[AGE_US] + driver[PERIOD_US] + lateness_us(driver, now_us)
    between_us = (now_us - driver[LAST_POSITION_US]) & WRAP_MASK
    moved = position - driver[LAST_POSITION]
    driver[SUMS] += position - (moved * back_us + (between_us >> 1)) // between_us


@inline
def keep_position(driver: Words, position: int, now_us: int) -> None:
    driver[LAST_POSITION] = position
    driver[LAST_POSITION_US] = now_us

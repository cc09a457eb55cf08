"""What the ADS131M0x's interrupt does with a frame, on any board."""

from __future__ import annotations

from mrdamper_board.ring import DUTY, DUTY_SET_US, TRIP_IS_NEW
from mrdamper_board.sensors.conversions import (
    DUTY_SUM,
    EARLY,
    FIRST_OWN_WORD,
    INPUTS,
    PERIOD_US,
    SUMS,
    count_missed,
    end_conversion,
)
from mrdamper_core.messages import NO_FAULT, SENSOR_BAD_CRC, SENSOR_MISCONFIGURED, WRAP_MASK
from mrdamper_core.native import Bytes, Volatile, Words, inline, kernel

MOST_INPUTS = 4
FULL_SCALE = 1 << 23
WORD_BYTES = 3
CRC_START = 0xFFFF
SHARE_BITS = 12
# In the high byte of the status, the reset flag and the word length as the driver sets them.
STATUS_SETUP_MASK = 0x07
STATUS_SETUP = 0x01

# In the driver's state.
CHECKED_BYTES = FIRST_OWN_WORD  # all of a frame but its last byte, which is padding
FAULT = FIRST_OWN_WORD + 1
LAG_US = FIRST_OWN_WORD + 2  # from the end of the filter's window to the interrupt
LAST_DUTY = FIRST_OWN_WORD + 3
UNSEEN_DUTY = FIRST_OWN_WORD + 4  # the part of LAST_DUTY that the next window will still lack
LOST = FIRST_OWN_WORD + 5  # how many conversions to discard
FIRST_BOARD_WORD = FIRST_OWN_WORD + 6


@kernel
def take_frame(ring: Volatile, driver: Words, frame: Bytes, now_us: int) -> int:
    """Non-zero if the driver must recover."""
    crc = crc_of(frame, driver[CHECKED_BYTES])
    lost = check_frame(driver, frame, crc, now_us)
    if lost == 0:
        add_frame(ring, driver, frame, now_us)
    return must_recover(ring, driver)


@inline
def shift_crc(crc: int, byte: int) -> int:
    """CRC-16/CCITT, with no table. Run on through a frame's own CRC, it comes to 0."""
    mixed = (crc >> 8) ^ byte
    mixed ^= mixed >> 4
    return ((crc << 8) ^ (mixed << 12) ^ (mixed << 5) ^ mixed) & 0xFFFF


@inline
def crc_of(frame: Bytes, length: int) -> int:
    crc = CRC_START
    for place in range(length):
        crc = shift_crc(crc, frame[place])
    return crc


@inline
def check_frame(driver: Words, frame: Bytes, crc: int, now_us: int) -> int:
    """0 for a good frame, EARLY for none, or else LOST, with the reason in FAULT."""
    fault = NO_FAULT
    if crc != 0:
        fault = SENSOR_BAD_CRC
    elif frame[0] & STATUS_SETUP_MASK != STATUS_SETUP:
        fault = SENSOR_MISCONFIGURED  # it has reset itself, and lost its gains and rate
    lost = EARLY
    if fault | frame[1]:  # or else no channel has new data: the edge was noise on the wire
        lost = count_missed(driver, now_us)
    driver[FAULT] = fault
    if (lost | fault) > 0:
        lost += 1
    driver[LOST] = lost
    return lost


@inline
def must_recover(ring: Volatile, driver: Words) -> int:
    """The kernel says so, since each test in the handler's bytecode would cost 200 cycles."""
    return 1 if driver[LOST] > 0 else ring[TRIP_IS_NEW]


@inline
def add_frame(ring: Volatile, driver: Words, frame: Bytes, now_us: int) -> None:
    for channel in range(MOST_INPUTS):
        at = WORD_BYTES * (driver[INPUTS + channel] + 1)
        if at > 0:
            raw = (frame[at] << 16) | (frame[at + 1] << 8) | frame[at + 2]
            driver[SUMS + channel] += (raw ^ FULL_SCALE) - FULL_SCALE
    _add_duty(ring, driver, now_us)
    end_conversion(ring, driver)


@inline
def _add_duty(ring: Volatile, driver: Words, now_us: int) -> None:
    """The duty's mean over the filter's window, so that it is just as old as the force."""
    driver[DUTY_SUM] += driver[LAST_DUTY] - driver[UNSEEN_DUTY]
    driver[UNSEEN_DUTY] = 0
    change = ring[DUTY] - driver[LAST_DUTY]
    if change:
        driver[LAST_DUTY] += change
        seen_us = ((now_us - ring[DUTY_SET_US]) & WRAP_MASK) - driver[LAG_US]
        seen_us = max(-driver[PERIOD_US], min(seen_us, driver[PERIOD_US]))
        share = (seen_us << SHARE_BITS) // driver[PERIOD_US]
        seen = (change * share + (1 << (SHARE_BITS - 1))) >> SHARE_BITS
        if share < 0:  # it came after this window, and so a little way into the next
            driver[UNSEEN_DUTY] = -seen
        else:
            driver[DUTY_SUM] += seen

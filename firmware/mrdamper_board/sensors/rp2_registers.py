"""The sensors' interrupts on an RP2040 or RP2350, which read the chip's registers themselves.

The ADS131M0x's CRC is then worked out while its bytes come in, and a reading of the chip's own ADC
costs little more than its 2 µs of conversion.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from mrdamper_board.ring import TRIP_IS_NEW
from mrdamper_board.sensors.adc import is_burst_due
from mrdamper_board.sensors.ads131m0x_frames import (
    CHECKED_BYTES,
    CRC_START,
    FIRST_BOARD_WORD,
    add_frame,
    check_frame,
    must_recover,
    shift_crc,
)
from mrdamper_board.sensors.conversions import (
    AGE_US,
    EARLY,
    PERIOD_US,
    SUMS,
    end_conversion,
    lateness_us,
)
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Volatile, Words, inline, kernel

ENCODER_FULL_SCALE = 1 << 23

# In the driver's state.
HAS_ENCODER = FIRST_BOARD_WORD
LAST_POSITION = HAS_ENCODER + 1
LAST_POSITION_US = HAS_ENCODER + 2
SELECT_BIT = HAS_ENCODER + 3  # of the ADS131M0x's pin
SEQUENCE_BYTES = HAS_ENCODER + 4  # of the ADC's burst
HALF_READINGS = HAS_ENCODER + 5  # of one channel, in a burst

# The SPI's registers, in words, and its status.
SPI_DATA = 2
SPI_STATUS = 3
RECEIVED = 1 << 2
BUSY = 1 << 4

# The ADC's.
ADC_CONTROL = 0
ADC_RESULT = 1
ENABLE_AND_START = 0b101
READY = 1 << 8
INPUT_SHIFT = 12
TO_16_BITS = 4

# Those of the PIO's state machines 0 and 1, and two of their instructions.
FIFO_A = 0x20 >> 2
FIFO_B = 0x24 >> 2
EXECUTE_A = 0xD8 >> 2
EXECUTE_B = 0xF0 >> 2
PUSH_X = 0x4020  # in x, 32
PUSH_Y = 0x4040


class Interrupt(NamedTuple):
    """What an interrupt works on. `buffer` is the converter's frame, or the ADC's sequence."""

    ring: Volatile
    driver: Words
    buffer: Bytes
    converter: Volatile  # the SPI's registers, or the ADC's
    microseconds: Volatile
    set_pins: Volatile
    clear_pins: Volatile
    pio: Volatile


def new_interrupt(
    ring: Volatile, driver: Words, buffer: Bytes, converter: str, addresses: dict[str, Any]
) -> Interrupt:
    names = (converter, "microseconds", "set_pins", "clear_pins", "pio0")
    return Interrupt(ring, driver, buffer, *[addresses[name] for name in names])


@kernel
def read_and_take_frame(it: Interrupt) -> int:
    """Non-zero if the driver must recover."""
    ring = it.ring
    driver = it.driver
    now_us = it.microseconds[0] & WRAP_MASK
    position = 0
    if driver[HAS_ENCODER]:
        position = _read_position(it.pio)
    it.clear_pins[0] = driver[SELECT_BIT]
    crc = _read_frame(it.converter, it.buffer, driver[CHECKED_BYTES])
    lost = check_frame(driver, it.buffer, crc, now_us)
    if lost == 0:
        if driver[HAS_ENCODER]:
            _add_earlier_position(driver, position, now_us)
        add_frame(ring, driver, it.buffer, now_us)
    if lost != EARLY:
        driver[LAST_POSITION] = position
        driver[LAST_POSITION_US] = now_us
    while it.converter[SPI_STATUS] & BUSY:
        pass
    it.buffer[driver[CHECKED_BYTES]] = _receive(it.converter)
    it.set_pins[0] = driver[SELECT_BIT]
    return must_recover(ring, driver)


@kernel
def note_first_position(it: Interrupt) -> None:
    it.driver[LAST_POSITION_US] = it.microseconds[0] & WRAP_MASK
    it.driver[LAST_POSITION] = _read_position(it.pio)


@kernel
def take_burst(it: Interrupt) -> int:
    """1 at a trip. The sequence has two bytes a reading: the ADC's input, and its sum's word."""
    ring = it.ring
    driver = it.driver
    adc = it.converter
    is_due = is_burst_due(ring, driver, it.microseconds[0] & WRAP_MASK)
    if is_due:
        _add_position(driver, it.pio)
        for step in range(0, driver[SEQUENCE_BYTES], 2):
            adc[ADC_CONTROL] = (it.buffer[step] << INPUT_SHIFT) | ENABLE_AND_START
            while not adc[ADC_CONTROL] & READY:
                pass
            driver[it.buffer[step + 1]] += adc[ADC_RESULT] << TO_16_BITS
        _add_position(driver, it.pio)
        end_conversion(ring, driver)
    return ring[TRIP_IS_NEW]


@inline
def _read_frame(spi: Volatile, frame: Bytes, checked_bytes: int) -> int:
    """Returns its CRC, while its last byte, which is padding, is still on its way."""
    crc = CRC_START
    spi[SPI_DATA] = 0
    for place in range(checked_bytes):
        spi[SPI_DATA] = 0  # one byte ahead, so that the bus never waits
        frame[place] = _receive(spi)
        crc = shift_crc(crc, frame[place])
    return crc


@inline
def _receive(spi: Volatile) -> int:
    while not spi[SPI_STATUS] & RECEIVED:
        pass
    return spi[SPI_DATA]


@inline
def _read_position(pio: Volatile) -> int:
    """From `rp2_edge_counters`, in counts, which rise while A leads B.

    The totals wrap, and their differences are right.
    """
    pio[EXECUTE_A] = PUSH_X
    pio[EXECUTE_B] = PUSH_Y
    pio[EXECUTE_A] = PUSH_Y
    pio[EXECUTE_B] = PUSH_X
    forwards = pio[FIFO_A] + pio[FIFO_B]
    backwards = pio[FIFO_A] + pio[FIFO_B]
    position = min(backwards - forwards, ENCODER_FULL_SCALE - 1)
    return max(position, -ENCODER_FULL_SCALE)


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


@inline
def _add_position(driver: Words, pio: Volatile) -> None:
    """Before and after the burst, so that the mean belongs to its middle."""
    if driver[HAS_ENCODER]:
        position = _read_position(pio)
        driver[SUMS] += position * driver[HALF_READINGS]

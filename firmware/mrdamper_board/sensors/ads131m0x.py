"""Texas Instruments' ADS131M02, M03 and M04: 24 bits, with all channels sampled at one instant.

The chip converts by its own clock and pulls DRDY low each time. Every exchange is one frame of
24-bit words in SPI mode 1: the answer to the previous frame's command, a word for each channel,
and a CRC. Commands, answers and the CRC have 16 bits, at the top of their word.

Its filter is a sinc³ over 1,024 cycles of the modulator, and then the mean of those over one
period. That is very nearly the mean over a period that ends FILTER_LAG_CLOCKS before DRDY.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from machine import SPI, Pin, disable_irq, enable_irq

from mrdamper_board.coil import cut_coil
from mrdamper_board.hardware import Sensor, SensorError
from mrdamper_board.ring import TRIP_IS_NEW
from mrdamper_board.sensors.ads131m0x_frames import (
    CHECKED_BYTES,
    FAULT,
    FULL_SCALE,
    LAG_US,
    LOST,
    MOST_INPUTS,
    WORD_BYTES,
    crc_of,
)
from mrdamper_board.sensors.conversions import (
    AGE_US,
    PERIOD_US,
    discard,
    expect_next,
    new_driver_state,
)
from mrdamper_core.messages import (
    SENSOR_ABSENT,
    SENSOR_BAD_CRC,
    SENSOR_MISCONFIGURED,
    SENSOR_STOPPED,
)
from mrdamper_core.native import Volatile, Words

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.boards.settings import Settings
    from mrdamper_board.boards.wired import WiredBoard

GAINS = (1, 2, 4, 8, 16, 32, 64, 128)
HIGHEST_LOW_GAIN = 2
FASTEST_HIGH_GAIN_CLOCK_HZ = 8_200_000
REFERENCE_V = 1.2
SPI_HZ = 8_000_000  # a third of the chip's limit, for the sake of loose wires

NULL = 0x0000
READ_REGISTER = 0xA000
WRITE_REGISTER = 0x6000
ADDRESS_SHIFT = 7

ID = 0
MODE = 2
CLOCK = 3
GAIN = 4

ID_FAMILY = 2  # the top four bits; the next four count the channels
MODE_RUNNING = 0x0110  # 24-bit words, CCITT's CRC, DRDY as a level, and the reset flag cleared
CLOCK_HIGH_RESOLUTION = 2
# The data rate is the clock's over twice the oversampling ratio, which is 128 << code.
RATIO_CODES = (6, 5, 4, 3)

SETTLING_CONVERSIONS = 4  # the sinc3 filter needs three
QUEUED_CONVERSIONS = 2  # how many unread ones the chip keeps
FILTER_LAG_CLOCKS = 2048
INTERRUPT_LATENCY_US = 12  # from DRDY's edge to the handler's first look at the clock, emulated


class Ads131m0x(Sensor):
    name = "ADS131M0x"

    def __init__(self, board: WiredBoard, settings: Settings) -> None:
        self._board = board
        self._settings = settings
        self._ready: Pin | None = None
        self.channels = {}
        for name, channel in settings.channels.items():
            if channel.input >= MOST_INPUTS:
                raise ValueError(f"[{name}] input must be 0 to {MOST_INPUTS - 1}")
            if channel.gain not in GAINS:
                raise ValueError(f"[{name}] gain must be one of {GAINS}")
            if channel.gain > HIGHEST_LOW_GAIN and settings.clock_hz > FASTEST_HIGH_GAIN_CLOCK_HZ:
                raise ValueError(
                    f"clock_hz may be {FASTEST_HIGH_GAIN_CLOCK_HZ} at most with a [{name}] gain "
                    f"above {HIGHEST_LOW_GAIN}, so fit a slower oscillator, such as 8.192 MHz"
                )
            volts = REFERENCE_V * channel.divider / (channel.gain * FULL_SCALE)
            self.channels[name] = (-FULL_SCALE, FULL_SCALE - 1, volts)
        self.set_rate(settings.rate_hz)

    def set_rate(self, rate_hz: float) -> None:
        """Of equally near rates, take the slowest conversions: they are the least noisy."""
        nearest_hz = 0.0
        for code in RATIO_CODES:
            conversion_hz = self._settings.clock_hz / (256 << code)
            per_sample = max(1, round(conversion_hz / rate_hz))
            if abs(conversion_hz / per_sample - rate_hz) < abs(nearest_hz - rate_hz) - 1e-3:
                nearest_hz = conversion_hz / per_sample
                self._ratio_code, self._per_sample = code, per_sample
        self.rate_hz = nearest_hz

    def start(self, ring: Volatile) -> None:
        pins = self._settings.pins
        self._select = Pin(pins["cs"], Pin.OUT, value=1)
        self._reset = Pin(pins["reset"], Pin.OUT, value=0)
        self._ready = ready = Pin(pins["drdy"], Pin.IN, Pin.PULL_UP)
        self._spi: SPI = self._board.open_spi(pins, baudrate=SPI_HZ, polarity=0, phase=1)
        self._configure(self._identify())

        inputs = {name: channel.input for name, channel in self._settings.channels.items()}
        driver = new_driver_state(self.rate_hz * self._per_sample, self._per_sample, 1, inputs)
        driver[CHECKED_BYTES] = len(self._frame) - 1
        lag_us = round(1e6 * FILTER_LAG_CLOCKS / self._settings.clock_hz)
        driver[LAG_US] = lag_us + INTERRUPT_LATENCY_US
        driver[AGE_US] = driver[LAG_US] + driver[PERIOD_US] // 2
        handler = self._handler(ring, driver)
        self._wait_until_settled(ready)
        self._begin(driver)
        self._board.start_trigger(ring, driver)
        # A conversion left in the chip's queue with no interrupt would make every later one old.
        interrupts = disable_irq()
        try:
            ready.irq(handler, Pin.IRQ_FALLING, hard=True)
            self._empty_queue()
        finally:
            enable_irq(interrupts)

    def stop(self) -> None:
        if self._ready is not None:
            self._ready.irq(None)
            self._ready = None
            self._board.stop_trigger()

    def _begin(self, driver: Words) -> None:
        """The last conversion before the stream has just ended."""
        expect_next(driver, self._board.ticks_us())

    def _handler(self, ring: Volatile, driver: Words) -> Callable[[Pin], None]:
        """What DRDY calls: it reads a frame, and may `_recover`."""
        raise NotImplementedError

    def _recover(self, ring: Volatile, driver: Words) -> None:
        if driver[LOST] > 0:
            discard(ring, driver, driver[LOST], driver[FAULT])
        if ring[TRIP_IS_NEW]:
            cut_coil(self._board, ring)
        if driver[LOST] > 1:  # one was never read, so every later frame would be a period old
            self._empty_queue()

    def _identify(self) -> int:
        """Reset the chip, and return how many inputs it has."""
        time.sleep_us(int(2 * 2048e6 / self._settings.clock_hz))  # twice the shortest reset
        self._reset(1)
        time.sleep_ms(1)
        self._frame = bytearray(WORD_BYTES * (MOST_INPUTS + 2))
        identity = self._ask(READ_REGISTER | ID << ADDRESS_SHIFT)
        if identity in (0x0000, 0xFFFF):  # nothing drives the line
            raise SensorError(SENSOR_ABSENT)
        inputs = identity >> 8 & 0xF
        highest = max(channel.input for channel in self._settings.channels.values())
        if identity >> 12 != ID_FAMILY or not highest < inputs <= MOST_INPUTS:
            raise SensorError(SENSOR_MISCONFIGURED)
        self._frame = bytearray(WORD_BYTES * (inputs + 2))
        return inputs

    def _configure(self, inputs: int) -> None:
        gains = 0
        for channel in self._settings.channels.values():
            gains |= GAINS.index(channel.gain) << 4 * channel.input
        enabled = ((1 << inputs) - 1) << 8
        clock = enabled | self._ratio_code << 2 | CLOCK_HIGH_RESOLUTION
        for address, value in ((MODE, MODE_RUNNING), (GAIN, gains), (CLOCK, clock)):
            self._exchange(WRITE_REGISTER | address << ADDRESS_SHIFT, value)
            written = self._ask(READ_REGISTER | address << ADDRESS_SHIFT)
            if crc_of(self._frame, len(self._frame) - 1):
                raise SensorError(SENSOR_BAD_CRC)
            if written != value:
                raise SensorError(SENSOR_MISCONFIGURED)

    def _wait_until_settled(self, ready: Pin) -> None:
        """Return just after a conversion, so that a whole period is left to get ready in."""
        for _ in range(SETTLING_CONVERSIONS):
            self._empty_queue()
            began_ms = time.ticks_ms()
            while ready():
                if time.ticks_diff(time.ticks_ms(), began_ms) > self.timeout_ms:
                    raise SensorError(SENSOR_STOPPED)

    def _empty_queue(self) -> None:
        for _ in range(QUEUED_CONVERSIONS):
            self._read_frame()

    def _read_frame(self) -> None:
        self._select(0)
        self._spi.readinto(self._frame)  # sends zeros, which are the NULL command
        self._select(1)

    def _ask(self, command: int) -> int:
        self._exchange(command)
        self._exchange(NULL)
        return self._frame[0] << 8 | self._frame[1]

    def _exchange(self, command: int, value: int = 0) -> None:
        sent = bytearray(len(self._frame))
        sent[:5] = (command << 24 | value).to_bytes(5, "big")
        self._select(0)
        self._spi.write_readinto(sent, self._frame)
        self._select(1)

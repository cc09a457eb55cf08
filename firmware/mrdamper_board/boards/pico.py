"""The Raspberry Pi Pico and Pico W (RP2040). Pins are GP numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
from machine import Pin

from mrdamper_board.boards.wired import WiredBoard
from mrdamper_board.hardware import SensorError
from mrdamper_core.messages import SENSOR_MISCONFIGURED

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mrdamper_board.hardware import Sensor

PINS = {
    "spi": 0,
    "miso": 16,
    "cs": 17,
    "sck": 18,
    "mosi": 19,
    "drdy": 20,
    "reset": 21,
    "coil": 15,
    "trigger": False,
    "trip": False,
    "enable": 12,
    "led": 25,
    "encoder": False,
    "analog": [26, 27, 28],
    "ticker": 22,  # driven, to pace the ADC and the self-test: leave it unconnected
}

ADDRESSES = {
    "adc": 0x4004C000,
    "spi0": 0x4003C000,
    "spi1": 0x40040000,
    "microseconds": 0x40054028,
    "pio0": 0x50200000,
    "watchdog": 0x40058000,
    "set_pins": 0xD0000014,
    "clear_pins": 0xD0000018,
}

USB_SIE_STATUS = 0x50110050
ALARM_MS = 20  # a timer wakes the loop this often, in case the samples stop
# This register of the watchdog keeps its word through its reset, but not through a power cut.
# `reset_cause` will not do: it names the watchdog after `machine.reset` and a soft reset too.
SCRATCH = 0x0C
WAS_ARMED = 0x2A93ED06

# Each run of four pins serves one SPI bus in this order, and the two buses alternate by eights.
_SPI_LINES = ("miso", "", "sck", "mosi")
_DO_NOTHING: Any = id  # the cheapest function of one argument


class Pico(WiredBoard):
    name = "Pico"
    default_pins = PINS
    addresses = ADDRESSES
    _ticker: machine.PWM | None = None

    def __init__(self, overrides: dict[str, Any]) -> None:
        super().__init__(overrides)
        self.clock_register = self.addresses["microseconds"]
        self.port.usb_status_register = USB_SIE_STATUS
        self._alarm = machine.Timer(-1)
        if encoder_pins := self.settings.pins["encoder"]:
            from mrdamper_board.sensors.rp2_edge_counters import CHANNEL, start_counting

            start_counting(*encoder_pins)
            self.sensor.channels["displacement"] = CHANNEL
            self.features += ("encoder",)

    def enter_real_time(self) -> None:
        self._alarm.init(period=ALARM_MS, callback=_DO_NOTHING)
        super().enter_real_time()

    def leave_real_time(self) -> None:
        self._alarm.deinit()
        super().leave_real_time()

    def check_pin(self, job: str, pin: Any) -> None:
        pins = self.settings.pins
        if type(pin) is not int:
            raise TypeError
        Pin(pin)
        if job == "analog" and not 26 <= pin <= 29:
            raise ValueError
        if job in _SPI_LINES and (_SPI_LINES[pin % 4], pin // 8 % 2) != (job, pins["spi"]):
            raise ValueError
        if self.settings.sensor == "adc" and self._clashes_with_ticker(job, pin):
            raise ValueError

    def _clashes_with_ticker(self, job: str, pin: int) -> bool:
        ticker: int = self.settings.pins["ticker"]
        if job == "coil":  # pins on one PWM slice share its frequency
            return pin // 2 % 8 == ticker // 2 % 8
        return job != "ticker" and pin == ticker

    def new_sensor(self) -> Sensor:
        if self.settings.sensor == "adc":
            from mrdamper_board.sensors.rp2_adc import Rp2Adc

            return Rp2Adc(self, self.settings)
        from mrdamper_board.sensors.rp2_ads131m0x import Rp2Ads131m0x

        return Rp2Ads131m0x(self, self.settings)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        """Before MicroPython 1.26 a timer's callback is a soft interrupt, up to milliseconds late.

        A pin's interrupt is a hard one, and a pin sees the edges of its own PWM.
        """
        try:  # with the ADS131M0x, only the self-test needs this pin, so it is not yet checked
            self.check_pin("ticker", self.settings.pins["ticker"])
        except (ValueError, TypeError):
            raise SensorError(SENSOR_MISCONFIGURED) from None
        if any(self._clashes_with_ticker(*use) for use in self.settings.pins_in_use):
            raise SensorError(SENSOR_MISCONFIGURED)
        pin = Pin(self.settings.pins["ticker"])
        self._ticker = machine.PWM(pin, freq=rate_hz, duty_u16=1 << 15)
        while not pin():
            pass
        while pin():
            pass
        pin.irq(handler, Pin.IRQ_FALLING, hard=True)

    def stop_ticker(self) -> None:
        if self._ticker is not None:
            Pin(self.settings.pins["ticker"]).irq(None)
            self._ticker.deinit()
            self._ticker = None

    def note_deployed_watchdog(self) -> None:
        machine.mem32[self.addresses["watchdog"] + SCRATCH] = WAS_ARMED

    def stop_watchdog(self) -> None:
        machine.mem32[self.addresses["watchdog"]] = 0  # WDT itself offers no way to stop
        self.take_watchdog_reset()

    def take_watchdog_reset(self) -> bool:
        scratch = self.addresses["watchdog"] + SCRATCH
        was_armed: bool = machine.mem32[scratch] == WAS_ARMED
        machine.mem32[scratch] = 0
        return was_armed

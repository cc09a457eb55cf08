"""ESP32-S3 boards such as the DevKitC-1. Pins are GPIO numbers.

MicroPython has no hard interrupts here: a handler runs between two bytecodes of the loop. The
ADS131M0x keeps its own time regardless, but the board's ADC jitters by as much as a step takes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
from machine import Pin

from mrdamper_board.boards.wired import WiredBoard

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# None is a strapping, USB, flash or PSRAM pin. The analog ones are on ADC1, apart from Wi-Fi.
PINS = {
    "spi": 1,
    "cs": 10,
    "mosi": 11,
    "sck": 12,
    "miso": 13,
    "drdy": 9,
    "reset": 14,
    "coil": 21,
    "analog": [4, 5, 6, 7],
}

IDLE_WATCHDOG_MS = 24 * 60 * 60 * 1000


class Esp32S3(WiredBoard):
    name = "ESP32-S3"
    default_pins = PINS
    adc_full_scale_v = 3.1
    _ticker: machine.Timer | None = None
    _armed = False

    def open_adc(self, pin: Any) -> machine.ADC:
        return machine.ADC(Pin(pin), atten=machine.ADC.ATTN_11DB)

    def on_falling_edge(self, pin: Pin, handler: Callable[[Pin], None]) -> None:
        pin.irq(handler, Pin.IRQ_FALLING)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        self._ticker = machine.Timer(0)
        self._ticker.init(freq=rate_hz, callback=handler)

    def stop_ticker(self) -> None:
        if self._ticker is not None:
            self._ticker.deinit()
            self._ticker = None

    def arm_watchdog(self) -> None:
        self._armed = True
        super().arm_watchdog()

    def stop_watchdog(self) -> None:
        """It cannot be stopped, so its timeout becomes a day."""
        if self._armed:
            machine.WDT(timeout=IDLE_WATCHDOG_MS).feed()

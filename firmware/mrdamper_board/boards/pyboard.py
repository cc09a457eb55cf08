"""STM32 pyboards. Pins have the names that are printed on them.

These pins serve on the D-series and on the v1.1, but the v1.1 has too little RAM for the firmware.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
import pyb

from mrdamper_board.boards.wired import NO_ENCODER, WATCHDOG_MS, WiredBoard
from mrdamper_core.messages import FULL_DUTY

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PINS = {
    "spi": 1,  # a bus has fixed pins: here SCK is X6, MISO X7 and MOSI X8
    "cs": "X5",
    "drdy": "X4",
    "reset": "X2",
    "coil": "X3",
    "coil_timer": 9,  # one of 16 bits
    "coil_channel": 1,
    "trigger": False,
    "analog": ["X11", "X12", "Y11", "Y12"],
}

TICKER_TIMER = 7
WATCHDOG_TIMER = 14
WATCHDOG_CHECK_MS = 50


class Pyboard(WiredBoard):
    name = "pyboard"
    default_pins = PINS
    limits = (
        "Its watchdog is a timer's interrupt, which cannot turn the coil off if the processor "
        "hangs with interrupts disabled.",
        NO_ENCODER,
    )
    _unfed_ms = 0

    def __init__(self, overrides: dict[str, Any]) -> None:
        super().__init__(overrides)
        if hasattr(pyb.Pin.board, "EN_3V3"):  # a D-series board boots with its 3V3 pins off
            pyb.Pin.board.EN_3V3.on()

    def check_pin(self, job: str, pin: Any) -> None:
        """Pins of one number, on whichever port, share an interrupt."""
        number = pyb.Pin(pin).pin()
        if job == "trigger" and self.settings.sensor != "adc":  # noqa: SIM102
            if number == pyb.Pin(self.settings.pins["drdy"]).pin():
                raise ValueError

    def open_coil(self, pin: machine.Pin, pwm_hz: int) -> Callable[[int], None]:
        pins = self.settings.pins
        timer = pyb.Timer(pins["coil_timer"], freq=pwm_hz)
        channel = timer.channel(pins["coil_channel"], pyb.Timer.PWM, pin=pin, pulse_width=0)
        period = timer.period() + 1

        def set_duty(duty: int) -> None:
            # Two bits less keep the product below 2**30, where it needs no allocation.
            channel.pulse_width((duty >> 2) * period // (FULL_DUTY >> 2))

        return set_duty

    def open_spi(self, pins: dict[str, Any], **timing: int) -> machine.SPI:
        return machine.SPI(pins["spi"], **timing)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        pyb.Timer(TICKER_TIMER, freq=rate_hz, callback=handler)

    def stop_ticker(self) -> None:
        pyb.Timer(TICKER_TIMER).deinit()

    def arm_watchdog(self) -> None:
        """The chip's own watchdog can never be stopped, and would reset the board at the REPL.

        A hard interrupt watches the loop instead. A hard fault resets the board by itself.
        """
        self._unfed_ms = 0
        pyb.Timer(WATCHDOG_TIMER, freq=1000 // WATCHDOG_CHECK_MS, callback=self._check_fed)

    def feed_watchdog(self) -> None:
        self._unfed_ms = 0

    def stop_watchdog(self) -> None:
        pyb.Timer(WATCHDOG_TIMER).deinit()

    def _check_fed(self, _: object) -> None:
        self._unfed_ms += WATCHDOG_CHECK_MS
        if self._unfed_ms >= WATCHDOG_MS:
            machine.reset()

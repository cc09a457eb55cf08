"""STM32 pyboards. Pins have the names that are printed on them.

These pins serve on the D-series and on the v1.1, but the v1.1 has too little RAM for the firmware.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
import pyb
import stm

from mrdamper_board.boards.wired import WiredBoard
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
    "trip": False,
    "enable": "Y2",
    "analog": ["X11", "X12", "Y11", "Y12"],
}

TICKER_TIMER = 7
GREEN_LED = 2

# A backup register of the RTC keeps its word through a reset.
BOOT_REQUEST = stm.RTC + stm.RTC_BKP15R
TO_THE_REPL = 0x2E9172E9


class Pyboard(WiredBoard):
    name = "pyboard"
    default_pins = PINS

    def __init__(self, overrides: dict[str, Any]) -> None:
        super().__init__(overrides)
        if hasattr(pyb.Pin.board, "EN_3V3"):  # a D-series board boots with its 3V3 pins off
            pyb.Pin.board.EN_3V3.on()

    def check_pin(self, job: str, pin: Any) -> None:
        """Pins of one number, on whichever port, share an interrupt."""
        number = pyb.Pin(pin).pin()
        if job in ("trigger", "enable"):
            for other, other_pin in self.settings.pins_in_use:
                interrupts = other != job and other in ("drdy", "trigger")
                if interrupts and number == pyb.Pin(other_pin).pin():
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

    def set_led(self, is_lit: bool) -> None:
        if is_lit:
            pyb.LED(GREEN_LED).on()
        else:
            pyb.LED(GREEN_LED).off()

    def open_spi(self, pins: dict[str, Any], **timing: int) -> machine.SPI:
        return machine.SPI(pins["spi"], **timing)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        pyb.Timer(TICKER_TIMER, freq=rate_hz, callback=handler)

    def stop_ticker(self) -> None:
        pyb.Timer(TICKER_TIMER).deinit()

    def stop_watchdog(self) -> None:
        """Only a reset stops the chip's watchdog, so the way to the REPL is through one."""
        stm.mem32[BOOT_REQUEST] = TO_THE_REPL
        machine.reset()

    def take_watchdog_reset(self) -> bool:
        """A soft reset has a cause of its own here."""
        return machine.reset_cause() == machine.WDT_RESET

    def take_repl_request(self) -> bool:
        is_asked: bool = stm.mem32[BOOT_REQUEST] == TO_THE_REPL
        stm.mem32[BOOT_REQUEST] = 0
        return is_asked

"""A board wired to a converter and a coil driver. Each pin map adds what its chip needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
from machine import Pin

from mrdamper_board.boards.settings import Settings
from mrdamper_board.microcontroller import Microcontroller

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mrdamper_board.hardware import Sensor

WATCHDOG_MS = 500


class WiredBoard(Microcontroller):
    default_pins: dict[str, Any]
    adc_full_scale_v = 3.3

    def __init__(self, overrides: dict[str, Any]) -> None:
        """Raises `ValueError`, before it drives any pin, if the overrides cannot work."""
        super().__init__()
        self.settings = settings = Settings(self.default_pins, overrides)
        for job, pin in settings.pins_in_use():
            try:
                self.check_pin(job, pin)
            except (ValueError, TypeError):
                raise ValueError(f"[pins] {job} cannot be {pin!r} on the {self.name}") from None
        self.sensor = self.new_sensor()
        self.has_coil = settings.pins["coil"] is not False
        if self.has_coil:
            set_duty: Any = self.open_coil(Pin(settings.pins["coil"]), settings.coil_pwm_hz)
            self.set_duty = set_duty
        self.idle = machine.idle

    def check_pin(self, job: str, pin: Any) -> None:
        Pin(pin)

    def new_sensor(self) -> Sensor:
        """Drivers are imported only when they are used, to spare the heap."""
        from mrdamper_board.sensors.portable import PortableAdc, PortableAds131m0x

        driver = PortableAdc if self.settings.sensor == "adc" else PortableAds131m0x
        return driver(self, self.settings)

    def open_coil(self, pin: Pin, pwm_hz: int) -> Callable[[int], None]:
        """Start the PWM at 0, and return what sets its duty."""
        self._coil = machine.PWM(pin, freq=pwm_hz, duty_u16=0)
        return self._coil.duty_u16

    def open_spi(self, pins: dict[str, Any], **timing: int) -> machine.SPI:
        lines: dict[str, Any] = {line: Pin(pins[line]) for line in ("sck", "mosi", "miso")}
        lines.update(timing)
        return machine.SPI(pins["spi"], **lines)

    def open_adc(self, pin: Any) -> machine.ADC:
        return machine.ADC(Pin(pin))

    def on_falling_edge(self, pin: Pin, handler: Callable[[Pin], None]) -> None:
        pin.irq(handler, Pin.IRQ_FALLING, hard=True)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        """Call `handler` at a steady rate, beginning one period from now."""
        raise NotImplementedError

    def stop_ticker(self) -> None:
        raise NotImplementedError

    def arm_watchdog(self) -> None:
        self.feed_watchdog = machine.WDT(timeout=WATCHDOG_MS).feed

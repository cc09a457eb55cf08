"""A board wired to a converter and a coil driver. Each pin map adds what its chip needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
from machine import Pin

from mrdamper_board.microcontroller import Microcontroller

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mrdamper_board.hardware import Sensor
    from mrdamper_board.sensors.trigger import Trigger
    from mrdamper_core.native import Volatile, Words

WATCHDOG_MS = 500


class WiredBoard(Microcontroller):
    default_pins: dict[str, Any]
    _trigger: Trigger | None = None

    def __init__(self, overrides: dict[str, Any]) -> None:
        """Raises `ValueError`, before it drives any pin, if the overrides cannot work."""
        from mrdamper_board.boards.settings_file import checked_settings

        super().__init__()
        self.settings = settings = checked_settings(self.default_pins, overrides)
        for job, pin in settings.pins_in_use:
            try:
                self.check_pin(job, pin)
            except (ValueError, TypeError):
                raise ValueError(f"[pins] {job} cannot be {pin!r} on the {self.name}") from None
        self.sensor = self.new_sensor()
        self.has_coil = settings.pins["coil"] is not False
        if self.has_coil:
            set_duty: Any = self.open_coil(Pin(settings.pins["coil"]), settings.coil_pwm_hz)
            self.set_duty = set_duty
        if settings.pins["trigger"] is not False:
            from mrdamper_board.sensors.trigger import Trigger

            self._trigger = Trigger(self, Pin(settings.pins["trigger"], Pin.IN, Pin.PULL_UP))
            self.features += ("trigger",)
        self.set_trip_output = self.set_trip_output  # found sooner here than in a base class
        if settings.pins["trip"] is not False:
            set_trip_output: Any = Pin(settings.pins["trip"], Pin.OUT, value=0)
            self.set_trip_output, self.has_trip_output = set_trip_output, True
            self.features += ("trip output",)
        if settings.pins["enable"] is not False:
            self.features += ("enable",)
        self.wiring = settings.wiring
        self.idle = machine.idle
        self.feed_watchdog = self.feed_watchdog  # a new attribute could cost a sample a rehash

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

    def start_trigger(self, ring: Volatile, driver: Words) -> None:
        if self._trigger:
            self._trigger.start(ring, driver)

    def stop_trigger(self) -> None:
        if self._trigger:
            self._trigger.stop()

    def open_enable_input(self, on_opening: Callable[[object], None]) -> None:
        """A switch closes it to ground, so a broken wire opens it."""
        self._enable = Pin(self.settings.pins["enable"], Pin.IN, Pin.PULL_UP)
        self._enable.irq(on_opening, Pin.IRQ_RISING, hard=True)
        if self.settings.pins.get("led", False) is not False:
            set_led: Any = Pin(self.settings.pins["led"], Pin.OUT, value=0)
            self.set_led = set_led

    def close_enable_input(self) -> None:
        self._enable.irq(None)

    def is_enabled(self) -> bool:
        return not self._enable()

    def arm_watchdog(self) -> None:
        self.feed_watchdog = machine.WDT(timeout=WATCHDOG_MS).feed

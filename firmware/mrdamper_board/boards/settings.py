"""The board settings, once `settings_file` has checked them."""

from __future__ import annotations

from typing import Any


class Channel:
    input: int
    gain: int
    divider: float  # the volts at the sensor for one volt at the converter


class Settings:
    sensor: str
    rate_hz: float
    clock_hz: int
    coil_pwm_hz: int
    oversampling: int
    channels: dict[str, Channel]  # those that the converter reads
    pins: dict[str, Any]
    pins_in_use: list[tuple[str, Any]]  # each job and its pin
    wiring: str  # those of them that a deployed controller depends on

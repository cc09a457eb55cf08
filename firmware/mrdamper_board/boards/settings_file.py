"""Reads and checks the user's overrides of a pin map's defaults.

`mrdamper flash --settings` stores the file, and shows the user any `ValueError` raised here.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from mrdamper_board.boards.settings import Channel, Settings
from mrdamper_core.messages import CHANNELS

if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "mrdamper.json"
FORMAT_VERSION = 1
SENSORS = ("ads131m0x", "adc")

# For each number: its default, its least and its greatest.
_NUMBERS = {
    "rate_hz": (500, 50, 4000),
    "clock_hz": (8_192_000, 300_000, 8_400_000),
    "oversampling": (4, 2, 16),
    "coil_pwm_hz": (20_000, 100, 100_000),
}
_CHANNEL_NUMBERS = {"input": (0, 0, 15), "gain": (1, 1, 128), "divider": (1, 0.001, 1000)}
_FRACTIONAL = ("rate_hz", "divider")
_REQUIRED_CHANNELS = ("displacement", "force")
_OPTIONAL_PINS = ("coil", "trigger", "trip", "enable", "led")


def read_overrides() -> dict[str, Any]:
    try:
        with open(FILE_NAME, encoding="utf-8") as file:
            text = file.read()
    except OSError:
        return {}
    if text.count("{") != text.count("}"):  # MicroPython's parser lets a file be cut short
        raise ValueError(f"{FILE_NAME} is incomplete")
    return _table(json.loads(text), FILE_NAME)


def checked_settings(default_pins: dict[str, Any], overrides: dict[str, Any]) -> Settings:
    if overrides.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"version must be {FORMAT_VERSION}; a later one needs a newer mrdamper")
    known = ["version", "sensor", "pins"] + list(_NUMBERS) + list(CHANNELS)  # noqa: RUF005
    _check_keys(overrides, known, "")
    settings = Settings()
    settings.sensor = overrides.get("sensor", SENSORS[0])
    if settings.sensor not in SENSORS:
        raise ValueError(f"sensor must be one of {SENSORS}")
    for key in _NUMBERS:
        setattr(settings, key, _number(overrides, key, _NUMBERS))
    if settings.oversampling % 2:
        raise ValueError("oversampling must be even")

    settings.pins = _pins(default_pins, _table(overrides.get("pins", {}), "pins"))
    names = [name for name in CHANNELS if name in overrides or name in _REQUIRED_CHANNELS]
    if settings.pins.get("encoder"):
        if "displacement" in overrides:
            raise ValueError("[pins] encoder gives the displacement: leave [displacement] out")
        names.remove("displacement")
    settings.channels = {name: _channel(name, overrides.get(name, {})) for name in names}
    _check_distinct([(name, settings.channels[name].input) for name in names], "input")
    settings.pins_in_use = _pins_in_use(settings)
    _check_distinct(settings.pins_in_use, "pin")
    settings.wiring = _wiring(settings)
    return settings


def _channel(name: str, overrides: dict[str, Any]) -> Channel:
    where = f"[{name}] "
    _check_keys(_table(overrides, name), list(_CHANNEL_NUMBERS), where)
    chosen = {"input": CHANNELS.index(name)}
    chosen.update(overrides)
    channel = Channel()
    for key in _CHANNEL_NUMBERS:
        setattr(channel, key, _number(chosen, key, _CHANNEL_NUMBERS, where))
    return channel


def _pins_in_use(settings: Settings) -> list[tuple[str, Any]]:
    pins = settings.pins
    if settings.sensor == "adc":
        inputs = [channel.input for channel in settings.channels.values()]
        used = [("analog", pin) for n, pin in enumerate(pins["analog"]) if n in inputs]
        jobs = ["ticker"]
    else:
        used = []
        jobs = ["sck", "mosi", "miso", "cs", "drdy", "reset"]
    jobs += [job for job in _OPTIONAL_PINS if pins.get(job) is not False]
    used += [("encoder", pin) for pin in pins.get("encoder") or ()]
    return used + [(job, pins[job]) for job in jobs if job in pins]


def _pins(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    if "encoder" in overrides and "encoder" not in defaults:
        raise ValueError("[pins] encoder needs a Pico or a Pico 2")
    _check_keys(overrides, list(defaults), "[pins] ")
    pins = dict(defaults)
    pins.update(overrides)
    if not isinstance(pins["analog"], list):
        raise ValueError("[pins] analog must be a list of pins")
    encoder = pins.get("encoder", False)
    if encoder is not False and not (isinstance(encoder, list) and len(encoder) == 2):
        raise ValueError("[pins] encoder must be the pins of A and B, such as [2, 3]")
    named = list(overrides.values()) + (encoder or [])
    for job in ("enable", "led"):  # Only a deployment needs these, so their defaults give way.
        if job in pins and job not in overrides and pins[job] in named:
            pins[job] = False
    return pins


def _wiring(settings: Settings) -> str:
    """Whatever gives the same damper other counts, or the same duty another drive."""
    pins = settings.pins
    parts = [settings.sensor, settings.clock_hz, settings.coil_pwm_hz, pins["coil"]]
    parts += pins.get("encoder") or ()
    for name in _REQUIRED_CHANNELS:
        if channel := settings.channels.get(name):
            is_on_pin = settings.sensor == "adc" and channel.input < len(pins["analog"])
            source = pins["analog"][channel.input] if is_on_pin else channel.input
            parts += [source, channel.gain, round(1000 * channel.divider)]
    return " ".join([str(part) for part in parts])


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table of settings")
    return value


def _number(given: dict[str, Any], key: str, limits: dict[str, Any], where: str = "") -> Any:
    default, least, greatest = limits[key]
    value = given.get(key, default)
    fractional = key in _FRACTIONAL
    if type(value) not in (int, float if fractional else int) or not least <= value <= greatest:
        kind = "number" if fractional else "whole number"
        raise ValueError(f"{where}{key} must be a {kind} from {least} to {greatest}")
    return value


def _check_keys(given: dict[str, Any], known: list[str], where: str) -> None:
    for key in given:
        if key not in known:
            choices = ", ".join(sorted(known))
            raise ValueError(f"{where}{key} is not a setting; choose from {choices}")


def _check_distinct(uses: list[tuple[str, Any]], what: str) -> None:
    for place, (name, value) in enumerate(uses):
        for other, other_value in uses[:place]:
            if value == other_value:
                raise ValueError(f"{other} and {name} both use {what} {value}")

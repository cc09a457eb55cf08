"""The emulated Pico, stepped from Python. Its time passes only inside `run`."""

import base64
import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.errors import RunError
from mrdamper_hil.children import Child
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.image import PICO_2, model_of

CLOCK_HZ = 125_000_000
CONVERTER_CLOCK_HZ = 8_192_000
ENCODER_PINS = (2, 3)
ENABLE_PIN = 12
TRIP_PIN = 13
TRIGGER_PIN = 14
LED_PIN = 25

# The first three last until "none"; the others happen once.
ConverterFault = Literal[
    "absent", "stopped", "bad-crc", "none", "one-bad-crc", "lost-edge", "false-edge", "brown-out"
]

_HARNESS = Path(__file__).parent / "harness" / "main.mjs"
_UNLIMITED_BYTES = 1 << 30


@dataclass(frozen=True)
class Conversion:
    """The instant at which the ADS131M0x converts, or the ADC begins a burst of readings.

    `first` marks the start of a stream. `awake_cycles` counts from the last reset, without sleep.
    `delay_s` is how long the newest reading waited for its interrupt. `stage_cycles` shares out the
    cycles since the conversion before, once `Emulator.profile` has been called.
    """

    time_s: float
    rate_hz: float
    first: bool
    awake_cycles: int
    coil_duty: float
    delay_s: float | None
    stage_cycles: dict[str, int]


class Emulator:
    """A Pico, an ADS131M0x, and the host's end of the USB serial port.

    `flash` is what its flash holds at first: by default, MicroPython and no files. With an image
    for the Pico 2 it is one.
    `signal` gives the volts at the inputs of whichever converter the firmware is using.
    `coil_changes` has the time and the new duty for each change of the coil's PWM, and
    `pin_changes` the time and the new level for the trip output's pin and the LED's.
    """

    def __init__(
        self,
        flash: bytes | None = None,
        *,
        converter_inputs: int = 4,
        converter_clock_hz: int = CONVERTER_CLOCK_HZ,
    ) -> None:
        flash = flash or tools.blank_flash()
        model = model_of(flash)
        self.signal: Callable[[Conversion], Sequence[float]] = lambda _: ()
        self.time_s = self.coil_duty = 0.0
        self.resets = 0
        self.usb_connected = False
        self.port_open = True
        self.usb_suspended = False
        self.coil_changes: list[tuple[float, float]] = []
        self.pin_changes: dict[int, list[tuple[float, bool]]] = {TRIP_PIN: [], LED_PIN: []}
        self._encoder_counts = 0
        self._unsent = bytearray()
        self._faults: list[ConverterFault] = []
        self._child = Child(
            ["node", _HARNESS],
            env={**os.environ, "RP2040JS": str(tools.emulator_folder(model))},
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._node = self._child.process
        converter = {"inputs": converter_inputs, "clockHz": converter_clock_hz}
        self._ask(
            "start",
            isPico2=model is PICO_2,
            bootRomFile=str(tools.boot_rom_file()),
            flash=_to_text(flash),
            flashBytes=model.flash_bytes,
            converter=converter,
            outputs=list(self.pin_changes),
        )
        self.set_enable(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.kill()

    def write(self, data: bytes) -> None:
        """Queue bytes for the board."""
        self._unsent += data

    def run(self, seconds: float, room_bytes: int = _UNLIMITED_BYTES) -> bytes:
        """Let time pass, or less if the chip resets, and return what the host had room for."""
        while self._faults:
            self._ask("breakConverter", fault=self._faults.pop(0))
        sent, self._unsent = _to_text(self._unsent), bytearray()
        until_ns = round((self.time_s + seconds) * 1e9)
        reply = self._ask(
            "run",
            untilNs=until_ns,
            bytes=sent,
            room=room_bytes,
            opened=self.port_open,
            suspended=self.usb_suspended,
        )
        self.resets += reply["reset"]
        return base64.b64decode(reply["received"])

    def break_converter(self, fault: ConverterFault) -> None:
        """Takes effect at once, or from within `signal`, at that very conversion."""
        self._faults.append(fault)

    def drive_pin(self, pin: int, times_s: ArrayLike, levels: ArrayLike) -> None:
        """Give an input these levels at these times, which are on the clock of `time_s`."""
        times_ns = np.rint(1e9 * np.asarray(times_s)).tolist()
        changes = zip(times_ns, np.asarray(levels, dtype=bool).tolist(), strict=True)
        self._ask("driveInputs", changes=[(time_ns, pin, level) for time_ns, level in changes])

    def is_high(self, pin: int) -> bool:
        return any(level for _, level in self.pin_changes[pin][-1:])

    def set_enable(self, is_closed: bool, at_s: float | None = None) -> None:
        """The switch pulls the pin low."""
        self.drive_pin(ENABLE_PIN, [self.time_s if at_s is None else at_s], [not is_closed])

    def move_encoder(self, times_s: ArrayLike, counts: ArrayLike) -> None:
        """From where the last move ended, in straight lines. Only changes in `counts` matter."""
        times, path = np.asarray(times_s, dtype=float), np.asarray(counts, dtype=float)
        path = self._encoder_counts + path - path[0]
        whole = np.floor(path + 0.5).astype(int)
        segment = np.repeat(np.arange(len(path) - 1), np.abs(np.diff(whole)))
        step = np.sign(np.diff(whole))[segment]
        after = whole[0] + np.cumsum(step)
        share = (after - step / 2 - path[segment]) / np.diff(path)[segment]
        edges_s = times[segment] + share * np.diff(times)[segment]
        self._encoder_counts = int(whole[-1])
        for pin, lead in zip(ENCODER_PINS, (1, 0), strict=True):  # A leads B by one count
            level, before = (after + lead) & 2, (after - step + lead) & 2
            self.drive_pin(pin, edges_s[level != before], level[level != before])

    def hang(self) -> None:
        """Stop the processor dead, interrupts and all. The PWM and the watchdog run on."""
        self._ask("hang")

    def profile(self, functions: Mapping[int, str]) -> None:
        """Until the next reset, count cycles for the functions at these addresses. It is slow."""
        self._ask("profile", functions=functions)

    def read_flash(self) -> bytes:
        return base64.b64decode(self._ask("readFlash")["flash"])

    def cycle_power(self) -> None:
        """At the instant that the last `run` was to end. A write to flash is left half done."""
        self._unsent.clear()
        self._ask("cyclePower")

    def _ask(self, request: str, **fields: Any) -> Any:
        reply = self._exchange({"request": request, **fields})
        while facts := reply.get("conversion"):
            conversion = Conversion(
                facts["timeNs"] / 1e9,
                facts["rateHz"],
                facts["first"],
                facts["cycles"],
                facts["duty"],
                facts["delayNs"] and facts["delayNs"] / 1e9,
                facts["stages"],
            )
            volts = list(self.signal(conversion))
            fault = self._faults.pop(0) if self._faults else None
            reply = self._exchange({"volts": volts, "fault": fault})
        self.time_s = reply["timeNs"] / 1e9
        self.usb_connected = reply["connected"]
        self.coil_duty = reply["duty"]
        return reply

    def _exchange(self, message: dict[str, Any]) -> Any:
        assert self._node.stdin and self._node.stdout and self._node.stderr
        try:
            self._node.stdin.write(json.dumps(message) + "\n")
            self._node.stdin.flush()
            reply = json.loads(self._node.stdout.readline())
        except (OSError, json.JSONDecodeError):
            raise RunError(f"The emulated Pico stopped:\n{self._node.stderr.read()}") from None
        self.coil_changes += [(time_ns / 1e9, duty) for time_ns, duty in reply["coil"]]
        for time_ns, pin, level in reply["pins"]:
            self.pin_changes[pin].append((time_ns / 1e9, level))
        return reply


def _to_text(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode("ascii")

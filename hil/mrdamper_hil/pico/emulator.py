"""The emulated Pico, stepped from Python. Its time passes only inside `run`."""

import base64
import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from mrdamper.errors import RunError
from mrdamper_hil.pico import tools

CLOCK_HZ = 125_000_000
CONVERTER_CLOCK_HZ = 8_192_000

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

    `flash` is what its flash holds at first: by default, MicroPython and no files.
    `signal` gives the volts at the inputs of whichever converter the firmware is using.
    """

    def __init__(
        self,
        flash: bytes | None = None,
        *,
        converter_inputs: int = 4,
        converter_clock_hz: int = CONVERTER_CLOCK_HZ,
    ) -> None:
        contents = _to_text(flash or tools.blank_flash())
        boot_rom = tools.boot_rom_file()
        self.signal: Callable[[Conversion], Sequence[float]] = lambda _: ()
        self.time_s = self.coil_duty = 0.0
        self.resets = 0
        self.usb_connected = False
        self.port_open = True
        self._unsent = bytearray()
        self._faults: list[ConverterFault] = []
        self._node = subprocess.Popen(
            ["node", _HARNESS],
            env={**os.environ, "RP2040JS": str(tools.rp2040js_folder())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        converter = {"inputs": converter_inputs, "clockHz": converter_clock_hz}
        self._ask("start", bootRomFile=str(boot_rom), flash=contents, converter=converter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._node.returncode is None:
            self._node.kill()
            self._node.communicate()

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
            "run", untilNs=until_ns, bytes=sent, room=room_bytes, opened=self.port_open
        )
        self.resets += reply["reset"]
        return base64.b64decode(reply["received"])

    def break_converter(self, fault: ConverterFault) -> None:
        """Takes effect at once, or from within `signal`, at that very conversion."""
        self._faults.append(fault)

    def hang(self) -> None:
        """Stop the processor dead, interrupts and all. The PWM and the watchdog run on."""
        self._ask("hang")

    def profile(self, functions: Mapping[int, str]) -> None:
        """Until the next reset, count cycles for the functions at these addresses. It is slow."""
        self._ask("profile", functions=functions)

    def read_flash(self) -> bytes:
        return base64.b64decode(self._ask("readFlash")["flash"])

    def cycle_power(self) -> None:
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
            return json.loads(self._node.stdout.readline())
        except (OSError, json.JSONDecodeError):
            raise RunError(f"The emulated Pico stopped:\n{self._node.stderr.read()}") from None


def _to_text(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode("ascii")

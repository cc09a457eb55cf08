"""The emulated Pico, stepped from Python. Its time passes only inside `run`."""

import base64
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Self

from mrdamper.errors import RunError
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.image import flash_contents

CLOCK_HZ = 125_000_000
_HARNESS = Path(__file__).parent / "harness" / "main.mjs"
_UNLIMITED_BYTES = 1 << 30


class Emulator:
    """A Pico with blank MicroPython, and the host's end of its USB serial port."""

    def __init__(self, image: Path | None = None) -> None:
        tools.check_installed(image)
        flash = _to_text(flash_contents(image))
        boot_rom = tools.boot_rom_file()
        self.time_s = 0.0
        self.resets = 0
        self.usb_connected = False
        self.port_open = True
        self._unsent = bytearray()
        self._node = subprocess.Popen(
            ["node", _HARNESS],
            env={**os.environ, "RP2040JS": str(tools.rp2040js_folder())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self._ask("start", bootRomFile=str(boot_rom), flash=flash)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._node.kill()
        self._node.communicate()

    def write(self, data: bytes) -> None:
        """Queue bytes for the board."""
        self._unsent += data

    def run(self, seconds: float, room_bytes: int = _UNLIMITED_BYTES) -> bytes:
        """Let time pass, or less if the chip resets, and return what the host had room for."""
        reply = self._ask(
            "run",
            untilNs=round((self.time_s + seconds) * 1e9),
            send=_to_text(self._unsent),
            room=room_bytes,
            opened=self.port_open,
        )
        self._unsent.clear()
        self.time_s = reply["timeNs"] / 1e9
        self.usb_connected = reply["connected"] and not reply["reset"]
        self.resets += reply["reset"]
        return base64.b64decode(reply["received"])

    def _ask(self, request: str, **fields: Any) -> Any:
        assert self._node.stdin and self._node.stdout and self._node.stderr
        try:
            print(json.dumps({"request": request, **fields}), file=self._node.stdin, flush=True)
            return json.loads(self._node.stdout.readline())
        except (OSError, ValueError):
            raise RunError(f"The emulated Pico stopped:\n{self._node.stderr.read()}") from None


def _to_text(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode("ascii")

"""The emulated Pico as a virtual board's machine: the `pico` runtime."""

import hashlib
import json
import time
import zlib
from pathlib import Path
from typing import Any

from mrdamper.board.flashing.firmware_files import MAIN, SETTINGS, firmware_files
from mrdamper.cache import cached_path
from mrdamper_board import storage
from mrdamper_hil.pico.emulator import LED_PIN, TRIP_PIN, Emulator
from mrdamper_hil.pico.image import PICO, model_of
from mrdamper_hil.pico.leads import Leads, SensorName
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.pico.tools import blank_flash
from mrdamper_hil.virtual.interfaces import Source

_SLICE_S = 0.005
_BOOT_S = 1.0


class PicoMachine:
    """A Pico wired to `source`, with the firmware on it unless it is `blank`.

    `image` is MicroPython as a `.uf2` file. `settings` are laid over the board settings that suit
    the source, and None takes one away. Emulation is often slower than real time; it is faster
    only when `fast`.
    """

    def __init__(
        self,
        source: Source,
        *,
        fast: bool = False,
        sensor: SensorName = "ads131m0x",
        image: Path | None = None,
        blank: bool = False,
        has_trip_output: bool = False,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self._fast = fast
        self._up_at_s = 0.0
        self.leads = Leads(source, sensor)
        flash = blank_flash(image)
        self.pico = Emulator(
            flash if blank else flash_with_packages(flash),
            converter_clock_hz=self.leads.converter_clock_hz,
        )
        try:
            self.leads.connect(self.pico)
            if not blank:
                pins = {"pins": {"trip": TRIP_PIN}} if has_trip_output else {}
                self._install(self.leads.board_settings() | pins | (settings or {}))
        except BaseException:
            self.close()
            raise
        self._due_s = time.monotonic()

    @property
    def duty(self) -> float:
        return self.pico.coil_duty

    @property
    def trip_output(self) -> bool:
        return self.pico.is_high(TRIP_PIN)

    @property
    def led(self) -> bool:
        return self.pico.is_high(LED_PIN)

    @property
    def running_s(self) -> float:
        return self.pico.time_s - self._up_at_s

    def set_enable(self, is_closed: bool) -> None:
        self.pico.set_enable(is_closed)

    def advance(self, received: bytes, room: int) -> bytes:
        self.pico.write(received)
        if self._fast and room <= 0:
            time.sleep(_SLICE_S)
            return b""
        sent = self.pico.run(_SLICE_S, room)
        # An idle Pico's time would race ahead, and its timeouts expire before the host could act.
        now_s = time.monotonic()
        self._due_s = now_s if self._fast and sent else max(now_s, self._due_s + _SLICE_S)
        time.sleep(self._due_s - now_s)
        return sent

    def reset(self) -> None:
        self.pico.cycle_power()
        self._up_at_s = self.pico.time_s + _BOOT_S

    def close(self) -> None:
        self.pico.close()

    def _install(self, settings: dict[str, Any]) -> None:
        settings = {key: value for key, value in settings.items() if value is not None}
        files = {
            MAIN: firmware_files(PICO.architecture)[MAIN],
            SETTINGS: json.dumps(settings).encode(),
        }
        if calibration := self.leads.calibration():
            files[storage.CALIBRATION_FILES[0]] = b"".join(
                storage.encode(0, calibration.to_json().encode())
            )
        repl = Repl(self.pico)
        repl.copy(files)
        repl.restart()
        self.pico.run(_BOOT_S)  # here, so that no host waits for the imports


def flash_with_packages(flash: bytes) -> bytes:
    """`flash` with all the firmware but main.py copied to it. That is slow, so it is cached."""
    files = dict(firmware_files(model_of(flash).architecture))
    del files[MAIN]

    def copy(scratch: Path) -> Path:
        with Emulator(flash) as pico:
            Repl(pico).copy(files)
            (scratch / "flash").write_bytes(zlib.compress(pico.read_flash()))
        return scratch / "flash"

    digest = hashlib.sha256(flash + repr(files).encode()).hexdigest()
    return zlib.decompress(cached_path("pico", f"flash-{digest[:16]}", copy).read_bytes())

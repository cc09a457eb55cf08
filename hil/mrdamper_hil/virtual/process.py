"""The firmware in a process of its own, under MicroPython's unix port or under CPython."""

import functools
import json
import sys
import tempfile
import time
from array import array
from dataclasses import astuple
from pathlib import Path

import numpy as np

from mrdamper.errors import RunError
from mrdamper.toolchain.micropython import FIRMWARE, build
from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.storage import CALIBRATION_FILES, Storage
from mrdamper_core import messages
from mrdamper_hil.children import Child
from mrdamper_hil.guest import exchange as at
from mrdamper_hil.virtual.interfaces import Source, SourceFault
from mrdamper_hil.virtual.interpreter import native_architecture

GUEST = "mrdamper_hil.guest"
REAL_TIME_PERIOD_S = 0.01
IDLE_PERIOD_S = 0.002
BATCH_SAMPLES = 128
# Single samples that are exchanged between two looks at the cable.
SINGLE_SAMPLES = 8
_BOOT_S = 0.2
LARGEST_COUNT = 2**23 - 1


@functools.cache
def _compiled_firmware() -> dict[str, bytes]:
    return build(native_architecture(), (*FIRMWARE, GUEST), entry="main")


class ProcessMachine:
    """A `Machine`. With no `micropython`, this interpreter runs the firmware's source."""

    def __init__(
        self, source: Source, *, micropython: Path | None, fast: bool, has_trip_output: bool
    ) -> None:
        self._source = source
        self._fast = fast
        self._is_enabled = False
        #: Clear it on a fast board, and a host that stalls misses minutes in a moment.
        self.waits_for_host = fast
        self._scratch = tempfile.TemporaryDirectory(prefix="mrdamper-board-")
        self.folder = Path(self._scratch.name)
        self._install(micropython is not None, has_trip_output)
        program = [str(micropython)] if micropython else [sys.executable]
        self._command = [*program, "-c", f"from {GUEST}.board import main; main()"]
        self._boot()

    @property
    def duty(self) -> float:
        return self._request[at.DUTY] / messages.FULL_DUTY

    @property
    def trip_output(self) -> bool:
        return bool(self._request[at.TRIP_OUTPUT])

    @property
    def led(self) -> bool:
        return bool(self._request[at.LED])

    @property
    def running_s(self) -> float:
        return time.monotonic() - self._booted_s - _BOOT_S

    def set_enable(self, is_closed: bool) -> None:
        self._is_enabled = is_closed

    def advance(self, received: bytes, room: int) -> bytes:
        """Samples go in batches only while the coil is sure to stay off."""
        self._unread += received
        due = self._wait_for_samples(room)
        if not (due and (self._request[at.MAY_DRIVE] or self._unread)):
            return self._exchange(due, room)
        sent, starts = b"", self._starts
        for _ in range(min(due, SINGLE_SAMPLES)):
            sent += self._exchange(1, room)
            if not self._is_sampling or self._starts != starts:
                break
        return sent

    def reset(self) -> None:
        self._power_off()
        self._boot()

    def close(self) -> None:
        self._power_off()
        self._scratch.cleanup()

    @property
    def _is_sampling(self) -> bool:
        return bool(self._request[at.RATE_MILLIHERTZ]) and not self._has_ended

    def _exchange(self, count: int, room: int) -> bytes:
        characters = b"" if self._request[at.IS_READING] else self._unread[: at.MAX_RECEIVED_BYTES]
        del self._unread[: len(characters)]
        samples, fault = self._sample(count)
        reply = array("i", bytes(4 * at.REPLY_WORDS))
        reply[at.SAMPLES] = len(samples) // (4 * at.SAMPLE_WORDS)
        reply[at.FAULT] = fault
        reply[at.IS_ENABLED] = self._is_enabled
        reply[at.RECEIVED_BYTES] = len(characters)
        reply[at.PACKET_ROOM] = at.MAX_PACKETS if room else 0
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(reply.tobytes() + samples + characters)
            self._process.stdin.flush()
        except OSError as error:
            raise self._crash() from error
        return self._take_request()

    def _install(self, compiled: bool, has_trip_output: bool) -> None:
        if compiled:
            for path, code in _compiled_firmware().items():
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_bytes(code)
        setup = {
            "folder": "",
            "has_trip_output": has_trip_output,
            "fixed_rate_hz": self._source.fixed_rate_hz,
            "channels": {name: astuple(each) for name, each in self._source.channels.items()},
        }
        (self.folder / "setup.json").write_text(json.dumps(setup), encoding="utf-8")
        if self._source.calibration:
            Storage(f"{self.folder}/", CALIBRATION_FILES).save(
                self._source.calibration.to_json().encode()
            )

    def _boot(self) -> None:
        with (self.folder / "stderr.txt").open("wb") as stderr:
            self._child = Child(self._command, cwd=self.folder, stderr=stderr)
        self._process = self._child.process
        self._unread = bytearray()
        self._starts = self._periods = 0
        self._started_s = 0.0
        self._has_ended = False
        self._take_request()
        self._booted_s = time.monotonic()

    def _power_off(self) -> None:
        self._child.kill()
        self._request = array("i", bytes(4 * at.REQUEST_WORDS))

    def _take_request(self) -> bytes:
        self._request = array("i", self._read(4 * at.REQUEST_WORDS))
        if not 0 <= self._request[at.PACKETS] <= at.MAX_PACKETS:
            raise self._crash(self._request.tobytes())  # MicroPython prints a traceback here
        if self._request[at.STARTS] != self._starts and self._request[at.RATE_MILLIHERTZ]:
            self._starts = self._request[at.STARTS]
            self._source.start(self._request[at.RATE_MILLIHERTZ] / 1000)
            self._started_s, self._periods, self._has_ended = time.monotonic(), 0, False
        return self._read(PACKET_BYTES * self._request[at.PACKETS])

    def _read(self, size: int) -> bytes:
        assert self._process.stdout is not None
        data: bytes = self._process.stdout.read(size)
        if len(data) < size:
            raise self._crash(data)
        return data

    def _crash(self, printed: bytes = b"") -> RunError:
        assert self._process.stdout is not None
        printed += self._process.stdout.peek() if printed else b""  # type: ignore[attr-defined]
        printed += self._process.communicate()[0] + (self.folder / "stderr.txt").read_bytes()
        self._child.kill()
        code, said = self._process.returncode, printed.decode(errors="replace")
        return RunError(f"The virtual board's firmware stopped with code {code}. {said}".strip())

    def _wait_for_samples(self, room: int) -> int:
        """How many samples the board may have. With none, this is where time passes."""
        request = self._request
        # A board that is catching up with a host that does read is not fed until it has.
        waits = bool(request[at.BLOCKED]) if room else self.waits_for_host
        if waits or not self._is_sampling:
            if not self._unread and not (room and request[at.BLOCKED]):
                time.sleep(IDLE_PERIOD_S if not request[at.RATE_MILLIHERTZ] else IDLE_PERIOD_S / 4)
            return 0
        if not self._fast and self._due() < SINGLE_SAMPLES:
            time.sleep(REAL_TIME_PERIOD_S)
        return min(
            BATCH_SAMPLES, request[at.RING_ROOM], BATCH_SAMPLES if self._fast else self._due()
        )

    def _due(self) -> int:
        elapsed_s = time.monotonic() - self._started_s
        return int(elapsed_s * self._request[at.RATE_MILLIHERTZ] / 1000) - self._periods

    def _sample(self, count: int) -> tuple[bytes, int]:
        """The samples as words, and the fault that follows them."""
        if count <= 0:
            return b"", messages.NO_FAULT
        try:
            counts = self._source.read(count, self.duty)
        except SourceFault as broken:
            self._periods += 1
            self._has_ended = broken.args[0] != messages.SENSOR_BAD_CRC
            return b"", broken.args[0]
        self._periods += len(counts)
        self._has_ended = len(counts) < count
        words = np.clip(counts, -LARGEST_COUNT - 1, LARGEST_COUNT).astype(np.int32)
        return words.tobytes(), messages.SENSOR_ENDED if self._has_ended else messages.NO_FAULT

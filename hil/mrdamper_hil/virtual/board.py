"""A machine that runs the firmware, served on a port by a thread of its own."""

import threading
import time
from typing import Self

import numpy as np

from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.warning import CodedWarning
from mrdamper_hil.virtual.cables import open_cable
from mrdamper_hil.virtual.faults import LinkFaults
from mrdamper_hil.virtual.interfaces import Machine, Source
from mrdamper_hil.virtual.interpreter import find_micropython
from mrdamper_hil.virtual.process import ProcessMachine

RUNTIMES = ("micropython", "cpython", "pico")

# Bytes that may wait for the host. In real time, that is about what an operating system buffers.
# A fast board keeps just ahead, so that a command acts near the host's last sample.
REAL_TIME_BUFFER_BYTES = 1 << 15
FAST_BUFFER_BYTES = 2048
# A hand leaves a switch for at least this long. The firmware ignores any shorter closing as bounce.
_SWITCHING_S = 0.3


class VirtualBoard:
    """Runs from the moment that it is made. `faults` may be changed at any time."""

    def __init__(
        self,
        source: Source | None = None,
        *,
        runtime: str = "micropython",
        fast: bool = False,
        transport: str | None = None,
        faults: LinkFaults | None = None,
        has_trip_output: bool = False,
        machine: Machine | None = None,
    ) -> None:
        if runtime not in RUNTIMES:
            raise InputError(f"There is no runtime {runtime!r}. Use {', '.join(RUNTIMES)}.")
        self.runtime = runtime
        self.warnings: tuple[str, ...] = ()
        self.faults = faults
        self.bytes_sent = 0
        self._buffer_bytes = FAST_BUFFER_BYTES if fast else REAL_TIME_BUFFER_BYTES
        self._random = np.random.default_rng(faults.seed if faults else 0)
        self._waiting = b""
        self._is_held_back = False  # as a fast board is by a host that does not read
        self._fast = fast
        self._error: Exception | None = None
        self._closing = threading.Event()
        # A caller holds the gate while it waits for the lock, or the serving thread starves it.
        self._gate, self._lock = threading.Lock(), threading.Lock()
        self._cable = open_cable(transport)
        self.port = self._cable.port
        try:
            self.machine = machine or self._make_machine(source, fast, has_trip_output)
        except BaseException:
            self._cable.close()
            raise
        self._thread = threading.Thread(target=self._serve, name="virtual board", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        # The host saw only a board that went silent. This says why.
        if self._error and (error is None or isinstance(error, MrdamperError)):
            raise self._error

    @property
    def duty(self) -> float:
        return self.machine.duty

    @property
    def trip_output(self) -> bool:
        return self.machine.trip_output

    @property
    def led(self) -> bool:
        return self.machine.led

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def reset(self) -> None:
        """Restart the board with the port still open, as behind a USB-to-serial chip."""
        with self._gate, self._lock:
            self.machine.reset()

    def set_enable(self, is_closed: bool) -> None:
        """Work the enable switch, and return once a deployed board has had time to follow it."""
        self._let_run_until(0.0)
        with self._gate, self._lock:
            self.machine.set_enable(is_closed)
        self._let_run_until(self.machine.running_s + _SWITCHING_S)

    def unplug(self) -> None:
        """Pull the data cable. The board has its own supply, and runs on."""
        with self._gate, self._lock:
            self._cable.unplug()
            self._waiting = b""

    def plug(self) -> None:
        with self._gate, self._lock:
            self._cable.plug()

    def inject(self, data: bytes) -> None:
        """Put bytes that are not the firmware's into its stream, such as a boot banner."""
        with self._gate, self._lock:
            self._waiting += data

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.machine.close()
            self._cable.close()

    def _let_run_until(self, running_s: float) -> None:
        while self.is_running and self.machine.running_s < running_s and not self._is_held_back:
            time.sleep(0.01)

    def _make_machine(self, source: Source | None, fast: bool, has_trip_output: bool) -> Machine:
        if source is None:
            raise InputError("A virtual board needs a source of samples, or a machine.")
        if self.runtime == "pico":
            from mrdamper_hil.pico.machine import PicoMachine

            return PicoMachine(source, fast=fast, has_trip_output=has_trip_output)
        micropython = None
        if self.runtime == "micropython":
            try:
                micropython = find_micropython()
            except RunError as error:
                self.runtime = "cpython"
                said = f"The firmware runs on CPython, because {error}."
                self.warnings = (CodedWarning("no-micropython", said),)
        return ProcessMachine(
            source, micropython=micropython, fast=fast, has_trip_output=has_trip_output
        )

    def _serve(self) -> None:
        try:
            while not self._closing.is_set():
                with self._gate:
                    pass
                with self._lock:
                    self._exchange()
        except Exception as error:  # noqa: BLE001 (raised again in the owner's thread)
            self._error = error
            self._cable.unplug()

    def _exchange(self) -> None:
        received, faults = self._cable.receive(), self.faults
        if faults:
            received = faults.apply(received, self._random, to_board=True)
        room = self._buffer_bytes - len(self._waiting) - self._cable.unread_bytes()
        self._is_held_back = self._fast and room <= 0
        sent = self.machine.advance(received, max(room, 0))
        self.bytes_sent += len(sent)
        self._waiting += faults.apply(sent, self._random, to_board=False) if faults else sent
        if self._waiting:
            self._waiting = self._waiting[self._cable.send(self._waiting) :]

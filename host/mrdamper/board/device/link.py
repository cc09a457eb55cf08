"""An open port, and the thread that reads it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

import serial

from mrdamper.board.device import ports
from mrdamper.board.device.wire import PIECE_PAUSE_S, PING_LINE, Frame, FrameDecoder
from mrdamper_core import messages

READ_BYTES = 4096
_NOISE_BYTES = 512


@dataclass(frozen=True)
class Ack:
    index: int
    refusal: int
    value: int


class Listener(Protocol):
    def take_frame(self, frame: Frame) -> None: ...

    def is_full(self) -> bool:
        """While it is, the port is left unread, unless someone waits for an answer."""


@dataclass
class Request:
    """A command that waits for its answer. `on_accepted` runs in its place among the frames."""

    sequence: int
    pieces: list[bytes]
    on_accepted: Callable[[Ack], None] | None = None
    ack: Ack | None = None
    answered: threading.Event = field(default_factory=threading.Event)


class Link:
    """Also tells the board, every `ping_period_s`, that this process is alive."""

    def __init__(self, name: str, listener: Listener, ping_period_s: float) -> None:
        self.name = name
        self.decoder = FrameDecoder()
        #: The last bytes that came since the last good frame: a prompt, say, or a traceback.
        self.noise = b""
        self.bytes_received = 0
        #: The coil's, as the board last gave it.
        self.epoch = 0
        self.error: Exception | None = None
        self._listener = listener
        self._ping_period_s = ping_period_s
        self._port: serial.Serial | None = ports.open_port(name)
        self._serial_number = ports.serial_number_of(name)
        self._request: Request | None = None
        self._waiters: list[None] = []
        self._heard_s = time.monotonic()
        self._writing = threading.Lock()
        self._closing, self._wanted = threading.Event(), threading.Event()
        self._reader = threading.Thread(target=self._read, name="mrdamper reader", daemon=True)
        self._reader.start()

    @property
    def is_open(self) -> bool:
        return self._port is not None

    @property
    def silent_s(self) -> float:
        """How long we have listened without hearing a frame."""
        return time.monotonic() - self._heard_s

    def reopen(self) -> None:
        """Raises `InputError` while the port is not back."""
        self.name = ports.present_name(self.name, self._serial_number)
        self._port = ports.open_port(self.name)
        self._heard_s = time.monotonic()

    def write(self, first: bytes, *later_pieces: bytes) -> None:
        """Bytes may be lost here as anywhere on the line. The reader notices a lost port."""
        with self._writing, suppress(OSError):
            if self._port:
                self._port.write(first)
                for piece in later_pieces:
                    time.sleep(PIECE_PAUSE_S)
                    self._port.write(piece)

    def send(self, request: Request, wait_s: float) -> Ack | None:
        """Send the command once. One request at a time."""
        self._request = request
        with self.reading():
            if not request.ack:
                self.write(*request.pieces)
            request.answered.wait(wait_s)
        return request.ack

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Read on meanwhile, however full the listener is."""
        self._waiters.append(None)
        self.wake()
        try:
            yield
        finally:
            self._waiters.pop()

    def wake(self) -> None:
        """The listener may have room again."""
        self._wanted.set()

    def close(self) -> None:
        self._closing.set()
        self.wake()
        self._reader.join()
        self._drop_port()

    def _read(self) -> None:
        pinged_s = time.monotonic()
        try:
            while not self._closing.is_set():
                if time.monotonic() - pinged_s >= self._ping_period_s:
                    pinged_s = time.monotonic()
                    self.write(PING_LINE)
                self._wanted.clear()
                if self._port and (self._waiters or not self._listener.is_full()):
                    self._read_once(self._port)
                else:
                    self._heard_s = time.monotonic()
                    self._wanted.wait(ports.READ_TIMEOUT_S)
        except Exception as error:  # noqa: BLE001 (raised again in the user's thread)
            self.error = error

    def _read_once(self, port: serial.Serial) -> None:
        try:
            data = port.read(READ_BYTES)
        except OSError:
            self._drop_port()
            return
        self.bytes_received += len(data)
        frames = self.decoder.feed(data)
        if frames:
            self._heard_s = time.monotonic()
            self.noise = data.rpartition(b"\0")[2]
        else:
            self.noise = (self.noise + data)[-_NOISE_BYTES:]
        for frame in frames:
            if frame.kind in (messages.ACK, messages.HEALTH):
                self.epoch = frame.extra
            if frame.kind == messages.ACK:
                self._take_ack(frame)
            else:
                self._listener.take_frame(frame)

    def _take_ack(self, frame: Frame) -> None:
        request = self._request
        sequence, refusal, value = frame.body[: len(messages.ACK_FIELDS)].tolist()
        if request and request.sequence == sequence and not request.ack:
            ack = Ack(frame.index, refusal, value)
            if request.on_accepted and refusal == messages.ACCEPTED:
                request.on_accepted(ack)
            request.ack = ack
            request.answered.set()

    def _drop_port(self) -> None:
        with self._writing, suppress(OSError):
            port, self._port = self._port, None
            if port:
                port.close()

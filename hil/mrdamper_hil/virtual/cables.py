"""The board's end of a port that pyserial opens: a pseudo-terminal, or a loopback socket."""

import os
import socket
import sys
import tempfile
from array import array
from pathlib import Path
from typing import Protocol

from mrdamper.board.device.ports import BUSY_ANSWER
from mrdamper.errors import InputError

READ_BYTES = 4096


class Cable(Protocol):
    """No method waits. While the cable is unplugged, nothing comes and everything sent is lost."""

    port: str

    def receive(self) -> bytes: ...

    def send(self, data: bytes) -> int:
        """Returns how many bytes it took."""

    def unread_bytes(self) -> int:
        """Sent, but not yet read by the host. 0 where that cannot be known."""

    def plug(self) -> None: ...

    def unplug(self) -> None: ...

    def close(self) -> None: ...


def open_cable(transport: str | None) -> Cable:
    if transport not in (None, "pty", "socket"):
        raise InputError(f'The transport must be "pty" or "socket", not {transport!r}.')
    if sys.platform != "win32" and transport != "socket":
        try:
            return PtyCable()
        except OSError:
            pass  # some containers have no pseudo-terminals
    if transport == "pty":
        raise InputError('This system has no pseudo-terminals. Use the "socket" transport.')
    return SocketCable()


class PtyCable:
    """The port is a link to the terminal, so that its name survives unplugging."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="mrdamper-port-")
        self.port = str(Path(self._folder.name) / "tty")
        self._ends: tuple[int, int] | None = None
        self.plug()

    def receive(self) -> bytes:
        try:
            return os.read(self._ends[0], READ_BYTES) if self._ends else b""
        except BlockingIOError:
            return b""

    def send(self, data: bytes) -> int:
        try:
            return os.write(self._ends[0], data) if self._ends else len(data)
        except BlockingIOError:
            return 0

    def unread_bytes(self) -> int:
        import fcntl
        import termios

        count = array("i", [0])
        if self._ends:
            fcntl.ioctl(self._ends[1], termios.FIONREAD, count)
        return count[0]

    def plug(self) -> None:
        import tty

        if not self._ends:
            ours, theirs = self._ends = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            Path(self.port).symlink_to(os.ttyname(theirs))

    def unplug(self) -> None:
        if self._ends:
            Path(self.port).unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = None

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()


class SocketCable:
    """Serves one host at a time, and tells any other that the port is busy."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._host: socket.socket | None = None
        self._refused: list[socket.socket] = []
        self._is_plugged = True

    def receive(self) -> bytes:
        data = self._read_host()
        if not data:
            self._accept()
        self._refused = [other for other in self._refused if _answer_busy(other)]
        return data

    def send(self, data: bytes) -> int:
        try:
            return self._host.send(data) if self._host else len(data)
        except BlockingIOError:
            return 0
        except OSError:
            self._hang_up()
            return len(data)

    def unread_bytes(self) -> int:
        return 0

    def plug(self) -> None:
        self._is_plugged = True

    def unplug(self) -> None:
        self._is_plugged = False
        self._hang_up()

    def close(self) -> None:
        self.unplug()
        for each in (*self._refused, self._listener):
            each.close()

    def _read_host(self) -> bytes:
        try:
            if self._host and (data := self._host.recv(READ_BYTES)):
                return data
        except BlockingIOError:
            return b""
        except OSError:
            pass
        self._hang_up()
        return b""

    def _accept(self) -> None:
        try:
            caller, _ = self._listener.accept()
        except OSError:
            return
        caller.setblocking(False)
        if not self._is_plugged:
            caller.close()
        elif self._host:
            self._refused.append(caller)
        else:
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            caller.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 15)
            self._host = caller

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
            self._host = None


def _answer_busy(other: socket.socket) -> bool:
    """Returns False, and closes the socket, once its caller has gone."""
    try:
        if other.recv(READ_BYTES):
            other.send(BUSY_ANSWER)
            return True
    except BlockingIOError:
        return True
    except OSError:
        pass
    other.close()
    return False

"""Bokeh's server, on a thread of its own."""

import asyncio
import errno
import ipaddress
import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Self

from bokeh.document import Document
from bokeh.resources import Resources
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.server.views.static_handler import StaticHandler
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.websocket import WebSocketHandler

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.player import Player
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.views.monitor import guard
from mrdamper.views.monitor.control_switch import ControlSwitch
from mrdamper.views.monitor.limits import Limits
from mrdamper.views.monitor.live import LiveSource
from mrdamper.views.monitor.page import Page
from mrdamper.views.monitor.replay import Replay
from mrdamper.views.monitor.scene import SceneSource

USUAL_HTTP_PORT = 5006

_POLL_S = 0.02
_LAST_FRAME_S = 5.0


def open_monitor(
    run: LiveRun | Player | Path | str,
    *,
    title: str | None = None,
    listen: str = "127.0.0.1",
    http_port: int | None = None,
    folder: Path | str = ".",
    coil_timeout_s: float = 5.0,
    max_drive: float | None = None,
    max_power_percent: float | None = None,
    cut_supply: Callable[[], bool] | None = None,
    control: ControlSwitch | None = None,
) -> "Monitor":
    """Serve the monitor's page, until it is closed (docs/monitor.md).

    Args:
        run: A `LiveRun` to watch and steer, or a recording's file to replay.
        title: The page's heading. By default, the port or the file's name.
        listen: The address to serve on. If other machines can reach it, only a page that is opened
            with the key in `url` has controls.
        http_port: The page's port. By default it is 5006, if that is free.
        folder: Where the recordings and models go that a page asks for.
        coil_timeout_s: A drive that a page set ends if no page answers for this long, in s.
        max_drive: The highest drive, in the coil's V or A. By default the coil's maximum.
        max_power_percent: The coil's highest mean power, in percent of that at `max_drive`.
        cut_supply: On a virtual rig, Coil off also calls this. It returns whether a supply was
            connected.
        control: Gives the page's force control a model, or a law of its own.

    Returns:
        The `Monitor`. Open its `url` in a browser.

    Example:
        >>> with mrdamper.open_monitor("run.mrd", http_port=0) as monitor:
        ...     monitor.url.startswith("http://127.0.0.1:")
        True
    """
    if not coil_timeout_s >= 1:
        raise InputError(f"The coil's timeout must be 1 s or more, not {coil_timeout_s:g}.")
    if isinstance(run, LiveRun):
        control = control or ControlSwitch(run)
        control.limits = control.limits.tightened(Limits(max_drive, max_power_percent))
        source = LiveSource(run, Path(folder), coil_timeout_s, cut_supply, control)
        return Monitor(source, title or run.board.port, listen, http_port)
    player = run if isinstance(run, Player) else Player(run)
    return Monitor(
        Replay(player, Path(folder)), title or player.recording.path.name, listen, http_port
    )


class Monitor:
    """Made by `open_monitor`. `url` is the page's address."""

    def __init__(self, source: SceneSource, title: str, listen: str, http_port: int | None) -> None:
        self._source, self._title, self._id = source, title, secrets.token_hex(8)
        try:
            sockets = _listening(listen, http_port)
        except InputError:
            self._source.close()
            raise
        addresses = [ipaddress.ip_address(each.getsockname()[0]) for each in sockets]
        names, self._key = {"localhost", listen.lower()}, ""
        if not all(address.is_loopback for address in addresses):
            own_name = socket.gethostname().lower()
            names |= {own_name, f"{own_name}.local"}
            listen = own_name if addresses[0].is_unspecified else listen
            self._key = secrets.token_urlsafe(12)
        host = f"[{listen}]" if ":" in listen else listen
        query = f"?key={self._key}" if self._key else ""
        self.url = f"http://{host}:{sockets[0].getsockname()[1]}/{query}"
        self._pages: list[Page] = []
        self._closing = threading.Event()
        serving = self._serve(sockets, names)
        self._thread = threading.Thread(
            target=asyncio.run, args=[serving], name="mrdamper page", daemon=True
        )
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def wait_for_page(self, timeout_s: float) -> bool:
        """Whether a browser has drawn the page within this time."""
        return _wait(lambda: any(page.answered_s for page in self._pages), timeout_s)

    def close(self) -> None:
        """Stop serving, and end any drive that a page set. Open pages keep their last picture.

        Example:
            >>> monitor = mrdamper.open_monitor("run.mrd", http_port=0)
            >>> monitor.close()
        """
        if self._closing.is_set():
            return
        self._source.close()
        _wait(lambda: all(page.has_sent_the_end for page in self._pages), _LAST_FRAME_S)
        self._closing.set()
        self._thread.join()

    async def _serve(self, sockets: list[socket.socket], names: Collection[str]) -> None:
        # Bokeh warns of every update that a closed page has missed.
        logging.getLogger("bokeh.server.views.ws").setLevel(logging.ERROR)
        application = _Application(self._add_page, names)
        http = HTTPServer(application)
        http.add_sockets(sockets)
        server = BaseServer(IOLoop.current(), application, http)
        server.start()
        while not self._closing.is_set():
            await asyncio.sleep(0.1)
        server.stop()
        for websocket in list(application.websockets.values()):
            websocket.close()
        await http.close_all_connections()
        # A browser drops what it has yet to read if we leave before it answers the goodbye.
        await asyncio.to_thread(_wait, lambda: not application.websockets, _LAST_FRAME_S)

    def _add_page(self, document: Document) -> None:
        context: Any = document.session_context
        key = context.request.arguments.get("key", [b""])[0]
        may_control = not self._key or secrets.compare_digest(key, self._key.encode())
        page = Page(document, self._source, self._title, may_control)
        # By this, a browser tells a reload from the next monitor at the same address.
        document.template_variables["monitor_id"] = self._id
        self._pages.append(page)
        document.on_session_destroyed(lambda _: self._pages.remove(page))


class _Application(BokehTornado):
    def __init__(self, add_page: Callable[[Document], None], names: Collection[str]) -> None:
        # `find_handler` checks the origin of every request, where Bokeh checks only websockets.
        super().__init__(
            add_page,
            extra_websocket_origins=["*"],
            include_cookies=[],
            include_headers=[],
            transforms=[guard.SafetyHeaders],
        )
        self.websockets: dict[object, WebSocketHandler] = {}
        self._names = names

    def find_handler(self, request: HTTPServerRequest, **more: Any) -> Any:
        if guard.is_ours(request, self._names):
            return super().find_handler(request, **more)
        return self.get_handler_delegate(request, guard.Refusal)

    def resources(self, absolute_url: str | bool | None = None) -> Resources:
        """From the installed package whatever the environment says, and only what plots need."""
        return Resources(
            "server",
            root_url="/",
            path_versioner=StaticHandler.append_version,
            components=["bokeh"],
            log_level="warn",
        )

    def new_connection(self, protocol: Any, socket: Any, *more: Any, **named: Any) -> Any:
        connection = super().new_connection(protocol, socket, *more, **named)
        self.websockets[connection] = socket
        return connection

    def client_lost(self, connection: Any) -> None:
        del self.websockets[connection]
        super().client_lost(connection)

    def log_request(self, handler: object) -> None:
        """The terminal is for the run's summary."""


def _listening(listen: str, http_port: int | None) -> list[socket.socket]:
    port = USUAL_HTTP_PORT if http_port is None else http_port
    if not 0 <= port <= 65535:
        raise InputError(f"The page's port must be from 0 to 65535, not {port}.")
    if not listen:
        raise InputError("Give an address to listen on: 127.0.0.1, or 0.0.0.0 for every network.")
    try:
        return bind_sockets(port, listen)
    except (OSError, UnicodeError) as error:
        is_taken = isinstance(error, OSError) and error.errno in (errno.EADDRINUSE, errno.EACCES)
        if is_taken and http_port is None:
            return _listening(listen, 0)
        remedy = (
            f"Choose another {option('http_port')}"
            if is_taken
            else f"Give {option('listen')} this machine's address"
        )
        raise InputError(f"Cannot listen on {listen}, port {port}: {error}. {remedy}.") from error


def _wait(is_done: Callable[[], bool], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not is_done() and time.monotonic() < deadline_s:
        time.sleep(_POLL_S)
    return is_done()

"""The flags of every command that shows the page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options.flags import Range, flag
from mrdamper.views.monitor.browser import has_browser, open_in_browser

if TYPE_CHECKING:
    from mrdamper.board.runs.player import Player

_BROWSER_START_S = 8.0


_option = partial(flag, panel="The page")


@dataclass(frozen=True)
class PageFlags:
    no_browser: Annotated[bool, _option("Do not open a browser.")] = False
    listen: Annotated[
        str, _option("Where to serve. 0.0.0.0 lets other machines see the page.", "ADDRESS")
    ] = "127.0.0.1"
    http_port: Annotated[
        int | None,
        _option("The page's port.", "N", Range(0, 65535), show_default="5006, if it is free"),
    ] = None
    coil_timeout: Annotated[
        float,
        _option(
            "A drive set on the page ends this long after the page closes.", "S", Range(0, inf, "s")
        ),
    ] = 5.0

    @contextmanager
    def showing(
        self,
        run: "mrdamper.LiveRun | Player",
        title: str | None = None,
        *,
        wait: bool = True,
        **more: Any,
    ) -> "Iterator[mrdamper.Monitor]":
        """Serve the page and open it. A short run should `wait` a moment for the browser."""
        with mrdamper.open_monitor(
            run,
            title=title,
            listen=self.listen,
            http_port=self.http_port,
            coil_timeout_s=self.coil_timeout,
            **more,
        ) as monitor:
            output.tell(f"The page is at {monitor.url}")
            if not self.no_browser and has_browser():
                open_in_browser(monitor.url)
                monitor.wait_for_page(_BROWSER_START_S if wait else 0)
            yield monitor

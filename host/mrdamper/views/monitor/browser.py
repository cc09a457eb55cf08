"""Opens the user's browser, without letting it take the terminal."""

import os
import subprocess
import sys
import threading


def has_browser() -> bool:
    """With no desktop, `webbrowser` would start a text browser, which cannot show the page."""
    desktop = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, desktop))


def open_in_browser(url: str) -> None:
    """In a process of its own: browsers print on standard output, and would die with Ctrl-C."""
    quiet = subprocess.DEVNULL
    opener = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", url],
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
    threading.Thread(target=opener.wait, name="mrdamper browser", daemon=True).start()

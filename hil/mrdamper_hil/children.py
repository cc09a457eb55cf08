"""Starts a board's process so that it cannot outlive this one, even after `kill -9`.

A healthy board ends when its input closes, but one that has hung never looks. So a second, tiny
process waits on a pipe from this one, and kills the board when that pipe closes.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

_REAPER = "import os, sys; os.read(0, 1); os.kill(int(sys.argv[1]), 9)"
# In sessions of their own, so that the user's Ctrl-C reaches the host and not the board.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
_children: WeakSet["Child"] = WeakSet()


class Child:
    """`process` is a `Popen` with these `options`, and with pipes for its input and output."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, **_APART, **options)
        reaper = sys.executable, "-I", "-S", "-c", _REAPER, str(self.process.pid)
        self.reaper = subprocess.Popen(reaper, stdin=pipe, stdout=quiet, stderr=quiet, **_APART)
        _children.add(self)

    def kill(self) -> None:
        """The reaper goes first: once the board has been waited for, its number may be reused."""
        for each in (self.reaper, self.process):
            if each.returncode is None:
                each.kill()
                each.communicate()


def _let_go_after_fork() -> None:
    """Or a forked worker would hold the reaper's pipe open."""
    for child in _children:
        assert child.reaper.stdin
        child.reaper.stdin.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_after_fork)

"""The coil, as pages may drive it.

The board turns the coil off when this process falls silent, but it cannot know that the page has
gone. So a drive that a page set lasts only while some page with a Coil off button answers.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from mrdamper.device.connection import Connection
from mrdamper.errors import MrdamperError, RunError

#: A drive that could not be sent within this time is no longer wanted.
STALE_S = 5.0


class Coil:
    """Its commands have a thread of their own, so they keep their order and wait for no other."""

    def __init__(self, board: Connection, timeout_s: float, tell: Callable[[str], None]) -> None:
        self.timeout_s = timeout_s
        self._board = board
        self._tell = tell
        self._is_driven = False
        self._alive_s = time.monotonic()
        self._worker = ThreadPoolExecutor(1, "mrdamper coil")

    def drive(self, level: float, ramp_s: float) -> Future[str]:
        self.keep_alive()
        return self._worker.submit(self._drive, level, ramp_s, time.monotonic())

    def turn_off(self) -> Future[str]:
        return self._worker.submit(self._turn_off)

    def keep_alive(self) -> None:
        self._alive_s = time.monotonic()

    def check_timeout(self) -> None:
        if self._is_driven and time.monotonic() - self._alive_s > self.timeout_s:
            self.keep_alive()  # Should this try fail, the next is one timeout later.
            self._worker.submit(self._give_up, f"no page answered for {self.timeout_s:g} s")

    def close(self) -> None:
        last = self._worker.submit(self._give_up, "the monitor was closed")
        self._worker.shutdown(wait=False)
        # A board that is out of reach has turned the coil off by itself.
        with suppress(TimeoutError, MrdamperError):
            last.result(STALE_S)

    def _drive(self, level: float, ramp_s: float, asked_s: float) -> str:
        # A command waits for a board that has gone away. Let a harmless one do that waiting.
        self._board.snapshot()
        if time.monotonic() - asked_s > STALE_S:
            raise RunError("The board was out of reach, so the drive was not set. Set it again.")
        self._board.set_drive(level, ramp_s)
        self._is_driven = bool(level or ramp_s)
        return ""

    def _turn_off(self) -> str:
        self._board.set_drive(0)
        self._is_driven = False
        return ""

    def _give_up(self, reason: str) -> None:
        if self._is_driven:
            had_tripped = self._board.health.trip
            self._turn_off()
            if not had_tripped:
                self._tell(f"The monitor turned the coil off: {reason}.")

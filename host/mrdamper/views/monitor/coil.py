"""The coil, as pages may drive it.

The board turns the coil off when this process falls silent, but it cannot know that the page has
gone. So a drive or a control that a page began lasts only while a page with Coil off answers.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from mrdamper.board.device.connection import Connection
from mrdamper.control.law import Law
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.views.monitor.control import ControlSwitch
from mrdamper.views.monitor.scene import Scene

#: A drive that could not be sent within this time is no longer wanted.
STALE_S = 5.0
# Pages that only load, and never draw, keep the drive for no longer than this.
_LONGEST_LOADING_S = 30.0


class Coil:
    """Its commands have a thread of their own, so they keep their order and wait for no other.

    `cut_supply` disconnects a virtual rig's bench supply, and returns whether it was connected.
    """

    def __init__(
        self,
        board: Connection,
        timeout_s: float,
        tell: Callable[[str], None],
        cut_supply: Callable[[], bool] | None,
        control: ControlSwitch,
    ) -> None:
        self.timeout_s = timeout_s
        self._board = board
        self._tell = tell
        self._cut_supply = cut_supply
        self._control, self._started_control = control, False
        self._set_at_sample: int | None = None
        self._alive_s = self._answered_s = time.monotonic()
        self._worker = ThreadPoolExecutor(1, "mrdamper coil")

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self._alive_s > self.timeout_s

    def drive(self, level: float, ramp_s: float) -> Future[str]:
        self.keep_alive()
        return self._worker.submit(self._drive, level, ramp_s, time.monotonic())

    def start_control(self, law: Law) -> Future[str]:
        self.keep_alive()
        return self._worker.submit(self._start_control, law, time.monotonic())

    def turn_off(self) -> Future[str]:
        self._disconnect_supply()
        return self._worker.submit(self._turn_off)

    def keep_alive(self, is_loading: bool = False) -> None:
        now_s = time.monotonic()
        if not is_loading:
            self._answered_s = now_s
        if now_s - self._answered_s < _LONGEST_LOADING_S:
            self._alive_s = now_s

    def time_out(self, scene: Scene) -> None:
        self._alive_s = time.monotonic()  # Should this try fail, the next is one timeout later.
        self._worker.submit(self._give_up, scene, f"no page answered for {self.timeout_s:g} s")

    def close(self, scene: Scene) -> None:
        last = self._worker.submit(self._give_up, scene, "the monitor was closed")
        self._worker.shutdown(wait=False)
        # A board that is out of reach has turned the coil off by itself.
        with suppress(TimeoutError, MrdamperError):
            last.result(STALE_S)

    def _drive(self, level: float, ramp_s: float, asked_s: float) -> str:
        if self._control.is_on:
            raise InputError("Control is running, and sets the drive itself. Stop it first.")
        self._reach_board(asked_s)
        sample = self._board.set_drive(level, ramp_s)
        self._set_at_sample = sample if level or ramp_s else None
        self._disconnect_supply()
        return ""

    def _start_control(self, law: Law, asked_s: float) -> str:
        self._reach_board(asked_s)
        self._disconnect_supply()
        self._control.start(law)
        self._started_control = True
        return ""

    def _reach_board(self, asked_s: float) -> None:
        # A command waits for a board that has gone away. Let a harmless one do that waiting.
        self._board.snapshot()
        if time.monotonic() - asked_s > STALE_S:
            raise RunError("The board was out of reach, so the drive was not set. Set it again.")

    def _disconnect_supply(self) -> None:
        if self._cut_supply and self._cut_supply():
            self._tell("The bench supply was disconnected.")

    def _turn_off(self) -> str:
        self._control.stop()
        self._board.set_drive(0)
        self._set_at_sample = None
        return ""

    def _give_up(self, scene: Scene, reason: str) -> None:
        if scene.phase != "ended" and self._is_a_pages(scene):
            self._turn_off()
            if scene.phase == "live":
                self._tell(f"The monitor turned the coil off: {reason}.")

    def _is_a_pages(self, scene: Scene) -> bool:
        """Whether the drive that a page set is still on, or has yet to show in the stream."""
        if self._started_control and self._control.is_on:
            return True
        if self._set_at_sample is None:
            return False
        cause = scene.output.cause
        if cause is None or cause.sample < self._set_at_sample:
            return True
        return cause.sample == self._set_at_sample and scene.output.is_on

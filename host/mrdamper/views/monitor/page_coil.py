"""The coil, as pages may drive it.

The board turns the coil off when this process falls silent, but it cannot know that the page has
gone. So a drive that a page set lasts only while a page with Coil off answers, and so does control
once such a page has been open.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from mrdamper.board.device.connection import Connection
from mrdamper.errors import InputError, MrdamperError
from mrdamper.views.monitor.control_switch import ControlSwitch
from mrdamper.views.monitor.scene import Scene, SignOfLife

UNDER_CONTROL = "Control is running, and sets the drive itself. Stop it first."

_CLOSING_S = 5.0
# A page that is being loaded has this long, from the last answer of any page.
_LONGEST_LOADING_S = 30.0


class PageCoil:
    """Its commands have a thread of their own, and its stops another, so a stop waits for nothing.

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
        self._control, self._has_had_a_page = control, False
        self._set_at_sample: int | None = None
        self._answered_s, self._loading_since_s = time.monotonic(), -math.inf
        self._worker = ThreadPoolExecutor(1, "mrdamper coil")
        self._stopper = ThreadPoolExecutor(1, "mrdamper coil off")

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() - self._answered_s > self._patience_s()

    def drive(self, level: float, ramp_s: float, epoch: int) -> Future[str]:
        self.keep_alive()
        return self._worker.submit(self._drive, level, ramp_s, epoch)

    def start_control(self, start: Callable[[], None]) -> Future[str]:
        self.keep_alive()
        return self._worker.submit(self._start_control, start)

    def turn_off(self) -> Future[str]:
        self._disconnect_supply()
        return self._stopper.submit(self._turn_off)

    def keep_alive(self, sign: SignOfLife = "answered") -> None:
        """A page that is reloaded still answers while its successor loads."""
        if sign == "loading":
            self._loading_since_s = time.monotonic()
            return
        self._answered_s, self._has_had_a_page = time.monotonic(), True
        if sign == "loaded":
            self._loading_since_s = -math.inf

    def time_out(self, scene: Scene) -> None:
        reason = f"no page answered for {self._patience_s():.3g} s"
        self._answered_s = time.monotonic()  # Should this try fail, the next is one timeout later.
        self._worker.submit(self._give_up, scene, reason)

    def close(self, scene: Scene) -> None:
        last = self._worker.submit(self._give_up, scene, "the monitor was closed")
        self._worker.shutdown(wait=False)
        self._stopper.shutdown(wait=False)
        # A board that is out of reach has turned the coil off by itself.
        with suppress(TimeoutError, MrdamperError):
            last.result(_CLOSING_S)

    def outlasts_pages(self, scene: Scene) -> bool:
        """Whether a program of the user's drives the coil."""
        return scene.output.is_on and not (self._control.is_on or self._is_a_pages(scene))

    def _patience_s(self) -> float:
        """From the last answer. What a load had used up by then is not given again."""
        used_s = max(self._answered_s - self._loading_since_s, 0)
        return max(self.timeout_s, _LONGEST_LOADING_S - used_s)

    def _drive(self, level: float, ramp_s: float, epoch: int) -> str:
        if self._control.is_on:
            raise InputError(UNDER_CONTROL)
        coil = self._board.calibration.coil
        if coil and coil.maximum >= level > (
            most := self._control.limits.highest_steady_drive(coil)
        ):
            raise InputError(f"The monitor's limits allow a steady {most:.3g} {coil.unit} at most.")
        sample = self._board.coil.set_drive(level, ramp_s, epoch)
        self._set_at_sample = sample if level or ramp_s else None
        self._disconnect_supply()
        return ""

    def _start_control(self, start: Callable[[], None]) -> str:
        self._disconnect_supply()
        start()
        return ""

    def _disconnect_supply(self) -> None:
        if self._cut_supply and self._cut_supply():
            self._tell("The bench supply was disconnected.")

    def _turn_off(self) -> str:
        self._control.stop()
        self._set_at_sample = None
        return ""

    def _give_up(self, scene: Scene, reason: str) -> None:
        if scene.phase != "ended" and self._is_a_pages(scene):
            self._turn_off()
            if scene.phase == "live":
                self._tell(f"The monitor turned the coil off: {reason}.")

    def _is_a_pages(self, scene: Scene) -> bool:
        """Whether the drive that a page set is still on, or has yet to show in the stream."""
        if self._has_had_a_page and self._control.is_on:
            return True
        if self._set_at_sample is None:
            return False
        cause = scene.output.cause
        if cause is None or cause.sample < self._set_at_sample:
            return True
        return cause.sample == self._set_at_sample and scene.output.is_on

"""What a sweep and force control share: a spell of driving the coil, which a stop ends for good."""

import math
from collections.abc import Generator
from contextlib import suppress
from typing import Self, TypeVar

from mrdamper.board.device.connection import Connection
from mrdamper.board.device.session import CoilStopped
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.board.stream.events import Event, Recalibrated, Reconnected, Trip
from mrdamper.board.stream.marks import StageBegan
from mrdamper.errors import InputError, MrdamperError, RunError

_Result = TypeVar("_Result")
#: A part of a programme: each `yield` waits for the next block.
Waiting = Generator[None, None, _Result]

#: The stream names the cause of a stop this soon after the coil's epoch has shown it.
_CAUSE_SAMPLES = 150


def coil_of(board: Connection) -> CoilCalibration:
    """For a host that means to drive it."""
    board.coil.check_not_deployed()
    return calibrated_coil(board)


def calibrated_coil(board: Connection) -> CoilCalibration:
    if not board.description.has_coil:
        raise InputError("This board has no coil pin. Give it one in its settings, and flash it.")
    if board.calibration.coil is None:
        raise InputError(
            "The coil's driver is not calibrated. Say what it gives at full duty, and the most "
            "that the damper may have: mrdamper calibrate --coil 12V --coil-max 10"
        )
    return board.calibration.coil


class Programme:
    """Steers a `LiveRun`: `run.start(steering=programme)`. A subclass writes `_follow`.

    All its commands are of one `epoch`, by default that in which it was made, so the board takes
    none after a stop. Every trip holds from its first command, at a drive of 0 too. A trip, or a
    link that breaks, raises `RunError`. Stages are timed by the board's samples.
    """

    name: str

    def __init__(self, run: LiveRun, epoch: int | None = None) -> None:
        self._run, self._board = run, run.board
        self._epoch = run.board.coil.epoch if epoch is None else epoch
        self.coil = coil_of(run.board)
        self.stage = "starting"
        self.is_complete = self.has_stopped = False
        self.next_sample = 0
        self._began = self._last_sample = math.inf
        self._limits_to_restore: list[float | None] = []
        self._steps = self._follow_until_refused()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(MrdamperError):  # A board that cannot be reached turns the coil off itself.
            self.stop()

    def __call__(self, block: Block) -> bool:
        """Whether it goes on."""
        try:
            goes_on = not self.has_stopped and self._advance(block)
        except Exception:
            if not self._is_unwanted:  # Once it is, the board may even have been closed.
                self.__exit__()
                raise
            return False
        if not (goes_on or self.has_stopped):
            self.stop()
        return not self.has_stopped

    def stop(self) -> None:
        """Turn the coil off, and never drive it again. Any thread may call this.

        Example:
            >>> run, law = mrdamper.LiveRun(board), mrdamper.Law(friction_n=500)
            >>> session = mrdamper.ControlSession(run, law)
            >>> session.stop()
        """
        self.has_stopped = True
        if self._board.coil.epoch == self._epoch and not self._run.wait(0):
            self._board.coil.turn_off()
        if self._board.is_linked:  # or else the tighter limit stays
            with suppress(IndexError):
                self._board.set_force_limit(self._limits_to_restore.pop())

    def begin(self, stage: str, level: float = 0.0) -> int:
        self.stage = stage
        sample = self.drive(level)
        self._run.mark(StageBegan(sample, stage))
        return sample

    def drive(self, level: float, ramp_s: float = 0.0) -> int:
        sample = self._board.coil.drive(level, ramp_s, self._epoch)
        self._began = min(self._began, sample)
        return sample

    def until(self, sample: int, seconds_later: float) -> Waiting[int]:
        end = sample + round(seconds_later * self._board.rate_hz)
        while self.next_sample < end:
            yield
        return end

    @property
    def _is_unwanted(self) -> bool:
        return self.has_stopped or self._run.was_stopped

    def _follow(self) -> Waiting[None]:
        raise NotImplementedError

    def _take(self, block: Block) -> None:
        """Sees each block before `_follow` goes on."""

    def _limit_force(self, limit_n: float | None) -> None:
        """Until it stops. That may tighten the rig's own limit, but never loosen it."""
        if limit_n is not None:
            self._limits_to_restore.append(self._board.calibration.force_limit_n)
            self._board.tighten_force_limit(limit_n)

    def _advance(self, block: Block) -> bool:
        self._take(block)
        for event in block.events:
            if event.sample >= self._began and (cause := _cause_of_stop(event)):
                time_s = event.sample / block.rate_hz
                raise RunError(f"{self.name} stopped at {time_s:.3f} s, in '{self.stage}'. {cause}")
        if self._board.is_linked and self._board.coil.epoch != self._epoch:
            self._last_sample = min(self._last_sample, self._board.next_sample + _CAUSE_SAMPLES)
        if len(block):
            self.next_sample = block.first + len(block)
            self.is_complete = next(self._steps, True) is True
        return not self.is_complete and self.next_sample < self._last_sample

    def _follow_until_refused(self) -> Waiting[None]:
        try:
            yield from self._follow()
        except CoilStopped:
            if math.isinf(self._began) and not self._is_unwanted:
                raise
            while True:  # for the cause, unless the host itself turned the coil off
                yield


def _cause_of_stop(event: Event) -> str | None:
    match event:
        case Trip():
            return event.message
        case Reconnected():
            return (
                "The link broke, which turns the coil off. Check the cable and the board's power, "
                "and start again."
            )
        case Recalibrated():
            return "The calibration or a limit changed. Start again."
    return None

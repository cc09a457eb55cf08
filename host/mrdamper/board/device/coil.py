"""The one way from this process to a board's coil.

The board begins a new epoch at every stop, trip and connection, and takes a command that could
energise the coil only in the epoch that it names. So whoever decides to drive notes `epoch` then,
and no delay, repeat or race between threads can bring the drive on after a stop.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from mrdamper.arrays import Int32s
from mrdamper.board.device.board_setup import Setup, upload_fields
from mrdamper.board.device.sampling import Sampling
from mrdamper.board.device.session import IS_DEPLOYED, CoilStopped, Session
from mrdamper.board.stream.events import ControlStarted, DriveSet, Event
from mrdamper.errors import InputError, RunError
from mrdamper_core import messages


class Coil:
    """Any thread may call it. A command returns the first sample that it acts on."""

    def __init__(self, session: Session, sampling: Sampling, setup: Setup) -> None:
        self._session, self._sampling, self._setup = session, sampling, setup
        self._must_turn_off = False
        self._held_until = self._turned_off_for = threading.Event()
        self._held_until.set()

    @property
    def epoch(self) -> int:
        return self._session.link.epoch

    def check_not_deployed(self) -> None:
        """The board would refuse any drive. This says so before any work is done."""
        if self._session.deployment:
            raise InputError(IS_DEPLOYED)

    def set_drive(self, level: float, ramp_s: float, epoch: int) -> int:
        """As a user means it: 0 is a stop, or a ramp down where the board takes one."""
        self._setup.drive_fields(level, ramp_s)  # A mistake starts no stream.
        if level:
            self.check_not_deployed()
            if not self._sampling.is_started:
                self._sampling.start()
            return self.drive(level, ramp_s, epoch)
        if ramp_s and self._session.is_linked and not self._session.deployment:
            with suppress(RunError):
                return self.drive(0, ramp_s, epoch)
        return self.turn_off()

    def drive(self, level: float, ramp_s: float, epoch: int) -> int:
        """Here 0 is a level like any other: the epoch goes on, and every trip holds."""
        fields = *self._setup.drive_fields(level, ramp_s), epoch
        return self._energise(messages.DRIVE, fields, lambda at: DriveSet(at, level, ramp_s))

    def start_control(self, words: Int32s, law: dict[str, Any], epoch: int) -> int:
        """`words` are the controller's whole state. `law` says what they mean, for the record."""
        for fields in upload_fields(0, words.tolist()):
            self._energise(messages.SET_CONTROL, fields)
        return self._energise(
            messages.START_CONTROL, [epoch], lambda at: ControlStarted(at, law, words)
        )

    def turn_off(self) -> int:
        """While the board is away, this returns at once: the coil will be off when it is back.

        A deployed board takes it as a trip, so only a user's own stop may call this.
        """
        self._must_turn_off = True
        if self._sampling.assembler and self._session.is_away:
            return self._sampling.next_sample
        with self._session.lock:
            sample = self._sampling.request(messages.COIL_OFF, (), lambda at: DriveSet(at, 0, 0))
            self._must_turn_off = False
            return sample

    def hold_off(self, until: threading.Event) -> None:
        """Have any drive of ours turned off, and kept off until that is set.

        A signal handler may call this.
        """
        if not self._session.controller:
            self._held_until = until

    def finish_stopping(self) -> None:
        """For the supervisor, with the session's lock: send the stop that others could not."""
        before, self._turned_off_for = self._turned_off_for, self._held_until
        is_newly_held = self._turned_off_for is not before and not self._turned_off_for.is_set()
        if self._must_turn_off or (is_newly_held and self._sampling.is_started):
            self.turn_off()

    def _energise(
        self, kind: int, fields: Sequence[int], event: Callable[[int], Event] | None = None
    ) -> int:
        return self._sampling.request(kind, fields, event, before_each_try=self._check_wanted)

    def _check_wanted(self) -> None:
        """The board cannot refuse for a stop that is still waiting its turn here."""
        if self._must_turn_off or not self._held_until.is_set():
            raise CoilStopped

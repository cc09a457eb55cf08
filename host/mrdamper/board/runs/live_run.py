"""A board's stream, read on a thread of its own so that no display can cost a sample."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from mrdamper.board.device.connection import Connection
from mrdamper.board.device.trigger import Edge, rising_of
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Triggered, Trip
from mrdamper.board.stream.marks import Mark, Note, StageBegan
from mrdamper.board.stream.recorder import COMPLETE, INTERRUPTED, Recorder
from mrdamper.board.stream.run_summary import RunSummary, summarise
from mrdamper.board.stream.run_view import RunView
from mrdamper.board.stream.warnings import ended_early
from mrdamper.errors import InputError, MrdamperError, RunError

#: Sees each block once it is recorded, on the run's thread. Returns whether to go on.
Steering = Callable[[Block], bool]
_Recorder = TypeVar("_Recorder", bound=Recorder)

_STOP_TIMEOUT_S = 2.0


class LiveRun:
    """Reads a board's stream on a thread of its own, and records it when asked.

    Any thread may call it. The board's own controls, such as `set_drive`, are recorded as events.
    However the run ends, the board stops sampling, which turns the coil off. From the moment that
    it is asked to stop, nobody can drive the coil.

    Args:
        board: A connected board.

    Example:
        >>> with mrdamper.LiveRun(board) as run:
        ...     run.start_recording("live.mrd")
        ...     run.start(seconds=0.1)
        ...     run.wait()
        True
    """

    def __init__(self, board: Connection) -> None:
        self.board = board
        self.view = RunView(board.description)
        self.marks: list[Note | StageBegan] = []
        self.steering: Steering | None = None
        #: What ended the run, if it failed.
        self.error: Exception | None = None
        #: What ended the last recording, if it could not be written.
        self.recording_error: RunError | None = None
        #: The edge of the trigger for which the run is still waiting.
        self.awaited_edge: Edge | None = None
        self._recorder: Recorder | None = None
        self._last_recorder: Recorder | None = None
        self._recording_is_essential = False
        self._recorder_lock = threading.RLock()
        self._has_started = False
        self._ending_asked: str | None = None
        self._end_sample = math.inf
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.stop(COMPLETE if error is None else str(error) or INTERRUPTED)

    @property
    def recording(self) -> Path | None:
        recorder = self._recorder
        return recorder.path if recorder else None

    @property
    def was_stopped(self) -> bool:
        return self._ending_asked is not None

    @property
    def last_recording(self) -> Path | None:
        """Where it is: beside a file that it was to overwrite, until the run has ended well."""
        return self._last_recorder.path if self._last_recorder else None

    def start(
        self,
        seconds: float | None = None,
        steering: Steering | None = None,
        *,
        trigger: Edge | None = None,
    ) -> None:
        """Start the run, and return at once. A run starts only once.

        Args:
            seconds: How long it lasts, in s. By default, until `stop`.
            steering: Is given each `Block`, and returns whether to go on. A `ControlSession` is
                one.
            trigger: Wait for a "rising" edge of the trigger input, a "falling" one or "either", and
                begin with that sample.

        Example:
            >>> run = mrdamper.LiveRun(board)
            >>> run.start(steering=lambda block: block.first < 50)
            >>> run.wait()
            True
        """
        if self._has_started:
            raise InputError("A LiveRun starts once. Make another for the next run.")
        self.board.start()
        if trigger:
            if "trigger" not in self.board.description.features:
                raise InputError(
                    "This board has no trigger input. Name a pin for it in the board's settings, "
                    "and run `mrdamper flash`."
                )
            self.awaited_edge = trigger
            blocks = self._after_trigger(rising_of(trigger), self.board.samples_in(seconds))
        else:
            blocks = self.board.stream(seconds)
        self._has_started, self.steering = True, steering
        given = blocks, self.board.stream(), steering
        threading.Thread(target=self._run, args=given, name="mrdamper run", daemon=True).start()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait for the run to end. If it failed, `error` then says why.

        Args:
            timeout_s: The longest to wait, in s. By default there is no limit.

        Returns:
            Whether it has ended.

        Example:
            >>> run = mrdamper.LiveRun(board)
            >>> run.start(seconds=0.1)
            >>> run.wait(), run.error
            (True, None)
        """
        return self._ended.wait(timeout_s)

    def summary(self) -> RunSummary:
        """How it has gone so far, once it has samples."""
        early = [ended_early(INTERRUPTED)] if self._ending_asked == INTERRUPTED else []
        return summarise(self.view, self.board.health, (*self.board.warnings, *early))

    def end_at(self, sample: int) -> None:
        """End the run just before this sample, if it has not yet been passed on."""
        self._end_sample = sample

    def ask_to_stop(self, ending: str = COMPLETE) -> None:
        """As `stop`, but it takes no lock and returns at once, so a signal handler may call it."""
        self._ending_asked = self._ending_asked or ending
        if self._has_started and not self._ended.is_set():
            self.board.coil.hold_off(until=self._ended)

    def stop(self, ending: str = COMPLETE) -> None:
        """End the run, turn the coil off, and close any recording.

        Args:
            ending: Why it ended, for the recording. Any words but "complete" mark it as cut short.

        Example:
            >>> run = mrdamper.LiveRun(board)
            >>> run.start()
            >>> run.stop()
        """
        self.ask_to_stop(ending)
        # A run that is fitting a model, or waiting for its board, does not notice; leave it behind.
        if self._has_started:
            self.wait(_STOP_TIMEOUT_S)
        self.stop_recording(ending)

    def start_recording(
        self,
        path: Path | str,
        *,
        overwrite: bool = False,
        notes: Iterable[str] = (),
        drive_level: str | None = None,
        essential: bool = False,
    ) -> None:
        """Record from now on. The run need not have started.

        Args:
            path: The recording to write.
            overwrite: Replace a file that is there, once the run has ended well.
            notes: Texts to keep in the recording.
            drive_level: A drive that the board cannot see, with its unit, such as "0.5A".
            essential: End the run if the recording cannot be written.

        Example:
            >>> with mrdamper.LiveRun(board) as run:
            ...     run.start_recording("live.mrd", notes=["Damper 3"])
            ...     run.start(seconds=0.1)
            ...     run.wait()
            True
        """
        make = partial(Recorder, Path(path), overwrite=overwrite, drive_level=drive_level)
        self.record_with(make, notes, essential)

    def record_with(
        self, make: Callable[[Description], _Recorder], notes: Iterable[str], essential: bool
    ) -> _Recorder:
        """As `start_recording`, with a recorder of another kind."""
        with self._recorder_lock:
            if self._recorder:
                raise InputError(f"{self._recorder.path} is being recorded. Stop that first.")
            recorder = self._recorder = self._last_recorder = make(self.board.description)
            self._recording_is_essential, self.recording_error = essential, None
            for text in [notes] if isinstance(notes, str) else notes:
                self.note(text)
        if self._has_started and not self.wait(0):
            self._ask_for_state()
        return recorder

    def stop_recording(self, ending: str = COMPLETE) -> None:
        """Close the recording, if there is one. The run goes on.

        Args:
            ending: Why it ended. Any words but "complete" mark it as cut short.

        Example:
            >>> with mrdamper.LiveRun(board) as run:
            ...     run.start_recording("first.mrd")
            ...     run.start()
            ...     run.stop_recording()
        """
        with self._recorder_lock:
            recorder, self._recorder = self._recorder, None
            if recorder:
                recorder.close(ending)

    def note(self, text: str) -> Note:
        """Keep a remark in the recording, at the present sample.

        Args:
            text: The remark.

        Returns:
            The `Note`, with its `sample`.

        Example:
            >>> with mrdamper.LiveRun(board) as run:
            ...     run.start_recording("live.mrd")
            ...     run.note("Fan on").text
            'Fan on'
        """
        if not self._recorder:
            raise InputError("A note is kept in a recording. Start one first.")
        note = Note(self.view.status().next_sample, text)
        self.mark(note)
        return note

    def mark(self, mark: Mark) -> None:
        if isinstance(mark, Note | StageBegan):
            self.marks.append(mark)
        with self._recorder_lock:
            if self._recorder:
                self._recorder.mark(mark)

    def _after_trigger(self, rising: set[bool], samples: int | None) -> Iterator[Block]:
        start = None
        for block in self.board.stream():
            edges = [it for it in block.events if isinstance(it, Triggered) and it.rising in rising]
            if start is None and edges:
                start, self.awaited_edge = edges[0].sample, None
                if samples:
                    self.end_at(start + samples)
            if start is not None:
                yield block.cut(start, math.inf) if block.first < start else block
            elif self._ending_asked:
                return

    def _run(
        self, blocks: Iterable[Block], rest: Iterable[Block], steering: Steering | None
    ) -> None:
        """`rest` is the same stream, from wherever `blocks` are left."""
        try:
            for count, block in enumerate(blocks):
                if not count and block.first:
                    self._ask_for_state()
                if is_last := block.end_sample >= self._end_sample:
                    block = block.cut(0, self._end_sample)
                self._keep(block)
                if self._ending_asked or (steering and not steering(block)) or is_last:
                    break
            if (late := self._late_trips(self._once_stopped(rest))) is not None:
                self._keep(late)
                if steering:
                    steering(late)
            self.stop_recording(self._ending_asked or COMPLETE)
        except Exception as error:  # noqa: BLE001 (the thread that waits raises it)
            self.error = error
            # The cause may still be on its way: after an outage, samples can overtake the trip.
            with suppress(Exception):
                for block in self._once_stopped(rest):
                    if not (self.awaited_edge or self.recording_error):
                        self._keep(block)
            with suppress(MrdamperError):
                self.stop_recording(str(error))
        finally:
            self._ended.set()

    def _once_stopped(self, rest: Iterable[Block]) -> Iterator[Block]:
        # Not left to the caller, whose thread may be stuck writing to a full pipe.
        with suppress(MrdamperError):
            self.board.stop()
            yield from rest

    def _late_trips(self, later_blocks: Iterable[Block]) -> Block | None:
        """A block of those that happened within the run, but were reported after it."""
        status = self.view.status()
        end = status.next_sample
        events = (event for block in later_blocks for event in block.events)
        trips = tuple(event for event in events if isinstance(event, Trip) and event.sample <= end)
        if not (trips and status.latest):
            return None
        return replace(status.latest.cut(end, end), first=end, events=trips)

    def _ask_for_state(self) -> None:
        """A replay starts from a snapshot. If the link is down, one follows its return anyway."""
        with suppress(RunError):
            self.board.snapshot()

    def _keep(self, block: Block) -> None:
        self.view.add(block)
        with self._recorder_lock:
            try:
                if self._recorder:
                    self._recorder.add(block)
            except RunError as error:
                self.recording_error = error
                if self._recording_is_essential:
                    raise
                with suppress(RunError):
                    self.stop_recording(str(error))

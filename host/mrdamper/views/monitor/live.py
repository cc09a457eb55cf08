"""A live run as pages see and steer it. The run's own thread keeps the samples."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.stream.events import ControlStarted, TripCleared
from mrdamper.errors import InputError
from mrdamper.estimators.choice import regressor_for
from mrdamper.views.monitor import forms
from mrdamper.views.monitor.control_switch import ControlSwitch
from mrdamper.views.monitor.log import GAINS, Entry, entry_of_mark
from mrdamper.views.monitor.page_coil import UNDER_CONTROL, PageCoil
from mrdamper.views.monitor.scene import (
    MOMENT_PERIOD_S,
    STOPS,
    Fields,
    Phase,
    Scene,
    SignOfLife,
    answered,
)
from mrdamper.views.monitor.timeline import Timeline
from mrdamper.warning import CodedWarning

SILENT_S = 1.5

_SAMPLES_S, _HISTORY_S, _MOST_ENTRIES = 30, 600, 2000
_OUT_OF_REACH = CodedWarning(
    "board-unreachable",
    "The board is out of reach, so this cannot be confirmed. A board that hears nothing turns the "
    "coil off by itself, and it stays off when the link is back.",
)
_DEPLOYED_OUT_OF_REACH = _OUT_OF_REACH.reworded(
    "The board is out of reach, and goes on controlling until the link is back. To turn the coil "
    "off now, open its enable switch."
)


class LiveSource:
    """Recordings and models that a page asks for go in `folder`."""

    def __init__(
        self,
        run: LiveRun,
        folder: Path,
        coil_timeout_s: float,
        cut_supply: Callable[[], bool] | None = None,
        control: ControlSwitch | None = None,
    ) -> None:
        self.description = run.board.description
        self._run, self._board, self._folder = run, run.board, folder
        self._control = control or ControlSwitch(run)
        self._coil = PageCoil(
            run.board, coil_timeout_s, self._note_for_good, cut_supply, self._control
        )
        self._has_supply = cut_supply is not None
        front = self.description.front_end(run.board.calibration, run.board.rate_hz)
        self._timeline = Timeline(regressor_for(run.board.settings, front))
        self._catching_up = threading.Lock()
        self._blocks_seen = self._marks_seen = 0
        self._told_error: Exception | None = None
        self._control_failure = ""
        self._heard_s = time.monotonic()
        self._worker = ThreadPoolExecutor(1, "mrdamper controls")
        self._controls: dict[str, Callable[[Fields], str]] = {
            "clear_trip": _wordless(self._board.clear_trip),
            "start_recording": self._start_recording,
            "stop_recording": self._stop_recording,
            "note": self._note,
            "freeze": _wordless(lambda: self._board.freeze(True)),
            "resume": _wordless(lambda: self._board.freeze(False)),
            "reset": _wordless(self._board.reset_estimators),
            "gains": self._set_gains,
            "save_model": self._save_model,
        }
        self._closing = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="mrdamper history", daemon=True)
        self._follower.start()

    @property
    def has_ended(self) -> bool:
        return self._closing.is_set() or self._run.wait(0)

    def scene(self) -> Scene:
        run = self._run
        self._catch_up()
        facts = {
            "calibration": self._board.calibration,
            "coil_timeout_s": self._coil.timeout_s,
            "control": self._control,
            "epoch": self._board.coil.epoch,
            "has_supply": self._has_supply,
            "is_deployed": self._board.deployment is not None,
            "folder": self._folder.resolve(),
            "recording": run.recording,
            "errors": [error for error in (run.error, run.recording_error) if error],
            "control_failure": self._control_failure,
            "ending": (
                "The run has ended. The board's deployed controller goes on without this computer."
                if self._board.deployment
                else "The run has ended, and the board no longer drives the coil."
                if run.was_stopped or run.wait(0)
                else "The monitor was closed. The program that opened it goes on."
            ),
        }
        scene = self._timeline.scene(self._phase(), facts)
        facts["outlasts_pages"] = self._coil.outlasts_pages(scene)
        facts["control_fields"] = self._control_fields(scene)
        return scene

    def dispatch(self, control: str, fields: Fields) -> Future[str]:
        self._catch_up()
        phase = self._phase()
        if phase == "ended":
            raise InputError("The run has ended. Start the monitor again.")
        if control in STOPS:
            outcome = self._coil.turn_off()
            unconfirmed = _DEPLOYED_OUT_OF_REACH if self._board.deployment else _OUT_OF_REACH
            return answered(unconfirmed) if phase == "silent" else outcome
        if phase != "live" and control not in ("note", "stop_recording", "save_model"):
            raise InputError("No samples are coming from the board. Wait for them, and try again.")
        # A click was decided on the picture that its page then showed.
        epoch = int(fields.get("epoch", self._board.coil.epoch))
        if control in ("drive", "start_control", "identify"):
            self._board.coil.check_not_deployed()
        if control == "drive":
            if self.scene().output.is_controlled:
                raise InputError(UNDER_CONTROL)
            level = forms.number(fields, "level", "The drive")
            return self._coil.drive(level, forms.number(fields, "ramp_s", "The ramp"), epoch)
        if control in ("start_control", "identify"):
            law = self._control.law or forms.law(fields, self._board.rate_hz)
            seconds = forms.optional_number(fields, "seconds", "Seconds")
            given = law, epoch, forms.limits(fields), seconds
            start = partial(self._control.start, *given, identifies=control == "identify")
            return self._coil.start_control(start)
        if control not in self._controls:
            raise InputError(f"A live run has no control called {control!r}.")
        return self._worker.submit(self._controls[control], fields)

    def keep_alive(self, sign: SignOfLife = "answered") -> None:
        self._coil.keep_alive(sign)

    def close(self) -> None:
        if self._closing.is_set():
            return
        last_scene = self.scene()
        self._closing.set()
        self._follower.join()
        self._coil.close(last_scene)
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _phase(self) -> Phase:
        if self.has_ended:
            return "ended"
        if not self._timeline.end_sample:
            return "waiting"
        is_heard = self._board.is_linked and time.monotonic() - self._heard_s <= SILENT_S
        return "live" if is_heard else "silent"

    def _follow(self) -> None:
        """Keeps the histories whether or not a page is open."""
        while not self._closing.wait(MOMENT_PERIOD_S):
            self._catch_up()
            self._tell_of_failure()
            self._timeline.forget(_SAMPLES_S, _HISTORY_S, _MOST_ENTRIES)
            if self._coil.is_overdue:
                self._coil.time_out(self.scene())

    def _catch_up(self) -> None:
        with self._catching_up:
            blocks, self._blocks_seen = self._run.view.blocks_since(self._blocks_seen)
            marks = self._run.marks[self._marks_seen :]
            self._marks_seen += len(marks)
            self._timeline.log(map(entry_of_mark, marks))
            if blocks:
                self._timeline.add(blocks, self._run.view.status())
            if any(map(len, blocks)):
                self._heard_s = time.monotonic()
            if any(isinstance(event, TripCleared) for block in blocks for event in block.events):
                self._control_failure = ""

    def _tell_of_failure(self) -> None:
        """Once control has started, the stream itself says what stopped it."""
        error, session = self._control.error, self._control.session
        if error is self._told_error:
            return
        said = forms.in_labels(error) if error else ""
        if error and not (session and session.first_sample is not None):
            self._note_for_good(said := f"The start failed. {said}")
        self._told_error, self._control_failure = error, said

    def _control_fields(self, scene: Scene) -> Mapping[str, Any]:
        """What the form shows: a program's law while that is in force, or else the last start."""
        cause, session = scene.output.cause, self._control.session
        if self._control.is_on or not isinstance(cause, ControlStarted):
            return self._control.asked
        return (
            self._control.asked if session and session.first_sample == cause.sample else cause.law
        )

    def _log(self, text: str) -> None:
        """For what the monitor does by itself, which the stream knows nothing of."""
        self._timeline.log([Entry(self._run.view.status().next_sample, str(text))])

    def _note_for_good(self, text: str) -> None:
        """Whoever reads the recording will ask why the drive fell."""
        try:
            self._run.note(text)
        except InputError:
            self._log(text)

    def _start_recording(self, fields: Fields) -> str:
        path = forms.new_file(self._folder, fields, "run", ".mrd")
        self._run.start_recording(path)
        self._log(f"Recording to {path.name}.")
        return ""

    def _stop_recording(self, _: Fields) -> str:
        if not (path := self._run.recording):
            raise InputError("Nothing is being recorded.")
        self._run.stop_recording()
        self._log(f"Recording {path.name} stopped.")
        if not path.exists():
            return CodedWarning("no-samples", f"No sample came, so there is no {path.name}.")
        return f"Saved {path.name}."

    def _note(self, fields: Fields) -> str:
        if not (text := fields.get("text", "").strip()):
            raise InputError("Type the note first.")
        self._run.note(text)
        return ""

    def _set_gains(self, fields: Fields) -> str:
        gains = {name: forms.number(fields, name, label) for name, label in GAINS.items()}
        try:
            settings = replace(self._board.settings, **gains)  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(forms.in_labels(error)) from error
        self._board.configure(settings)
        return ""

    def _save_model(self, fields: Fields) -> str:
        if not (moments := self.scene().moments):
            raise InputError("The board has learnt nothing yet. Wait for its first samples.")
        said = forms.save_learnt_model(moments[-1], self._folder, fields)
        self._log(said)
        return said


def _wordless(command: Callable[[], object]) -> Callable[[Fields], str]:
    """A control with no fields and no reply: its event in the stream says what it did."""

    def control(_: Fields) -> str:
        command()
        return ""

    return control

"""A live run as pages see and steer it. The run's own thread keeps the samples."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mrdamper.errors import InputError
from mrdamper.estimators.choice import regressor_for
from mrdamper.monitor import forms
from mrdamper.monitor.coil import Coil
from mrdamper.monitor.scene import MOMENT_PERIOD_S, Entry, Fields, Moment, Phase, Scene, entries_of
from mrdamper.runs.live_run import LiveRun

GAINS = {
    "forgetting": "RLS forgetting",
    "lms_gain": "LMS gain",
    "projection_gain": "Projection gain",
    "projection_alpha": "Projection alpha",
}
SILENT_S = 1.5

_HISTORY_S = 600
_MOST_ENTRIES = 200


class LiveSource:
    """Recordings and models that a page asks for go in `folder`."""

    def __init__(self, run: LiveRun, folder: Path, coil_timeout_s: float) -> None:
        self.description = run.board.description
        self._run, self._board, self._folder = run, run.board, folder
        self._coil = Coil(run.board, coil_timeout_s, self._note_coil_off)
        self._moments: deque[Moment] = deque(maxlen=round(_HISTORY_S / MOMENT_PERIOD_S))
        self._entries: deque[Entry] = deque(maxlen=_MOST_ENTRIES)
        self._cursor = 0
        self._heard_s = time.monotonic()
        self._worker = ThreadPoolExecutor(1, "mrdamper controls")
        self._controls: dict[str, Callable[[Fields], str]] = {
            "clear_trip": self._clear_trip,
            "start_recording": self._start_recording,
            "stop_recording": self._stop_recording,
            "note": self._note,
            "freeze": lambda _: self._freeze(True),
            "resume": lambda _: self._freeze(False),
            "reset": self._reset,
            "gains": self._set_gains,
            "save_model": self._save_model,
        }
        self._closing = threading.Event()
        self._follower = threading.Thread(target=self._follow, name="mrdamper history", daemon=True)
        self._follower.start()

    def scene(self) -> Scene:
        run, board = self._run, self._board
        blocks, _ = run.view.blocks_since()
        front = self.description.front_end(board.calibration, board.rate_hz)
        notes = [Entry(note.sample / board.rate_hz, note.text, "note") for note in run.notes]
        return Scene(
            phase=self._phase(),
            regressor=regressor_for(board.settings, front),
            end_sample=blocks[-1].first + len(blocks[-1]) if blocks else 0,
            blocks=blocks,
            moments=list(self._moments),
            entries=sorted([*self._entries, *notes], key=lambda entry: entry.time_s),
            facts={
                "calibration": board.calibration,
                "coil_timeout_s": self._coil.timeout_s,
                "folder": self._folder.resolve(),
                "recording": run.recording,
                "errors": [str(error) for error in (run.error, run.recording_error) if error],
            },
        )

    def dispatch(self, control: str, fields: Fields) -> Future[str]:
        if self._closing.is_set():
            raise InputError("The run has ended. Start the monitor again.")
        if control == "coil_off":
            return self._coil.turn_off()
        if self._phase() != "live" and control not in ("note", "stop_recording"):
            raise InputError("No samples are coming from the board. Wait for them, and try again.")
        if control == "drive":
            level = forms.number(fields, "level", "The drive")
            return self._coil.drive(level, forms.number(fields, "ramp_s", "The ramp"))
        if control not in self._controls:
            raise InputError(f"A live run has no control called {control!r}.")
        return self._worker.submit(self._controls[control], fields)

    def keep_alive(self) -> None:
        self._coil.keep_alive()

    def close(self) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self._follower.join()
        self._coil.close()
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _phase(self) -> Phase:
        if self._closing.is_set() or self._run.wait(0):
            return "ended"
        if not self._moments:
            return "waiting"
        return "silent" if time.monotonic() - self._heard_s > SILENT_S else "live"

    def _follow(self) -> None:
        """Keeps the histories whether or not a page is open."""
        while not self._closing.wait(MOMENT_PERIOD_S):
            self._catch_up()
            self._coil.check_timeout()
        self._catch_up()

    def _catch_up(self) -> None:
        blocks, self._cursor = self._run.view.blocks_since(self._cursor)
        self._entries.extend([entry for block in blocks for entry in entries_of(block)])
        status = self._run.view.status()
        if status.latest is not None and any(map(len, blocks)):
            self._heard_s = time.monotonic()
            number = self._moments[-1].number + 1 if self._moments else 0
            self._moments.append(Moment(number, status, status.latest))

    def _log(self, text: str) -> str:
        self._entries.append(Entry(self._run.view.status().next_sample / self._board.rate_hz, text))
        return ""

    def _note_coil_off(self, text: str) -> None:
        """Whoever reads the recording will ask why the drive fell."""
        with suppress(InputError):
            self._run.note(text)
            return
        self._log(text)

    def _clear_trip(self, _: Fields) -> str:
        self._board.clear_trip()
        return self._log("Trip cleared.")

    def _start_recording(self, fields: Fields) -> str:
        path = forms.new_file(self._folder, fields, "run", ".mrd")
        self._run.start_recording(path)
        return self._log(f"Recording to {path.name}.")

    def _stop_recording(self, _: Fields) -> str:
        if not (path := self._run.recording):
            raise InputError("Nothing is being recorded.")
        self._run.stop_recording()
        self._log(f"Recording {path.name} stopped.")
        return f"Saved {path.name}."

    def _note(self, fields: Fields) -> str:
        if not (text := fields.get("text", "").strip()):
            raise InputError("Type the note first.")
        self._run.note(text)
        return ""

    def _freeze(self, frozen: bool) -> str:
        self._board.freeze(frozen)
        return self._log("Estimators frozen." if frozen else "Estimators learning again.")

    def _reset(self, _: Fields) -> str:
        self._board.reset_estimators()
        return self._log("Estimators reset.")

    def _set_gains(self, fields: Fields) -> str:
        gains = {name: forms.number(fields, name, label) for name, label in GAINS.items()}
        try:
            settings = replace(self._board.settings, **gains)  # type: ignore[arg-type]
        except InputError as error:
            flag, rest = str(error).split(" ", 1)
            label = GAINS.get(flag.removeprefix("--").replace("-", "_"), flag)
            raise InputError(f"{label} {rest}") from error
        self._board.configure(settings)
        return self._log(", ".join(f"{GAINS[name]} {gain:g}" for name, gain in gains.items()) + ".")

    def _save_model(self, fields: Fields) -> str:
        said = forms.save_learnt_model(self._moments[-1], self._folder, fields)
        self._log(said)
        return said

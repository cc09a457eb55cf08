"""A recording as pages see it. All of it is read first, so that any instant shows at once."""

import math
import time
from bisect import bisect_right
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from mrdamper.errors import InputError
from mrdamper.estimators.choice import regressor_for
from mrdamper.monitor import forms
from mrdamper.monitor.scene import MOMENT_PERIOD_S, Entry, Fields, Moment, Scene, entries_of
from mrdamper.stream.block import Block
from mrdamper.stream.marks import Note, StageBegan
from mrdamper.stream.recording import Recording, open_recording
from mrdamper.stream.run_view import RunView

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 20.0)

_MOST_EVENTS = 200


@dataclass(frozen=True)
class _Playhead:
    """It was at `sample` at the time `since_s`."""

    sample: float
    speed: float = 1.0
    is_playing: bool = False
    since_s: float = field(default_factory=time.monotonic)


class Replay:
    """All pages share one playhead, which starts when the first is drawn."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._recording, self._folder = open_recording(path), folder
        self.description = self._recording.description
        self._blocks: list[Block] = []
        self._moments: list[Moment] = []
        self._entries = _log_of(self._recording, self._read())
        self._first, self._end = self._blocks[0].first + 1, self._moments[-1].status.next_sample
        self._playhead = _Playhead(self._first)
        self._has_begun = False

    def scene(self) -> Scene:
        sample, rate_hz = round(self._sample()), self._recording.rate_hz
        blocks = self._blocks[: bisect_right(self._blocks, sample - 1, key=lambda b: b.first)]
        passed = bisect_right(self._moments, blocks[-1].first, key=lambda m: m.block.first)
        moments = self._moments[:passed]
        block = moments[-1].block
        assert block.front_end
        return Scene(
            phase="playing" if self._playhead.is_playing and sample < self._end else "paused",
            regressor=regressor_for(block.settings, block.front_end),
            end_sample=sample,
            blocks=blocks,
            moments=moments,
            entries=self._entries,
            facts={
                "calibration": block.calibration,
                "folder": self._folder.resolve(),
                "replay": self._recording,
                "bounds_s": (self._first / rate_hz, self._end / rate_hz),
                "speed": self._playhead.speed,
                "speeds": SPEEDS,
                "errors": self._recording.warnings,
            },
        )

    def dispatch(self, control: str, fields: Fields) -> Future[str]:
        said = ""
        now = replace(self._playhead, sample=self._sample(), since_s=time.monotonic())
        match control:
            case "play":
                sample = now.sample if now.sample < self._end else self._first
                self._playhead = replace(now, sample=sample, is_playing=True)
            case "pause":
                self._playhead = replace(now, is_playing=False)
            case "seek":
                sample = forms.number(fields, "time_s", "The time") * self._recording.rate_hz
                self._playhead = replace(
                    now,
                    sample=min(max(sample, self._first), self._end),
                    is_playing=now.is_playing and now.sample < self._end,
                )
            case "speed":
                speed = forms.number(fields, "speed", "The speed")
                self._playhead = replace(now, speed=min(max(speed, SPEEDS[0]), SPEEDS[-1]))
            case "save_model":
                said = forms.save_learnt_model(self.scene().moments[-1], self._folder, fields)
            case _:
                raise InputError(f"A replay has no control called {control!r}.")
        outcome = Future[str]()
        outcome.set_result(said)
        return outcome

    def keep_alive(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.dispatch("play", {})

    def close(self) -> None:
        """The file is already closed."""

    def _sample(self) -> float:
        head = self._playhead
        played_s = head.is_playing * head.speed * (time.monotonic() - head.since_s)
        return min(head.sample + played_s * self._recording.rate_hz, self._end)

    def _read(self) -> list[Entry]:
        view, entries, due_s = RunView(self.description), list[Entry](), -math.inf
        for block in self._recording.blocks():
            view.add(block)
            entries += entries_of(block)
            if len(block):
                self._blocks.append(block)
                if (time_s := block.first / block.rate_hz) >= due_s:
                    due_s = time_s + 0.75 * MOMENT_PERIOD_S
                    self._moments.append(Moment(len(self._moments), view.status(), block))
        self._moments[-1] = Moment(len(self._moments) - 1, view.status(), self._blocks[-1])
        return entries


def _log_of(recording: Recording, events: list[Entry]) -> list[Entry]:
    rate_hz = recording.rate_hz
    notes = [Entry(note.sample / rate_hz, note.text, "note") for note in recording.events(Note)]
    stages = [Entry(each.sample / rate_hz, each.name) for each in recording.events(StageBegan)]
    if stages:  # They say more than a sweep's thousands of changes of drive.
        events = [event for event in events if event.kind == "trouble"]
    return sorted([*notes, *stages, *events[:_MOST_EVENTS]], key=lambda entry: entry.time_s)

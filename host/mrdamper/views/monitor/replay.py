"""A recording as pages see it. All of it is read first, so that any instant shows at once."""

import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from mrdamper.board.runs.player import Player
from mrdamper.board.stream.marks import Note, StageBegan
from mrdamper.errors import InputError
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.views.monitor import forms
from mrdamper.views.monitor.coil_output import FoundOff
from mrdamper.views.monitor.log import Entry, entry_of_mark
from mrdamper.views.monitor.scene import Fields, Phase, Scene, SignOfLife, answered
from mrdamper.views.monitor.timeline import Timeline

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 20.0)


@dataclass(frozen=True)
class _Playhead:
    """It was at `sample` at the time `since_s`."""

    sample: float
    speed: float = 1.0
    is_playing: bool = False
    since_s: float = field(default_factory=time.monotonic)


class Replay:
    """All pages share one playhead, which starts when the first is drawn."""

    def __init__(self, player: Player, folder: Path) -> None:
        self._recording, self._folder = player.recording, folder
        self.description = self._recording.description
        self._timeline = _timeline_of(player)
        self._first, self._end = self._recording.first_sample + 1, self._timeline.end_sample
        self._playhead = _Playhead(self._first)
        self._has_begun = self.has_ended = False

    def scene(self) -> Scene:
        sample, rate_hz = round(self._sample()), self._recording.rate_hz
        is_playing = self._playhead.is_playing and sample < self._end
        facts = {
            "folder": self._folder.resolve(),
            "replay": self._recording,
            "bounds_s": (self._first / rate_hz, self._end / rate_hz),
            "is_playing": is_playing,
            "speed": self._playhead.speed,
            "speeds": SPEEDS,
            "errors": self._recording.warnings,
            "ending": "The replay has ended. To go on, start the monitor again.",
        }
        phase: Phase = "ended" if self.has_ended else "playing" if is_playing else "paused"
        scene = self._timeline.scene(phase, facts, sample)
        return replace(scene, facts=facts | {"calibration": scene.blocks[-1].calibration})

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
        self._has_begun = True
        return answered(said)

    def keep_alive(self, sign: SignOfLife = "answered") -> None:
        if not self._has_begun and sign != "loading":
            self.dispatch("play", {})

    def close(self) -> None:
        self.has_ended = True

    def _sample(self) -> float:
        head = self._playhead
        played_s = head.is_playing * head.speed * (time.monotonic() - head.since_s)
        return min(head.sample + played_s * self._recording.rate_hz, self._end)


def _timeline_of(player: Player) -> Timeline:
    recording = player.recording
    front = recording.description.front_end(recording.calibration, recording.rate_hz)
    timeline = Timeline(regressor_for(EstimatorSettings(), front))
    for block in player.blocks():
        timeline.add([block], player.view.status())
    timeline.log(map(entry_of_mark, recording.events(Note)))
    timeline.log(map(entry_of_mark, recording.events(StageBegan)))
    # A recording may end before the board's account of an outage has come.
    output = timeline.scene("paused", {}).output
    if isinstance(output.cause, FoundOff) and not output.trip:
        said = "The board turned the coil off while the link was down."
        timeline.log([Entry(output.cause.sample, said, "outage")])
    return timeline

"""One open page.

A frame is a whole picture of now, and the next is sent only when the browser says that it has
drawn the last. So nothing queues up for a slow browser: it sees fewer frames, but never old ones.
"""

import json
import math
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bokeh.core.properties import Int, String
from bokeh.document import Document
from bokeh.model import DataModel
from bokeh.models import CustomJS

from mrdamper.errors import InputError, MrdamperError
from mrdamper.estimators.settings import METHODS
from mrdamper.views.monitor import forms, panels
from mrdamper.views.monitor.plots import Plots
from mrdamper.views.monitor.scene import STOPS, Fields, Phase, Scene, SceneSource
from mrdamper.views.monitor.traces import WINDOWS_S, traces_of
from mrdamper.warning import CodedWarning

SPANS_S = {10.0: "10 s", 60.0: "1 min", 600.0: "10 min"}

_FRAME_PERIOD_MS = 100
# Numbers that changed with every frame could not be read.
_PANEL_PERIOD_S = 0.4
_HISTORY_PERIOD_S = 0.6
_PATIENCE_S = 1.0


class _State(NamedTuple):
    """What a refusal may have been due to."""

    phase: Phase
    trip: str | None
    is_controlling: bool
    is_recording: bool


@dataclass
class _Request:
    control: str
    outcome: Future[str]
    #: As it stood when this was asked.
    state: _State
    overdue_s: float = field(default_factory=lambda: time.monotonic() + _PATIENCE_S)


class BrowserLink(DataModel):
    """All that passes between this file and page.js. `frame` and `request` are JSON."""

    frame = String("")
    drawn = Int(-1)
    request = String("")


class Page:
    """Fills `document`. Unless it `may_control`, the page only watches."""

    def __init__(
        self, document: Document, source: SceneSource, title: str, may_control: bool
    ) -> None:
        #: When the browser last acknowledged a frame, on the monotonic clock.
        self.answered_s: float | None = None
        self.has_sent_the_end = self._has_drawn_the_end = False
        self._source, self._may_control = source, may_control
        if may_control:
            source.keep_alive("loading")
        scene = source.scene()
        self._terms = scene.regressor.names
        self._plots = Plots(len(self._terms))
        self._channel = BrowserLink()
        self._frames_sent = self._requests_taken = 0
        self._window_s, self._span_s = 0.5, 60.0
        self._is_window_chosen = False
        self._held: Scene | None = None
        self._traces_drawn: tuple[int, float] | None = None
        self._histories_drawn = dict.fromkeys(self._plots.history_parts, (-1, 0.0))
        self._panels_sent: dict[str, str] = {}
        self._panels_due_s = 0.0
        self._requests: list[_Request] = []
        #: The controls whose replies hold only while a state lasts.
        self._refused: dict[str, _State] = {}
        self._state_shown: object = None
        self._fill(document, scene, title)

    def _fill(self, document: Document, scene: Scene, title: str) -> None:
        channel = self._channel
        self._plots.roots[0].tags = [channel]  # Only what a root refers to reaches the browser.
        with document.models.freeze():  # or each root has Bokeh walk through all the others
            for root in self._plots.roots:
                document.add_root(root)
        document.title = f"{title} · mrdamper"
        document.template = panels.TEMPLATES.get_template("page.html")
        document.template_variables.update(
            panels.facts_of(self._source, scene),
            may_control=self._may_control,
            heading=title,
            windows_s=WINDOWS_S,
            spans_s=SPANS_S,
            span_s=self._span_s,
        )
        # A frame lost with a connection would never be acknowledged, so the page reloads instead.
        document.config.update(reconnect_session=False, notify_connection_status=False)
        begin = CustomJS(args={"channel": channel}, code="monitor.begin(channel)")
        document.js_on_event("document_ready", begin)
        document.js_on_event("connection_lost", CustomJS(code="monitor.end()"))
        channel.js_on_change("frame", CustomJS(code="monitor.show(JSON.parse(cb_obj.frame))"))
        channel.on_change("drawn", self._take_acknowledgement)
        channel.on_change("request", self._take_request)
        document.add_periodic_callback(self._send_frame, _FRAME_PERIOD_MS)

    def _take_acknowledgement(self, attr: str, old: int, new: int) -> None:
        self.answered_s = time.monotonic()
        if self._may_control:
            self._source.keep_alive("loaded" if new == 1 else "answered")

    def _take_request(self, attr: str, old: str, new: str) -> None:
        request = json.loads(new)
        control, outcome = request["control"], Future[str]()
        self._requests_taken = request.get("number", 0)
        state = _state_of(self._source.scene())
        try:
            if control == "view":
                self._set_view(request["fields"])
                return
            if not self._may_control:
                raise InputError("This page only watches. Open the address that has the key in it.")
            outcome = self._source.dispatch(control, request["fields"])
        except MrdamperError as error:
            outcome.set_exception(error)
        self._requests.append(_Request(control, outcome, state))

    def _set_view(self, fields: Fields) -> None:
        chosen_s = {str(window_s): window_s for window_s in WINDOWS_S}.get(fields["window_s"])
        self._window_s, self._is_window_chosen = chosen_s or self._window_s, bool(chosen_s)
        self._span_s = forms.number(fields, "span_s", "The history")
        self._held = (self._held or self._source.scene()) if "hold" in fields else None
        self._plots.show_only(method for method in METHODS if method in fields)
        self._histories_drawn = dict.fromkeys(self._histories_drawn, (-1, 0.0))

    def is_ready(self) -> bool:
        return bool(self._channel.drawn == self._frames_sent)

    def _send_frame(self) -> None:
        # Bokeh has written the last call's changes to the socket by now.
        self.has_sent_the_end = self._has_drawn_the_end
        # The end does not wait its turn, or a slow browser would see only the connection close.
        if not (self.is_ready() or (self._source.has_ended and not self.has_sent_the_end)):
            return
        replies = self._replies()  # first, so that the scene shows all that they report
        scene = self._source.scene()
        must_reload = scene.regressor.names != self._terms
        if not must_reload:
            self._draw_traces(self._held or scene)
            self._draw_histories(self._held or scene)
        self._frames_sent += 1
        frame = {
            "number": self._frames_sent,
            "requests_taken": self._requests_taken,
            "time_s": scene.time_s,
            "held_s": self._held and self._held.time_s,
            "phase": scene.phase,
            "ending": scene.facts["ending"] if scene.phase == "ended" else None,
            "speed": scene.facts.get("speed"),
            "shows_control": self._plots.shows_control,
            "epoch": scene.facts.get("epoch"),
            "must_reload": must_reload,
            "panels": self._changed_panels(scene, at_once=bool(replies)),
            "replies": replies,
            "withdrawn": self._withdrawn(_state_of(scene)),
        }
        self._channel.update(frame=json.dumps(frame))
        self._has_drawn_the_end = scene.phase == "ended"

    def _draw_traces(self, scene: Scene) -> None:
        if self._traces_drawn != (scene.end_sample, self._window_s):
            self._traces_drawn = scene.end_sample, self._window_s
            traces = traces_of(scene.blocks, scene.end_sample, self._window_s)
            self._plots.draw_traces(scene, traces, self._window_s)
            if not self._is_window_chosen:
                self._window_s = traces.better_window_s(self._window_s)

    def _draw_histories(self, scene: Scene) -> None:
        """While samples come, only the part that has waited longest, to keep each frame light."""
        drawn, now_s = self._histories_drawn, time.monotonic()
        parts = [part for part, (sample, _) in drawn.items() if sample != scene.end_sample]
        if not self._held and (scene.phase == "live" or scene.facts.get("is_playing")):
            due = [part for part in parts if now_s - drawn[part][1] >= _HISTORY_PERIOD_S]
            parts = sorted(due, key=lambda part: drawn[part][1])[:1]
        for part in parts:
            drawn[part] = scene.end_sample, now_s
            part(scene, self._span_s)

    def _changed_panels(self, scene: Scene, at_once: bool) -> dict[str, str]:
        """A panel that is sent again loses what was typed into it, so only changes are."""
        state = _state_of(scene), scene.output.cause, scene.is_frozen
        if time.monotonic() < self._panels_due_s and state == self._state_shown and not at_once:
            return {}
        self._state_shown = state
        self._panels_due_s = time.monotonic() + _PANEL_PERIOD_S
        before, self._panels_sent = self._panels_sent, panels.render(self._source, scene)
        return {name: html for name, html in self._panels_sent.items() if html != before.get(name)}

    def _replies(self) -> list[dict[str, Any]]:
        replies = []
        for request in self._requests.copy():
            if request.outcome.done():
                self._requests.remove(request)
                replies.append({"control": request.control, **_reply(request.outcome)})
                self._refused.pop(request.control, None)
                if replies[-1]["status"] == "bad" or request.control in STOPS:
                    self._refused[request.control] = request.state
            elif time.monotonic() > request.overdue_s:
                request.overdue_s = math.inf
                waiting = {"text": "Waiting for the board to answer.", "status": "waiting"}
                replies.append({"control": request.control, **waiting})
        return replies

    def _withdrawn(self, now: _State) -> list[str]:
        """A stop changes the state itself, and has a reply only while the board is out of reach."""
        controls = [
            control
            for control, then in self._refused.items()
            if (then.phase != now.phase if control in STOPS else then != now)
        ]
        for control in controls:
            del self._refused[control]
        return controls


def _state_of(scene: Scene) -> _State:
    control = scene.facts.get("control")
    is_controlling = scene.output.is_controlled or bool(control and control.is_on)
    return _State(
        scene.phase, scene.output.trip, is_controlling, bool(scene.facts.get("recording"))
    )


def _reply(outcome: Future[str]) -> dict[str, str]:
    if error := "The run has ended." if outcome.cancelled() else outcome.exception():
        return {"text": str(error), "status": "bad"}
    text = outcome.result()
    return {"text": text, "status": "warning" if isinstance(text, CodedWarning) else "good"}

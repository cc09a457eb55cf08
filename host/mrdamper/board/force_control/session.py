"""One spell of force control on a live run: listen, identify if need be, arm, and watch."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mrdamper.board.force_control import arming, commissioning
from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.board.force_control.survey import Survey, Waiting
from mrdamper.board.force_control.tracking import Tracking, TrackingScore
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.sweeper import coil_of
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import (
    ControlStarted,
    ControlStopped,
    Recalibrated,
    Reconnected,
    Trip,
)
from mrdamper.board.stream.marks import StageBegan
from mrdamper.control.law import Law
from mrdamper.control.tracker_fit import with_offset_of
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.control.tracker_words import (
    Motion,
    TrackerModel,
    check_rate,
    checked_power_percent,
)
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.estimators.front_end import COUNT_LIMIT
from mrdamper.models.damper import DamperModel
from mrdamper.tables import values_of
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import messages
from mrdamper_core.command_lines import wanted_force_line

#: A trip's cause comes in a later frame than the first sample without control.
_CAUSE_SAMPLES = 150
_POLL_S = 0.005


class _Stopped(Exception):
    """`stop` was called."""


class ControlSession:
    """The steering of a `LiveRun`: `run.start(steering=ControlSession(run, law))`.

    Without a `model`, the coil is first swept under the running motion. `seconds` count from when
    control starts. `max_drive` is in the coil's V or A, and `max_power_percent` limits its mean
    power, as a share of that at `max_drive`. `motion` is the one to expect, if it is yet to come.

    A refusal raises `InputError`. A trip, or a link that breaks, raises `RunError`.
    """

    def __init__(
        self,
        run: LiveRun,
        law: Law | StreamedForce,
        model: DamperModel | TrackerModel | None = None,
        seconds: float | None = None,
        max_power_percent: float | None = None,
        *,
        max_drive: float | None = None,
        motion: Motion | None = None,
    ) -> None:
        self._run, self._board = run, run.board
        self._coil = coil = coil_of(run.board)
        run.board.description.require("control")
        if not run.board.is_calibrated:
            raise InputError(
                "Control needs the force in N and the stroke in mm: `mrdamper calibrate`."
            )
        check_rate(law if isinstance(law, Law) else None, run.board.rate_hz)
        checked_power_percent(max_power_percent)
        if isinstance(model, TrackerModel):
            if max_drive not in (None, model.max_drive):
                raise InputError(
                    f"This model was identified for drives up to {model.max_drive:g} {coil.unit}. "
                    f"For {max_drive:g}, leave it out, and the damper is identified again."
                )
            max_drive = model.max_drive
        self.max_drive = coil.maximum if max_drive is None else max_drive
        if not 0 < self.max_drive <= coil.maximum:
            raise InputError(
                f"The highest drive must be above 0, and at most the coil's {coil.maximum:g} "
                f"{coil.unit}, not {self.max_drive:g}."
            )
        self._warnings: list[str] = []
        if isinstance(model, DamperModel):
            commissioning.check_model(model)
            self._warnings = commissioning.model_warnings(model, coil, self.max_drive)
        # Both ends get ready now, while no sample need wait for them.
        compile_for_host(run_controller)
        run.board.load_controller()

        self.law = law
        self._serves_structure = isinstance(law, Law) and len(law.outputs) > 0
        #: What the tracker knows of the damper. Give it to a later session, to spare the sweep.
        self.model: TrackerModel | None = None
        self.identifies = model is None
        self.stage = "starting"
        self.first_sample: int | None = None
        #: The sample before which the `seconds` are up.
        self.end_sample: int | None = None
        self.is_complete = False
        self._samples, self._max_power_percent = run.board.samples_in(seconds), max_power_percent
        self._lock = threading.Lock()
        self._has_ended = False
        self._began: int | None = None
        self._next_sample, self._next_want_s = 0, 0.0
        self._stopped_at: int | None = None
        self._front = run.board.description.front_end(run.board.calibration, run.board.rate_hz)
        self._survey = Survey(self._front, self._drive)
        self._score = TrackingScore()
        self._programme = self._follow(model, motion)

    @property
    def is_controlling(self) -> bool:
        has_ended = self._has_ended or self._stopped_at is not None or self._run.wait(0)
        return self.first_sample is not None and not has_ended

    @property
    def warnings(self) -> list[str]:
        # A structure's law is meant to be clipped, and is judged by the structure's response.
        usual = ("out-of-reach", "poor-tracking") if self._serves_structure else ()
        return [*self._warnings, *(it for it in self.tracking().warnings if it.code not in usual)]

    def tracking(self) -> Tracking:
        return self._score.tracking()

    def summary(self) -> str:
        if self.first_sample is None:
            return "Control did not start."
        verb = "Following" if self.is_controlling else "Followed"
        return f"{verb} {self.law.describe()}. {self.tracking().summary()}."

    def as_dict(self) -> dict[str, Any]:
        tracking, first = self.tracking(), self.first_sample
        return {
            "law": self.law.as_dict() | {"description": self.law.describe()},
            "tracking_error_percent": tracking.error_percent,
            "tracking": values_of(tracking),
            "identified": self.identifies,
            "model_error_percent": self.model.error_percent if self.model else None,
            "control_started_s": None if first is None else first / self._board.rate_hz,
            "complete": self.is_complete,
        }

    def wait_until_controlling(self, timeout_s: float | None = None) -> bool:
        """False if the time ran out, or the session ended first."""
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while self.first_sample is None and not self._has_ended and time.monotonic() < deadline_s:
            if self._run.wait(_POLL_S):
                break
        return self.is_controlling

    def want(self, force_n: float) -> bool:
        """Stream a wanted force, at the samples' rate at most. False once control has ended."""
        if not isinstance(self.law, StreamedForce):
            raise InputError("This session follows a law. Start one with StreamedForce().")
        if not math.isfinite(force_n):
            raise InputError(f"The wanted force must be finite, not {force_n}.")
        if not self.is_controlling:
            return False
        counts = self._front.force.whole_counts(force_n)
        time.sleep(max(self._next_want_s - time.perf_counter(), 0.0))
        self._next_want_s = time.perf_counter() + 1 / self._board.rate_hz
        self._board.send_unanswered(wanted_force_line(min(counts, COUNT_LIMIT - 1)))
        return True

    def stop(self) -> None:
        """Turn the coil off. Any thread may call it, and the session never drives after it."""
        with self._lock:
            had_ended, self._has_ended = self._has_ended, True
            if not had_ended and self._began is not None and not self._run.wait(0):
                self._board.set_drive(0)

    def __call__(self, block: Block) -> bool:
        """Whether the session goes on."""
        try:
            if not self._has_ended:
                self._take(block)
        except _Stopped:
            pass
        except Exception:
            with suppress(MrdamperError):
                self.stop()
            raise
        return not self._has_ended

    def _take(self, block: Block) -> None:
        self._watch_events(block)
        self._score.add(block if self.end_sample is None else block.cut(0, self.end_sample))
        if len(block):
            self._next_sample = block.first + len(block)
            if self.first_sample is None:
                self._survey.blocks.append(block)
            if next(self._programme, True):
                self.stop()

    def _watch_events(self, block: Block) -> None:
        for event in block.events:
            if self._began is None or event.sample < self._began:
                continue
            when = f"Control stopped at {event.sample / block.rate_hz:.3f} s"
            if isinstance(event, Trip):
                raise RunError(f"{when}. {event.message}")
            if isinstance(event, Reconnected):
                raise RunError(
                    f"{when}: the link broke, which turns the coil off. Check the cable and the "
                    "board's power, and start it again."
                )
            if isinstance(event, Recalibrated):
                raise RunError(f"{when}: the calibration or a limit changed. Start it again.")
            if isinstance(event, ControlStopped) and self.first_sample is not None:
                self._stopped_at = event.sample

    def _follow(
        self, given: DamperModel | TrackerModel | None, motion: Motion | None
    ) -> Waiting[None]:
        self._began, front = self._begin("listening with the coil off"), self._front
        coil_off = yield from self._survey.listen(self._began, needs_motion=given is None)
        if commissioning.is_moving(coil_off, front):
            commissioning.check_sign(coil_off)
        if given is None:
            first = self._begin("identifying the damper with a sweep of the coil")
            sweep = yield from self._survey.sweep(first, self.max_drive, self._coil.unit)
            self._begin("fitting the damper's model")
            self.model = commissioning.from_sweep(sweep, self.max_drive)
        elif isinstance(given, DamperModel):
            self._begin("deriving the tracker from the model")
            is_steady = not self._serves_structure
            motion = motion or commissioning.expected_motion(given, coil_off, front, is_steady)
            self.model = commissioning.from_model(given, coil_off, self.max_drive, motion)
        else:
            self.model = with_offset_of(given, coil_off, commissioning.loop_delay_s(front.rate_hz))
        self._arm(self.model)
        while self._stopped_at is None and self._next_sample < (self.end_sample or math.inf):
            yield
        self.is_complete = self._stopped_at is None
        while self._stopped_at and self._next_sample < self._stopped_at + _CAUSE_SAMPLES:
            yield

    def _arm(self, model: TrackerModel) -> None:
        front, power = self._front, self._max_power_percent
        words = arming.starting_words(model, self.law, front, self._coil, power)
        document = arming.law_document(self.law, model, power)
        for fields in arming.upload_fields(words):
            self._board.request(messages.SET_CONTROL, fields)
        self.first_sample = self._unless_stopped(
            lambda: self._board.request(
                messages.START_CONTROL, event=lambda at: ControlStarted(at, document, words)
            )
        )
        self.stage = f"following {self.law.describe()}"
        self._run.mark(StageBegan(self.first_sample, self.stage))
        self._survey.blocks.clear()
        if self._samples:
            self.end_sample = self.first_sample + self._samples

    def _begin(self, stage: str) -> int:
        """Each stage before control begins with the coil off."""
        self.stage = stage
        sample = self._drive(0.0)
        self._run.mark(StageBegan(sample, stage))
        return sample

    def _drive(self, level: float) -> int:
        return self._unless_stopped(lambda: self._board.set_drive(level))

    def _unless_stopped(self, command: Callable[[], int]) -> int:
        with self._lock:
            if self._has_ended:
                raise _Stopped
            return command()

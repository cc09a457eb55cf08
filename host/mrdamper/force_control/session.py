"""One spell of force control on a live run: listen, identify if need be, arm, and watch."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mrdamper.control.law import Law
from mrdamper.control.tracker_fit import random_shares, with_offset_of
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.control.tracker_words import (
    Motion,
    TrackerModel,
    check_rate,
    checked_power_percent,
)
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.estimators.front_end import COUNT_LIMIT
from mrdamper.force_control import arming, commissioning
from mrdamper.force_control.arming import StreamedForce
from mrdamper.force_control.tracking import Tracking, TrackingScore
from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record
from mrdamper.runs.cycle_counter import CycleCounter
from mrdamper.runs.live_run import LiveRun
from mrdamper.runs.sweep import coil_of
from mrdamper.stream.block import Block
from mrdamper.stream.events import ControlStarted, ControlStopped, Recalibrated, Reconnected, Trip
from mrdamper.stream.joining import unbroken_runs
from mrdamper.stream.marks import StageBegan
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import messages
from mrdamper_core.command_lines import wanted_force_line

_Result = TypeVar("_Result")
# A part of the session: each `yield` waits for the next block.
_Waiting = Generator[None, None, _Result]

_LISTENING_S = 1.0
_LONGEST_WAIT_FOR_MOTION_S = 5.0
_SWEEP_S, _LONGEST_SWEEP_S = 4.0, 60.0
_SWEEP_CYCLES = 3
_LEVELS_IN_ROUND = 12
_HOLDS_S = (0.01, 0.05)  # and then the time that the next command takes
#: A trip's cause comes in a later frame than the first sample without control.
_WAIT_FOR_CAUSE_S = 0.3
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
        self._blocks: deque[Block] = deque()
        self._score = TrackingScore()
        self._programme = self._follow(model, motion)

    @property
    def is_controlling(self) -> bool:
        has_ended = self._has_ended or self._stopped_at is not None or self._run.wait(0)
        return self.first_sample is not None and not has_ended

    @property
    def warnings(self) -> list[str]:
        # A structure's law is meant to be clipped.
        expected = "out-of-reach" if self._serves_structure else None
        return [*self._warnings, *(it for it in self.tracking().warnings if it.code != expected)]

    def tracking(self) -> Tracking:
        return self._score.tracking()

    def summary(self) -> str:
        if self.first_sample is None:
            return "Control did not start."
        return f"Followed {self.law.describe()}. {self.tracking().summary()}."

    def as_dict(self) -> dict[str, Any]:
        tracking, first = self.tracking(), self.first_sample
        return {
            "law": self.law.as_dict() | {"description": self.law.describe()},
            "tracking_error_percent": tracking.error_percent,
            "tracking": tracking.as_dict(),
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
        assert self._latest.front_end
        counts = self._latest.front_end.force.whole_counts(force_n)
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
            self._latest, self._next_sample = block, block.first + len(block)
            if self.first_sample is None:
                self._blocks.append(block)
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
    ) -> _Waiting[None]:
        coil_off = yield from self._listen(needs_motion=given is None)
        front = self._latest.front_end
        assert front
        if commissioning.is_moving(coil_off, front):
            commissioning.check_sign(coil_off)
        if given is None:
            sweep = yield from self._sweep()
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
        if self._stopped_at is not None:
            yield from self._until(self._stopped_at, _WAIT_FOR_CAUSE_S)
        self.is_complete = self._stopped_at is None

    def _listen(self, needs_motion: bool) -> _Waiting[Record]:
        self._began = first = self._begin("listening with the coil off")
        while True:
            end = yield from self._until(first, _LISTENING_S)
            record = self._record(first, end)
            assert self._latest.front_end
            if not needs_motion or commissioning.is_moving(record, self._latest.front_end):
                return record
            if end - self._began >= _LONGEST_WAIT_FOR_MOTION_S * record.rate_hz:
                raise InputError(
                    "The damper is not moving, so it cannot be identified. Start the actuator "
                    "first, or give its model: --model MODEL.json."
                )
            first = end

    def _sweep(self) -> _Waiting[Record]:
        """Random levels, each for a random time, so as not to keep step with the motion."""
        random, rate_hz = np.random.default_rng(0), self._board.rate_hz
        first = end = self._begin("identifying the damper with a sweep of the coil")
        changes, levels = [first], [0.0]
        while not self._has_swept_enough(first, end):
            if end - first > _LONGEST_SWEEP_S * rate_hz:
                raise InputError(
                    f"The damper made fewer than {_SWEEP_CYCLES} strokes in {_LONGEST_SWEEP_S:g} s "
                    "of sweep. Keep the actuator running, or give its model: --model MODEL.json."
                )
            for level in self.max_drive * random_shares(random, _LEVELS_IN_ROUND):
                changes.append(self._drive(level))
                levels.append(level)
                end = yield from self._until(changes[-1], random.uniform(*_HOLDS_S))
        run = self._longest_run(first, end)
        # A command that acts on a sample was given after the one before.
        latest = np.searchsorted(changes, run.first + np.arange(len(run)) + 1, "right") - 1
        return replace(_as_record(run), drive=np.take(levels, latest), drive_unit=self._coil.unit)

    def _has_swept_enough(self, first: int, end: int) -> bool:
        if end - first < _SWEEP_S * self._board.rate_hz:
            return False
        run, cycles = self._longest_run(first, end), CycleCounter()
        strokes = np.array_split(run.counts[:, 0].astype(float), len(run) // 8 or 1)
        starts = sum(len(cycles.add(0, stroke)) for stroke in strokes)
        return starts >= _SWEEP_CYCLES and len(run) >= _SWEEP_S * run.rate_hz / 2

    def _arm(self, model: TrackerModel) -> None:
        front, power = self._latest.front_end, self._max_power_percent
        assert front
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
        self._blocks.clear()
        if self._samples:
            self.end_sample = self.first_sample + self._samples

    def _begin(self, stage: str) -> int:
        """Each stage before control begins with the coil off."""
        self.stage = stage
        sample = self._drive(0.0)
        self._run.mark(StageBegan(sample, stage))
        return sample

    def _drive(self, level: float) -> int:
        return self._unless_stopped(lambda: self._board.set_drive(float(level)))

    def _unless_stopped(self, command: Callable[[], int]) -> int:
        with self._lock:
            if self._has_ended:
                raise _Stopped
            return command()

    def _until(self, sample: int, seconds_later: float) -> _Waiting[int]:
        end = sample + round(seconds_later * self._board.rate_hz)
        while self._next_sample < end:
            yield
        return end

    def _record(self, first: int, end: int) -> Record:
        run = self._longest_run(first, end)
        if len(run) < (end - first) / 4:
            raise RunError("Too many samples were lost to start control. Check the cable.")
        return _as_record(run)

    def _longest_run(self, first: int, end: int) -> Block:
        runs = [run.cut(first, end) for run in unbroken_runs(self._blocks)]
        return max(runs, key=len)


def _as_record(run: Block) -> Record:
    if run.clipped[:, :2].any():
        raise InputError(
            "The displacement or the force is clipped, so control does not start. Use a smaller "
            "motion, a lower --max-drive, or a sensor with a wider range."
        )
    return Record(rate_hz=run.rate_hz, displacement_mm=run.displacement_mm, force_n=run.force_n)

"""One spell of force control on a live run: listen, identify if need be, arm, and watch."""

import math
import time
from typing import Any

import numpy as np

from mrdamper.board.force_control import arming, commissioning
from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.board.force_control.opening_sweep import OpeningSweep
from mrdamper.board.force_control.survey import Survey
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import Programme, Waiting
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import ControlStopped
from mrdamper.board.stream.marks import StageBegan
from mrdamper.board.stream.tracking import Tracking, TrackingScore
from mrdamper.control.law import Law
from mrdamper.control.tracker_fit import prepare_to_fit, with_offset_of
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.control.tracker_words import check_rate, checked_power_percent, least_share
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import COUNT_LIMIT
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record
from mrdamper.tables import values_of
from mrdamper.warning import CodedWarning
from mrdamper_core.command_lines import wanted_force_bytes

_POLL_S = 0.005


class ControlSession(Programme):
    """One spell of force control, which steers a `LiveRun`. `control_force` is simpler to use.

    A refusal raises `InputError`. A trip, or a link that breaks, ends the run with `RunError`. Once
    anyone has turned the coil off, the session never drives it again. The limits hold for the
    opening sweep too.

    Args:
        run: The run that it is to steer.
        law: The `Law` to follow, or a `StreamedForce`.
        model: The damper's model, or an earlier session's `model`. With none, the coil is first
            swept while the damper moves, to identify one.
        seconds: How long to control, in s from when control starts. By default, until it is
            stopped.
        max_power_percent: The coil's highest mean power, in percent of that at `max_drive`.
        max_drive: The highest drive, in the coil's V or A. By default the coil's maximum.
        force_limit_n: The coil goes off beyond this force, in N. It never loosens the board's
            limit.
        motion: The motion to expect, if the damper is not yet moving.
        epoch: `board.coil.epoch` as it was when control was asked for, if that was earlier. Nothing
            is driven if the coil has been turned off since.

    Example:
        >>> with mrdamper.LiveRun(board) as run:
        ...     law, model = mrdamper.Law(damping_n_s_mm=5), mrdamper.load_model("model.json")
        ...     session = mrdamper.ControlSession(run, law, model, seconds=0.2)
        ...     run.start(steering=session)
        ...     run.wait()
        True
    """

    name = "Control"

    def __init__(
        self,
        run: LiveRun,
        law: Law | StreamedForce,
        model: DamperModel | TrackerModel | None = None,
        seconds: float | None = None,
        max_power_percent: float | None = None,
        *,
        max_drive: float | None = None,
        force_limit_n: float | None = None,
        motion: Motion | None = None,
        epoch: int | None = None,
    ) -> None:
        super().__init__(run, epoch)
        coil = self.coil
        if not run.board.is_calibrated:
            raise InputError(
                "Control needs the force in N and the stroke in mm: `mrdamper calibrate`."
            )
        check_rate(law if isinstance(law, Law) else None, run.board.rate_hz)
        checked_power_percent(max_power_percent)
        if isinstance(model, TrackerModel):
            max_drive = model.max_drive if max_drive is None else max_drive
            if max_drive < model.max_drive:
                raise InputError(
                    f"This model was identified for drives up to {model.max_drive:g} {coil.unit}. "
                    f"For {max_drive:g}, leave it out, and the damper is identified again."
                )
        self.max_drive = commissioning.checked_max_drive(coil, max_drive)
        if isinstance(law, Law):
            least_share(law, self.max_drive, max_power_percent)
        self._warnings: list[str] = []
        if isinstance(model, DamperModel):
            commissioning.check_model(model)
            self._warnings = commissioning.model_warnings(model, coil, self.max_drive)
        prepare_to_fit()
        self._samples = run.board.samples_in(seconds)
        self._limit_force(force_limit_n)

        self.law = law
        self._serves_structure = motion is not None or (
            isinstance(law, Law) and len(law.outputs) > 0
        )
        #: What the tracker knows of the damper. Give it to a later session, to spare the sweep.
        self.model: TrackerModel | None = None
        self.identifies = model is None
        self.first_sample: int | None = None
        #: The sample before which the `seconds` are up.
        self.end_sample: int | None = None
        self._given, self._motion, self._max_power_percent = model, motion, max_power_percent
        self._next_want_s = 0.0
        self._board_has_stopped = False
        self._front = run.board.description.front_end(run.board.calibration, run.board.rate_hz)
        self._survey = Survey(self, self._front)
        self._score = TrackingScore()

    @property
    def is_controlling(self) -> bool:
        has_ended = self.has_stopped or self._board_has_stopped or self._run.wait(0)
        return self.first_sample is not None and not has_ended

    @property
    def warnings(self) -> list[str]:
        # A structure's law is meant to be clipped, and is judged by the structure's response.
        is_steady = isinstance(self.law, Law) and self.law.is_steady
        usual = ("out-of-reach", "poor-tracking") if self._serves_structure or is_steady else ()
        return [*self._warnings, *(it for it in self.tracking().warnings if it.code not in usual)]

    def tracking(self) -> Tracking:
        """Score how well the force has followed the wanted one so far.

        Returns:
            The scores, among them `error_percent`. They are NaN until control starts.

        Example:
            >>> run, law = mrdamper.LiveRun(board), mrdamper.Law(friction_n=500)
            >>> session = mrdamper.ControlSession(run, law)
            >>> session.tracking().error_percent
            nan
        """
        return self._score.tracking()

    def summary(self) -> str:
        """Say how control has gone so far.

        Returns:
            The law and its scores, in words.

        Example:
            >>> run, law = mrdamper.LiveRun(board), mrdamper.Law(friction_n=500)
            >>> session = mrdamper.ControlSession(run, law)
            >>> session.summary()
            'Control did not start.'
        """
        if self.first_sample is None:
            return "Control did not start."
        verb = "Following" if self.is_controlling else "Followed"
        return f"{verb} {self.law.describe(self.coil.unit)}. {self.tracking().summary()}."

    def as_dict(self) -> dict[str, Any]:
        """Put the law and its scores in Python's plain types.

        Returns:
            The keys that `mrdamper control --json` adds to those of a run.

        Example:
            >>> run, law = mrdamper.LiveRun(board), mrdamper.Law(friction_n=500)
            >>> session = mrdamper.ControlSession(run, law)
            >>> session.as_dict()["complete"]
            False
        """
        tracking, first = values_of(self.tracking()), self.first_sample
        return {
            "law": self.law.as_dict() | {"description": self.law.describe(self.coil.unit)},
            "tracking_error_percent": tracking.pop("error_percent"),
            "tracking": tracking,
            "identified": self.identifies,
            "model_error_percent": self.model.error_percent if self.model else None,
            "control_started_s": None if first is None else first / self._board.rate_hz,
            "complete": self.is_complete,
        }

    def wait_until_controlling(self, timeout_s: float | None = None) -> bool:
        """Wait until the damper is identified, and the board has begun to control it.

        Args:
            timeout_s: The longest to wait, in s. By default there is no limit.

        Returns:
            Whether it is controlling. It is not if the time ran out, or the session ended first.

        Example:
            >>> run, law = mrdamper.LiveRun(board), mrdamper.Law(friction_n=500)
            >>> session = mrdamper.ControlSession(run, law)
            >>> session.wait_until_controlling(timeout_s=0.01)  # The run has not started.
            False
        """
        deadline_s = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        while self.first_sample is None and not self.has_stopped and time.monotonic() < deadline_s:
            if self._run.wait(_POLL_S):
                break
        return self.is_controlling

    def want(self, force_n: float) -> bool:
        """Send the next wanted force, in a session that has a `StreamedForce`.

        If forces come faster than the board's samples, this waits.

        Args:
            force_n: The force in N, positive where it resists extension.

        Returns:
            Whether the board is still controlling.

        Example:
            >>> with mrdamper.LiveRun(board) as run:
            ...     streamed, model = mrdamper.StreamedForce(1), mrdamper.load_model("model.json")
            ...     session = mrdamper.ControlSession(run, streamed, model)
            ...     run.start(steering=session)
            ...     session.wait_until_controlling() and session.want(300)
            True
        """
        if not isinstance(self.law, StreamedForce):
            raise InputError("This session follows a law. Start one with StreamedForce().")
        if not math.isfinite(force_n):
            raise InputError(f"The wanted force must be finite, not {force_n}.")
        if not self.is_controlling:
            return False
        counts = self._front.force.whole_counts(force_n)
        time.sleep(max(self._next_want_s - time.perf_counter(), 0.0))
        self._next_want_s = time.perf_counter() + 1 / self._board.rate_hz
        self._board.send_unanswered(wanted_force_bytes(min(counts, COUNT_LIMIT - 1)))
        return True

    def _take(self, block: Block) -> None:
        self._score.add(block if self.end_sample is None else block.cut(0, self.end_sample))
        if self.first_sample is None:
            self._survey.add(block)
        for event in block.events:
            if isinstance(event, ControlStopped) and event.sample >= self._began:
                self._board_has_stopped = True

    def _follow(self) -> Waiting[None]:
        given, front = self._given, self._front
        began = self.begin("listening with the coil off")
        coil_off = yield from self._survey.listen(began, needs_motion=given is None)
        if commissioning.is_moving(coil_off, front):
            commissioning.check_sign(coil_off)
        if given is None:
            self.model = yield from self._identify(coil_off)
        elif isinstance(given, DamperModel):
            self.begin("deriving the tracker from the model")
            is_steady = not self._serves_structure
            motion = self._motion or commissioning.expected_motion(
                given, coil_off, front, is_steady
            )
            self.model = commissioning.from_model(given, coil_off, self.max_drive, motion)
        else:
            self.model = with_offset_of(given, coil_off, commissioning.loop_delay_s(front.rate_hz))
        self._arm(self.model)
        while self._board_has_stopped or self.next_sample < (self.end_sample or math.inf):
            yield

    def _identify(self, coil_off: Record) -> Waiting[TrackerModel]:
        calibration, channel = self._board.calibration, self._board.description.channels["force"]
        limit_n = calibration.force_limit_n or math.inf
        range_n = np.sort(calibration.force.to_units([channel.low, channel.high]))
        low_n, high_n = range_n.clip(-limit_n, limit_n)
        power = checked_power_percent(self._max_power_percent) / 100
        opening = OpeningSweep(self, self._survey, coil_off, (low_n, high_n), self.max_drive, power)
        sweep, highest_drive = yield from opening.follow()
        self.begin("fitting the damper's model")
        return commissioning.from_sweep(sweep, highest_drive)

    def _arm(self, model: TrackerModel) -> None:
        power = self._max_power_percent
        if model.max_drive < self.max_drive:
            # The same watts, as a share of those at the lower drive.
            power = power and min(power * (self.max_drive / model.max_drive) ** 2, 100)
            message = (
                f"Control used {model.max_drive:.3g} {self.coil.unit} at most, not "
                f"{self.max_drive:g}: the sweep went no higher, to keep the force within "
                f"{option('force_limit')} and the load cell's range."
            )
            self._warnings.append(CodedWarning("drive-limited", message))
        words = arming.starting_words(model, self.law, self._front, self.coil, power)
        document = arming.law_document(self.law, model, power, self.coil.unit)
        self.first_sample = self._board.coil.start_control(words, document, self._epoch)
        self.stage = f"following {self.law.describe(self.coil.unit)}"
        self._run.mark(StageBegan(self.first_sample, self.stage))
        if self._samples:
            self.end_sample = self.first_sample + self._samples
            if self._run.steering is self:
                self._run.end_at(self.end_sample)

"""An endurance test: one drive for many cycles, with an alarm if the damper loses its force."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from mrdamper.analysis.cycles.motions import motion_text
from mrdamper.analysis.endurance.meter import LONGEST_WAIT_S, CycleMeter
from mrdamper.analysis.endurance.result import Endurance, EndurancePlan, plan_of, watch_of
from mrdamper.analysis.endurance.watch import FIRST_CYCLES, Watch
from mrdamper.board.device.connection import Connection
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import Programme, Waiting, coil_of
from mrdamper.board.runs.recorded_runs import finish
from mrdamper.board.runs.sweep_plan import Levels, Plan
from mrdamper.board.runs.sweeper import drive_mismatch
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.cycle_rows import CycleRows
from mrdamper.board.stream.excerpt_recorder import ExcerptRecorder
from mrdamper.board.stream.recorder import check_new_recording
from mrdamper.board.stream.recording import Recording, open_recording
from mrdamper.board.stream.warnings import ended_early
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.messages import Message, option
from mrdamper.records.labels import counted, drive_text

MOST_CYCLES = 10**9
_SETTLE_S = 1.0
#: In cycles: the samples kept at the start, before a change or the end, and at other times.
_AT_THE_START, _BEFORE_A_CHANGE, _EXCERPT = 20, 30, 10
_LEAST_HELD_S, _MOST_HELD_S = 2.0, 300.0
_EXCERPTS_AT = [digit * 10**power for power in range(2, 10) for digit in (1, 2, 5)]
#: The motion has stopped or changed if no cycle has counted for so many periods.
_OVERDUE_PERIODS, _MOST_PAUSES_KEPT = 8, 10


def earlier_part(path: Path, resume: bool, overwrite: bool) -> Recording | None:
    """The test to resume, if one is to be. Whatever is wrong with `path` shows here."""
    if resume and overwrite:
        raise InputError(f"Give {option('resume')} or {option('overwrite')}, not both.")
    if resume and not path.exists():
        raise InputError(f"{path} does not exist. To begin a test, leave out {option('resume')}.")
    if path.is_file() and not (resume or overwrite):
        raise InputError(
            f"{path} exists. To go on with its test, add {option('resume')}. Or choose another "
            f"name, or add {option('overwrite')}."
        )
    check_new_recording(path, overwrite=True)
    if not resume:
        return None
    plan_of(earlier := open_recording(path))
    if earlier.is_damaged:
        raise InputError(f"{path} is damaged, and writing to it could lose more. Begin a new file.")
    return earlier


class EnduranceTest(Programme):
    """Starts the `run`'s recording too. `plan.cycles` includes those of an `earlier` part."""

    name = "The endurance test"

    def __init__(
        self,
        run: LiveRun,
        path: Path,
        plan: EndurancePlan,
        earlier: Recording | None = None,
        *,
        overwrite: bool = False,
        notes: Iterable[str] = (),
        force_limit_n: float | None = None,
    ) -> None:
        super().__init__(run)
        _check_plan(plan, force_limit_n).check_against(self.coil)
        self.plan = plan
        self.watch = watch_of(earlier) if earlier else Watch(plan.drive, run.board.rate_hz)
        self.has_alarmed = False
        self.cycles = self._cycles_before = last.cycle if (last := self.watch.last) else 0
        if earlier:
            self._check_same_test(earlier)
        self._meter = CycleMeter(min(FIRST_CYCLES, plan.cycles), self.watch.first, self.cycles)
        self._newest: Block | None = None
        self._pauses_at: set[int] = set()
        self._limit_force(force_limit_n)
        make = partial(
            ExcerptRecorder, path, test=asdict(plan), overwrite=overwrite, earlier=earlier
        )
        self._recorder = run.record_with(make, notes, essential=True)

    @property
    def seconds_left(self) -> float:
        """NaN until the motion is known."""
        return (self.plan.cycles - self.cycles) * (self._meter.period_s or math.nan)

    def result(self) -> Endurance:
        """So far."""
        found = Endurance.of(self.watch, self.plan, self._recorder.path)
        newest, first = self._newest, found.first
        if not (first and newest and newest.drive_unit == self.coil.unit):
            return found
        mismatch = drive_mismatch(self.plan.drive, first.drive, self.coil)
        return replace(found, warnings=(*mismatch, *found.warnings))

    def stop(self) -> None:
        self._recorder.keep(math.inf, math.inf)  # or what came after would push out what led to it
        super().stop()

    def explain(self, error: MrdamperError) -> None:
        """Adds to a failure how to go on."""
        if self.cycles and not self.has_alarmed:
            safe = f"{self._recorder.path} has {counted(self.cycles, 'cycle')}."
            error.add_note(Message(f"{safe} To go on with it, add {option('resume')}."))

    def _take(self, block: Block) -> None:
        self._newest = block

    def _follow(self) -> Waiting[None]:
        began = self.begin(drive_text(self.plan.drive, self.coil.unit), self.plan.drive)
        yield from self.until(began, _SETTLE_S)
        while self.cycles < self.plan.cycles:
            yield
            # After a stop, samples with the coil off can overtake the news of it.
            if self._newest and self._board.coil.epoch == self._epoch:
                self._count(self._meter.add(self._newest))
                self._check_motion()

    def _count(self, rows: CycleRows) -> None:
        if not len(rows):
            return
        # Lost samples may have hidden the last cycle. Then the next one ends the test.
        rows = rows[: rows["number"].searchsorted(self.plan.cycles) + 1]
        rows["start_s"] += self._recorder.offset / self._board.rate_hz
        self._recorder.add_cycles(rows)
        named, before = len(self.watch.changes), self.cycles
        self.watch.add(rows)
        self.cycles = int(rows["number"][-1])
        self._keep_samples(before, is_changed=len(self.watch.changes) > named)
        stated = self.plan.stop_at_loss_percent
        # The damper may have cooled, or been mended, since an alarm ended the earlier part.
        is_judged_anew = self.cycles >= self._cycles_before + FIRST_CYCLES
        if stated and is_judged_anew and self.watch.has_lost(stated / 100):
            self.has_alarmed = True
            with suppress(MrdamperError):  # A board that cannot be reached trips by itself.
                self._board.raise_alarm()
            raise RunError(
                f"{self.name} stopped at cycle {self.cycles:,}: the damper has lost "
                f"{self.watch.loss:.0%} of its force, and the limit is {stated:g}%."
            )

    def _keep_samples(self, cycles_before: int, is_changed: bool) -> None:
        recorder, rate_hz, period_s = self._recorder, self._board.rate_hz, self._meter.period_s
        held_s = min(max(_BEFORE_A_CHANGE * period_s, _LEAST_HELD_S), _MOST_HELD_S)
        recorder.held_samples, excerpt = held_s * rate_hz, _EXCERPT * period_s * rate_hz
        if is_changed or cycles_before < self._cycles_before + _AT_THE_START - _EXCERPT:
            recorder.keep(math.inf, excerpt)
        elif any(cycles_before < count <= self.cycles for count in _EXCERPTS_AT):
            recorder.keep(excerpt, 0)

    def _check_motion(self) -> None:
        meter = self._meter
        waited_s = self.next_sample / self._board.rate_hz - meter.progress_s
        is_overdue = self.cycles > self._cycles_before and (
            waited_s > _OVERDUE_PERIODS * meter.period_s
        )
        is_new = self.cycles not in self._pauses_at and len(self._pauses_at) < _MOST_PAUSES_KEPT
        if is_overdue and is_new:
            self._pauses_at.add(self.cycles)
            self._recorder.keep(math.inf, 0)
        if waited_s > LONGEST_WAIT_S + 2 * meter.period_s:
            raise RunError(
                f"{self.name} stopped after {waited_s:.0f} s in which ", _no_cycle(meter)
            )

    def _check_same_test(self, earlier: Recording) -> None:
        was, path, board = plan_of(earlier), earlier.path, self._board
        if (was.drive, was.drive_unit) != (self.plan.drive, self.plan.drive_unit):
            level = f"{was.drive:g}{was.drive_unit}"
            raise InputError(f"The test in {path} is at {level}. Give {option('levels', level)}.")
        if self.cycles >= self.plan.cycles:
            raise InputError(
                f"{path} has {counted(self.cycles, 'cycle')} already. To go on, raise "
                f"{option('cycles')}, which counts from the start of the test."
            )
        if not math.isclose(earlier.rate_hz, board.rate_hz):
            rate = option("rate", f"{earlier.rate_hz:g}")
            raise InputError(f"{path} was recorded at another rate. Give {rate}.")
        if earlier.description.channels != board.description.channels:
            raise InputError(f"{path} was recorded with other sensors. Begin a new file.")
        if earlier.recalibration:
            raise InputError(
                f"{path} has been recalibrated. Undo that with `mrdamper calibrate --recording "
                "--reset`, and recalibrate it when the test is over."
            )
        if _scales(earlier.recorded_calibration) != _scales(board.calibration):
            raise InputError(
                f"The board's calibration has changed since {path} was begun, so its forces cannot "
                "be compared. Save the old one with `mrdamper calibrate --recording --save`, and "
                "put it back with `mrdamper calibrate --restore`."
            )


def _scales(calibration: Calibration) -> tuple[object, ...]:
    """An encoder's zero is new at each start of the board, and no measure depends on it."""
    it = calibration
    return it.displacement.per_count, it.force, it.drive, it.temperature, it.force_delay_s


def _check_plan(plan: EndurancePlan, force_limit_n: float | None) -> Plan:
    """Returns the plain sweep that it amounts to."""
    sweep = Plan((Levels((plan.drive,), cycles=plan.cycles),), plan.drive_unit, force_limit_n)
    if plan.cycles > MOST_CYCLES:
        raise InputError(f"{option('cycles')} must be at most {MOST_CYCLES:,}.")
    if (stated := plan.stop_at_loss_percent) is not None and not 1 <= stated <= 100:
        raise InputError(f"{option('stop_at_loss')} must be from 1 to 100%, not {stated:g}.")
    return sweep


def _no_cycle(meter: CycleMeter) -> str:
    if not meter.other:
        return "the damper made no full stroke. Start the actuator."
    if meter.motion:
        return (
            f"the motion was not the test's {motion_text(meter.motion)}. The last cycle was of "
            f"{motion_text(meter.other)}. Set the actuator as it was."
        )
    return (
        f"no loop of the damper was repeated {FIRST_CYCLES} times. Run one steady sine or "
        "triangle, and check the sensors' signs with `mrdamper diagnose`."
    )


def sweep_endurance(
    board: Connection,
    path: Path | str,
    *,
    cycles: int,
    drive: float,
    stop_at_loss_percent: float | None = None,
    resume: bool = False,
    force_limit_n: float | None = None,
    overwrite: bool = False,
    notes: Iterable[str] = (),
) -> Endurance:
    """Hold one drive for many cycles of the actuator's motion, and follow the damper's strength.

    The stated loss, a trip or a broken link raises `RunError`, and `read_endurance` then gives
    what came before. Only a trip output can stop the actuator.

    Args:
        board: A connected board, with its coil calibrated.
        path: Where to record each cycle's measures, and excerpts of the samples.
        cycles: How many to run, with those that a resumed test already has.
        drive: The level to hold, in the coil's V or A.
        stop_at_loss_percent: Raise the alarm when the damper has lost so much of its force, in
            percent, beyond what warming explains. With None, a loss is only named.
        resume: Go on with the test that is in `path`.
        force_limit_n: Turn the coil off beyond this force, in N.
        overwrite: Replace a file that is at `path`.
        notes: Texts to keep in the recording.

    Returns:
        The whole test, with this part's summary as its `run`.

    Example:
        >>> test = mrdamper.sweep_endurance(board, "long.mrd", cycles=5, drive=1.5)
        >>> test.cycles, round(test.strength, 1)
        (5, 1.0)
    """
    earlier = earlier_part(Path(path), resume, overwrite)
    plan = EndurancePlan(cycles, drive, coil_of(board).unit, stop_at_loss_percent)
    run = LiveRun(board)
    test = EnduranceTest(
        run,
        Path(path),
        plan,
        earlier,
        overwrite=overwrite,
        notes=notes,
        force_limit_n=force_limit_n,
    )
    with test, run:  # The run ends first, and so records why.
        run.start(steering=test)
        try:
            summary = finish(run)
        except MrdamperError as error:
            test.explain(error)
            raise
    found = test.result()
    early = [] if test.is_complete else [ended_early("the coil was turned off.")]
    return replace(found, run=summary, warnings=(*summary.warnings, *found.warnings, *early))

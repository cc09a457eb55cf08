"""Runs a plan on the coil. Stages are timed by the board's samples, not by the host's clock."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np

from mrdamper.board.device.connection import Connection
from mrdamper.board.runs.cycle_counter import CycleCounter
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.board.stream.events import DriveSet, Reconnected, Trip
from mrdamper.board.stream.marks import LevelHeld, StageBegan
from mrdamper.errors import InputError, RunError
from mrdamper.messages import option
from mrdamper.warning import CodedWarning

_Result = TypeVar("_Result")
# A part of the sweep: each `yield` waits for the next block.
_Waiting = Generator[None, None, _Result]

_LONGEST_CYCLE_S = 60.0
_DRIVE_TOLERANCE = 0.1


def coil_of(board: Connection) -> CoilCalibration:
    if not board.description.has_coil:
        raise InputError("This board has no coil pin. Give it one in its settings, and flash it.")
    if board.calibration.coil is None:
        raise InputError(
            "The coil's driver is not calibrated. Say what it gives at full duty, and the most "
            "that the damper may have: mrdamper calibrate --coil 12V --coil-max 10"
        )
    return board.calibration.coil


class Sweep:
    """Steers a `LiveRun`: `run.start(steering=Sweep(run, plan))`.

    A trip, or a link that breaks, ends the run with `RunError`.
    """

    def __init__(self, run: LiveRun, plan: Plan) -> None:
        self._coil = coil_of(run.board)
        plan.check_against(self._coil)
        # A plan may tighten the rig's own limit, but never loosen it.
        if (plan.force_limit_n or np.inf) < (run.board.calibration.force_limit_n or np.inf):
            run.board.set_force_limit(plan.force_limit_n)
        self.stage = "starting"
        self.held: list[LevelHeld] = []
        self.is_complete = False
        self._run, self._board = run, run.board
        self._next_sample = 0
        self._cycles = CycleCounter()
        self._cycle_starts: list[int] = []
        self._highest_level, self._highest_measured = 0.0, -np.inf
        self._steps = self._follow(plan)

    def __call__(self, block: Block) -> bool:
        for event in block.events:
            if isinstance(event, DriveSet):
                self._highest_level = max(self._highest_level, event.level)
            if isinstance(event, Trip):
                raise RunError(f"The sweep stopped in '{self.stage}'. {event.message}")
            if isinstance(event, Reconnected):
                raise RunError(
                    f"The sweep stopped in '{self.stage}': the link broke, which turns the coil "
                    "off. Check the cable and the board's power, and run it again."
                )
        if len(block):
            self._next_sample = block.first + len(block)
            self._cycle_starts = self._cycles.add(block.first, block.counts[:, 0].astype(float))
            drive = block.drive if block.drive_is_measured else None
            if drive is not None and block.drive_unit == self._coil.unit:
                self._highest_measured = drive.max(initial=self._highest_measured)
            self.is_complete = next(self._steps, True) is True
        return not self.is_complete

    def warnings(self) -> list[str]:
        shortfall = abs(self._highest_level - self._highest_measured)
        if not (self.is_complete and _DRIVE_TOLERANCE * self._coil.maximum < shortfall < np.inf):
            return []
        message = (
            f"The sweep asked for up to {self._highest_level:.3g} {self._coil.unit}, and the drive "
            f"channel measured up to {self._highest_measured:.3g}. Check the driver's power and "
            "wiring, and `mrdamper calibrate --coil`."
        )
        return [CodedWarning("drive-mismatch", message)]

    def _follow(self, plan: Plan) -> _Waiting[None]:
        for stage in plan.stages:
            match stage:
                case Ramp():
                    yield from self._ramp(stage)
                case Steps():
                    levels = [stage.low, stage.high] * stage.count + [stage.low]
                    yield from self._switch("steps", levels, [stage.hold_s] * len(levels))
                case RandomDrive():
                    yield from self._switch("random", *_draw(stage))
                case Levels():
                    for level in stage.levels:
                        yield from self._hold(level, stage)
        self._board.set_drive(0)

    def _begin(self, name: str, level: float) -> int:
        self.stage = name
        sample = self._board.set_drive(level)
        self._run.mark(StageBegan(sample, name))
        return sample

    def _ramp(self, ramp: Ramp) -> _Waiting[None]:
        self._begin(f"ramp from {ramp.start:g} to {ramp.end:g} {self._coil.unit}", ramp.start)
        yield from self._until(self._board.set_drive(ramp.end, ramp.seconds), ramp.seconds)

    def _switch(self, name: str, levels: list[float], holds_s: list[float]) -> _Waiting[None]:
        # Times count from the stage's start, so that the link's delays do not add up.
        began = self._begin(name, levels[0])
        for place, end_s in enumerate(np.cumsum(holds_s)):
            if place:
                self._board.set_drive(levels[place])
            yield from self._until(began, end_s)

    def _hold(self, level: float, stage: Levels) -> _Waiting[None]:
        began = self._begin(f"{level:g} {self._coil.unit}", level)
        start = yield from self._until(began, stage.settle_s)
        if stage.hold_s is None:
            end = start = yield from self._next_cycle(start)
            for _ in range(stage.cycles):
                end = yield from self._next_cycle(end + 1)
        else:
            end = yield from self._until(start, stage.hold_s)
        held = LevelHeld(start, end, level, stage.cycles if stage.hold_s is None else None)
        self._run.mark(held)
        self.held.append(held)

    def _until(self, sample: int, seconds_later: float) -> _Waiting[int]:
        end = sample + round(seconds_later * self._board.rate_hz)
        while self._next_sample < end:
            yield
        return end

    def _next_cycle(self, earliest: int) -> _Waiting[int]:
        while not (starts := [start for start in self._cycle_starts if start >= earliest]):
            if self._next_sample - earliest > _LONGEST_CYCLE_S * self._board.rate_hz:
                raise RunError(
                    f"The damper made no full stroke in {_LONGEST_CYCLE_S:g} s. Start the "
                    f"actuator first, or hold each level for a time: {option('hold', 'S')}, or "
                    "hold_s in a plan."
                )
            yield
        return starts[0]


def _draw(stage: RandomDrive) -> tuple[list[float], list[float]]:
    """Levels and how long each lasts. The times vary, so as not to keep step with the motion."""
    random = np.random.default_rng(stage.seed)
    most = int(2 * stage.seconds / stage.hold_s) + 1
    changes_s = np.cumsum(stage.hold_s * random.uniform(0.5, 1.5, most))
    holds_s = np.diff([0, *changes_s[changes_s < stage.seconds], stage.seconds])
    levels = stage.low + (stage.high - stage.low) * random.random(len(holds_s))
    return levels.tolist(), holds_s.tolist()

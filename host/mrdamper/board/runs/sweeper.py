"""Runs a plan on the coil."""

import numpy as np

from mrdamper.board.runs.cycle_counter import CycleCounter
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import Programme, Waiting
from mrdamper.board.runs.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.board.stream.events import DriveSet
from mrdamper.board.stream.marks import LevelHeld
from mrdamper.errors import RunError
from mrdamper.messages import option
from mrdamper.warning import CodedWarning

_LONGEST_CYCLE_S = 60.0
_DRIVE_TOLERANCE = 0.1


class Sweep(Programme):
    name = "The sweep"

    def __init__(self, run: LiveRun, plan: Plan) -> None:
        super().__init__(run)
        plan.check_against(self.coil)
        self._limit_force(plan.force_limit_n)
        self.held: list[LevelHeld] = []
        self._plan = plan
        self._cycles = CycleCounter()
        self._cycle_starts: list[int] = []
        self._highest_level, self._highest_measured = 0.0, -np.inf

    def warnings(self) -> list[str]:
        if not self.is_complete:
            return []
        return drive_mismatch(self._highest_level, self._highest_measured, self.coil)

    def _take(self, block: Block) -> None:
        for event in block.events:
            if isinstance(event, DriveSet):
                self._highest_level = max(self._highest_level, event.level)
        if len(block):
            self._cycle_starts = self._cycles.add(block.first, block.counts[:, 0].astype(float))
            drive = block.drive if block.drive_is_measured else None
            if drive is not None and block.drive_unit == self.coil.unit:
                self._highest_measured = drive.max(initial=self._highest_measured)

    def _follow(self) -> Waiting[None]:
        for stage in self._plan.stages:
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

    def _ramp(self, ramp: Ramp) -> Waiting[None]:
        self.begin(f"ramp from {ramp.start:g} to {ramp.end:g} {self.coil.unit}", ramp.start)
        yield from self.until(self.drive(ramp.end, ramp.seconds), ramp.seconds)

    def _switch(self, name: str, levels: list[float], holds_s: list[float]) -> Waiting[None]:
        # Times count from the stage's start, so that the link's delays do not add up.
        began = self.begin(name, levels[0])
        for place, end_s in enumerate(np.cumsum(holds_s)):
            if place:
                self.drive(levels[place])
            yield from self.until(began, end_s)

    def _hold(self, level: float, stage: Levels) -> Waiting[None]:
        began = self.begin(f"{level:g} {self.coil.unit}", level)
        start = yield from self.until(began, stage.settle_s)
        if stage.hold_s is None:
            end = start = yield from self._next_cycle(start)
            for _ in range(stage.cycles):
                end = yield from self._next_cycle(end + 1)
        else:
            end = yield from self.until(start, stage.hold_s)
        held = LevelHeld(start, end, level, stage.cycles if stage.hold_s is None else None)
        self._run.mark(held)
        self.held.append(held)

    def _next_cycle(self, earliest: int) -> Waiting[int]:
        while not (starts := [start for start in self._cycle_starts if start >= earliest]):
            if self.next_sample - earliest > _LONGEST_CYCLE_S * self._board.rate_hz:
                raise RunError(
                    f"The damper made no full stroke in {_LONGEST_CYCLE_S:g} s. Start the "
                    f"actuator first, or hold each level for a time: {option('hold', 'S')}, or "
                    "hold_s in a plan."
                )
            yield
        return starts[0]


def drive_mismatch(asked: float, measured: float, coil: CoilCalibration) -> list[str]:
    if not _DRIVE_TOLERANCE * coil.maximum < abs(asked - measured) < np.inf:
        return []
    message = (
        f"The sweep asked for up to {asked:.3g} {coil.unit}, and the drive channel measured up to "
        f"{measured:.3g}. Check the driver's power and wiring, and `mrdamper calibrate --coil`."
    )
    return [CodedWarning("drive-mismatch", message)]


def _draw(stage: RandomDrive) -> tuple[list[float], list[float]]:
    """Levels and how long each lasts. The times vary, so as not to keep step with the motion."""
    random = np.random.default_rng(stage.seed)
    most = int(2 * stage.seconds / stage.hold_s) + 1
    changes_s = np.cumsum(stage.hold_s * random.uniform(0.5, 1.5, most))
    holds_s = np.diff([0, *changes_s[changes_s < stage.seconds], stage.seconds])
    levels = stage.low + (stage.high - stage.low) * random.random(len(holds_s))
    return levels.tolist(), holds_s.tolist()

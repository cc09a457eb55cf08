"""What is measured before control starts: the rig with its coil off, and a sweep of the coil."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mrdamper.board.force_control.commissioning import is_moving
from mrdamper.board.runs.cycle_counter import CycleCounter
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.control.tracker_fit import random_shares
from mrdamper.errors import InputError, RunError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.messages import option
from mrdamper.records.record import DriveUnit, Record

_Result = TypeVar("_Result")
#: A part of a programme: each `yield` waits for the next block.
Waiting = Generator[None, None, _Result]

_LISTENING_S = 1.0
_LONGEST_WAIT_FOR_MOTION_S = 5.0
_SWEEP_S, _LONGEST_SWEEP_S = 4.0, 60.0
_SWEEP_CYCLES = 3
_LEVELS_IN_ROUND = 12
_HOLDS_S = (0.01, 0.05)  # and then the time that the next command takes
_PIECE_SAMPLES = 25  # The cycle counter learns the stroke as pieces arrive.


class Survey:
    """Append the stream's blocks to `blocks`. `drive` sets the coil, and returns its sample."""

    def __init__(self, front: FrontEnd, drive: Callable[[float], int]) -> None:
        self.blocks: list[Block] = []
        self._front, self._drive = front, drive

    def listen(self, began: int, needs_motion: bool) -> Waiting[Record]:
        first = began
        while True:
            end = yield from self._until(first, _LISTENING_S)
            run = self._longest_run(first, end)
            if len(run) < (end - first) / 4:
                raise RunError("Too many samples were lost to start control. Check the cable.")
            record = _as_record(run)
            if not needs_motion or is_moving(record, self._front):
                return record
            if end - began >= _LONGEST_WAIT_FOR_MOTION_S * run.rate_hz:
                raise InputError(
                    "The damper is not moving, so it cannot be identified. Start the actuator "
                    f"first, or give its model: {option('model', 'MODEL.json')}."
                )
            first = end

    def sweep(self, first: int, max_drive: float, unit: DriveUnit) -> Waiting[Record]:
        """Random levels, each for a random time, so as not to keep step with the motion."""
        random, end = np.random.default_rng(0), first
        changes, levels = [first], [0.0]
        while not self._has_swept_enough(first, end):
            if end - first > _LONGEST_SWEEP_S * self._front.rate_hz:
                raise InputError(
                    f"The damper made fewer than {_SWEEP_CYCLES} strokes in {_LONGEST_SWEEP_S:g} "
                    "s of sweep. Keep the actuator running, or give its model: "
                    f"{option('model', 'MODEL.json')}."
                )
            for level in (max_drive * random_shares(random, _LEVELS_IN_ROUND)).tolist():
                changes.append(self._drive(level))
                levels.append(level)
                end = yield from self._until(changes[-1], random.uniform(*_HOLDS_S))
        run = self._longest_run(first, end)
        # A command that acts on a sample was given after the one before.
        latest = np.searchsorted(changes, run.first + np.arange(len(run)) + 1, "right") - 1
        return replace(_as_record(run), drive=np.take(levels, latest), drive_unit=unit)

    def _has_swept_enough(self, first: int, end: int) -> bool:
        least = _SWEEP_S * self._front.rate_hz
        if end - first < least or len(run := self._longest_run(first, end)) < least / 2:
            return False
        cycles = CycleCounter()
        pieces = np.array_split(run.counts[:, 0].astype(float), len(run) // _PIECE_SAMPLES)
        return sum(len(cycles.add(0, piece)) for piece in pieces) >= _SWEEP_CYCLES

    def _until(self, sample: int, seconds_later: float) -> Waiting[int]:
        end = sample + round(seconds_later * self._front.rate_hz)
        while self.blocks[-1].first + len(self.blocks[-1]) < end:
            yield
        return end

    def _longest_run(self, first: int, end: int) -> Block:
        return max((run.cut(first, end) for run in unbroken_runs(self.blocks)), key=len)


def _as_record(run: Block) -> Record:
    if run.clipped[:, :2].any():
        raise InputError(
            "The displacement or the force is clipped, so control does not start. Use a smaller "
            f"motion, a lower {option('max_drive')}, or a sensor with a wider range."
        )
    return Record(rate_hz=run.rate_hz, displacement_mm=run.displacement_mm, force_n=run.force_n)

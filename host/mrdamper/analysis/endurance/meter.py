"""Measures and numbers the cycles of one repeating motion, as the samples arrive."""

import math

import numpy as np

from mrdamper.analysis.cycles.measures import (
    MOTION_TOLERANCE,
    THINNEST_LOOP,
    Cycle,
    find_cycles,
    fullness,
)
from mrdamper.analysis.cycles.motions import Sine, same_motion
from mrdamper.analysis.cycles.one_record import MOST_BRIDGED
from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.cycle_rows import CYCLE, MEASURES, NO_CYCLES, CycleRows
from mrdamper.board.stream.joining import join_blocks
from mrdamper.records.corrections import without_delays
from mrdamper.records.record import Record

LONGEST_WAIT_S = 60.0
#: The samples are measured this often, or after so many periods if that is sooner.
_EVERY_S, _EVERY_PERIODS = 0.5, 4
# In periods. A peak is timed from the trough before it, and from the top of the slope after it.
_BEFORE_PEAK, _AFTER_PEAK, _MOST_BUFFERED = 0.6, 0.3, 3.5
#: Lost samples break the cycles on both sides of them.
_BROKEN_BY_A_GAP = 3


class CycleMeter:
    """The test's `motion` is the first that repeats for `run_in` cycles, unless it is given.

    Only cycles of that motion count, from `count` on. So do those that lost samples have hidden,
    though they have no measures. `other` is the latest cycle of any other motion since the last
    that counted. `progress_s` is when a cycle last counted, or brought the start nearer.
    """

    def __init__(self, run_in: int, motion: Sine | None = None, count: int = 0) -> None:
        self.motion, self.count = motion, count
        self.other: Cycle | None = None
        self.progress_s = math.inf
        self._run_in, self._longest_run = run_in, 0
        self._alike: list[Cycle] = []
        self._blocks: list[Block] = []
        self._first = self._due = self._lost = 0
        self._last: Cycle | None = None

    @property
    def period_s(self) -> float:
        """0 until the motion is known."""
        return 1 / self.motion.frequency_hz if self.motion else 0.0

    def add(self, block: Block) -> CycleRows:
        """The cycles that have become whole. The block must have samples."""
        self.progress_s = min(self.progress_s, block.first / block.rate_hz)
        missing = block.first - self._blocks[-1].end_sample if self._blocks else 0
        rows, like = [], self.motion or self._last
        if missing and not (like and missing < MOST_BRIDGED * block.rate_hz / like.frequency_hz):
            rows, self._blocks = self._measure(), []
            self._lost += missing
        self._blocks.append(block)
        if block.end_sample >= self._due:
            rows += self._measure()
        return np.array(rows, CYCLE) if rows else NO_CYCLES

    def _measure(self) -> list[tuple[float, ...]]:
        rate_hz, end = self._blocks[-1].rate_hz, self._blocks[-1].end_sample
        rows = []
        for cycle in self._whole_cycles():
            if self._last and cycle.start_s < _after(self._last, 0.5):
                continue
            if not self.motion:
                rows += self._look_for_motion(cycle)
            elif same_motion(self.motion, cycle):
                rows.append(self._counted(cycle, self._lost / rate_hz))
            else:
                self.other = cycle
        from_s = end / rate_hz - (_MOST_BUFFERED * self.period_s or LONGEST_WAIT_S)
        if self._last:
            from_s = max(from_s, _after(self._last, 1 - _BEFORE_PEAK))
        self._first = math.floor(from_s * rate_hz)
        self._blocks = [it for it in self._blocks if it.end_sample > self._first]
        self._due = end + round(min(_EVERY_S, _EVERY_PERIODS * self.period_s or math.inf) * rate_hz)
        return rows

    def _whole_cycles(self) -> list[Cycle]:
        joined = join_blocks(self._blocks)
        known = np.concatenate([np.arange(it.first, it.end_sample) for it in self._blocks])
        wanted = np.arange(max(self._first, known[0]), known[-1] + 1)
        delay_s = joined.calibration.force_delay_s
        if len(wanted) < abs(delay_s) * joined.rate_hz + 4:
            return []

        def bridged(values: Floats) -> Floats:
            return np.interp(wanted, known, values)

        drive, temperature_c = joined.drive, joined.temperature_c
        record = Record(
            rate_hz=joined.rate_hz,
            displacement_mm=bridged(joined.displacement_mm),
            force_n=bridged(joined.force_n),
            drive=None if drive is None else bridged(drive),
            drive_unit=joined.drive_unit,
            temperature_c=None if temperature_c is None else bridged(temperature_c),
            start_s=wanted[0] / joined.rate_hz,
        )
        with np.errstate(all="ignore"):  # An encoder at rest flickers, in loops with no size.
            cycles = find_cycles(without_delays(record, delay_s), 1, 1.0)
        return [it for it in cycles if _after(it, 1 + _AFTER_PEAK) <= wanted[-1] / joined.rate_hz]

    def _look_for_motion(self, cycle: Cycle) -> list[tuple[float, ...]]:
        """Hum on a sensor at rest repeats too, but its loop has no area."""
        self._last = self.other = cycle
        if not fullness(cycle) > THINNEST_LOOP:
            self._alike = []
            return []
        if self._alike and not same_motion(self._alike[0], cycle, MOTION_TOLERANCE):
            self._alike = []
        self._alike.append(cycle)
        if len(self._alike) > self._longest_run:
            self._longest_run, self.progress_s = len(self._alike), _after(cycle, 1)
        if len(self._alike) < self._run_in:
            return []
        self.motion, self._last = self._alike[len(self._alike) // 2], None
        lost_s = LONGEST_WAIT_S if self._lost else 0
        return [self._counted(each, lost_s) for each in self._alike]

    def _counted(self, cycle: Cycle, lost_s: float) -> tuple[float, ...]:
        """`lost_s` is how much of the time since the last cycle may have had no samples."""
        passed = 1
        if lost_s and self._last:
            most = math.ceil(lost_s / self.period_s) + _BROKEN_BY_A_GAP
            passed = max(min(round((cycle.start_s - self._last.start_s) / self.period_s), most), 1)
        self.count += passed
        self._last, self._lost, self.other, self.progress_s = cycle, 0, None, _after(cycle, 1)
        return self.count, cycle.start_s, *(getattr(cycle, name) for name in MEASURES)


def _after(cycle: Cycle, periods: float) -> float:
    """The time so many of its periods after the cycle's start."""
    return cycle.start_s + periods / cycle.frequency_hz

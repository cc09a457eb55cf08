"""Gathers steady cycles into levels: one drive and one motion, held for a while."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Protocol

import numpy as np

from mrdamper.analysis.cycles.measures import MOTION_TOLERANCE, RAMP_LEVEL_SHARE, Cycle, Loop
from mrdamper.analysis.cycles.phases import MeanLoop, Phased
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE
from mrdamper.records.record import Record
from mrdamper.tables import Column, Result

# A shaker moves a stiff damper less than a soft one, so levels match more loosely than cycles.
_SAME_MOTION = 0.15
WAYS = ("rebound", "compression")
# The motion has stepped where it changes by this share, and by this many times its scatter.
_SMALLEST_STEP, _STEP_SCATTERS = 0.03, 12


@dataclass(frozen=True, kw_only=True)
class Level(Loop, Result):
    """The median of successive steady `cycles` at one drive and motion. `record` counts from 0.

    Each `sd` is the scatter from cycle to cycle, and NaN for a single one. `removed_n` is the gas
    force that its `loop`, and its points on a curve, have had taken off.
    """

    record: int = field(repr=False)
    cycles: tuple[Cycle, ...] = field(repr=False)
    rebound_sd_n: Annotated[float, Column("rebound sd (N)")]
    compression_sd_n: Annotated[float, Column("compression sd (N)")]
    loop: MeanLoop = field(repr=False, compare=False)
    group: str = ""
    gas_force_n: Annotated[float, Column("gas force (N)")] = math.nan
    removed_n: float = 0.0

    def net_force_n(self, way: str) -> float:
        """At the peak speed of "rebound" or "compression"."""
        return float(getattr(self, f"{way}_force_n") - self.removed_n)

    def _computed(self) -> dict[str, Any]:
        return {"cycles": len(self.cycles), "file": self.record + 1}


class Sine(Protocol):
    @property
    def amplitude_mm(self) -> float: ...
    @property
    def frequency_hz(self) -> float: ...


def motion_text(motion: Sine) -> str:
    return f"±{motion.amplitude_mm:.3g} mm and {motion.frequency_hz:.3g} Hz"


def same_motion(first: Sine, second: Sine, tolerance: float = _SAME_MOTION) -> bool:
    ratios = first.amplitude_mm / second.amplitude_mm, first.frequency_hz / second.frequency_hz
    return all(abs(math.log(ratio)) < tolerance for ratio in ratios)


def find_levels(
    record: Record, number: int, cycles: Sequence[Cycle], full_scale: float
) -> Iterator[Level]:
    """Steady cycles, grouped while they stay in one block and near the first of their group."""
    blocks = record.block_spans()
    steady = [cycle for cycle in cycles if cycle.steady]
    homes = np.searchsorted([span.stop for span in blocks], [c.start for c in steady], "right")
    runs: list[tuple[int, list[Cycle]]] = []
    for cycle, home in zip(steady, homes.tolist(), strict=True):
        if not runs or runs[-1][0] != home or not _continues(runs[-1][1], cycle, full_scale):
            runs.append((home, []))
        runs[-1][1].append(cycle)
    for home, run in runs:
        for held in _split_at_steps(run):
            yield _level(number, held, _mean_loop(record, blocks[home], held))


def _continues(run: list[Cycle], cycle: Cycle, full_scale: float) -> bool:
    first = run[0]
    on_one_ramp = first.ramping and cycle.ramping and cycle.start == run[-1].stop
    tolerance = RAMP_LEVEL_SHARE if on_one_ramp else SAME_LEVEL_SHARE
    other_drive = abs(cycle.drive - first.drive) > tolerance * full_scale
    return same_motion(first, cycle, 2 * MOTION_TOLERANCE) and not other_drive


def _split_at_steps(run: list[Cycle]) -> list[list[Cycle]]:
    """9 Hz and then 10 Hz are two levels, where a drift as large is one."""
    if len(run) < 4:
        return [run]
    counts = np.arange(2, len(run) - 1)
    for values in np.log([(cycle.frequency_hz, cycle.amplitude_mm) for cycle in run]).T:
        sums = np.cumsum(values - values.mean())[counts - 1]
        at = int(counts[np.argmax(sums**2 / (counts * (len(run) - counts)))])
        sides = values[:at], values[at:]
        scatter = max(np.median(np.abs(side - np.median(side))) for side in sides)
        step = abs(np.median(sides[0]) - np.median(sides[1]))
        if step > max(_SMALLEST_STEP, _STEP_SCATTERS * scatter):
            return [*_split_at_steps(run[:at]), *_split_at_steps(run[at:])]
    return [run]


def _mean_loop(record: Record, block: slice, cycles: list[Cycle]) -> MeanLoop:
    margin = cycles[0].stop - cycles[0].start
    run = record.cut(
        max(cycles[0].start - margin, block.start), min(cycles[-1].stop + margin, block.stop)
    )
    starts_s, frequencies_hz = np.array([(c.start_s, c.frequency_hz) for c in cycles]).T
    starts = (starts_s - run.start_s) * run.rate_hz
    return Phased.of(run, starts, run.rate_hz / frequencies_hz).mean_loop()


def _level(record: int, cycles: list[Cycle], loop: MeanLoop) -> Level:
    columns = {each.name: [getattr(cycle, each.name) for cycle in cycles] for each in fields(Loop)}
    rebound_sd_n, compression_sd_n = (
        float(np.std(columns[name], ddof=1)) if cycles[1:] else math.nan
        for name in ("rebound_force_n", "compression_force_n")
    )
    return Level(
        record=record,
        cycles=tuple(cycles),
        rebound_sd_n=rebound_sd_n,
        compression_sd_n=compression_sd_n,
        loop=loop,
        **dict(zip(columns, np.median(list(columns.values()), axis=1).tolist(), strict=True)),
    )


def by_group(levels: Sequence[Level]) -> list[list[Level]]:
    groups = dict.fromkeys(level.group for level in levels)
    return [[level for level in levels if level.group == group] for group in groups]


def group_by_motion(levels: Sequence[Level]) -> list[list[Level]]:
    """Levels that share a motion, the longest-held motion first, each group in order of drive.

    Two motions that one record holds at one drive are two by intent, however near they are.
    """
    groups: list[list[Level]] = []
    for level in sorted(levels, key=lambda level: -len(level.cycles)):
        near = [g for g in groups if same_motion(g[0], level) and not _steps_from(g, level)]
        if near:
            min(near, key=lambda g: abs(g[0].frequency_hz - level.frequency_hz)).append(level)
        else:
            groups.append([level])
    return [sorted(group, key=lambda level: (abs(level.drive), level.record)) for group in groups]


def _steps_from(group: Sequence[Level], level: Level) -> bool:
    return any(
        other.record == level.record
        and not abs(other.drive - level.drive) > SAME_LEVEL_SHARE
        and not same_motion(other, level, _SMALLEST_STEP)
        for other in group
    )

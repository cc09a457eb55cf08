"""Gathers steady cycles into levels: one drive and one motion, held for a while."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from mrdamper.analysis.cycles.measures import MOTION_TOLERANCE, RAMP_LEVEL_SHARE, Cycle, Loop
from mrdamper.analysis.cycles.motions import SMALLEST_STEP, same_motion
from mrdamper.analysis.cycles.phases import MeanLoop, Phased
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE
from mrdamper.records.record import Record
from mrdamper.tables import Column, Result

WAYS = ("rebound", "compression")
# The motion has stepped where it changes by this many times its scatter.
_STEP_SCATTERS = 12


@dataclass(frozen=True, kw_only=True)
class Level(Loop, Result):
    """The median of steady `cycles` at one drive and motion. `record` counts from 0.

    Each `sd` is the scatter from cycle to cycle, and NaN for a single one. `removed_n` is the gas
    force that its `loop`, and its points on a curve, have had taken off. It is `ramping` or
    `clipped` if most of its cycles are, and `planned` unless a random drive held it by chance.
    """

    record: int = field(repr=False)
    cycles: tuple[Cycle, ...] = field(repr=False)
    rebound_sd_n: Annotated[float, Column("rebound sd (N)")]
    compression_sd_n: Annotated[float, Column("compression sd (N)")]
    loop: MeanLoop = field(repr=False, compare=False)
    ramping: bool = False
    clipped: bool = False
    planned: bool = field(default=True, repr=False)
    group: str = ""
    gas_force_n: Annotated[float, Column("gas force (N)")] = math.nan
    removed_n: float = 0.0

    def net_force_n(self, way: str) -> float:
        """At the peak speed of "rebound" or "compression"."""
        return float(getattr(self, f"{way}_force_n") - self.removed_n)

    def _computed(self) -> dict[str, Any]:
        return {"cycles": len(self.cycles), "file": self.record + 1}


class Stretch(NamedTuple):
    """Steady cycles of one test, with a row of `phased` for each."""

    cycles: list[Cycle]
    phased: Phased

    @classmethod
    def of(cls, block: Record, cycles: list[Cycle]) -> "Stretch":
        starts_s, frequencies_hz = np.array([(c.start_s, c.frequency_hz) for c in cycles]).T
        starts, periods = (starts_s - block.start_s) * block.rate_hz, block.rate_hz / frequencies_hz
        first = max(round(starts[0] - periods[0]), 0)
        run = block.cut(first, min(round(starts[-1] + 2 * periods[-1]), len(block)))
        return cls(cycles, Phased.of(run, starts - first, periods))

    @classmethod
    def joined(cls, parts: "Sequence[Stretch]") -> "Stretch":
        cycles = [cycle for part in parts for cycle in part.cycles]
        return cls(cycles, Phased.joined([part.phased for part in parts]))

    def part(self, rows: slice) -> "Stretch":
        return Stretch(self.cycles[rows], self.phased.part(rows))

    def level(self) -> Level:
        cycles = self.cycles
        rebound_sd_n, compression_sd_n = (
            float(np.std([getattr(c, f"{way}_force_n") for c in cycles], ddof=1))
            if cycles[1:]
            else math.nan
            for way in WAYS
        )
        return Level(
            record=cycles[0].file - 1,
            cycles=tuple(cycles),
            rebound_sd_n=rebound_sd_n,
            compression_sd_n=compression_sd_n,
            loop=self.phased.mean_loop(),
            ramping=2 * sum(cycle.ramping for cycle in cycles) > len(cycles),
            clipped=2 * sum(cycle.clipped for cycle in cycles) >= len(cycles),
            **_medians(cycles),
        )


def _medians(loops: Sequence[Loop], *more: str) -> dict[str, Any]:
    names = [*(each.name for each in fields(Loop)), *more]
    columns = [[getattr(loop, name) for loop in loops] for name in names]
    return dict(zip(names, np.median(columns, axis=1).tolist(), strict=True))


def typical(repeats: Sequence[Level]) -> Level:
    """One level for those that repeat a test: their medians, with all their cycles."""
    longest = max(repeats, key=lambda level: (len(level.cycles), level.peak_force_n))
    cycles = tuple(cycle for level in repeats for cycle in level.cycles)
    clipped = any(level.clipped for level in repeats)
    return replace(longest, cycles=cycles, clipped=clipped, **_medians(repeats, "removed_n"))


def find_stretches(
    record: Record, cycles: Sequence[Cycle], full_scale: float, apart: Mapping[int, Phased]
) -> Iterator[Stretch]:
    """Steady cycles, grouped while they stay in one block and near the first of their group.

    `apart` has, by their start, the cycles that do not run from peak to peak.
    """
    blocks = record.block_spans()
    steady = [cycle for cycle in cycles if cycle.steady]
    homes = np.searchsorted([span.stop for span in blocks], [c.start for c in steady], "right")
    runs: list[tuple[int, list[Cycle]]] = []
    for cycle, home in zip(steady, homes.tolist(), strict=True):
        is_near = bool(runs) and runs[-1][0] == home and _continues(runs[-1][1], cycle, full_scale)
        if not is_near or cycle.start in apart or runs[-1][1][0].start in apart:
            runs.append((home, []))
        runs[-1][1].append(cycle)
    for home, run in runs:
        if run[0].start in apart:
            yield Stretch(run, apart[run[0].start])
        else:
            block = record.cut(blocks[home].start, blocks[home].stop)
            yield from (Stretch.of(block, held) for held in _split_at_steps(run))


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
        if step > max(SMALLEST_STEP, _STEP_SCATTERS * scatter):
            return [*_split_at_steps(run[:at]), *_split_at_steps(run[at:])]
    return [run]


def by_group(levels: Sequence[Level]) -> list[list[Level]]:
    groups = dict.fromkeys(level.group for level in levels)
    return [[level for level in levels if level.group == group] for group in groups]

"""A damper's data sheet from its test records: levels, dynamic range and response time."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from mrdamper.cycles.measures import (
    MOTION_TOLERANCE,
    RAMP_LEVEL_SHARE,
    Cycle,
    Loop,
    find_cycles,
)
from mrdamper.cycles.response import Response, find_responses
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, drive_scale
from mrdamper.records.labels import drive_text
from mrdamper.records.record import DriveUnit, Record
from mrdamper.records.suitability import as_records, common_drive_unit
from mrdamper.warning import CodedWarning

# A shaker moves a stiff damper less than a soft one, so levels match more loosely than cycles.
_SAME_MOTION = 0.15


@dataclass(frozen=True, kw_only=True)
class Level(Loop):
    """The median of successive steady `cycles` at one drive and motion. `record` counts from 0."""

    record: int
    cycles: tuple[Cycle, ...]


@dataclass(frozen=True, kw_only=True)
class DynamicRange:
    """Peak force and energy at the highest drive over those at the lowest, for one motion."""

    frequency_hz: float
    amplitude_mm: float
    low_drive: float
    high_drive: float
    low_force_n: float
    high_force_n: float
    force_ratio: float
    energy_ratio: float


@dataclass(frozen=True, kw_only=True)
class Characteristics:
    """`cycles` has one tuple for each record. Random motion has cycles, but no `levels`."""

    drive_unit: DriveUnit | None
    cycles: tuple[tuple[Cycle, ...], ...]
    levels: tuple[Level, ...]
    dynamic_ranges: tuple[DynamicRange, ...]
    responses: tuple[Response, ...]
    warnings: tuple[str, ...]

    def as_dict(self) -> dict[str, Any]:
        return {
            "drive_unit": self.drive_unit,
            "levels": [
                fields_of(level, "record") | {"cycles": len(level.cycles), "file": level.record + 1}
                for level in self.levels
            ],
            "dynamic_ranges": [asdict(span) for span in self.dynamic_ranges],
            "responses": [fields_of(step, "transition") for step in self.responses],
            "cycles": [
                fields_of(cycle, "start", "stop") | {"file": number}
                for number, cycles in enumerate(self.cycles, 1)
                for cycle in cycles
            ],
        }

    def change_text(self, from_drive: float, to_drive: float) -> str:
        return " to ".join(drive_text(drive, self.drive_unit) for drive in (from_drive, to_drive))


def fields_of(result: Any, *left_out: str) -> dict[str, Any]:
    return {name: value for name, value in vars(result).items() if name not in left_out}


def characterise(records: Record | Sequence[Record]) -> Characteristics:
    """Measure every whole cycle, every held drive level, and every step between levels."""
    records = as_records(records)
    drive_unit = common_drive_unit(records)
    full_scale = drive_scale(*records)
    cycles = tuple(tuple(find_cycles(record)) for record in records)
    levels: list[Level] = []
    responses: list[Response] = []
    warnings = [warning for record in records for warning in record.warnings]
    for number, record in enumerate(records):
        levels += [
            _level(number, group) for group in _steady_groups(record, cycles[number], full_scale)
        ]
        timed, untimed = find_responses(record)
        responses += timed
        warnings += untimed
        if not cycles[number]:
            text = f"{record.origin} holds no whole cycle. Record for longer."
            warnings.append(CodedWarning("no-whole-cycle", text))
    return Characteristics(
        drive_unit=drive_unit,
        cycles=cycles,
        levels=tuple(levels),
        dynamic_ranges=tuple(_dynamic_ranges(levels, SAME_LEVEL_SHARE * full_scale)),
        responses=tuple(responses),
        warnings=tuple(warnings),
    )


def motion_text(motion: Loop | DynamicRange) -> str:
    return f"±{motion.amplitude_mm:.3g} mm and {motion.frequency_hz:.3g} Hz"


def same_motion(first: Loop, second: Loop, tolerance: float = _SAME_MOTION) -> bool:
    ratios = first.amplitude_mm / second.amplitude_mm, first.frequency_hz / second.frequency_hz
    return all(abs(math.log(ratio)) < tolerance for ratio in ratios)


def _steady_groups(record: Record, cycles: Sequence[Cycle], full_scale: float) -> list[list[Cycle]]:
    """Steady cycles, grouped while they stay in one block and near the first of their group."""
    block_starts = [span.start for span in record.block_spans()]
    runs: list[list[Cycle]] = []
    block = -1
    for cycle in (cycle for cycle in cycles if cycle.steady):
        last_block, block = block, int(np.searchsorted(block_starts, cycle.start, side="right"))
        if block != last_block or not _continues(runs[-1], cycle, full_scale):
            runs.append([])
        runs[-1].append(cycle)
    return runs


def _continues(run: list[Cycle], cycle: Cycle, full_scale: float) -> bool:
    first = run[0]
    on_one_ramp = first.ramping and cycle.ramping and cycle.start == run[-1].stop
    tolerance = RAMP_LEVEL_SHARE if on_one_ramp else SAME_LEVEL_SHARE
    other_drive = abs(cycle.drive - first.drive) > tolerance * full_scale
    return same_motion(first, cycle, 2 * MOTION_TOLERANCE) and not other_drive


def _level(record: int, cycles: list[Cycle]) -> Level:
    medians = {
        field.name: float(np.median([getattr(cycle, field.name) for cycle in cycles]))
        for field in fields(Loop)
    }
    return Level(record=record, cycles=tuple(cycles), **medians)


def group_by_motion(levels: Sequence[Level]) -> list[list[Level]]:
    """Levels that share a motion, the longest-held motion first, each group in order of drive."""
    groups: list[list[Level]] = []
    for level in sorted(levels, key=lambda level: -len(level.cycles)):
        home = next((group for group in groups if same_motion(group[0], level)), None)
        if home is None:
            groups.append([level])
        else:
            home.append(level)
    return [sorted(group, key=lambda level: (abs(level.drive), level.record)) for group in groups]


def _dynamic_ranges(levels: Sequence[Level], same_drive: float) -> list[DynamicRange]:
    ranges = []
    for group in group_by_motion([level for level in levels if not math.isnan(level.drive)]):
        low, high = group[0], group[-1]
        if abs(high.drive) - abs(low.drive) > 2 * same_drive and low.peak_force_n > 0:
            ranges.append(
                DynamicRange(
                    frequency_hz=(low.frequency_hz + high.frequency_hz) / 2,
                    amplitude_mm=(low.amplitude_mm + high.amplitude_mm) / 2,
                    low_drive=low.drive,
                    high_drive=high.drive,
                    low_force_n=low.peak_force_n,
                    high_force_n=high.peak_force_n,
                    force_ratio=high.peak_force_n / low.peak_force_n,
                    energy_ratio=high.energy_j / low.energy_j if low.energy_j > 0 else math.nan,
                )
            )
    return sorted(ranges, key=lambda found: (found.frequency_hz, found.amplitude_mm))

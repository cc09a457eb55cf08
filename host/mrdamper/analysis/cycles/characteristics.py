"""A damper's data sheet from its test records: levels, curves, dynamic range and response time."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal

from mrdamper.analysis.cycles.dyno import Curve, GasForce, find_curves, gas_force_n
from mrdamper.analysis.cycles.levels import Level, by_group, find_levels, group_by_motion
from mrdamper.analysis.cycles.measures import Cycle, find_cycles
from mrdamper.analysis.cycles.response import Response, find_responses
from mrdamper.cores import mapped
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.progress import Progress, no_progress
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, common_drive_unit, drive_scale
from mrdamper.records.labels import counted, drive_text
from mrdamper.records.record import DriveUnit, Record
from mrdamper.tables import Column, by_key
from mrdamper.warning import CodedWarning

#: The gas force to take off the curves and loops: the measured one, or one in N.
Removal = Literal["measured"] | float


@dataclass(frozen=True, kw_only=True)
class DynamicRange:
    """Peak force and energy at the highest drive over those at the lowest, for one motion."""

    frequency_hz: Annotated[float, Column("freq. (Hz)")]
    amplitude_mm: Annotated[float, Column("ampl. (mm)")]
    low_drive: float
    high_drive: float
    low_force_n: Annotated[float, Column("low force (N)")]
    high_force_n: Annotated[float, Column("high force (N)")]
    force_ratio: Annotated[float, Column("force ratio")]
    energy_ratio: Annotated[float, Column("energy ratio")]
    group: str = ""


@dataclass(frozen=True, kw_only=True)
class Characteristics(Displayed):
    """`cycles` has an entry for each record. Random motion has no `levels`."""

    _figure = "cycles.cycles_figure"

    drive_unit: DriveUnit | None
    cycles: tuple[tuple[Cycle, ...], ...]
    levels: tuple[Level, ...]
    dynamic_ranges: tuple[DynamicRange, ...]
    responses: tuple[Response, ...]
    warnings: tuple[str, ...]
    curves: tuple[Curve, ...]
    gas_forces: tuple[GasForce, ...]
    records: tuple[Record, ...] = field(compare=False, repr=False)

    @property
    def all_cycles(self) -> list[Cycle]:
        return [cycle for of_record in self.cycles for cycle in of_record]

    def _computed(self) -> dict[str, Any]:
        return {"loops": [level.loop for level in self.levels], "cycles": self.all_cycles}

    def columns(self) -> dict[str, Any]:
        """A row for each level, or for each cycle where nothing repeats."""
        return by_key(Level, self.levels) if self.levels else by_key(Cycle, self.all_cycles)

    def summary(self) -> str:
        cycles = self.all_cycles
        text = (
            f"{counted(len(cycles), 'whole cycle')}, {sum(c.steady for c in cycles)} of them steady"
        )
        if self.levels:
            return f"{text}, in {counted(len(self.levels), 'level')}."
        return f"{text}.{' The motion or the drive never repeats.' if cycles else ''}"

    def change_text(self, from_drive: float, to_drive: float) -> str:
        return " to ".join(drive_text(drive, self.drive_unit) for drive in (from_drive, to_drive))


def characterise(
    records: RecordsLike,
    *,
    groups: Sequence[str] | None = None,
    days: Sequence[str | None] | None = None,
    remove_gas: Removal | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Characteristics:
    """Measure every whole cycle, every held drive level, and every step between levels.

    `groups` has a label for each record, such as its damper: each gets curves of its own, which are
    laid over each other. Records of one of `days` share a load cell's zero, and so a gas force.
    """
    given = tuple(read_records(records))
    groups, days = tuple(groups or [""] * len(given)), tuple(days or [None] * len(given))
    if not len(groups) == len(days) == len(given):
        raise InputError(f"Give `groups` and `days` one label for each of {len(given)} records.")
    if remove_gas not in (None, "measured") and not _is_number(remove_gas):
        raise InputError(f'The gas force to remove is "measured" or in N, not {remove_gas!r}.')
    drive_unit, full_scale = common_drive_unit(given), drive_scale(*given)
    cycles: list[tuple[Cycle, ...]] = []
    levels: list[Level] = []
    responses: list[Response] = []
    warnings = [warning for record in given for warning in record.warnings]
    for measured in mapped(partial(_measure, full_scale), enumerate(given), executor):
        cycles.append(measured[0])
        levels += measured[1]
        responses += measured[2]
        warnings += measured[3]
        (progress or no_progress)("Measuring the cycles", len(cycles) / len(given))
    by_day: dict[tuple[str, str | None], list[Level]] = {}
    for level in levels:
        by_day.setdefault((groups[level.record], days[level.record]), []).append(level)
    gas = {key: _gas_force(*key, of_day, remove_gas) for key, of_day in by_day.items()}
    levels = [gas[groups[x.record], days[x.record]].applied_to(x) for x in levels]
    same_drive = 2 * SAME_LEVEL_SHARE * full_scale
    return Characteristics(
        drive_unit=drive_unit,
        cycles=tuple(cycles),
        levels=tuple(levels),
        dynamic_ranges=tuple(s for x in by_group(levels) for s in _dynamic_ranges(x, same_drive)),
        responses=tuple(responses),
        warnings=tuple(warnings),
        curves=tuple(curve for x in by_group(levels) for curve in find_curves(x, same_drive)),
        gas_forces=tuple(gas.values()),
        records=given,
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _measure(
    full_scale: float, numbered: tuple[int, Record]
) -> tuple[tuple[Cycle, ...], list[Level], list[Response], list[CodedWarning]]:
    number, record = numbered
    cycles = find_cycles(record, number + 1)
    responses, warnings = find_responses(record)
    if not cycles:
        text = f"{record.origin} holds no whole cycle. Record for longer."
        warnings.append(CodedWarning("no-whole-cycle", text))
    return tuple(cycles), list(find_levels(record, number, cycles, full_scale)), responses, warnings


def _gas_force(
    group: str, day: str | None, levels: Sequence[Level], removal: Removal | None
) -> GasForce:
    force_n = gas_force_n(levels)
    return GasForce(group, day, force_n, force_n if removal == "measured" else float(removal or 0))


def _dynamic_ranges(levels: Sequence[Level], same_drive: float) -> list[DynamicRange]:
    ranges = []
    for alike in group_by_motion([level for level in levels if not math.isnan(level.drive)]):
        low, high = alike[0], alike[-1]
        if abs(high.drive) - abs(low.drive) > same_drive and low.peak_force_n > 0:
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
                    group=low.group,
                )
            )
    return sorted(ranges, key=lambda found: (found.frequency_hz, found.amplitude_mm))

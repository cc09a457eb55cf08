"""A damper's data sheet from its test records: levels, curves, dynamic range and response time."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from mrdamper.analysis.cycles.dyno import Curve, GasForce, find_curves, gas_force_n
from mrdamper.analysis.cycles.levels import Level, find_levels, group_by_motion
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
from mrdamper.warning import CodedWarning

if TYPE_CHECKING:
    import pandas

#: The gas force to take off the curves and loops: the measured one, or one in N.
Removal = Literal["measured"] | float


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
    group: str = ""


@dataclass(frozen=True, kw_only=True)
class Characteristics(Displayed):
    """`cycles` and `groups` have an entry for each record. Random motion has no `levels`."""

    _figure = "cycles.cycles_figure"

    drive_unit: DriveUnit | None
    cycles: tuple[tuple[Cycle, ...], ...]
    levels: tuple[Level, ...]
    dynamic_ranges: tuple[DynamicRange, ...]
    responses: tuple[Response, ...]
    warnings: tuple[str, ...]
    curves: tuple[Curve, ...] = ()
    gas_forces: tuple[GasForce, ...] = ()
    groups: tuple[str, ...] = ()
    records: tuple[Record, ...] = field(default=(), compare=False)

    @property
    def is_overlay(self) -> bool:
        return len(set(self.groups)) > 1

    def gas_of(self, level: Level) -> GasForce:
        return next(gas for gas in self.gas_forces if level.record in gas.records)

    def level_rows(self) -> list[dict[str, Any]]:
        return [
            fields_of(level, "record", "loop")
            | {"cycles": len(level.cycles), "file": level.record + 1, "group": gas.group}
            | {"gas_force_n": gas.force_n, "removed_n": gas.removed_n}
            for level in self.levels
            for gas in [self.gas_of(level)]
        ]

    def cycle_rows(self) -> list[dict[str, Any]]:
        return [
            fields_of(cycle, "start", "stop") | {"file": number}
            for number, cycles in enumerate(self.cycles, 1)
            for cycle in cycles
        ]

    def loop_of(self, level: Level) -> dict[str, Any]:
        """The level's mean loop, less any gas force that is removed."""
        return fields_of(level.loop) | {
            "force_n": level.loop.force_n - self.gas_of(level).removed_n
        }

    def as_dict(self) -> dict[str, Any]:
        return {
            "drive_unit": self.drive_unit,
            "levels": self.level_rows(),
            "curves": [curve.as_dict() for curve in self.curves],
            "gas_forces": [fields_of(gas, "records") for gas in self.gas_forces],
            "loops": [
                {name: values.tolist() for name, values in self.loop_of(level).items()}
                for level in self.levels
            ],
            "dynamic_ranges": [asdict(span) for span in self.dynamic_ranges],
            "responses": [fields_of(step, "transition") for step in self.responses],
            "cycles": self.cycle_rows(),
        }

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each level, or for each cycle where nothing repeats."""
        import pandas

        return pandas.DataFrame(self.level_rows() or self.cycle_rows())

    def summary(self) -> str:
        cycles = [cycle for of_record in self.cycles for cycle in of_record]
        text = (
            f"{counted(len(cycles), 'whole cycle')}, {sum(c.steady for c in cycles)} of them steady"
        )
        if self.levels:
            return f"{text}, in {counted(len(self.levels), 'level')}."
        return f"{text}.{' The motion or the drive never repeats.' if cycles else ''}"

    def change_text(self, from_drive: float, to_drive: float) -> str:
        return " to ".join(drive_text(drive, self.drive_unit) for drive in (from_drive, to_drive))


def fields_of(result: Any, *left_out: str) -> dict[str, Any]:
    return {f.name: getattr(result, f.name) for f in fields(result) if f.name not in left_out}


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
    by_group: dict[str, list[Level]] = {}
    for level in levels:
        by_group.setdefault(groups[level.record], []).append(level)
    gas = tuple(_gas_forces(by_group, days, remove_gas))
    same_drive = 2 * SAME_LEVEL_SHARE * full_scale
    return Characteristics(
        drive_unit=drive_unit,
        cycles=tuple(cycles),
        levels=tuple(levels),
        dynamic_ranges=tuple(
            span for pair in by_group.items() for span in _dynamic_ranges(*pair, same_drive)
        ),
        responses=tuple(responses),
        warnings=tuple(warnings),
        curves=tuple(c for pair in by_group.items() for c in find_curves(*pair, same_drive, gas)),
        gas_forces=gas,
        groups=groups,
        records=given,
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _measure(
    full_scale: float, numbered: tuple[int, Record]
) -> tuple[tuple[Cycle, ...], list[Level], list[Response], list[CodedWarning]]:
    number, record = numbered
    cycles = find_cycles(record)
    responses, warnings = find_responses(record)
    if not cycles:
        text = f"{record.origin} holds no whole cycle. Record for longer."
        warnings.append(CodedWarning("no-whole-cycle", text))
    return tuple(cycles), list(find_levels(record, number, cycles, full_scale)), responses, warnings


def _gas_forces(
    by_group: dict[str, list[Level]], days: Sequence[str | None], removal: Removal | None
) -> Iterator[GasForce]:
    for group, levels in by_group.items():
        for day in dict.fromkeys(days[level.record] for level in levels):
            of_day = [level for level in levels if days[level.record] == day]
            force_n = gas_force_n(of_day)
            yield GasForce(
                group=group,
                day=day,
                force_n=force_n,
                removed_n=force_n if removal == "measured" else float(removal or 0),
                records=tuple(dict.fromkeys(level.record for level in of_day)),
            )


def _dynamic_ranges(group: str, levels: Sequence[Level], same_drive: float) -> list[DynamicRange]:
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
                    group=group,
                )
            )
    return sorted(ranges, key=lambda found: (found.frequency_hz, found.amplitude_mm))

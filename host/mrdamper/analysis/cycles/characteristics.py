"""A damper's data sheet from its test records: levels, curves, dynamic range and response time."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal

from mrdamper.analysis.cycles.dyno import Curve, GasForce, find_curves, gas_force_n, group_by_drive
from mrdamper.analysis.cycles.fading import Fade
from mrdamper.analysis.cycles.levels import Level, by_group, typical
from mrdamper.analysis.cycles.measures import Cycle
from mrdamper.analysis.cycles.motions import group_by_motion
from mrdamper.analysis.cycles.one_record import Measured, measure_record
from mrdamper.analysis.cycles.response import Response
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.progress import Progress, no_progress
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, common_drive_unit, drive_scale
from mrdamper.records.faults import Fault
from mrdamper.records.labels import counted, drive_text
from mrdamper.records.record import DriveUnit, Record
from mrdamper.tables import Column, by_key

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
    clipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Characteristics(Displayed):
    """`cycles` has an entry for each record. Random motion or drive has no `levels`.

    `records` have their false readings bridged. Drives within `same_drive` are one. If the
    records were simulated, `model` names their model.
    """

    _figure = "cycles.cycles_figure"

    drive_unit: DriveUnit | None
    cycles: tuple[tuple[Cycle, ...], ...]
    levels: tuple[Level, ...]
    responses: tuple[Response, ...]
    warnings: tuple[str, ...]
    gas_forces: tuple[GasForce, ...]
    fades: tuple[Fade, ...]
    records: tuple[Record, ...] = field(compare=False, repr=False)
    same_drive: float = field(repr=False)
    model: str | None = field(default=None, repr=False)

    @property
    def all_cycles(self) -> list[Cycle]:
        return [cycle for of_record in self.cycles for cycle in of_record]

    @cached_property
    def matrix(self) -> list[list[Level]]:
        """A row for each motion of each group, with one level for each drive, at that motion."""
        return [
            _row(alike, self.same_drive)
            for of_group in by_group(self.levels)
            for alike in group_by_motion(of_group, self.same_drive)
        ]

    @cached_property
    def curves(self) -> tuple[Curve, ...]:
        groups = by_group(self.levels)
        return tuple(curve for levels in groups for curve in find_curves(levels, self.same_drive))

    @cached_property
    def dynamic_ranges(self) -> tuple[DynamicRange, ...]:
        return tuple(_dynamic_ranges(self.matrix))

    @property
    def strongest(self) -> Level | None:
        cells = (level for row in self.matrix for level in row)
        return max(cells, key=lambda x: x.rebound_force_n - x.compression_force_n, default=None)

    @property
    def main_fade(self) -> Fade | None:
        """The one that was measured longest."""
        return max(self.fades, key=lambda fade: (len(fade.cycles), -fade.strength), default=None)

    @property
    def largest_steps(self) -> list[Response]:
        """The largest rise and the largest fall that were timed. Of equals, the commonest."""

        def size(step: Response) -> tuple[int, int, float]:
            change = round(abs(step.to_drive - step.from_drive) / self.same_drive)
            return change, step.steps, -step.standard_error_ms

        ways = ([s for s in self.responses if (s.to_drive > s.from_drive) == up] for up in (1, 0))
        return [max(steps, key=size) for steps in ways if steps]

    def _computed(self) -> dict[str, Any]:
        return {
            "cycles": self.all_cycles,
            "curves": self.curves,
            "dynamic_ranges": self.dynamic_ranges,
            "loops": [level.loop for level in self.levels],
        }

    def columns(self) -> dict[str, Any]:
        """A row for each level, or for each cycle where nothing repeats."""
        return by_key(Level, self.levels) if self.levels else by_key(Cycle, self.all_cycles)

    def summary(self) -> str:
        cycles = self.all_cycles
        text = (
            f"{counted(len(cycles), 'whole cycle')}, {sum(c.steady for c in cycles)} of them steady"
        )
        if fade := self.main_fade:
            verb = "fades" if fade.strength < 1 else "grows stronger"
            return f"The damper {verb} by {abs(fade.strength - 1):.0%}. {text}."
        if self.levels:
            return f"{text}, in {counted(len(self.levels), 'level')}."
        return f"{text}.{' No motion is repeated at a held drive.' if cycles else ''}"

    def change_text(self, from_drive: float, to_drive: float) -> str:
        return " to ".join(drive_text(drive, self.drive_unit) for drive in (from_drive, to_drive))


@one_blas_thread()
def characterise(
    records: RecordsLike,
    *,
    groups: Sequence[str] | None = None,
    days: Sequence[str | None] | None = None,
    remove_gas: Removal | None = None,
    faults: Sequence[Sequence[Fault] | None] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Characteristics:
    """Measure records as a shock dyno does: each cycle, each held drive, and each step of drive.

    Args:
        records: One `Record`, file or DataFrame, or several.
        groups: A label for each record, such as its damper. Each group gets curves of its own.
        days: A label for each record. Those of one day share a load cell's zero, and so a gas
            force.
        remove_gas: The gas force to take off the curves and loops, in N, or "measured".
        faults: A fit's `record_faults`, in place of a search for each record's sensor faults.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        The `Characteristics`: `cycles`, `levels`, force-velocity `curves`, `dynamic_ranges`, and
        the response times in `responses`.

    Example:
        >>> found = mrdamper.characterise(["logs/sine-1Hz-0A.csv", "logs/sine-1Hz-1A.csv"])
        >>> [round(level.drive) for level in found.levels]
        [0, 1]
    """
    given = tuple(read_records(records))
    groups, days = tuple(groups or [""] * len(given)), tuple(days or [None] * len(given))
    if not len(groups) == len(days) == len(given):
        raise InputError(f"Give `groups` and `days` one label for each of {len(given)} records.")
    if remove_gas not in (None, "measured") and not _is_number(remove_gas):
        raise InputError(f'The gas force to remove is "measured" or in N, not {remove_gas!r}.')
    drive_unit, full_scale = common_drive_unit(given), drive_scale(*given)
    tasks = zip(given, range(1, len(given) + 1), faults or [None] * len(given), strict=True)
    measured: list[Measured] = []
    for each in mapped(partial(_measure, full_scale), tasks, executor):
        measured.append(each)
        (progress or no_progress)("Measuring the cycles", len(measured) / len(given))
    levels = [level for each in measured for level in each.levels]
    same_drive = 2 * SAME_LEVEL_SHARE * full_scale
    warnings = [text for it in measured for text in (*it.record.warnings, *it.warnings)]
    by_day: dict[tuple[str, str | None], list[Level]] = {}
    for level in levels:
        by_day.setdefault((groups[level.record], days[level.record]), []).append(level)
    gas = {
        key: _gas_force(*key, gas_force_n(it, same_drive), remove_gas) for key, it in by_day.items()
    }
    levels = [gas[groups[x.record], days[x.record]].applied_to(x) for x in levels]
    return Characteristics(
        drive_unit=drive_unit,
        cycles=tuple(each.cycles for each in measured),
        levels=tuple(levels),
        responses=tuple(response for each in measured for response in each.responses),
        warnings=tuple(dict.fromkeys(warnings)),
        gas_forces=tuple(gas.values()),
        fades=tuple(fade for each in measured for fade in each.fades),
        records=tuple(each.record for each in measured),
        same_drive=same_drive,
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _measure(full_scale: float, task: tuple[Record, int, Sequence[Fault] | None]) -> Measured:
    record, file, faults = task
    return measure_record(record, file, full_scale, faults)


def _gas_force(
    group: str, day: str | None, found: tuple[float, bool], removal: Removal | None
) -> GasForce:
    force_n, assumes_symmetry = found
    removed_n = force_n if removal == "measured" else float(removal or 0)
    return GasForce(group, day, force_n, removed_n, assumes_symmetry)


def _row(alike: Sequence[Level], same_drive: float) -> list[Level]:
    """A stiffer damper moves a little less. One test has one stroke, frequency and speed."""
    names = "amplitude_mm", "frequency_hz", "peak_velocity_mm_s"
    motion = {name: getattr(typical(alike), name) for name in names}
    cells = (replace(typical(repeats), **motion) for repeats in group_by_drive(alike, same_drive))
    return sorted(cells, key=lambda level: abs(level.drive))


def _dynamic_ranges(matrix: Sequence[Sequence[Level]]) -> Iterator[DynamicRange]:
    for row in sorted(matrix, key=lambda row: (row[0].frequency_hz, row[0].amplitude_mm)):
        driven = [level for level in row if not math.isnan(level.drive)]
        if len(driven) > 1 and driven[0].peak_force_n > 0:
            low, high = driven[0], driven[-1]
            yield DynamicRange(
                frequency_hz=high.frequency_hz,
                amplitude_mm=high.amplitude_mm,
                low_drive=low.drive,
                high_drive=high.drive,
                low_force_n=low.peak_force_n,
                high_force_n=high.peak_force_n,
                force_ratio=high.peak_force_n / low.peak_force_n,
                energy_ratio=high.energy_j / low.energy_j if low.energy_j > 0 else math.nan,
                group=low.group,
                clipped=high.clipped,
            )

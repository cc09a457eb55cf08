"""What shakes a structure, a ground motion or applied forces, and its measured accelerations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.files import printable
from mrdamper.io.columns import Choice, find_column, recognise
from mrdamper.io.formats.dispatch import naming, read_table
from mrdamper.io.formats.stated_rate import LONGEST_BARE_STEP_S
from mrdamper.io.names import ACCELERATION, FORCE, TIME, Role
from mrdamper.io.table import Column, StatedRate, Table, headed_column
from mrdamper.io.timing import Timing, align, check_rate
from mrdamper.messages import Message, option
from mrdamper.records.spikes import spike_rows
from mrdamper.records.units import GRAVITY_M_S2, split_factor
from mrdamper.warning import CodedWarning, about

_STRONGEST_SHAKING_G = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class _Sampled:
    rate_hz: float
    start_s: float = 0.0
    origin: str = "arrays"
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class AppliedForces(_Sampled):
    """Evenly sampled forces: one row for each sample, one column for each force on a structure."""

    force_n: Floats
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Accelerations(_Sampled):
    acceleration_m_s2: Floats

    @property
    def time_s(self) -> Floats:
        return self.start_s + np.arange(len(self.acceleration_m_s2)) / self.rate_hz


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundMotion(_Accelerations):
    """An evenly sampled ground acceleration."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Channels(_Accelerations):
    """Evenly sampled accelerations: one row for each sample, one column for each name."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class _Wanted:
    """What the columns hold, what the caller says of them, and the flags that would say it."""

    role: Role
    unit: str | None
    unit_flag: str
    rate_hz: float | None
    rate_flag: str


_Read = tuple[_Sampled, tuple[str, ...], Floats]


def read_channels(
    path: str | Path, *, unit: str | None = None, rate_hz: float | None = None
) -> Channels:
    """Read every column but the time as an acceleration. `unit` overrules the file's."""
    wanted = _Wanted(ACCELERATION, unit, option("measured_unit"), rate_hz, option("measured_rate"))
    sampled, names, values = _read_every_column(Path(path), wanted)
    return Channels(**vars(sampled), names=names, acceleration_m_s2=values)


def read_forces(
    path: str | Path, *, unit: str | None = None, rate_hz: float | None = None
) -> AppliedForces:
    """Read every column but the time as a force. `unit` overrules the file's."""
    wanted = _Wanted(FORCE, unit, option("force_unit"), rate_hz, option("rate"))
    sampled, names, values = _read_every_column(Path(path), wanted)
    return AppliedForces(**vars(sampled), names=names, force_n=values)


def read_ground_motion(
    path: str | Path,
    *,
    column: str | None = None,
    unit: str | None = None,
    rate_hz: float | None = None,
    default_unit: str | None = None,
) -> GroundMotion:
    """Read a ground acceleration from columns, from values wrapped over lines, or a PEER .AT2.

    `unit` overrules the file's, and `default_unit` serves a file that states none.
    """
    with naming(Path(path)):
        table = read_table(Path(path))
        table = table if column else _unwrapped(table)
        time, columns = _time_and_rest(table)
        chosen = _ground_column(table, columns, column)
        unit = unit or (None if chosen.unit else default_unit)
        wanted = _Wanted(ACCELERATION, unit, option("motion_unit"), rate_hz, option("rate"))
        sampled, _, values = _read(table, time, [chosen], wanted, printable(path))
    if (peak_g := np.abs(values).max() / GRAVITY_M_S2) > _STRONGEST_SHAKING_G:
        warning = CodedWarning(
            "implausible-shaking",
            f"{path}: the ground's peak is {peak_g:.3g} g. Check the unit in "
            f"{option('motion_unit')}.",
        )
        sampled = replace(sampled, warnings=(*sampled.warnings, warning))
    return GroundMotion(**vars(sampled), acceleration_m_s2=values[:, 0])


def is_ground_motion(table: Table) -> bool:
    """True if, beside any time, the table has one column, which it calls an acceleration."""
    _, columns = _time_and_rest(table)
    return len(columns) == 1 and bool(recognise(table, ACCELERATION, columns))


def _time_and_rest(table: Table) -> tuple[Choice | None, list[Column]]:
    columns = [c for c in table.columns if c.has_numbers and len(c.values) == table.rows]
    time = next(iter(recognise(table, TIME, columns)), None)
    if not time and len(columns) > 1 and _rises(columns[0].values):
        time = Choice(TIME, columns[0], table.label(columns[0]), None)
    return time, [column for column in columns if not time or column is not time.column]


def _rises(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 2 and bool((np.diff(known) > 0).all())


def _unwrapped(table: Table) -> Table:
    """Join lines that each hold the next few values, or the next few pairs of time and value."""
    columns = [column for column in table.columns if column.has_numbers]
    if len(columns) < 2 or any(c.unit or len(c.values) != table.rows for c in columns):
        return table
    grid = np.column_stack([column.values for column in columns])
    flat = grid.ravel()[: np.flatnonzero(np.isfinite(grid))[-1] + 1]
    if len(columns) > 2 and len(columns) % 2 == len(flat) % 2 == 0 and _rises(flat[::2]):
        joined = [headed_column("time", flat[::2]), headed_column("acceleration", flat[1::2])]
    elif _time_and_rest(table)[0] or _smoother_down_columns(grid, flat):
        return table
    else:
        joined = [headed_column("acceleration", flat)]
    note = f"read {len(columns)} values to a line, line after line"
    return replace(table, columns=tuple(joined), notes=(*table.notes, note))


def _smoother_down_columns(grid: Floats, flat: Floats) -> bool:
    """Then each column is a component of its own."""
    return bool(np.nansum(np.diff(grid, axis=0) ** 2) < 0.8 * np.nansum(np.diff(flat) ** 2))


def _ground_column(table: Table, columns: Sequence[Column], name: str | None) -> Column:
    if name is not None:
        found = [column for column in [find_column(table, name)] if column and column.has_numbers]
    else:
        found = [choice.column for choice in recognise(table, ACCELERATION, columns)] or [*columns]
    if len(found) != 1:
        raise InputError(
            f"no one column is clearly the ground acceleration. Give {option('motion_column')} a "
            f"name or a number from this list. {table.listing()}"
        )
    return found[0]


def _read_every_column(path: Path, wanted: _Wanted) -> _Read:
    with naming(path):
        table = read_table(path)
        return _read(table, *_time_and_rest(table), wanted, printable(path))


def _problems(choices: Sequence[Choice], timing: Timing, wanted: _Wanted) -> list[str]:
    if not choices:
        return ["No column beside the time holds numbers: give another file."]
    problems = []
    if unknown := next((choice for choice in choices if not choice.unit), None):
        found = f"is in {unknown.spelling!r}, which is no {wanted.role.name}"
        problems.append(
            f"The column {unknown.label!r} {found if unknown.spelling else 'has no unit'}: "
            f"give {wanted.unit_flag} {wanted.role.usual_units}."
        )
    if timing.problem():
        problems.append(f"No column gives the time in a known unit: give {wanted.rate_flag} HZ.")
    return problems


def _read(
    table: Table, time: Choice | None, columns: Sequence[Column], wanted: _Wanted, origin: str
) -> _Read:
    rate_hz, rate_flag = wanted.rate_hz, wanted.rate_flag
    check_rate(rate_hz, rate_flag)
    factor, spelling = split_factor(wanted.unit or "")
    choices = [Choice(wanted.role, c, table.label(c), spelling or c.unit, factor) for c in columns]
    timing = _timing(table, time, columns, StatedRate(rate_hz, rate_flag) if rate_hz else None)
    if problems := _problems(choices, timing, wanted):
        raise InputError("\n".join(["it cannot be read as it is.", *problems, table.listing()]))
    timebase, series = align(timing, choices)
    if timebase.gaps:
        at_s = timebase.start_s + timebase.gaps[0].index / timebase.rate_hz
        raise InputError(
            f"samples are missing at {at_s:g} s, and a structure cannot be simulated across a gap. "
            "Fill them in, or cut the file there."
        )
    if rate_hz and abs(timebase.rate_hz / rate_hz - 1) > 1e-3:
        raise InputError(f"its times give {timebase.rate_hz:g} Hz. Leave {rate_flag} out.")
    described = [timing.describe(), *(choice.describe() for choice in choices[:1])]
    more = f" and {len(choices) - 1} more" if len(choices) > 1 else ""
    summary = f"{len(series[0])} samples at {timebase.rate_hz:g} Hz; {', '.join(described)}{more}"
    # Only named: an earthquake has sharp peaks of its own, and a hammer's blow is nothing else.
    wild = [
        CodedWarning(
            "acceleration-spikes",
            f"{choice.label!r} has {len(rows)} spike(s) far outside its range, the first of "
            f"{values[rows[0]]:.5g} m/s2 in row {rows[0] + 1}. Correct those cells.",
        )
        for choice, values in zip(choices, series, strict=True)
        if wanted.role is ACCELERATION and len(rows := spike_rows(values, distance=30))
    ]
    sampled = _Sampled(
        rate_hz=timebase.rate_hz,
        start_s=timebase.start_s,
        origin=origin,
        notes=tuple(Message(f"{origin}: {it}.") for it in (summary, *table.notes, *timebase.notes)),
        warnings=about(origin, (*table.warnings, *timebase.warnings, *wild)),
    )
    return sampled, tuple(choice.label for choice in choices), np.column_stack(series)


def _timing(
    table: Table, time: Choice | None, columns: Sequence[Column], given: StatedRate | None
) -> Timing:
    # In any unit but seconds, so short a step would be no earthquake's.
    if time and not time.spelling:
        in_seconds = np.nanmedian(np.diff(time.column.values)) <= LONGEST_BARE_STEP_S * 1.001
        time = replace(time, spelling="s") if in_seconds else None
    if time:
        return Timing(time, None)
    stated = next(filter(None, (column.rate for column in columns)), table.rate)
    return Timing(None, stated or given)

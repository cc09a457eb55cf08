"""Finds the ground's acceleration in a file: which component, in what layout and in what unit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import GroundMotion, SeriesReader, rises, spelling, time_and_rest
from mrdamper.io.columns import find_column, recognise
from mrdamper.io.names import ACCELERATION, words
from mrdamper.io.raw_table import RawColumn, RawTable, headed_column
from mrdamper.messages import option
from mrdamper.records.units import GRAVITY_M_S2, NUMBER, common_unit
from mrdamper.warning import CodedWarning

_STRONGEST_SHAKING_G = 10
# HNE, HNN and HNZ are the seismologists' codes, in which N is an accelerometer.
_HORIZONTAL = re.compile(r"ns|ew|sn|we|[nexy]|north|east|long\w*|trans\w*|horiz\w*|\wn[ne]")
_VERTICAL = re.compile(r"ud|up\w*|down|dwn|vert\w*|z|\w[nhlg]z")
_STATED_UNIT = re.compile(r"\bunits?\b\W*(?:(?:of|in|are|is)\b\W*)*([a-z][\w/^*²]*)", re.IGNORECASE)
_STATED_SCALE = re.compile(rf"\bscale[ _]?factor[\s:=]+({NUMBER})(?![\d(/]|,\d)", re.IGNORECASE)


def read_ground_motion(
    path: str | Path,
    *,
    column: str | None = None,
    unit: str | None = None,
    rate_hz: float | None = None,
    time: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    default_unit: str | None = None,
) -> GroundMotion:
    """Read a ground acceleration, from a seismic network's file or from plain numbers.

    Args:
        path: The file.
        column: A name, or a number from 1. By default, the first horizontal component.
        unit: Its unit, such as "g". That is refused if the file states another, unless it has a
            factor, as "1g" does.
        rate_hz: The sample rate in Hz, for a file with no time. It is refused if the file states
            another.
        time: The column of times, as "COLUMN[:UNIT]", or "none".
        sheet: A workbook's sheet, or a TDMS group.
        decimal: "." or ",", where a number such as 1,234 could be either.
        default_unit: A unit to use only if the file states none.

    Returns:
        The `GroundMotion`, in m/s².

    Example:
        >>> np.savetxt("quake.txt", mrdamper.el_centro().acceleration_m_s2)
        >>> len(mrdamper.read_ground_motion("quake.txt", unit="m/s2", rate_hz=50).time_s)
        1560
    """
    spell = spelling(unit="motion_unit", column="motion_column")
    reader = SeriesReader(Path(path), ACCELERATION, spell, unit, rate_hz, time, sheet, decimal)
    return ground_motion(reader, column, default_unit)


def ground_motion(reader: SeriesReader, name: str | None, default_unit: str | None) -> GroundMotion:
    with reader.opened() as table:
        table = _with_stated_unit(table if name or table.holds_components else _unwrapped(table))
        time, columns = time_and_rest(table, reader.time)
        chosen, notes = _ground_column(table, columns, name)
        if not (reader.unit or re.search(r"[^\W\de]", chosen.unit or "")):
            reader = replace(reader, unit=default_unit)
        sampled, values = reader.read(replace(table, notes=(*notes, *table.notes)), time, [chosen])
    if (peak_g := np.abs(values).max() / GRAVITY_M_S2) > _STRONGEST_SHAKING_G:
        text = f"the ground's peak is {peak_g:.3g} g. Check the unit in {option('unit')}."
        warning = CodedWarning("implausible-shaking", reader.respelt(text)).about(sampled.origin)
        sampled = replace(sampled, warnings=(*sampled.warnings, warning))
    return GroundMotion(**vars(sampled), acceleration_m_s2=values[:, 0])


def is_ground_motion(table: RawTable) -> bool:
    """True if it has an acceleration, and beside that only time, velocity and displacement."""
    table = _with_stated_unit(table)
    _, columns = time_and_rest(table)
    found = [choice.column for choice in recognise(table, ACCELERATION, columns)]
    others = (common_unit(column.unit or "") for column in columns if column not in found)
    is_motion = all(unit and unit.base in ("m/s2", "mm/s", "mm") for unit in others)
    return table.holds_components or (bool(found) and is_motion)


def _with_stated_unit(table: RawTable) -> RawTable:
    """A title may give the unit and the scale factor of columns whose headings give neither."""
    units = {text: common_unit(text) for text in _STATED_UNIT.findall(table.preamble)}
    unit = next((text for text, known in units.items() if known and known.base == "m/s2"), "")
    stated = "".join(_STATED_SCALE.findall(table.preamble)[:1]) + unit
    bare = [column for column in time_and_rest(table)[1] if stated and not column.unit]
    columns = (replace(c, unit=stated) if c in bare else c for c in table.columns)
    return replace(table, columns=tuple(columns))


def _unwrapped(table: RawTable) -> RawTable:
    """Join lines that each hold the next few values, or the next few pairs of time and value."""
    columns = [column for column in table.columns if column.has_numbers]
    if len(columns) < 2 or any(c.unit or len(c.values) != table.rows for c in columns):
        return table
    grid = np.column_stack([column.values for column in columns])
    flat = grid.ravel()[: np.flatnonzero(np.isfinite(grid))[-1] + 1]
    if len(columns) > 2 and len(columns) % 2 == len(flat) % 2 == 0 and rises(flat[::2]):
        joined = [headed_column("time", flat[::2]), headed_column("acceleration", flat[1::2])]
    elif time_and_rest(table)[0] or _smoother_down_columns(grid, flat):
        return table
    else:
        joined = [headed_column("acceleration", flat)]
    note = f"read {len(columns)} values to a line, line after line"
    return replace(table, columns=tuple(joined), notes=(*table.notes, note))


def _smoother_down_columns(grid: Floats, flat: Floats) -> bool:
    """Then each column is a component of its own."""
    return bool(np.nansum(np.diff(grid, axis=0) ** 2) < 0.8 * np.nansum(np.diff(flat) ** 2))


def _ground_column(
    table: RawTable, columns: Sequence[RawColumn], name: str | None
) -> tuple[RawColumn, list[str]]:
    """And notes on the choice."""
    if name is not None:
        found = [column for column in [find_column(table, name)] if column and column.has_numbers]
    elif table.holds_components:
        return _first_horizontal(table, columns)
    else:
        found = [choice.column for choice in recognise(table, ACCELERATION, columns)] or [*columns]
        if found[1:] and all(_points(c, _HORIZONTAL) or _points(c, _VERTICAL) for c in found):
            return _first_horizontal(table, found)
    if len(found) != 1:
        raise InputError(
            f"no one column is clearly the ground acceleration. Give {option('column')} a name or "
            f"a number from this list. {table.listing()}"
        )
    return found[0], []


def _first_horizontal(
    table: RawTable, components: Sequence[RawColumn]
) -> tuple[RawColumn, list[str]]:
    units = {column: common_unit(column.unit or "") for column in components}
    found = [c for c, unit in units.items() if unit and unit.base == "m/s2"] or list(components)
    chosen = next((column for column in found if not _points(column, _VERTICAL)), found[0])
    notes = ["it is vertical: the file has no horizontal component"] * _points(chosen, _VERTICAL)
    if found[1:]:
        listed = "; ".join(f"{table.columns.index(c) + 1}: {c.name}" for c in found[:20])
        notes.append(f"read {chosen.name} of these: {listed}. {option('column')} picks another")
    return chosen, notes


def _points(column: RawColumn, direction: re.Pattern[str]) -> bool:
    """As in `U-D`, `acc_z` or `Vertical acceleration`."""
    parts = [word for word in words(column.name) if not ACCELERATION.is_named_by(word)]
    return bool(direction.fullmatch("".join(parts)))

"""Finds the names and units of columns in the rows of text above their numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mrdamper.io.formats.cells import looks_like_value
from mrdamper.io.names import ROLES, split_heading
from mrdamper.records.units import common_unit

Row = Sequence[str]

_ROWS_SEARCHED = 4
_FARTHEST_UNITS = 60
_BRACKETS = "()[]{}<> "


@dataclass(frozen=True)
class Heading:
    text: str = ""
    name: str = ""
    unit: str | None = None


def find_headings(above: Sequence[Row], example: Row, *, spaced: bool) -> list[Heading] | None:
    """A heading for each cell of `example`, a typical row of values. None if there is no header.

    `spaced` says that spaces part the cells, and so may have split a heading too.
    """
    fitted = [_fit(row, example, spaced) for row in above[-_FARTHEST_UNITS:]]
    near = [row for row in fitted[-_ROWS_SEARCHED:] if row]
    if not near:
        return None
    rows = [row for row in fitted if row]
    last = rows[-1]
    units = _units_row(rows, len(near))
    if units is not None and len(rows) > 1:
        below = [*rows[units], *[""] * len(example)]
        return [_heading(*pair) for pair in zip(_names_row(rows, units), below, strict=False)]
    if _kinds_of_unit(last) > 1 and any(len(cell) > 1 and common_unit(cell) for cell in last):
        return [Heading(c, c, c) if common_unit(c) else _heading(c, "") for c in last]
    return [_heading(cell, "") for cell in last]


def _units_row(rows: Sequence[Row], near: int) -> int | None:
    """Which row holds units: one under the names, or failing that a sure one further up.

    Loggers put a row for each of a channel's settings between its unit and its values.
    """
    places = range(len(rows) - 1, -1, -1)
    close = [at for at in places[: near - 1] if _holds_units(rows[at])]
    if not close and any(split_heading(cell)[1] for cell in rows[-1] if ":" not in cell):
        return None
    sure = [at for at in places if _holds_units(rows[at]) and _kinds_of_unit(rows[at]) > 1]
    return next(iter(sure + close), None)


def _names_row(rows: Sequence[Row], units: int) -> Row:
    """The row that names the most quantities, or of those the nearest above the units."""
    others = [*reversed(rows[:units]), *rows[units + 1 :]]
    if units == len(rows) - 1 and _quantities(others[0]):
        return others[0]
    return max(others, key=_quantities)


def _quantities(row: Row) -> int:
    """A row that says the same of every column names none."""
    names = set(filter(None, row))
    telling = [cell for cell in names if row.count(cell) == 1 or len(names) > 2]
    return sum(any(role.is_named_by(cell) for cell in telling) for role in ROLES)


def _kinds_of_unit(row: Row) -> int:
    return len({unit.base for cell in row if (unit := common_unit(cell.strip(_BRACKETS)))})


def _fit(row: Row, example: Row, spaced: bool) -> list[str] | None:
    """`row` lined up with `example`, if it could be a row of names or units for it."""
    cells = [re.sub(r"^(?:#+|//|%(?=.))\s*", "", row[0]), *row[1:]]
    if spaced:
        cells = _regroup([cell for cell in cells if cell], example)
    filled = [cell for cell in cells if cell]
    values = [place for place, cell in enumerate(example) if looks_like_value(cell)]
    if not values or 2 * sum(map(looks_like_value, filled)) > len(filled):
        return None
    if len(filled) == len(values) == sum(map(bool, example)):
        # Tabs that pad names to a width need not match those between the numbers.
        names = iter(filled)
        return [next(names) if cell else "" for cell in example]
    if len(cells) <= values[-1] or (spaced and len(cells) != len(example)):
        return None
    named = sum(bool(cells[place]) for place in values)
    return cells if named >= max(len(values) / 2, min(2, len(values))) else None


def _regroup(cells: list[str], example: Row) -> list[str]:
    line = " ".join(cells)
    ways = (
        cells,
        re.findall(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?', line),
        re.split(r"(?<=[)\]])\s+", line),
        re.split(r"\s*[,;]\s*", line),
    )
    for way in ways:
        if len(way) == len(example):
            return [cell.strip('",;') for cell in way]
    for way in ways:
        if len(way) == len(example) - 1 and ":" in example[1]:
            return ["date", *way]  # One heading stands over both a date and a time.
    return cells


def _holds_units(row: Row) -> bool:
    filled = [cell.strip(_BRACKETS) for cell in row if cell.strip(_BRACKETS + "-")]
    others = [cell for cell in filled if not common_unit(cell)]
    if any(role.is_named_by(cell) for role in ROLES for cell in others):
        return False
    return len(filled) - len(others) >= min(2, max(1, len(filled)))


def _heading(text: str, unit_cell: str) -> Heading:
    name, unit = split_heading(text)
    below = unit_cell.strip(_BRACKETS + "-")
    if not below:
        return Heading(text, name, unit)
    if not (unit and common_unit(unit)):
        return Heading(text, text, below)
    disagree = common_unit(below) not in (None, common_unit(unit))
    return Heading(text, name, f"{unit} or {below}" if disagree else unit)

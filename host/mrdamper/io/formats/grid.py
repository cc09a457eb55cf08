"""Gathers rows of cells, from text or a workbook, into tables.

Text between the numbers is a title, a remark or a header. A header that comes again continues its
table, as in an MTS export; a new header starts another table.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.io.formats.cells import Decimal, looks_like_value, parse_number, unit_in_cell
from mrdamper.io.formats.clock_times import Clock, looks_like_clock
from mrdamper.io.formats.headers import Heading, Row, find_headings
from mrdamper.io.formats.stated_rate import rate_from_titles, rate_from_value
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate

_ROWS_SAMPLED = 200
_TITLES_KEPT = 500
_RULE = re.compile(r"[-=_:+ ]{6,}")


class GrowingColumn:
    def __init__(self, heading: Heading, sample: Sequence[str], decimal: Decimal) -> None:
        filled = [cell for cell in sample if cell]
        self.heading = heading
        self.parts: list[Floats] = []
        self.clock = Clock() if 2 * sum(map(looks_like_clock, filled)) > len(filled) else None
        self.holds_numbers = not self.clock and 2 * sum(map(looks_like_value, filled)) > len(filled)
        self._decimal = decimal
        self._cell_unit = (
            Counter(map(unit_in_cell, filled)).most_common(1)[0][0] if filled else None
        )
        self._first_unreadable: str | None = None

    def parse(self, cells: Sequence[str]) -> Floats:
        if self.clock:
            values = self.clock.read(cells)
        else:
            decimal, unit = self._decimal, self._cell_unit
            values = np.array([parse_number(c, decimal, unit) if c else math.nan for c in cells])
        if self._first_unreadable is None:
            unreadable = (cells[int(at)] for at in np.flatnonzero(~np.isfinite(values)))
            self._first_unreadable = next(filter(None, unreadable), None)
        return values

    def finish(self) -> RawColumn:
        values, self.parts = np.concatenate(self.parts), []
        return RawColumn(
            heading=self.heading.text,
            name=self.heading.name,
            unit="s" if self.clock else self._cell_unit or self.heading.unit,
            values=values,
            is_clock=self.clock is not None,
            first_unreadable=self._first_unreadable,
        )


@dataclass
class GrowingTable:
    """One table as it grows. `titles` holds the text above each header, by the row that follows."""

    columns: list[GrowingColumn]
    rows: int = 0
    titles: dict[int, list[Row]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        """A row or two of numbers with no header are only part of the title."""
        return self.rows > 2 or any(column.heading.text for column in self.columns)

    def append(self, parts: Sequence[Floats]) -> None:
        for column, part in zip(self.columns, parts, strict=True):
            column.parts.append(part)
        self.rows += len(parts[0])

    def finish(self) -> RawTable:
        columns = tuple(column.finish() for column in self.columns)
        lines = [" ".join(row) for row in self.titles[0]]
        rate = rate_from_titles(lines) or _rate_in(columns)
        notes = []
        if self.remarks:
            first = self.remarks[0][:60]
            notes.append(f"skipped text in {len(self.remarks)} place(s), first {first!r}")
        return RawTable(columns=columns, preamble="\n".join(lines), rate=rate, notes=tuple(notes))


class Grid:
    """`sample` is typical rows of values. `spaced` says that spaces part the cells."""

    def __init__(self, sample: Sequence[Row], decimal: Decimal, *, spaced: bool = False) -> None:
        self.tables: list[GrowingTable] = []
        self._decimal = decimal
        self._spaced = spaced
        self._margin = _first_value(_typical(sample) if sample else ())
        self._labels = self._margin if _is_labelled(sample, self._margin) else 0
        self._text: deque[Row] = deque(maxlen=_TITLES_KEPT)
        self._current: GrowingTable | None = None
        self._order: list[int] = []

    @property
    def open_table(self) -> GrowingTable | None:
        """The table that more numbers would simply continue, with its columns in their order."""
        return None if self._text or self._order != sorted(self._order) else self._current

    @property
    def blank_margin(self) -> int:
        """How many cells at the start of a row are empty, unless they hold a note or a total."""
        return self._margin - self._labels

    def add_rows(self, rows: Iterable[Row]) -> None:
        filled = [row for row in rows if any(row)]
        run: list[Row] = []
        for at, row in enumerate(filled):
            if not (run or self.open_table) and _RULE.fullmatch("".join(row)):
                continue
            first = next(filter(None, row[self._labels :]), "")
            if looks_like_value(first) or self._is_spoiled(row, run) or self._is_noted(filled, at):
                run.append(row)
            else:
                if self._are_settings(run):
                    self._text.extend(run)
                else:
                    self._add_run(run)
                run = []
                self._text.append(row)
        self._add_run(run)

    def _is_spoiled(self, row: Row, run: Sequence[Row]) -> bool:
        """A row of values whose first cell is damaged must leave a hole, not vanish as a remark."""
        first, *rest = filter(None, row)
        among_values = bool(run) or self.open_table is not None
        damaged = re.search(r"\d" if among_values else r"\b\d+([.,]\d+)?$", first)
        return bool(damaged and rest and all(map(looks_like_value, rest)))

    def _are_settings(self, run: Sequence[Row]) -> bool:
        """Above its table, a logger repeats a date or a rate under every channel."""
        values = ([cell for cell in row[self._margin :] if cell] for row in run)
        alike = all(len(cells) > 1 and len(set(cells)) == 1 for cells in values)
        return alike and bool(self._text) and not (self._current and self._current.is_table)

    def _is_noted(self, rows: Sequence[Row], at: int) -> bool:
        """A row with a note in the margin keeps in step with its neighbours; a total does not."""
        if not self._margin:
            return False
        for near in (rows[at : at + 3], rows[max(at - 2, 0) : at + 1]):
            cells = (cell for row in near for cell in row[self._margin : self._margin + 1])
            steps = np.diff([parse_number(cell, self._decimal) for cell in cells])
            if len(steps) == 2 and abs(steps[1] - steps[0]) < 0.3 * steps[0]:
                return True
        return False

    def _add_run(self, run: list[Row]) -> None:
        if not run:
            return
        if self._text or not self._current:
            self._open(run[:_ROWS_SAMPLED])
        assert self._current
        columns = self._current.columns
        width = len(columns)
        # Too many numbers mean two lines run together, so that no cell can be trusted.
        rows = (() if any(map(looks_like_value, row[width:])) else row[:width] for row in run)
        cells = [column[1:] for column in zip_longest([""] * width, *rows, fillvalue="")]
        parts = [column.parse(cells[at]) for column, at in zip(columns, self._order, strict=True)]
        self._current.append(parts)

    def _open(self, sample: list[Row]) -> None:
        """Decide which table the rows after some text belong to."""
        above = list(self._text)
        self._text.clear()
        if self._current and not self._current.is_table:
            above = [*self.tables.pop().titles[0], *above][-_TITLES_KEPT:]
            self._current = None
        example = _typical(sample)
        headings = find_headings(above, example, spaced=self._spaced) or []
        if self._current and not headings and len(example) <= len(self._current.columns):
            self._current.remarks.append(" ".join(above[0]))
            return
        headings += [Heading()] * (len(example) - len(headings))
        growing = self._table_with(headings) or self._new_table(headings, sample)
        known = [column.heading for column in growing.columns]
        in_order = known == headings
        self._order = [at if in_order else headings.index(known[at]) for at in range(len(known))]
        growing.titles[growing.rows] = above
        self._current = growing

    def _table_with(self, headings: list[Heading]) -> GrowingTable | None:
        """The table with these headings, in any order if no two are alike."""
        distinct = len(set(headings)) == len(headings)
        for growing in self.tables:
            known = [column.heading for column in growing.columns]
            if known == headings or (distinct and Counter(known) == Counter(headings)):
                return growing
        return None

    def _new_table(self, headings: list[Heading], sample: list[Row]) -> GrowingTable:
        columns = [
            GrowingColumn(heading, [row[at] for row in sample if at < len(row)], self._decimal)
            for at, heading in enumerate(headings)
        ]
        self.tables.append(GrowingTable(columns))
        return self.tables[-1]


def _typical(rows: Sequence[Row]) -> Row:
    """A row with the commonest number of filled cells, or the fullest of a tie."""
    filled = [sum(map(bool, row)) for row in rows]
    counts = Counter(filled)
    return rows[filled.index(max(counts, key=lambda count: (counts[count], count)))]


def _first_value(row: Row) -> int:
    return next((at for at, cell in enumerate(row) if looks_like_value(cell)), 0)


def _is_labelled(sample: Sequence[Row], margin: int) -> bool:
    """Whether most rows hold words in their first `margin` cells."""
    worded = sum(any(row[:margin]) and not looks_like_value(row[0]) for row in sample)
    return 2 * worded > len(sample)


def _rate_in(columns: Sequence[RawColumn]) -> StatedRate | None:
    """A rate kept in the first cell of a column of its own."""
    rates = (rate_from_value(column.name, column.values[0], column.unit) for column in columns)
    return next(filter(None, rates), None)

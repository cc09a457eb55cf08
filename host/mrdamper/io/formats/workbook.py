"""Excel workbooks."""

import datetime
import math
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mrdamper.io.formats import limits
from mrdamper.io.formats.cells import Decimal, find_decimal, looks_like_value, parse_number
from mrdamper.io.formats.grid import Grid, GrowingTable
from mrdamper.io.raw_table import RawTable

_WIDEST = 256
_ROWS_SAMPLED = 1000
_ROWS_AT_ONCE = 20_000


def read_workbook(path: Path, decimal: Decimal | None) -> list[RawTable]:
    import openpyxl

    _check_sizes(path)
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return [table for sheet in book.worksheets for table in _read_sheet(sheet, decimal)]


def _check_sizes(path: Path) -> None:
    """Sheets are read row by row, but all the rest at once."""
    limits.check_size(path, path.stat().st_size, limits.LARGEST_WORKBOOK_BYTES)
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    sheets = sum(part.file_size for part in parts if part.filename.startswith("xl/worksheets/"))
    rest = sum(part.file_size for part in parts) - sheets
    limits.check_size(path, sheets, limits.LARGEST_SHEETS_BYTES, unpacked=True)
    limits.check_size(path, rest, limits.LARGEST_DOCUMENT_BYTES, unpacked=True)


def _read_sheet(sheet: Any, decimal: Decimal | None) -> Iterator[RawTable]:
    is_wide = (sheet.max_column or 0) > _WIDEST
    notes = [f"only the first {_WIDEST} columns were read"] if is_wide else []
    sheet.reset_dimensions()  # Some programs state a size that would hide rows.
    rows = map(_trimmed, sheet.iter_rows(max_col=_WIDEST, values_only=True))
    head = list(islice(rows, _ROWS_SAMPLED))
    typed = (cell.strip() for row in head for cell in row if isinstance(cell, str))
    mark = decimal or find_decimal(typed)
    texts = ([_text(cell, mark) for cell in row] for row in chain(head, rows))
    batch = list(islice(texts, _ROWS_AT_ONCE))
    grid = Grid([row for row in batch[:_ROWS_SAMPLED] if any(map(looks_like_value, row))], ".")
    while batch:
        grid.add_rows(batch)
        batch = list(islice(texts, _ROWS_AT_ONCE))
    for table in map(GrowingTable.finish, grid.tables):
        yield replace(table, title=sheet.title, notes=(*table.notes, *notes))


def _trimmed(row: tuple[object, ...]) -> tuple[object, ...]:
    """Without the empty cells at its end, which may only have been formatted."""
    end = filled = len(row) - row.count(None)
    while end - row[:end].count(None) < filled:
        end += 1
    return row[:end]


def _text(cell: object, decimal: Decimal) -> str:
    """A cell as text with a decimal point. `decimal` is the mark of numbers stored as text."""
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(cell, str) and decimal != "." and "," in cell:
        number = parse_number(cell.strip(), decimal)
        return cell.strip() if math.isnan(number) else repr(number)
    return "" if cell is None else str(cell).strip()

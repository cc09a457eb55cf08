"""Excel workbooks."""

import datetime
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mrdamper.io.formats.cells import Decimal, find_decimal, looks_like_value, parse_number
from mrdamper.io.formats.grid import Grid
from mrdamper.io.table import Table

_ROWS_SAMPLED = 1000
_ROWS_AT_ONCE = 20_000


def read_workbook(path: Path, decimal: Decimal | None) -> list[Table]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Openpyxl warns of styles and charts that it skips.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return [table for sheet in book.worksheets for table in _read_sheet(sheet, decimal, path)]


def _read_sheet(sheet: Any, decimal: Decimal | None, path: Path) -> Iterator[Table]:
    sheet.reset_dimensions()  # Some programs state a size that would hide rows.
    rows = sheet.iter_rows(values_only=True)
    head = list(islice(rows, _ROWS_SAMPLED))
    typed = (cell.strip() for row in head for cell in row if isinstance(cell, str))
    mark = decimal or find_decimal(typed, str(path))
    texts = ([_text(cell, mark) for cell in row] for row in chain(head, rows))
    batch = list(islice(texts, _ROWS_AT_ONCE))
    grid = Grid([row for row in batch[:_ROWS_SAMPLED] if any(map(looks_like_value, row))], ".")
    while batch:
        grid.add_rows(batch)
        batch = list(islice(texts, _ROWS_AT_ONCE))
    return (replace(section.finish(), title=sheet.title) for section in grid.sections)


def _text(cell: object, decimal: Decimal) -> str:
    """A cell as text with a decimal point. `decimal` is the mark of numbers stored as text."""
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(cell, str) and decimal != "." and "," in cell:
        number = parse_number(cell.strip(), decimal)
        return cell.strip() if math.isnan(number) else repr(number)
    return "" if cell is None else str(cell).strip()

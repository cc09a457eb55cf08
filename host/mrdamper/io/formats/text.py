"""Delimited text. Plain stretches go through a C parser, and the rest cell by cell."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.formats.cells import Decimal, cut_off, find_decimal, looks_like_value
from mrdamper.io.formats.grid import Grid, GrowingTable
from mrdamper.io.formats.headers import Row
from mrdamper.io.formats.labelled_lines import names_its_values, read_pairs
from mrdamper.io.formats.labview import finish_lvm
from mrdamper.io.formats.strong_motion import read_strong_motion, strong_motion_mark
from mrdamper.io.raw_table import RawTable
from mrdamper.messages import option

_CHUNK_CHARACTERS = 1 << 21
_HEAD_CHARACTERS = 1 << 18
_LINES_SAMPLED = 200
_LINES_IN_A_CELL = 5
_MOST_CHANNELS = 64
_SPACES = " "
_WRAPPINGS = (
    re.compile(r"^\d\d:\d\d:\d\d\.\d+ -> (.*[,;\t ].*)$", re.MULTILINE),  # Arduino's serial monitor
    re.compile(r'^"([^"\n,;\t]*(?:[,;\t][^"\n,;\t]*){2,})"$', re.MULTILINE),  # A CSV in one cell
)
_STARTS_WITH_VALUE = re.compile(r"""[\s"',;|(]*[-+−]?[.,]?\d""")


@dataclass(frozen=True)
class _Dialect:
    separator: str
    decimal: Decimal = "."

    def split(self, line: str) -> Row:
        if self.separator == _SPACES:
            # In fixed-width fields, a minus sign can touch the number before it.
            cells = re.sub(r"(?<=\d)-(?=\d*\.\d)", " -", line).split()
            if sum(map(looks_like_value, cells[-2:])) == 0 and not _STARTS_WITH_VALUE.match(line):
                return re.split(r"\s{2,}|\t", line.strip())  # A heading may hold single spaces.
            return [cell.strip('"') for cell in cells]
        if '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = line.split(self.separator)
        return [cell.strip() for cell in cells]


def read_text(path: Path, encoding: str, decimal: Decimal | None) -> list[RawTable]:
    with path.open(encoding=encoding, errors="replace") as file:
        head = file.read(_HEAD_CHARACTERS)
        file.seek(0)
        if mark := strong_motion_mark(head):
            return [read_strong_motion(file.read(), mark)]
        if names_its_values(head):
            return [read_pairs(file)]
        unwrap = _unwrapper(head)
        lines = _sample_lines(unwrap(head))
        dialect = _Dialect(_find_separator(lines, decimal))
        sample = [dialect.split(line) for line in lines]
        cells = (cell for row in sample for cell in row)
        dialect = replace(dialect, decimal=decimal or find_decimal(cells))
        if head.count("\n") < _MOST_CHANNELS < max(map(len, sample), default=0):
            return _read_by_rows(file, dialect)
        grid = Grid(sample, dialect.decimal, spaced=dialect.separator == _SPACES)
        warnings = _fill(grid, map(unwrap, _chunks(file)), dialect)
    finish = finish_lvm if head.startswith("LabVIEW Measurement") else GrowingTable.finish
    return [replace(finish(growing), warnings=warnings) for growing in grid.tables]


def _unwrapper(head: str) -> Callable[[str], str]:
    """What takes off anything that another program put round most lines."""
    for wrapping in _WRAPPINGS:
        if 2 * len(wrapping.findall(head)) > head.count("\n"):
            return partial(wrapping.sub, r"\1")
    return str


def _read_by_rows(file: TextIO, dialect: _Dialect) -> list[RawTable]:
    """A file with a line for each channel."""
    channels = [dialect.split(line) for line in file]
    rows = list(zip_longest(*(row for row in channels if len(row) > _MOST_CHANNELS), fillvalue=""))
    grid = Grid(rows[-_LINES_SAMPLED:], dialect.decimal)
    grid.add_rows(rows)
    return [replace(growing.finish(), notes=("each line is a channel",)) for growing in grid.tables]


def _fill(grid: Grid, chunks: Iterable[str], dialect: _Dialect) -> tuple[str, ...]:
    """Add every chunk to the grid, and return any warning."""
    warnings = []
    for chunk in chunks:
        whole = chunk if chunk.endswith("\n") else _without_cut_line(chunk, dialect)
        if whole != chunk:
            warnings.append(cut_off(chunk[len(whole) :]))
        _add_chunk(grid, whole, dialect)
    return tuple(warnings)


def _sample_lines(head: str) -> list[str]:
    """Lines of values from all over the head of a file."""
    lines = [line[:5000] for line in head.split("\n") if re.search(r"\d", line)]
    numeric = [line for line in lines if _STARTS_WITH_VALUE.match(line)]
    if len(numeric) < len(lines) / 5 and not _STARTS_WITH_VALUE.match(lines[-1]):
        numeric = lines[len(lines) // 2 :]
    return numeric[:: len(numeric) // _LINES_SAMPLED + 1]


def _find_separator(lines: Sequence[str], decimal: Decimal | None) -> str:
    """The first separator that leaves no numbers stuck together or torn apart."""

    def score(separator: str) -> float:
        rows = [[cell for cell in _Dialect(separator).split(line) if cell] for line in lines]
        cells = [cell for row in rows for cell in row]
        if separator != _SPACES and 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1.0
        # Split at its comma, 0,005 leaves 005; and 1,5 2,5 leaves "5 2".
        broken = r"\d+ +-?\d+|[-+.,\deE]*[.,]\d[\deE+-]*\s+[-+]?[\d.][-+.,\deE\s]*|.*\d[,;|]"
        torn = separator == "," and not decimal and not any("." in cell for cell in cells)
        wrong = re.compile(f"{broken}|0\\d+(?:[eE].*)?" if torn else broken)
        return 1 - round(sum(bool(wrong.fullmatch(cell)) for cell in cells) / (len(cells) + 1), 2)

    quoted = any('"' in line for line in lines)
    separators = ["\t", ";", "|", *([","] if decimal != "," or quoted else []), _SPACES]
    scores = {separator: score(separator) for separator in separators}
    best = next((mark for mark in ";|" if scores[mark] > 0), max(scores, key=scores.__getitem__))
    if best != "," and lines and all(re.fullmatch(r"(-?\d+,){3,}-?\d+", line) for line in lines):
        raise InputError(
            f"commas seem both to part the columns and to mark decimals, as in {lines[0][:40]}. "
            f"Export it with semicolons, or give {option('decimal', '.')} if all are whole numbers."
        )
    return best


def _chunks(file: TextIO) -> Iterator[str]:
    while chunk := file.read(_CHUNK_CHARACTERS):
        # A logger that loses power leaves NULs, and DOS ended its files with Ctrl-Z.
        yield (chunk + file.readline()).rstrip("\0\x1a")


def _without_cut_line(chunk: str, dialect: _Dialect) -> str:
    """Drop an unterminated last line that has fewer cells or digits than those before it."""
    *before, last = (dialect.split(line) for line in chunk[-4000:].split("\n")[1:] or [""])
    before = [row for row in before if any(row)][-20:]
    if len(before) < 3 or not any(last):
        return chunk
    if not (looks_like_value(last[0]) or last[0] in ("", "+", ".")):
        return chunk

    def filled(row: Row) -> int:
        return sum(map(bool, row))

    def tail_length(row: Row) -> int:
        return len(re.sub(r"^[-+]?\d*", "", row[len(last) - 1])) if len(row) >= len(last) else 0

    fewer_cells = filled(last) < min(map(filled, before))
    tails = {tail_length(row) for row in before}
    fewer_digits = len(tails) == 1 and tail_length(last) < min(tails)
    return chunk[: chunk.rfind("\n") + 1] if fewer_cells or fewer_digits else chunk


def _add_chunk(grid: Grid, chunk: str, dialect: _Dialect) -> None:
    while chunk and not ((growing := grid.open_table) and growing.rows >= _LINES_SAMPLED):
        lines = chunk.split("\n", 5 * _LINES_SAMPLED)
        chunk = lines.pop() if len(lines) > 5 * _LINES_SAMPLED else ""
        grid.add_rows(_rows(lines, dialect))
    if chunk and not (growing and _add_plain(growing, chunk, dialect, grid.blank_margin)):
        grid.add_rows(_rows(chunk.split("\n"), dialect))


def _rows(lines: Sequence[str], dialect: _Dialect) -> Iterator[Row]:
    at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.count('"') % 2:
            # A quoted cell may hold line breaks, but a stray quote must not swallow the rows below.
            for stop, later in enumerate(lines[at : at + _LINES_IN_A_CELL], at + 1):
                if later.count('"') % 2:
                    if not _STARTS_WITH_VALUE.match(later.partition('"')[0]):
                        line, at = " ".join([line, *lines[at:stop]]), stop
                    break
        yield dialect.split(line)


def _add_plain(growing: GrowingTable, chunk: str, dialect: _Dialect, margin: int) -> bool:
    """Add a chunk at full speed, if it holds only numbers where numbers belong."""
    if "\0" in chunk:
        return False
    if len(chunk) < _CHUNK_CHARACTERS and _add_numbers(growing, chunk, dialect):
        return True
    import pandas as pd

    # Pandas takes the width from the first line, and then refuses any line that is wider.
    ruler = dialect.separator.join("0" * len(growing.columns))
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{ruler}\n{chunk}".encode()),
            sep=r"\s+" if dialect.separator == _SPACES else dialect.separator,
            decimal="," if dialect.decimal == "," else ".",
            header=None,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        ).iloc[1:]
    except pd.errors.ParserError:
        return False
    numeric = [dtype.kind in "fiu" for dtype in frame.dtypes]
    if any(column.holds_numbers and not numeric[at] for at, column in enumerate(growing.columns)):
        return False
    if not all(numeric[:margin]):
        return False
    if '"' in chunk and len(frame) < chunk.count("\n"):
        return False  # A stray quote may have swallowed lines.
    if frame[0].hasnans:
        frame = frame.dropna(how="all")
    growing.append(
        [
            frame[at].to_numpy(np.float64, copy=True)
            if numeric[at]
            else column.parse(
                [str(cell).strip() for cell in frame[at].to_numpy(object, na_value="")]
            )
            for at, column in enumerate(growing.columns)
        ]
    )
    return True


def _add_numbers(growing: GrowingTable, chunk: str, dialect: _Dialect) -> bool:
    """Add a short chunk of nothing but numbers, in less time than importing pandas takes."""
    if dialect.decimal == "," or not chunk.strip():
        return False
    separator = None if dialect.separator == _SPACES else dialect.separator
    try:
        numbers = np.loadtxt(io.StringIO(chunk), delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return False
    if is_whole := numbers.shape[1] == len(growing.columns) and bool(np.isfinite(numbers).all()):
        growing.append(list(numbers.T.copy()))
    return is_whole

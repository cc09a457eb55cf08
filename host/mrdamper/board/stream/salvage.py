"""Finds the rows of a damaged SQLite file, page by page (https://sqlite.org/fileformat2.html).

SQLite reaches rows through its schema and a tree of pages, so one bad sector near the root hides
them all. Python's module has no `.recover`. What is found here must still be checked.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mrdamper.board.stream.file_format import PAGE_BYTES, Row

_TABLE_LEAF, _LEAF_HEADER_BYTES = 0x0D, 8
# How much of a row may stay on its leaf, and how much must if the rest overflows.
_MOST_LOCAL, _LEAST_LOCAL = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
_OVERFLOW_BYTES = PAGE_BYTES - 4
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}


def rows_on_leaves(path: Path) -> Iterator[Row]:
    """Of any table. Text comes as bytes, and the row's id takes the place of a leading NULL."""
    with path.open("rb") as file:
        pages = path.stat().st_size // PAGE_BYTES
        for number in range(2, pages + 1):
            page = _page(file, number)
            if page[0] != _TABLE_LEAF:
                continue
            pointers = page[_LEAF_HEADER_BYTES:][: 2 * int.from_bytes(page[3:5])]
            for at in range(0, len(pointers), 2):
                with suppress(LookupError):
                    yield _row(file, pages, page, int.from_bytes(pointers[at : at + 2]))


def _page(file: BinaryIO, number: int) -> bytes:
    file.seek((number - 1) * PAGE_BYTES)
    return file.read(PAGE_BYTES)


def _row(file: BinaryIO, pages: int, page: bytes, at: int) -> Row:
    size, at = _varint(page, at)
    row_id, at = _varint(page, at)
    local = size
    if size > _MOST_LOCAL:
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % _OVERFLOW_BYTES
        local = local if local <= _MOST_LOCAL else _LEAST_LOCAL
    payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    seen = set()
    while len(payload) < size:
        if not 1 < (number := int.from_bytes(link)) <= pages or number in seen:
            raise LookupError("The rest of the row is missing.")
        seen.add(number)
        overflow = _page(file, number)
        link = overflow[:4]
        payload += overflow[4:]
    first, *others = list(_columns(bytes(payload[:size]))) or [None]
    return row_id if first is None else first, *others


def _columns(record: bytes) -> Iterator[int | bytes | None]:
    header_bytes, at = _varint(record, 0)
    start = header_bytes
    while at < header_bytes:
        serial_type, at = _varint(record, at)
        if serial_type in _CONSTANTS:
            yield _CONSTANTS[serial_type]
            continue
        is_integer = serial_type < 12
        size = _INTEGER_BYTES[serial_type] if is_integer else (serial_type - 12) // 2
        value, start = record[start : start + size], start + size
        yield int.from_bytes(value, signed=True) if is_integer else value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing begins. Ours never need the ninth byte."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise LookupError("The number is too long.")

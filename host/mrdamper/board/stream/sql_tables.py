"""The rows of a recording that can be trusted, whatever has happened to its file."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from mrdamper.board.stream import file_format
from mrdamper.board.stream.events import Event
from mrdamper.board.stream.file_format import Row
from mrdamper.board.stream.marks import Mark
from mrdamper.board.stream.salvage import rows_on_leaves
from mrdamper.errors import InputError
from mrdamper.schema import check_version

# Where SQLite's file header says whether it keeps a write-ahead log, and its answer if it does.
_MODE, _LOGGED = slice(18, 20), b"\x02\x02"
# For each version, the tables by their number of columns: a salvaged row has no other name.
_TABLES = {1: {2: "about", 8: "blocks", 5: "events"}, 2: {3: "about", 11: "blocks", 6: "events"}}
_TABLES[3] = _TABLES[2] | {5: "cycles", 4: "tail"}
_SAMPLE_BYTES = 4 * file_format.SAMPLE_WORDS
# SQLite's own message may quote bytes that are no text, and a length may be anything.
_SQLITE_FAILURES = sqlite3.DatabaseError, UnicodeDecodeError, MemoryError


class BlockRow(NamedTuple):
    """Version 1 ends with `report`."""

    id: int
    first_sample: int
    samples: bytes
    calibration: bytes | None = None
    settings: bytes | None = None
    health: bytes | None = None
    report_sample: int | None = None
    report: bytes | None = None
    control: bytes | None = None
    setup: int | None = None
    checksum: int | None = None


@dataclass
class Tables:
    """`spans` has each good block's samples by its id. The counts stay on disk, unless `salvaged`.

    `is_sound` unless SQLite failed, or a row failed its checksum. The samples of a `tail` follow on
    as blocks. `cycles` has each row's measures by its id.
    """

    path: Path
    version: int = 0
    is_sound: bool = True
    about: dict[str, Any] = field(default_factory=dict)
    spans: dict[int, range] = field(default_factory=dict)
    #: Each with the id of the block that it came with.
    events: dict[int, tuple[int, Event | Mark]] = field(default_factory=dict)
    cycles: dict[int, bytes] = field(default_factory=dict)
    tail: list[BlockRow] = field(default_factory=list)
    last_calibration: bytes = b""
    last_setup: int | None = None
    salvaged: dict[int, BlockRow] | None = None

    def block_rows(self) -> Iterator[BlockRow]:
        if self.salvaged is not None:
            yield from map(self.salvaged.__getitem__, self.spans)
            return
        changed = f"{self.path} has changed since it was opened. Open it again."
        try:
            with closing(_connect(self.path)) as database:
                query = "SELECT * FROM blocks ORDER BY id LIMIT ?"
                for row in database.execute(query, [len(self.spans) - len(self.tail)]):
                    if not self._is_good(row):
                        raise InputError(changed)
                    yield BlockRow(*row)
        except (*_SQLITE_FAILURES, OSError) as error:
            raise InputError(changed) from error
        yield from self.tail

    def read_by_sqlite(self) -> None:
        try:
            with closing(_connect(self.path)) as database:
                database.execute("BEGIN")  # One view of the file, unmoved by later commits.
                if _pragma(database, "application_id") != file_format.APPLICATION_ID:
                    self.is_sound = False
                    return
                version = max(_pragma(database, "user_version"), 1)
                check_version({"version": version}, file_format.FORMAT_VERSION, str(self.path))
                self.version = version
                for table in (*_TABLES[version].values(), *["about_copy"] * (version > 1)):
                    for row in database.execute(f"SELECT * FROM {table}"):
                        self.is_sound &= self._take(row)
        except _SQLITE_FAILURES as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"{self.path} is locked by another program, or is being recorded to a network "
                    "drive. Let that end first."
                ) from None
            self.is_sound = False

    def read_by_pages(self) -> None:
        """Adds to what SQLite gave, which alone can read a write-ahead log."""
        rows = list(rows_on_leaves(self.path))
        # The header may be what is damaged. A key of `about` is in every recording.
        widths = {len(row) for row in rows if row[0] == b"description"}
        self.version = 3 if 3 in widths else 1 if 2 in widths else self.version
        for row in rows if self.version else ():
            self._take(row)

    def keep_what_can_be_read(self) -> None:
        assert self.salvaged is not None
        if self.version == 1:  # With no checksums, nothing after the first damage is trusted.
            kept = list(takewhile(self.salvaged.__contains__, count(1)))
            self.events = {n: self.events[n] for n in takewhile(self.events.__contains__, count(1))}
        else:
            kept = [n for n, row in self.salvaged.items() if f"setup {row.setup}" in self.about]
        self.spans = {number: self.spans[number] for number in sorted(kept)}
        self.events = dict(sorted(self.events.items()))
        self.cycles = dict(sorted(self.cycles.items()))

    def is_complete(self) -> bool:
        end = self.about.get("end", {})
        tables: dict[str, Collection[int]]
        tables = {"blocks": self.spans, "events": self.events, "cycles": self.cycles}
        return all(
            list(rows) == list(range(1, end.get(name, len(rows)) + 1))
            for name, rows in tables.items()
        )

    def _is_good(self, row: Row) -> bool:
        if len(row) not in _TABLES[self.version]:
            return False
        return self.version == 1 or file_format.checksum(row[:-1]) == row[-1]

    def _take(self, row: Row) -> bool:
        if not self._is_good(row):
            return False
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # Only in version 1.
            match _TABLES[self.version][len(row)]:
                case "about":
                    self.about.setdefault(row[0].decode(), json.loads(row[1]))
                case "events":
                    event = file_format.decode_event(row[2], row[3].decode(), row[4])
                    self.events[row[0]] = int(row[1]), event
                case "blocks":
                    self._take_block(BlockRow(*row))
                case "cycles":  # A free page may hold the row as it was before it grew.
                    self.cycles[row[0]] = max(row[3], self.cycles.get(row[0], b""), key=len)
                case "tail" if self.salvaged is None:
                    number = len(self.spans) + 1
                    self.tail.append(BlockRow(number, row[0], row[2], setup=self.last_setup))
                    self._take_block(self.tail[-1])
            return True
        return False

    def _take_block(self, row: BlockRow) -> None:
        first = row.first_sample
        self.spans[row.id] = range(first, first + len(row.samples) // _SAMPLE_BYTES)
        self.last_calibration = row.calibration or self.last_calibration
        self.last_setup = row.setup
        if self.salvaged is not None:
            self.salvaged[row.id] = row


def read_tables(path: Path) -> Tables:
    tables = Tables(path)
    tables.read_by_sqlite()
    # SQLite would fill up the last page of a broken copy with zeros, and call them samples.
    is_ragged = path.stat().st_size % file_format.PAGE_BYTES and not _has_log(path)
    if tables.is_sound and tables.is_complete() and not is_ragged:
        return tables
    tables = Tables(path, is_sound=False, salvaged={})
    if not is_ragged:
        tables.read_by_sqlite()
    tables.read_by_pages()
    tables.keep_what_can_be_read()
    return tables


def _has_log(path: Path) -> bool:
    return file_format.log_of(path.resolve()).exists()


def _connect(path: Path) -> sqlite3.Connection:
    """Any thread may finish, or drop, the blocks that another began to read."""
    with path.open("rb") as file:
        header = file.read(_MODE.stop)
    # A logged file without its log has no writer. Unless told so, SQLite would make a new log
    # beside it, and fail on read-only media.
    is_alone = header[_MODE] == _LOGGED and not _has_log(path)
    address = f"{file_format.address_of(path)}?mode=ro&immutable={is_alone:d}"
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    database.text_factory = bytes
    return database


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])

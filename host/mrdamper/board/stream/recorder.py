"""Writes a recording.

Blocks are committed five times a second to a write-ahead log, which lets others read meanwhile and
leaves whole commits after a crash. Each commit is then copied into the file itself, because people
copy a dead recorder's file without the log beside it.
"""

import importlib.metadata
import shutil
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from mrdamper.board.stream import file_format
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Event
from mrdamper.board.stream.joining import join_blocks
from mrdamper.board.stream.marks import Mark, Quantified
from mrdamper.errors import InputError, RunError
from mrdamper.files import RECORDING, Output, check_output
from mrdamper.messages import option
from mrdamper.records.units import parse_drive_levels

#: The ending of a run that was not cut short.
COMPLETE = "complete"
INTERRUPTED = "it was stopped by hand."

_COMMIT_PERIOD_S = 0.2
# Stopping while there is room to close leaves one whole file, with no log to keep beside it.
_SPARE_BYTES = 1 << 17
# A damaged row takes its changes of health with it, so every so many rows state all of it.
_WHOLE_HEALTH_ROWS = 16


def check_new_recording(path: Path, overwrite: bool) -> None:
    """Refuse a path before the run that would fill it."""
    check_output(path, RECORDING, overwrite)
    if path.exists() and file_format.log_of(path).exists() and _is_open_elsewhere(path):
        raise InputError(f"{path} is in use by another program. Choose another name.")


class Recorder:
    """Takes a stream's blocks, in one thread at a time. The file is made at the first sample.

    So a run that never starts leaves nothing behind. One that is to `overwrite` a file is written
    beside it, and takes its place only if it does not fail.
    `drive_level`, such as "0.5A", states a drive that the board cannot see.
    """

    _schema = file_format.TABLES

    def __init__(
        self,
        path: Path,
        description: Description,
        *,
        overwrite: bool = False,
        drive_level: str | None = None,
        in_place: bool = False,
    ) -> None:
        check_new_recording(path, overwrite or in_place)
        self._output = Output(path, RECORDING, overwrite or in_place, in_place=in_place)
        self.saved_samples = 0
        self._about: dict[str, Any] = {"description": description}
        if drive_level is not None:
            self._about["drive_level"] = _one_level(drive_level)
        self._database: sqlite3.Connection | None = None
        self._blocks: list[Block] = []
        self._marks: list[Mark] = []
        self._saved = Written()
        self._pending_samples = 0
        self._due_s = 0.0

    @property
    def path(self) -> Path:
        """Where the samples are now."""
        return self._output.scratch if self._output.scratch.exists() else self._output.path

    def add(self, block: Block) -> None:
        """Raises `RunError` if the disk fails. What was saved before can still be read."""
        self._queue(block)
        self._commit_if_due(block)

    def mark(self, mark: Mark) -> None:
        self._marks.append(mark)

    def close(self, ending: str = COMPLETE) -> None:
        """`ending` is "complete", or a few words on what cut the run short."""
        try:
            self._commit(ending)
            if self._database:
                # A plain file opens anywhere, read-only media too. A reader can prevent this.
                with suppress(sqlite3.OperationalError):
                    self._database.execute("PRAGMA journal_mode = DELETE")
        finally:
            if self._database:
                self._database.close()
        if self._database and ending in (COMPLETE, INTERRUPTED):
            self._output.finish()

    def _queue(self, block: Block) -> None:
        self._blocks.append(block)
        if block.snapshot and block.snapshot in block.events and block.quantities:
            self.mark(Quantified(block.snapshot.sample, [*map(asdict, block.quantities)]))

    def _commit_if_due(self, newest: Block) -> None:
        self._pending_samples += len(newest)
        if (
            time.monotonic() >= self._due_s
            or self._pending_samples / newest.rate_hz > _COMMIT_PERIOD_S
        ):
            self._commit()
            self._check_room()

    def _commit(self, ending: str | None = None) -> None:
        if not (self._database or self._pending_samples):
            return
        try:
            database = self._database = self._database or self._create()
            with database:
                written = replace(self._saved)
                self._write(database, written, is_last=bool(ending))
                if ending:
                    file_format.insert_about(database, {"ending": ending, "end": written.end()})
            self._saved = written
            self._forget_saved()
            # This waits for the disk, so a backlog of blocks is not copied commit by commit.
            if ending or time.monotonic() >= self._due_s:
                self._due_s = time.monotonic() + _COMMIT_PERIOD_S
                database.execute("PRAGMA wal_checkpoint(PASSIVE)")
        except (sqlite3.Error, OSError) as error:
            raise RunError(self._explain(error)) from error

    def _write(self, database: sqlite3.Connection, written: "Written", is_last: bool) -> None:
        for block in map(join_blocks, _runs_of(self._blocks)):
            written.add_block(database, block)
        written.add_events(database, self._marks)

    def _forget_saved(self) -> None:
        self.saved_samples += sum(map(len, self._blocks))
        self._blocks, self._marks, self._pending_samples = [], [], 0

    def _check_room(self) -> None:
        with suppress(OSError):
            if shutil.disk_usage(self.path.parent).free < _SPARE_BYTES:
                raise RunError(self._explain("the disk is full"))

    def _create(self) -> sqlite3.Connection:
        path = self._output.scratch
        path.touch(exist_ok=False)
        self._about |= {
            "mrdamper": importlib.metadata.version("mrdamper"),
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "first_sample": int(next(filter(len, self._blocks)).first),
            "rate_hz": self._blocks[-1].rate_hz,
            "drive_is_measured": self._blocks[-1].drive_is_measured,
        }
        database = self._connect()
        try:
            file_format.log_of(path).unlink(missing_ok=True)
            database.executescript(self._schema)
            with database:
                file_format.insert_about(database, self._about)
            self._start_log(database)
        except (sqlite3.Error, OSError):
            database.close()
            path.unlink()
            raise
        return database

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._output.scratch, timeout=0.5, check_same_thread=False)

    def _start_log(self, database: sqlite3.Connection) -> None:
        if file_format.is_on_share(self.path):
            # Readers find the log's pages through shared memory, which machines do not share.
            # With this, SQLite keeps that index to itself, and locks readers out.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")

    def _explain(self, cause: object) -> str:
        kept = "Nothing was recorded"
        if self.saved_samples:
            kept = f"Its first {self.saved_samples} samples are safe; keep any -wal file beside it"
        return (
            f"Cannot write {self.path}: {cause}. {kept}. "
            "Free some space, or record to another disk."
        )


@dataclass
class Written:
    """How many rows the tables have, and the last block, against which the next is written.

    `offset` is added to every sample's number.
    """

    blocks: int = 0
    events: int = 0
    cycles: int = 0
    setup: int = 0
    offset: int = 0
    last: Block | None = None

    def add_block(self, database: sqlite3.Connection, block: Block) -> None:
        before, self.last = self.last, block
        self.blocks += 1
        setup: list[str | None] = [None, None]
        if before is None or not _same_setup(block, before):
            self.setup, values = self.blocks, (block.calibration, block.settings)
            setup = [*map(file_format.to_json, values)]
            file_format.insert_about(database, {f"setup {self.setup}": values})
        health = vars(block.health)
        if before is not None and self.blocks % _WHOLE_HEALTH_ROWS:
            health = dict(health.items() - vars(before.health).items())
        report: tuple[int | None, bytes | None] = None, None
        if before is None or not _same_report(block, before):
            words = b"" if block.report is None else file_format.pack_words(block.report)
            report = int(block.report_sample) + self.offset, words
        file_format.insert(
            database,
            "blocks",
            self.blocks,
            int(block.first) + self.offset,
            file_format.pack_samples(block),
            *setup,
            file_format.to_json(health) if health else None,
            *report,
            None if block.control_counts is None else file_format.pack_words(block.control_counts),
            self.setup,
        )
        self.add_events(database, block.events)

    def add_events(self, database: sqlite3.Connection, events: Iterable[Event | Mark]) -> None:
        for event in events:
            self.events += 1
            sample, *described = file_format.encode_event(event)
            columns = sample + self.offset, *described
            file_format.insert(database, "events", self.events, self.blocks, *columns)

    def end(self) -> dict[str, int]:
        """By this a reader knows that the last rows are missing."""
        sample = 0 if self.last is None else int(self.last.end_sample) + self.offset
        rows = {"blocks": self.blocks, "events": self.events}
        return {"sample": sample} | rows | ({"cycles": self.cycles} if self.cycles else {})


def _one_level(text: str) -> tuple[float, str]:
    levels, unit = parse_drive_levels(text)
    if len(levels) > 1:
        raise InputError(
            f"A run has one {option('drive_level')}. For several, use `mrdamper sweep levels`."
        )
    return levels[0], unit


def _runs_of(blocks: list[Block]) -> list[list[Block]]:
    """Group the blocks that can share a row: a row for each would cost more than its samples."""
    runs = [blocks[:1]] if blocks else []
    for before, block in pairwise(blocks):
        follows = block.first == before.first + len(before)
        is_alike = (block.control_counts is None) == (before.control_counts is None)
        if follows and is_alike and _same_setup(block, before) and _same_report(block, before):
            runs[-1].append(block)
        else:
            runs.append([block])
    return runs


def _same_setup(block: Block, before: Block) -> bool:
    return (block.calibration, block.settings) == (before.calibration, before.settings)


def _same_report(block: Block, before: Block) -> bool:
    if block.report is None or before.report is None:
        return block.report is before.report
    return block.report_sample == before.report_sample


def _is_open_elsewhere(path: Path) -> bool:
    """SQLite leaves its logging mode only when nobody else has the file open."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False

"""Writes an endurance test: every cycle's measures, and only those samples that are asked for.

The newest samples are held back, since only what follows them shows whether they matter. A copy of
them is kept in the table `tail`, so that a killed recorder leaves its last samples too.
"""

import math
import sqlite3
import time
from collections import deque
from pathlib import Path
from typing import Any

from mrdamper.board.stream import file_format
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.cycle_rows import CYCLE, CycleRows, unpack_cycles
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.recorder import COMPLETE, Recorder, Written
from mrdamper.board.stream.recording import Recording

# So many cycles fill one page of the file.
_ROW_BYTES = 84 * CYCLE.itemsize
_CLOCK_PERIOD_S = 1.0


class ExcerptRecorder(Recorder):
    """Starts a file, or appends to an `earlier` one. `test` says what the test is to do.

    `held_samples` is how far back `keep` can reach, and how much of the end is kept.
    """

    _schema = file_format.TABLES + file_format.ENDURANCE_TABLES

    def __init__(
        self,
        path: Path,
        description: Description,
        test: dict[str, Any],
        *,
        overwrite: bool = False,
        earlier: Recording | None = None,
    ) -> None:
        super().__init__(path, description, overwrite=overwrite, in_place=bool(earlier))
        self.held_samples = 0.0
        self._test, self._earlier = test, earlier
        self._about["endurance"] = test
        self._held: deque[Block] = deque()
        self._not_in_tail: list[Block] = []
        self._samples_held = self._end = 0
        self._since, self._until = -math.inf, math.inf
        self._cycles = b""
        self._clock_due_s = 0.0

    @property
    def offset(self) -> int:
        """What is added to the stream's sample numbers, to follow on from the earlier part."""
        return self._saved.offset

    def add(self, block: Block) -> None:
        if self._earlier and not self._database:
            self._saved.offset = _sample_now(self._earlier) - block.first
        self._release()
        while self._held and self._samples_held - len(self._held[0]) >= self.held_samples:
            self._samples_held -= len(self._held.popleft())
        self._held.append(block)
        self._not_in_tail.append(block)
        self._samples_held += len(block)
        self._end = block.end_sample
        self._release()
        self._commit_if_due(block)

    def add_cycles(self, cycles: CycleRows) -> None:
        self._cycles += cycles.tobytes()

    def keep(self, back: float, ahead: float) -> None:
        """Keep so many samples before the newest, and after it. At first, all are kept."""
        since = self._end - back
        self._since = min(self._since, since) if self._until >= self._end else since
        self._until = max(self._end + ahead, self._until if self._until < math.inf else 0)

    def close(self, ending: str = COMPLETE) -> None:
        self.keep(math.inf, math.inf)
        self._release()
        super().close(ending)

    def _release(self) -> None:
        while self._held and self._held[0].first < self._until:
            block = self._held.popleft()
            self._samples_held -= len(block)
            if block.end_sample >= self._since:
                self._queue(block)

    def _create(self) -> sqlite3.Connection:
        if not self._earlier:
            return super()._create()
        tables, database = self._earlier.tables, self._connect()
        written = Written(len(tables.spans) - len(tables.tail), len(tables.events))
        with database:
            for block in deque(self._earlier.blocks(), len(tables.tail)):
                written.add_block(database, block)
            database.execute("DELETE FROM tail")
            for table in ("about", "about_copy"):
                database.execute(f"DELETE FROM {table} WHERE key IN ('ending', 'end')")
            file_format.insert_about(database, {"endurance": self._test})
        written.offset, written.last, written.cycles = self.offset, None, len(tables.cycles)
        self._saved, self._earlier = written, None
        self._start_log(database)
        return database

    def _write(self, database: sqlite3.Connection, written: Written, is_last: bool) -> None:
        super()._write(database, written, is_last)
        if self._cycles:
            _write_cycles(database, written, self._cycles)
        oldest = self._held[0].first if self._held else math.inf
        database.execute("DELETE FROM tail WHERE end_sample <= ?", [oldest + self.offset])
        for run in unbroken_runs(it for it in self._not_in_tail if it.first >= oldest):
            span = run.first + self.offset, run.end_sample + self.offset
            file_format.insert(database, "tail", *map(int, span), file_format.pack_samples(run))
        if is_last or time.monotonic() >= self._clock_due_s:
            self._clock_due_s = time.monotonic() + _CLOCK_PERIOD_S
            file_format.insert_about(database, {"clock": [self._end + self.offset, time.time()]})

    def _forget_saved(self) -> None:
        super()._forget_saved()
        self._cycles, self._not_in_tail = b"", []


def _write_cycles(database: sqlite3.Connection, written: Written, cycles: bytes) -> None:
    """The last row is written again until it is full: a row for each commit would be mostly key."""
    if written.cycles:
        query = "SELECT measures FROM cycles WHERE id = ?"
        cycles = database.execute(query, [written.cycles]).fetchone()[0] + cycles
        written.cycles -= 1
    for start in range(0, len(cycles), _ROW_BYTES):
        row = cycles[start : start + _ROW_BYTES]
        numbers = unpack_cycles([row])["number"][[0, -1]].tolist()
        written.cycles += 1
        file_format.insert(database, "cycles", written.cycles, *numbers, row)


def _sample_now(earlier: Recording) -> int:
    """The number that a sample would have now, had the earlier part gone on."""
    sample, then_s = earlier.about.get("clock", (0, time.time()))
    end = max(span.stop for span in earlier.tables.spans.values())
    return int(max(sample + round((time.time() - then_s) * earlier.rate_hz), end + 1))

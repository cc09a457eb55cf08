"""Reads a recording: a finished one, one that is still being written, or what a crash left."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from mrdamper.errors import InputError
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.schema import check_version
from mrdamper.stream import file_format
from mrdamper.stream.block import Block
from mrdamper.stream.calibration import Calibration
from mrdamper.stream.description import Description
from mrdamper.stream.events import Event, Health, Snapshot
from mrdamper.stream.marks import Mark
from mrdamper.stream.recorder import COMPLETE
from mrdamper.stream.warnings import ended_early
from mrdamper.warning import CodedWarning
from mrdamper_core.state import LAYOUT_VERSION

_Kind = TypeVar("_Kind", bound=Event | Mark)
# Where SQLite's file header says whether it keeps a write-ahead log, and its two answers.
_MODE, _PLAIN, _LOGGED = slice(18, 20), b"\x01\x01", b"\x02\x02"


@dataclass(frozen=True, kw_only=True)
class Recording:
    """What a recording held when it was opened. Samples stay on disk until `blocks` reads them.

    `ending` is "complete", a few words on what cut the run short, or None if it was never closed.
    `calibration` is the last that was in force, or the `recalibration` that replaces them all.
    """

    path: Path
    description: Description
    rate_hz: float
    started: str
    ending: str | None
    samples: int
    calibration: Calibration
    recalibration: Calibration | None
    about: dict[str, Any]
    is_damaged: bool
    _events_by_block: dict[int, list[Event | Mark]]
    _last_block: int

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why it may hold less than the whole run."""
        if self.is_damaged:
            message = (
                f"The file is damaged or cut short. Only its first {self.samples} samples could "
                "be read. Copy it again, with any -wal file that lies beside it."
            )
            return (CodedWarning("recording-damaged", message),)
        if self.ending is None:
            message = "It was never closed: it is still being written, or its recorder was cut off."
            return (CodedWarning("recording-unclosed", message),)
        return () if self.ending == COMPLETE else (ended_early(self.ending),)

    def events(self, kind: type[_Kind]) -> list[_Kind]:
        """The board's events or the host's marks of one kind, in order of arrival."""
        arrived = (event for events in self._events_by_block.values() for event in events)
        return [event for event in arrived if isinstance(event, kind)]

    def blocks(self) -> Iterator[Block]:
        """The stream again, much as the board's connection gave it."""
        held = _Held(self)
        with _opened(self.path) as database:
            # The limit keeps SQLite from looking ahead into the damaged part of a file.
            rows = database.execute("SELECT * FROM blocks ORDER BY id LIMIT ?", [self._last_block])
            for number, first, blob, *changes in rows:
                arrived = self._events_by_block.get(number, ())
                events = tuple(event for event in arrived if isinstance(event, Event))
                held.update(first, events, *changes)
                samples = file_format.unpack_words(blob).reshape(-1, file_format.SAMPLE_WORDS)
                yield Block(
                    first=first,
                    rate_hz=self.rate_hz,
                    counts=samples[:, file_format.COUNTS],
                    prediction_counts=samples[:, file_format.PREDICTIONS],
                    flags=samples[:, file_format.FLAGS],
                    drive_is_measured=self.about["drive_is_measured"],
                    events=events,
                    **held.fields,
                )


class _Held:
    """The fields of a block that stay as they are until a row changes them."""

    def __init__(self, recording: Recording) -> None:
        self.fields: dict[str, Any] = {"health": Health()}
        self._recording = recording
        self._set_up_at = -1

    def update(
        self,
        first: int,
        events: tuple[Event, ...],
        calibration: str | None,
        settings: str | None,
        health: str | None,
        report_sample: int,
        report: bytes | None,
    ) -> None:
        fields, recording = self.fields, self._recording
        description = recording.description
        if (calibration or settings) and "settings" in fields:
            fields["snapshot"], self._set_up_at = None, first
        if calibration:
            fields["calibration"] = recording.recalibration or Calibration.from_json(calibration)
            fields["front_end"] = description.front_end(fields["calibration"], recording.rate_hz)
        if settings:
            fields["settings"] = EstimatorSettings.from_document(json.loads(settings))
        if health:
            fields["health"] = replace(fields["health"], **json.loads(health))
        if description.state_version != LAYOUT_VERSION:
            return  # Its θ and snapshots would be misread.
        if report is not None:
            fields["report"] = file_format.unpack_words(report) if report else None
            fields["report_sample"] = report_sample
        # The board learnt in the old units, with constants that were set in them.
        for event in () if recording.recalibration else events:
            if isinstance(event, Snapshot) and event.has_learnt and event.sample > self._set_up_at:
                fields["snapshot"] = event


def open_recording(path: Path | str) -> Recording:
    path = Path(path)
    with _opened(path) as database:
        about = {key: json.loads(value) for key, value in database.execute("SELECT * FROM about")}
        # Asking for a row's last bytes shows whether all of its pages are there.
        selection = "id, length(samples), calibration, substr(samples, -1), substr(report, -1)"
        sizes, sizes_are_whole = _salvage(database, f"{selection} FROM blocks")
        rows, events_are_whole = _salvage(database, "block, sample, kind, details FROM events")
        if not events_are_whole:
            sizes = [size for size in sizes if rows and size[0] < rows[-1][0]]
        samples = sum(size for _, size, *_ in sizes) // (4 * file_format.SAMPLE_WORDS)
        if not samples:
            raise InputError(f"{path} holds no samples that can be read. Record the run again.")
        events: dict[int, list[Event | Mark]] = defaultdict(list)
        for block, *row in rows:
            if block <= sizes[-1][0]:
                events[block].append(file_format.decode_event(*row))
        stated = about.get("recalibration")
        recalibration = Calibration.from_dict(stated) if stated else None
        calibrations = [text for _, _, text, *_ in sizes if text]
        return Recording(
            path=path,
            description=Description.from_json(json.dumps(about["description"])),
            rate_hz=about["rate_hz"],
            started=about["started"],
            ending=about.get("ending"),
            samples=samples,
            calibration=recalibration or Calibration.from_json(calibrations[-1]),
            recalibration=recalibration,
            about=about,
            is_damaged=not (sizes_are_whole and events_are_whole),
            _events_by_block=dict(events),
            _last_block=sizes[-1][0],
        )


def recalibrate(path: Path | str, calibration: Calibration) -> Recording:
    """Read a recording's counts with another calibration from now on. The old one stays in it."""
    recording = open_recording(path)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "INSERT OR REPLACE INTO about VALUES ('recalibration', ?)", [calibration.to_json()]
            )
    except sqlite3.Error as error:
        raise InputError(f"Cannot write to {path}: {error}. Recalibrate a copy.") from error
    return replace(recording, calibration=calibration, recalibration=calibration)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """One view of the file, unmoved by later commits. Whatever is amiss becomes `InputError`."""
    try:
        with closing(_connect(path)) as database:
            # Nothing is written: this lets SQLite open a file that is shorter than it should be.
            database.executescript("PRAGMA writable_schema = ON; BEGIN")
            _check_format(database, path)
            yield database
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a recording ({error}). If a file {path.name}-wal lay "
            "beside the original, copy that too."
        ) from error


def _connect(path: Path) -> sqlite3.Connection:
    """Any thread may finish, or drop, the blocks that another began to read."""
    with path.open("rb") as file:
        header = file.read(_MODE.stop)
    has_log = file_format.log_of(path.resolve()).exists()
    ragged_bytes = path.stat().st_size % file_format.PAGE_BYTES
    if ragged_bytes and not has_log and header.startswith(b"SQLite"):
        # SQLite would fill up the last page of a broken copy with zeros, and call them samples.
        pages = bytearray(path.read_bytes()[:-ragged_bytes])
        pages[_MODE] = _PLAIN
        database = sqlite3.connect(":memory:", check_same_thread=False)
        database.deserialize(pages)
        return database
    # A logged file without its log has no writer. Unless told so, SQLite would make a new log
    # beside it, and fail on read-only media.
    is_alone = header[_MODE] == _LOGGED and not has_log
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={is_alone:d}"
    return sqlite3.connect(address, uri=True, check_same_thread=False)


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != file_format.APPLICATION_ID:
        raise InputError(f"{path} is not a recording. Give a file that mrdamper recorded.")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    check_version({"version": version}, file_format.FORMAT_VERSION, str(path))


def _salvage(database: sqlite3.Connection, selection: str) -> tuple[list[Any], bool]:
    """A table's rows up to any damage, and whether that was all of them."""
    rows = []
    try:
        for row in database.execute(f"SELECT {selection} ORDER BY id"):
            rows.append(row)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
            raise
        return rows, False
    return rows, True

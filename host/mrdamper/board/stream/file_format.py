"""The layout of a recording (docs/formats.md). Any change to it needs a new `FORMAT_VERSION`."""

import json
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream import events, marks
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.events import Event
from mrdamper.board.stream.marks import Mark

APPLICATION_ID = 0x4D524470  # "MRDp"
FORMAT_VERSION = 3
PAGE_BYTES = 4096

#: The words of one sample: four channels, three predictions, and flags.
COUNTS, PREDICTIONS, FLAGS, SAMPLE_WORDS = slice(0, 4), slice(4, 7), 7, 8

#: A row as SQLite gives it, with text as bytes.
Row = tuple[Any, ...]

# The comments stay in the file, for whoever opens it with other tools. The caller commits.
TABLES = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 2;
CREATE TABLE about (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL, /* JSON */
    checksum INTEGER NOT NULL /* In every table: the CRC-32 of the row's other columns, joined by
        "|", with numbers in decimal, text in UTF-8, and nothing for NULL. */
);
CREATE TABLE about_copy (key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    first_sample INTEGER NOT NULL,
    samples BLOB NOT NULL, /* little-endian int32, eight for each sample: counts of displacement,
        force, drive and temperature; RLS, LMS and Projection in 1/16 of a force count; flags */
    /* In the next five, NULL means the same as in the row before. */
    calibration TEXT, /* JSON */
    settings TEXT, /* JSON: the estimators' */
    health TEXT, /* JSON: the fields that have changed, and now and then all */
    report_sample INTEGER,
    report BLOB, /* little-endian int32: the estimators' parameters in fixed point; empty if none */
    control BLOB, /* little-endian int32, three for each sample: the wanted and the reachable force
        in force counts, and the coil's duty from 0 to 65535; NULL if there was no control */
    setup INTEGER NOT NULL, /* the block that has this one's calibration and settings; `about`
        has them too, under "setup" and that number */
    checksum INTEGER NOT NULL
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    block INTEGER NOT NULL, /* the block with which it arrived */
    sample INTEGER NOT NULL,
    kind TEXT NOT NULL,
    details TEXT NOT NULL, /* JSON */
    checksum INTEGER NOT NULL
);
"""
#: All that version 3 adds. Only an endurance test has it, so other recordings stay of version 2.
ENDURANCE_TABLES = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE cycles (
    id INTEGER PRIMARY KEY,
    first_cycle INTEGER NOT NULL,
    last_cycle INTEGER NOT NULL,
    measures BLOB NOT NULL, /* little-endian, for each cycle: its number as uint32; its start in s
        as float64; then as float32 its frequency in Hz, its amplitude in mm, its peak, rebound,
        compression and mean forces in N, its energy in J, its temperature in C, and its drive */
    checksum INTEGER NOT NULL
);
CREATE TABLE tail ( /* the newest samples of a test that has not been closed */
    first_sample INTEGER PRIMARY KEY,
    end_sample INTEGER NOT NULL,
    samples BLOB NOT NULL, /* as in blocks */
    checksum INTEGER NOT NULL
);
"""

_KINDS: dict[str, type[Event | Mark]] = {
    "loss": events.Loss,
    "patch": events.Patched,
    "snapshot": events.Snapshot,
    "calibration": events.Recalibrated,
    "drive": events.DriveSet,
    "fault": events.Fault,
    "trip": events.Trip,
    "trip cleared": events.TripCleared,
    "reconnection": events.Reconnected,
    "trigger": events.Triggered,
    "control": events.ControlStarted,
    "control snapshot": events.ControlSnapshot,
    "control end": events.ControlStopped,
    "note": marks.Note,
    "stage": marks.StageBegan,
    "level": marks.LevelHeld,
    "quantities": marks.Quantified,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def log_of(path: Path) -> Path:
    """The write-ahead log, which lies beside a recording that is being written or was cut short."""
    return path.with_name(path.name + "-wal")


def is_endurance(path: Path) -> bool:
    """By SQLite's header, which has the user's version and then, a word later, the application."""
    with suppress(OSError), path.open("rb") as file:
        header = file.read(72)
        return (int.from_bytes(header[60:64]), int.from_bytes(header[68:])) == (3, APPLICATION_ID)
    return False


def is_on_share(path: Path) -> bool:
    """Whether Windows reaches it over the network. A mapped drive resolves to its share too."""
    return not path.resolve().as_uri().startswith("file:///")


def address_of(path: Path) -> str:
    """SQLite takes no host in a URI, so a share's //server must begin the path."""
    uri = path.resolve().as_uri()
    return uri.replace("file:", "file://", 1) if is_on_share(path) else uri


def checksum(columns: Sequence[object]) -> int:
    parts = [it if type(it) is bytes else b"" if it is None else str(it).encode() for it in columns]
    return zlib.crc32(b"|".join(parts))


def insert(database: sqlite3.Connection, table: str, *columns: object) -> None:
    marks = "?, " * len(columns)
    row = *columns, checksum(columns)
    database.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks}?)", row)


def insert_about(database: sqlite3.Connection, about: Mapping[str, Any]) -> None:
    """Twice, on different pages: without these, no sample can be read."""
    for key, value in about.items():
        for table in ("about", "about_copy"):
            insert(database, table, key, to_json(value))


def pack_words(words: Int32s) -> bytes:
    return words.astype("<i4").tobytes()


def pack_samples(block: Block) -> bytes:
    return pack_words(np.column_stack([block.counts, block.prediction_counts, block.flags]))


def unpack_words(blob: bytes) -> Int32s:
    return np.frombuffer(blob, dtype="<i4").astype(np.int32, copy=False)


def encode_event(event: Event | Mark) -> tuple[int, str, str]:
    """The sample, kind and details of a row of `events`."""
    details = {field.name: getattr(event, field.name) for field in fields(event)}
    return int(details.pop("sample")), _NAMES[type(event)], to_json(details)


def decode_event(sample: int, kind: str, text: bytes) -> Event | Mark:
    details = json.loads(text)
    if "runs" in details:
        details["runs"] = tuple((first, tuple(words)) for first, words in details["runs"])
    elif "state" in details:
        details["state"] = np.array(details["state"], dtype=np.int32)
    elif kind == "calibration":
        details["calibration"] = Calibration.from_dict(details["calibration"])
    return _KINDS[kind](sample=sample, **details)


def to_json(value: Any) -> str:
    """Strict JSON, which SQLite's own functions read: NaN becomes null."""
    text = json.dumps(value, separators=(",", ":"), default=_plain)
    if "NaN" in text or "Infinity" in text:
        return json.dumps(json.loads(text, parse_constant=lambda _: None), separators=(",", ":"))
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, Calibration):
        return value.as_dict()
    return value.tolist() if hasattr(value, "tolist") else asdict(value)

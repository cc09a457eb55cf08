"""Resuming an interrupted run.

A sampler's course depends only on its seed and on the misfits it is handed. So the checkpoint
keeps misfits and no sampler state: a second run retraces the first at no cost in evaluations,
and ends with the same bits. Each batch is filed under a digest of its points and of the run's
first batch, which is always evaluated afresh, so that other data can never be handed these values.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.files import check_writable

_APPLICATION_ID = 0x4D52434B  # "MRCK"
_VERSION = 1


class _Journal:
    def __init__(self, database: sqlite3.Connection, evaluate: Callable[[Floats], Floats]) -> None:
        self._database = database
        self._evaluate = evaluate
        self.run = b""

    def __call__(self, points: Floats) -> Floats:
        if not self.run:
            misfits = self._evaluate(points)
            self.run = hashlib.sha256(points.tobytes() + misfits.tobytes()).digest()
            return misfits
        key = (self.run, hashlib.sha256(points.tobytes()).digest())
        query = "SELECT misfits FROM batches WHERE run = ? AND points = ?"
        if found := self._database.execute(query, key).fetchone():
            return np.frombuffer(found[0], dtype="<f8").astype(np.float64)
        misfits = self._evaluate(points)
        row = (*key, misfits.astype("<f8").tobytes())
        self._database.execute("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", row)
        return misfits


@contextmanager
def remembering(
    evaluate: Callable[[Floats], Floats], path: Path
) -> Iterator[Callable[[Floats], Floats]]:
    """`evaluate`, with its answers kept in `path` until the run has ended well."""
    check_writable(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        _prepare(database, path)
        journal = _Journal(database, evaluate)
        try:
            yield journal
            database.execute("DELETE FROM batches WHERE run = ?", (journal.run,))
        finally:
            if not database.execute("SELECT 1 FROM batches").fetchone():
                database.close()
                path.unlink()


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    try:
        owner, version, pages = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "page_count")
        )
    except sqlite3.DatabaseError:
        owner, version, pages = 0, 0, 1
    if pages and owner != _APPLICATION_ID:
        raise InputError(f"{path} exists and is not a checkpoint. Choose another name.")
    if version > _VERSION:
        raise InputError(f"{path} is from a newer mrdamper. Upgrade, or delete it to start again.")
    database.executescript(f"""
        PRAGMA synchronous = NORMAL;
        BEGIN;
        PRAGMA application_id = {_APPLICATION_ID};
        PRAGMA user_version = {_VERSION};
        CREATE TABLE IF NOT EXISTS batches (run, points, misfits, PRIMARY KEY (run, points));
        COMMIT;
    """)

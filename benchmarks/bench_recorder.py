"""What the checksums cost the recorder, and a reader, beside SQLite alone on the same samples."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import mrdamper
from benchmarks.timing import cpu_s
from mrdamper.board.stream import file_format
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.recorder import Recorder
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard

SECONDS = 120
#: A frame's samples. A host that keeps up with a real board gets blocks of about this many.
_BLOCK_SAMPLES = 8


def _stream() -> tuple[Description, list[Block]]:
    with VirtualBoard(Rig(BENCHES["paper"]), fast=True) as rig, mrdamper.connect(rig.port) as board:
        return board.description, [
            block
            for _ in range(round(SECONDS * board.rate_hz / _BLOCK_SAMPLES))
            for block in board.stream(_BLOCK_SAMPLES / board.rate_hz)
        ]


def main() -> None:
    description, blocks = _stream()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.mrd"

        def record(is_live: bool = True) -> None:
            """Live, its clock follows the samples, so it checkpoints five times a second."""
            clock: Any = SimpleNamespace(monotonic=lambda: clock.now_s, now_s=0.0)
            with mock.patch("mrdamper.board.stream.recorder.time", clock):
                recorder = Recorder(path, description, overwrite=True)
                for block in blocks:
                    clock.now_s = is_live * block.first / block.rate_hz
                    recorder.add(block)
                recorder.close()

        def read_by_sqlite() -> list[Any]:
            with closing(sqlite3.connect(path)) as database:
                return database.execute("SELECT * FROM blocks").fetchall()

        with mock.patch.object(file_format, "checksum", wraps=file_format.checksum) as spy:
            record()
        rows = [call.args[0] for call in spy.call_args_list]
        checksums_s = cpu_s(lambda: [*map(file_format.checksum, rows)], 3)
        live_s, backlog_s = cpu_s(record, 3), cpu_s(lambda: record(is_live=False), 3)
        print(f"{SECONDS} s of samples, {len(rows)} rows, {path.stat().st_size / 1e6:.1f} MB")
        for name, seconds in (
            ("recording at the board's pace", live_s),
            ("recording a backlog, flat out", backlog_s),
            ("the checksums in either", checksums_s),
            ("opening, with every row checked", cpu_s(lambda: mrdamper.open_recording(path), 3)),
            ("SQLite alone, reading the rows", cpu_s(read_by_sqlite, 3)),
        ):
            print(f"{name:34}{1000 * seconds:8.1f} CPU ms")
        print(
            f"The checksums take {checksums_s / live_s:.1%} of a live recorder's time, "
            f"and {checksums_s / backlog_s:.1%} flat out."
        )


if __name__ == "__main__":
    main()

"""Writes records and named columns as CSV or as MATLAB files."""

import csv
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.file_kinds import TABLE
from mrdamper.files import CONVERTED, Kind, replacing
from mrdamper.io.formats.dispatch import is_recording
from mrdamper.io.read import RecordLike, read_record
from mrdamper.records.record import Record

_ROWS_AT_ONCE = 20_000
_MAT_TEXT_BYTES = 116
_CONTROL_HEADINGS = ("wanted force (N)", "reachable force (N)")


def write_record(path: str | Path, record: RecordLike, *, overwrite: bool = False) -> None:
    """Write a record in the clean layout, which every command reads with no flags.

    Args:
        path: The file to write. It is for MATLAB if it ends in .mat, and otherwise CSV.
        record: A `Record`, a file or a DataFrame.
        overwrite: Replace whatever file is there, even one that mrdamper did not write.

    Example:
        >>> mrdamper.write_record("run.mat", mrdamper.read_record("run.mrd"))
    """
    read = read_record(record, need_force=False)
    write_table(Path(path), clean_columns(read, record), read.rate_hz, overwrite)


def clean_columns(
    record: Record, source: RecordLike, segment: int | None = None
) -> dict[str, Floats]:
    """The record's, and the wanted and reachable force if it was read from a controlled run.

    Those are NaN where control was off. `segment` is the one that was taken from `source`, if any.
    """
    if not (isinstance(source, str | PathLike) and is_recording(Path(source))):
        return record.columns()
    from mrdamper.board.stream.joining import unbroken_runs
    from mrdamper.board.stream.recording import open_recording
    from mrdamper.board.stream.to_record import load_record

    recording = open_recording(Path(source))
    began_s = 0.0 if segment is None else load_record(Path(source)).blocks()[segment - 1].start_s
    numbers = np.round((record.time_s + began_s) * recording.rate_hz, 6)
    columns = record.columns()
    for run in unbroken_runs(it for it in recording.blocks() if it.control_counts is not None):
        rows = slice(*np.searchsorted(numbers, [run.first, run.end_sample - 1 + 1e-6]))
        for heading, force_n in run.columns().items():
            if heading in _CONTROL_HEADINGS:
                column = columns.setdefault(heading, np.full(len(record), np.nan))
                column[rows] = np.interp(numbers[rows], run.first + np.arange(len(run)), force_n)
    return columns


def write_table(
    path: Path, columns: Mapping[str, Floats], rate_hz: float, overwrite: bool = False
) -> None:
    """Write CSV, or a .mat file in which `force (N)` is the column vector `force_n`."""
    if path.suffix.lower() != ".mat":
        write_columns(path, columns, CONVERTED, overwrite)
        return
    from scipy.io import savemat

    named = {"_".join(re.findall(r"\w+", key.lower())): values for key, values in columns.items()}
    with replacing(path, CONVERTED, overwrite) as scratch, scratch.open("wb") as file:
        savemat(file, {**named, "rate_hz": rate_hz}, oned_as="column")
        # In place of the time of writing, so that one record gives one file.
        file.seek(0)
        file.write(b"MATLAB 5.0 MAT-file, from mrdamper".ljust(_MAT_TEXT_BYTES))


def write_columns(
    path: str | Path,
    columns: Mapping[str, Floats],
    kind: Kind = TABLE,
    overwrite: bool = False,
) -> None:
    """Write equally long columns as CSV under their headings. NaN and infinity are left empty."""
    # Twelve digits keep a 10 kHz clock exact for days, and drop the noise of a unit conversion.
    row_format = ",".join(["%.12g"] * len(columns)) + "\n"
    length = len(next(iter(columns.values())))
    with (
        replacing(Path(path), kind, overwrite) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file, lineterminator="\n").writerow(columns)
        for start in range(0, length, _ROWS_AT_ONCE):
            rows = np.column_stack(
                [values[start : start + _ROWS_AT_ONCE] for values in columns.values()]
            )
            rows = np.where(np.isfinite(rows), rows, np.nan)
            file.write(((row_format * len(rows)) % tuple(rows.ravel().tolist())).replace("nan", ""))

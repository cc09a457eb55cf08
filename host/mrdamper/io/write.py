"""Writes records and named columns as CSV or as MATLAB files."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.file_kinds import TABLE
from mrdamper.files import CONVERTED, Kind, replacing
from mrdamper.io.read import RecordLike, read_record

_ROWS_AT_ONCE = 20_000
_MAT_TEXT_BYTES = 116


def write_record(path: str | Path, record: RecordLike, *, overwrite: bool = False) -> None:
    """Write a record in the clean layout, or for MATLAB if `path` ends in .mat."""
    record = read_record(record, need_force=False)
    write_table(Path(path), record.columns(), record.rate_hz, overwrite)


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

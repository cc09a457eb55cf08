"""Writes records and named columns as CSV or as MATLAB files."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.files import check_writable, replacing
from mrdamper.records.record import Record

_ROWS_AT_ONCE = 20_000


def clean_columns(record: Record) -> dict[str, Floats]:
    """A record's channels under the headings of the clean layout."""
    columns = {
        "time (s)": record.time_s,
        "displacement (mm)": record.displacement_mm,
        "force (N)": record.force_n if record.has_force else None,
        f"drive ({record.drive_unit})": record.drive,
        "temperature (C)": record.temperature_c,
    }
    return {heading: values for heading, values in columns.items() if values is not None}


def write_record(path: str | Path, record: Record) -> None:
    """Write a record in the clean layout, or for MATLAB if `path` ends in .mat."""
    write_table(Path(path), clean_columns(record), record.rate_hz)


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".txt", ".dat", ".mat"):
        raise InputError(f"{path} must end in .csv for the clean layout, or in .mat for MATLAB.")
    check_writable(path)


def write_table(path: Path, columns: Mapping[str, Floats], rate_hz: float) -> None:
    """Write CSV, or a .mat file in which `force (N)` is the column vector `force_n`."""
    check_table_path(path)
    if path.suffix.lower() != ".mat":
        write_columns(path, columns)
        return
    from scipy.io import savemat

    named = {"_".join(re.findall(r"\w+", key.lower())): values for key, values in columns.items()}
    with replacing(path) as scratch, scratch.open("wb") as file:
        savemat(file, {**named, "rate_hz": rate_hz}, oned_as="column")


def write_columns(path: str | Path, columns: Mapping[str, Floats]) -> None:
    """Write equally long columns as CSV under their headings. NaN and infinity are left empty."""
    # Twelve digits keep a 10 kHz clock exact for days, and drop the noise of a unit conversion.
    row_format = ",".join(["%.12g"] * len(columns)) + "\n"
    length = len(next(iter(columns.values())))
    with replacing(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(columns)
        for start in range(0, length, _ROWS_AT_ONCE):
            rows = np.column_stack(
                [values[start : start + _ROWS_AT_ONCE] for values in columns.values()]
            )
            rows = np.where(np.isfinite(rows), rows, np.nan)
            file.write(((row_format * len(rows)) % tuple(rows.ravel().tolist())).replace("nan", ""))

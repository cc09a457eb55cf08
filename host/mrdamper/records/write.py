"""Writes records and named columns as CSV or as MATLAB files."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.files import replacing

_ROWS_AT_ONCE = 20_000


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

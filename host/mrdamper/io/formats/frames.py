"""A pandas DataFrame, read as a file with the same headings would be."""

from typing import Any

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.raw_table import RawColumn, RawTable, headed_column


def table_of_frame(frame: Any) -> RawTable:
    """Its index counts as a column if it has a name or holds times."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a Record, a path or a DataFrame, not a {type(frame).__name__}.")
    if frame.index.name is not None or frame.index.dtype.kind in "mM":
        frame = frame.reset_index()
    return RawTable(columns=tuple(_column(str(name), series) for name, series in frame.items()))


def _column(heading: str, series: Any) -> RawColumn:
    import pandas as pd

    if series.dtype.kind in "mM":
        return headed_column(heading, series.values)
    numbers = pd.to_numeric(series, errors="coerce")
    return headed_column(heading, numbers.to_numpy(np.float64, na_value=np.nan, copy=True))

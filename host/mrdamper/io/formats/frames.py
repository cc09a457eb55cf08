"""A pandas DataFrame, read as a file with the same headings would be."""

from dataclasses import replace
from typing import Any

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.table import Column, Table, headed_column


def table_of_frame(frame: Any) -> Table:
    """Its index counts as a column if it has a name or holds times."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a Record, a path or a DataFrame, not a {type(frame).__name__}.")
    if frame.index.name is not None or frame.index.dtype.kind in "mM":
        frame = frame.reset_index()
    return Table(columns=tuple(_column(str(name), series) for name, series in frame.items()))


def _column(heading: str, series: Any) -> Column:
    import pandas as pd

    if series.dtype.kind in "mM":
        seconds = (series - series.min()).dt.total_seconds().to_numpy(np.float64)
        return replace(headed_column(heading, seconds, "s"), is_clock=True)
    numbers = pd.to_numeric(series, errors="coerce")
    return headed_column(heading, numbers.to_numpy(np.float64, na_value=np.nan, copy=True))

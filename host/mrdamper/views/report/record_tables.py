"""The conditions of a test, as its records show them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.labels import drive_text, record_names
from mrdamper.records.record import Record
from mrdamper.tables import Table, number_text


def conditions_table(
    records: Sequence[Record], labels: Mapping[str, Sequence[str | None]] | None = None
) -> Table:
    """With a column for each of `labels`, and without those that no record has."""
    named = {"record": record_names(records), **(labels or {})}
    rows = [
        {column: cells[at] for column, cells in named.items()} | _conditions(record)
        for at, record in enumerate(records)
    ]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    cells = [[row[column] or None for column in columns] for row in rows]
    return Table("Records", columns, cells)


def _conditions(record: Record) -> dict[str, object]:
    return {
        "rate (Hz)": float(record.rate_hz),
        "length (s)": len(record) / record.rate_hz,
        "gaps": len(record.gaps),
        "displacement (mm)": _extremes(record.displacement_mm),
        "top speed (mm/s)": number_text(np.abs(record.velocity_mm_s).max()),
        "force (N)": _extremes(record.force_n),
        "drive": _extremes(record.drive, lambda drive: drive_text(drive, record.drive_unit)),
        "temperature (°C)": _extremes(record.temperature_c),
    }


def _extremes(channel: Floats | None, as_text: Callable[[float], str] = number_text) -> str:
    if channel is None:
        return ""
    return " to ".join(dict.fromkeys(map(as_text, (channel.min(), channel.max()))))

"""The conditions of a test, as its records show them."""

from collections.abc import Callable, Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.labels import drive_text, number_text, record_names
from mrdamper.records.record import Record
from mrdamper.report.table import Table


def conditions_table(records: Sequence[Record]) -> Table:
    """Without the columns that no record has."""
    rows = [_conditions(*pair) for pair in zip(record_names(records), records, strict=True)]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    cells = [[row[column] or None for column in columns] for row in rows]
    return Table("Records", columns, cells)


def _conditions(name: str, record: Record) -> dict[str, object]:
    return {
        "record": name,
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

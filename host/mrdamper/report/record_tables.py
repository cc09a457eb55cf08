"""The conditions of a test, as its records show them."""

from collections.abc import Sequence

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
        "drive": _drives(record),
        "temperature (°C)": _extremes(record.temperature_c),
    }


def _extremes(channel: Floats | None) -> str:
    if channel is None:
        return ""
    return " to ".join(dict.fromkeys(map(number_text, (channel.min(), channel.max()))))


def _drives(record: Record) -> str:
    if record.drive is None:
        return ""
    ends = record.drive.min(), record.drive.max()
    return " to ".join(dict.fromkeys(drive_text(end, record.drive_unit) for end in ends))

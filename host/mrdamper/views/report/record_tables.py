"""The conditions of a test, as its records show them."""

from collections.abc import Mapping, Sequence

import numpy as np

from mrdamper.records.labels import drive_text, range_text, record_names
from mrdamper.records.record import Record
from mrdamper.tables import Table, number_text


def conditions_table(records: Sequence[Record], labels: Mapping[str, Sequence[object]]) -> Table:
    """With a column for each of `labels`."""
    rows = list(map(_conditions, records))
    conditions = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return Table.of(
        "Runs, as they were read", {"run": record_names(records), **labels, **conditions}
    )


def _conditions(record: Record) -> dict[str, object]:
    drive, temperature_c = record.drive, record.temperature_c
    ends = () if drive is None else np.quantile(drive, [0.002, 0.998])
    return {
        "rate (Hz)": float(record.rate_hz),
        "clock (s)": range_text(np.round(record.time_s[[0, -1]], 1)) if record.gaps else None,
        "logged (s)": number_text(len(record) / record.rate_hz),
        "gaps": len(record.gaps) or None,
        "displacement (mm)": range_text(record.displacement_mm),
        "force (N)": range_text(record.force_n),
        "drive": " to ".join(dict.fromkeys(drive_text(end, record.drive_unit) for end in ends)),
        "temperature (°C)": None if temperature_c is None else range_text(temperature_c),
    }

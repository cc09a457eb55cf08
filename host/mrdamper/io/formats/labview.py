"""LabVIEW's measurement files: .lvm, which is text with headers of its own, and .tdms."""

import logging
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.io.formats.cells import parse_number
from mrdamper.io.formats.clocks import Clock
from mrdamper.io.formats.grid import Section
from mrdamper.io.table import Column, StatedRate, Table, headed_column
from mrdamper.warning import CodedWarning

# The computer's clock stamps each segment, and wanders by this much without any pause.
_STAMP_JITTER_S = 0.05


def finish_lvm(section: Section) -> Table:
    """Give an .lvm table the units and times that the header of each of its segments states."""
    table = section.finish()
    headers = {at: {row[0]: row for row in rows} for at, rows in section.titles.items()}
    units = [*headers[0].get("Y_Unit_Label", ())[1:], *[""] * len(table.columns)]
    columns = list(table.columns)
    if columns[0].name != "X_Value":
        return table
    for at, column in enumerate(columns):
        if column.name == "X_Value":
            columns[at] = replace(column, unit="s")
        elif unit := units[at - 1]:
            columns[at] = replace(column, name=column.heading, unit=unit)
    columns[0] = replace(columns[0], values=_lvm_times(columns[0], headers))
    return replace(table, columns=tuple(columns))


def _lvm_times(logged: Column, headers: dict[int, dict[str, Any]]) -> Floats:
    time_s = logged.values.copy()
    clock, last_stamp_s = Clock(), np.nan
    last_start = 0
    for start, stop in pairwise([*headers, len(time_s)]):
        field = {key: row[1] for key, row in headers[start].items() if len(row) > 1}
        first_s, step_s = (parse_number(field.get(key, ""), "either") for key in ("X0", "Delta_X"))
        stamp_s = clock.seconds(f"{field.get('Date', '')} {field.get('Time', '')}")
        if not logged.has_numbers:
            time_s[start:stop] = np.nan_to_num(first_s) + step_s * np.arange(stop - start)
        if start and time_s[start] <= time_s[start - 1] and np.isfinite(stamp_s + step_s):
            # Each segment counts from zero, so only the stamps can show a pause.
            next_s = time_s[start - 1] + step_s
            stamped_s = time_s[last_start] + stamp_s - last_stamp_s
            paused = stamped_s - next_s > _STAMP_JITTER_S
            time_s[start:stop] += (stamped_s if paused else next_s) - time_s[start]
        last_start, last_stamp_s = start, stamp_s
    return time_s


def read_tdms(path: Path) -> list[Table]:
    """One table, or one for each group where the groups repeat their channels' names."""
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)
    with path.open("rb") as stream:
        file = TdmsFile.read(stream)
    cut_off = CodedWarning(
        "file-cut-off",
        "the file is cut off in its last segment. If the run was longer, copy it again.",
    )
    warnings = (cut_off,) if file.file_status.incomplete_final_segment else ()
    groups = {
        group.name: tuple(_tdms_column(c) for c in group.channels() if c.dtype.kind in "fiuM")
        for group in file.groups()
    }
    every = tuple(column for columns in groups.values() for column in columns)
    tables = [Table(columns=part, title=name, warnings=warnings) for name, part in groups.items()]
    if len({column.heading for column in every}) == len(every) and len(groups) > 1:
        return [Table(columns=every, warnings=warnings)]
    return tables


def _tdms_column(channel: Any) -> Column:
    values, properties = channel[:], channel.properties
    if values.dtype.kind == "M":
        seconds = (values - values[:1]) / np.timedelta64(1, "s")
        return replace(headed_column(channel.name, seconds, "s"), is_clock=True)
    unit = properties.get("unit_string") or properties.get("NI_UnitDescription")
    column = headed_column(channel.name, values.astype(np.float64), unit)
    step_s = float(properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for a waveform that was given none.
    if step_s > 0 and step_s != 1:
        return replace(column, rate=StatedRate(float(f"{1 / step_s:.12g}"), "wf_increment"))
    return column

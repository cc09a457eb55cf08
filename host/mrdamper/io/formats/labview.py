"""LabVIEW's .lvm files, which are text with headers of their own."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.formats.cells import parse_number
from mrdamper.io.formats.clock_times import Clock
from mrdamper.io.formats.grid import GrowingTable
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate

# The computer's clock stamps each segment, and wanders by this much without any pause.
_STAMP_JITTER_S = 0.05


def finish_lvm(growing: GrowingTable) -> RawTable:
    """Give an .lvm table the units and times that the header of each of its segments states."""
    table = growing.finish()
    headers = {at: {row[0]: row for row in rows} for at, rows in growing.titles.items()}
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
    if sum(column.name == "X_Value" for column in columns) == 1:
        columns = _with_own_clocks(columns, headers)
    return replace(table, columns=tuple(columns))


def _with_own_clocks(
    columns: list[RawColumn], headers: dict[int, dict[str, Any]]
) -> list[RawColumn]:
    """With one column of times, only the header shows a channel that began later or ran slower."""
    first_s, step_s = (
        [parse_number(cell, "either") for cell in headers[0].get(key, ())[1:] if cell]
        for key in ("X0", "Delta_X")
    )
    clocks = list(zip(first_s, step_s, strict=False))
    if len(set(clocks)) < 2 or not (np.isfinite(clocks).all() and min(step_s) > 0):
        return columns
    if len(headers) > 1:
        raise InputError(
            "its channels have clocks of their own, in several segments. Save it with an X column "
            "for each channel, or as TDMS."
        )
    return [
        replace(
            column,
            values=column.values[
                : np.max(np.flatnonzero(np.isfinite(column.values)), initial=0) + 1
            ],
            rate=StatedRate(1 / step, "Delta_X"),
            start_s=first,
        )
        for column, (first, step) in zip(columns, [clocks[0], *clocks], strict=False)
    ]


def _lvm_times(logged: RawColumn, headers: dict[int, dict[str, Any]]) -> Floats:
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

"""LabVIEW's .tdms files."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.io.formats.library_warnings import library_messages
from mrdamper.io.formats.limits import VALUE_BYTES, check_size
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate, headed_column
from mrdamper.warning import CodedWarning

#: LabVIEW's clock starts in 1904, and a time in that year was never set.
_UNSET_UNTIL = np.datetime64("1905")


def read_tdms(path: Path) -> list[RawTable]:
    """One table, or one for each group where the groups repeat their channels' names."""
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.console_handler.setLevel(logging.ERROR)  # Its warnings go into the record's.
    with path.open("rb") as stream:
        file = TdmsFile.read(stream)
    channels = [channel for group in file.groups() for channel in group.channels()]
    check_size(path, VALUE_BYTES * sum(map(len, channels)), unpacked=True)
    stamps = [channel.properties.get("wf_start_time", _UNSET_UNTIL) for channel in channels]
    first = min((stamp for stamp in stamps if _is_set(stamp)), default=None)
    cut_off = CodedWarning(
        "file-cut-off",
        "the file is cut off in its last segment. If the run was longer, copy it again.",
    )
    warnings = (cut_off,) if file.file_status.incomplete_final_segment else ()
    groups = {
        group.name: tuple(filter(None, (_column(channel, first) for channel in group.channels())))
        for group in file.groups()
    }
    every = tuple(column for columns in groups.values() for column in columns)
    tables = [
        RawTable(columns=part, title=name, warnings=warnings) for name, part in groups.items()
    ]
    if len({column.heading for column in every}) == len(every) and len(groups) > 1:
        return [RawTable(columns=every, warnings=warnings)]
    return tables


def _is_set(stamp: object) -> bool:
    return isinstance(stamp, np.datetime64) and bool(stamp > _UNSET_UNTIL)


def _column(channel: Any, first_stamp: np.datetime64 | None) -> RawColumn | None:
    with library_messages() as of_scaling:
        values, properties = channel[:], channel.properties
    if values.dtype.kind not in "fiuM":
        return None
    unit = properties.get("unit_string") or properties.get("NI_UnitDescription")
    column = headed_column(channel.name, values, unit)
    if of_scaling:
        refusal = f"cannot be scaled ({of_scaling[0]}). Export it from LabVIEW already scaled"
        column = replace(column, refusal=refusal)
    step_s = float(properties.get("wf_increment", 0))
    # LabVIEW writes a step of 1 for a waveform that was given none.
    if column.is_clock or not step_s > 0 or step_s == 1:
        return column
    start_s = float(properties.get("wf_start_offset", 0))
    if _is_set(stamp := properties.get("wf_start_time")):
        start_s += (stamp - first_stamp) / np.timedelta64(1, "s")
    return replace(column, rate=StatedRate.of_step(step_s, "wf_increment"), start_s=start_s)

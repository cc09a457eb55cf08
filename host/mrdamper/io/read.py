"""The one reader behind every command."""

import math
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.files import printable
from mrdamper.io.assemble import CHANNEL_ROLES, Choices, assemble, choose_columns
from mrdamper.io.formats.dispatch import is_recording, naming, read_table
from mrdamper.io.formats.frames import table_of_frame
from mrdamper.io.names import DISPLACEMENT, FORCE
from mrdamper.io.options import ReadOptions
from mrdamper.io.stated_levels import with_drive_levels, with_temperature_levels
from mrdamper.io.table import StatedRate, Table, headed_column
from mrdamper.io.timing import check_rate
from mrdamper.messages import option
from mrdamper.records.checks import Remedies, check_record
from mrdamper.records.record import Record
from mrdamper.records.resample import resample

if TYPE_CHECKING:
    import pandas

#: A file's path, or a DataFrame with headings such as a file has.
Source: TypeAlias = "str | PathLike[str] | pandas.DataFrame"
#: What a function takes in place of a record: it reads a source with `read_record`.
RecordLike: TypeAlias = "Record | Source"


def as_record(given: RecordLike, *, need_force: bool = True) -> Record:
    return given if isinstance(given, Record) else read_record(given, need_force=need_force)


def as_records(
    given: "RecordLike | Iterable[RecordLike]", *, need_force: bool = True
) -> list[Record]:
    return [as_record(each, need_force=need_force) for each in _listed(given)]


def _listed(given: Any) -> list[Any]:
    is_one = isinstance(given, Record | str | PathLike) or hasattr(given, "columns")
    return [given] if is_one else list(given)


def read_record(path: Source, *, need_force: bool = True, **options: Unpack[ReadOptions]) -> Record:
    """Read and check a damper's record, from any kind of file that mrdamper knows.

    The record's `notes` say what was chosen, and its `warnings` what looks wrong. Where the file
    leaves a column or a unit open, `InputError` lists the columns and the option to give.
    With `need_force=False`, a file of motion alone is read too.
    """
    return read_records([path], need_force=need_force, **options)[0]


def read_records(
    paths: Iterable[Source], *, need_force: bool = True, **options: Unpack[ReadOptions]
) -> list[Record]:
    """Read several files alike. A list in `drive_level` has a level for each file or each block."""
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(f"{sorted(unknown)} is not among {list(ReadOptions.__annotations__)}")
    check_rate(options.get("rate_hz"), option("rate"))
    check_rate(options.get("resample_hz"), option("resample"))
    loaded = list(mapped(lambda path: _load(path, options, need_force), _listed(paths)))
    records = [record for record, _ in loaded]
    if (levels := options.get("drive_level")) is not None:
        records = with_drive_levels(records, levels)
    if (temperatures := options.get("temperature_level")) is not None:
        records = with_temperature_levels(records, temperatures)
    return [
        _trimmed(record, remedies, options)
        for record, (_, remedies) in zip(records, loaded, strict=True)
    ]


def _load(source: Source, options: ReadOptions, need_force: bool) -> tuple[Record, Remedies]:
    if not isinstance(source, str | PathLike):
        return _assembled(table_of_frame(source), options, need_force, "DataFrame")
    path = Path(source)
    with naming(path):
        if is_recording(path):
            return _load_recording(path, options), Remedies(
                reverse=f"give {option('force', 'force:-1N')}"
            )
        table = read_table(path, sheet=options.get("sheet"), decimal=options.get("decimal"))
        return _assembled(table, options, need_force, printable(path))


def _assembled(
    table: Table, options: ReadOptions, need_force: bool, origin: str
) -> tuple[Record, Remedies]:
    if other := options.get("join"):
        with naming(Path(other)):
            table = table.beside(read_table(Path(other), decimal=options.get("decimal")))
        table = replace(table, notes=(*table.notes, f"joined with {printable(other)}"))
    chosen, timing = choose_columns(table, options, need_force)
    return assemble(table, chosen, timing, origin), _remedies(chosen)


def _load_recording(path: Path, options: ReadOptions) -> Record:
    from mrdamper.board.stream.load import load_record

    record = load_record(path)
    if options.get("time") or options.get("rate_hz") not in (None, record.rate_hz):
        raise InputError(
            f"a recording keeps its own clock, of {record.rate_hz:g} Hz. Leave out "
            f"{option('time')} and {option('rate')}; {option('resample', 'HZ')} changes the rate."
        )
    if options.get("join"):
        raise InputError(
            f"{option('join')} takes no recording. Convert it first, and join the result."
        )
    if not any(options.get(role.name) for role in CHANNEL_ROLES):
        return record
    channels = list(record.clean_columns().items())[1:]
    columns = tuple(headed_column(heading, values) for heading, values in channels)
    table = Table(columns=columns, rate=StatedRate(record.rate_hz, "the recording"))
    chosen = assemble(table, *choose_columns(table, options, need_force=True), record.origin)
    return replace(
        chosen,
        start_s=record.start_s,
        gaps=record.gaps,
        level_starts=record.level_starts,
        notes=record.notes + chosen.notes,
        warnings=record.warnings + chosen.warnings,
    )


def _remedies(chosen: Choices) -> Remedies:
    if FORCE not in chosen:
        return Remedies()
    force = chosen[FORCE]
    remedies = Remedies(reverse=f"give {force.flag(factor=-1)}")
    if DISPLACEMENT not in chosen:
        return remedies
    motion = chosen[DISPLACEMENT]
    flags = (
        replace(motion, label=force.label).flag(),
        replace(force, label=motion.label).flag(),
    )
    return replace(remedies, swap=f"give {' '.join(flags)}")


def _trimmed(record: Record, remedies: Remedies, options: ReadOptions) -> Record:
    if (segment := options.get("segment")) is not None:
        record = _one_block(record, segment)
    span_s = options.get("from_s"), options.get("to_s")
    # The checks come before the filter, which would round off a clipped peak and so hide it.
    kept = _between(record, *span_s)
    warnings = (*record.warnings, *check_record(kept, remedies))
    if (rate_hz := options.get("resample_hz")) is not None:
        kept = _between(resample(record, rate_hz), *span_s)
    return replace(kept, warnings=warnings)


def _one_block(record: Record, number: int) -> Record:
    spans = record.block_spans()
    if not 1 <= number <= len(spans):
        raise InputError(
            f"{record.origin} has {len(spans)} block(s). Give {option('segment')} a number from 1 "
            f"to {len(spans)}, not {number}."
        )
    block = record.cut(spans[number - 1].start, spans[number - 1].stop)
    note = (
        f"{record.origin}: took block {number} of {len(spans)}, which began at "
        f"{block.start_s:g} s. Its time now counts from 0."
    )
    return replace(block, start_s=0.0, notes=(*record.notes, note))


def _between(record: Record, from_s: float | None, to_s: float | None) -> Record:
    if from_s is None and to_s is None:
        return record
    time_s = record.time_s
    limits = np.array([-math.inf if from_s is None else from_s, math.inf if to_s is None else to_s])
    start, stop = np.searchsorted(time_s, limits - 1e-3 / record.rate_hz).tolist()
    if stop - start < 2 or np.isnan(limits).any():
        raise InputError(
            f"{record.origin}: {option('from')} and {option('to')} leave no samples to use. Give "
            f"times from {time_s[0]:g} to {time_s[-1]:g} s, the earlier in {option('from')}."
        )
    return record.cut(start, stop)

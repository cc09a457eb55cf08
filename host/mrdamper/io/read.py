"""The one reader behind every command."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from mrdamper.cores import mapped
from mrdamper.errors import InputError, concerning
from mrdamper.files import printable
from mrdamper.io.alignment import check_rate
from mrdamper.io.assemble import CHANNEL_ROLES, Choices, assemble, choose_columns
from mrdamper.io.formats.dispatch import is_recording, read_table
from mrdamper.io.formats.frames import table_of_frame
from mrdamper.io.names import DISPLACEMENT, FORCE
from mrdamper.io.options import ReadOptions
from mrdamper.io.raw_table import RawTable, StatedRate, headed_column
from mrdamper.io.stated_levels import with_drive_levels, with_temperature_levels
from mrdamper.messages import option
from mrdamper.records.checks import Remedies, find_repeats, record_warnings
from mrdamper.records.corrections import without_delays, without_inertia, without_stretch
from mrdamper.records.fault_finder import find_faults
from mrdamper.records.faults import bridged, with_faults_of
from mrdamper.records.record import Record
from mrdamper.records.resample import resample

if TYPE_CHECKING:
    import pandas

#: What a function takes as a run, and as any number of them. It hands them to `read_records`.
RecordLike: TypeAlias = "Record | str | PathLike[str] | pandas.DataFrame"
RecordsLike: TypeAlias = "RecordLike | Iterable[RecordLike]"

_CORRECTIONS = ("force_delay_s", "drive_delay_s", "moving_mass_kg", "fixture_stiffness_n_mm")


def read_record(
    path: RecordLike, *, need_force: bool = True, **options: Unpack[ReadOptions]
) -> Record:
    """Read and check a damper's record, from any kind of file that mrdamper knows.

    Columns and units are found in the file (docs/files.md). Where it leaves one open, `InputError`
    lists the columns and names the option to give.

    Args:
        path: A file, a DataFrame, or a `Record` to apply the options to.
        need_force: If false, a file of motion alone is read too.
        time, displacement, velocity, force, drive, temperature: That quantity's column, as
            "COLUMN[:UNIT]". COLUMN is a name, a number from 1, or "none". UNIT may have a factor,
            as in "3:-980.665N".
        rate_hz: The sample rate in Hz, for a file with no time.
        resample_hz: Filter the record, and resample it at this rate, in Hz.
        from_s, to_s: Keep only the part between these times, in s.
        segment: Keep only this block of a paused log, counted from 1.
        drive_level: A drive that was not logged, such as "0.5A". A list, such as "0,0.5,1A", has a
            level for each block.
        temperature_level: A temperature that was not logged, such as "40C", or a list likewise.
        lever_arm_mm: For a rotary damper, the radius in mm at which angle and torque are read as
            displacement and force.
        join: A second file, with more channels of the same run.
        sheet: A workbook's sheet, or a TDMS group.
        decimal: "." or ",", where a number such as 1,234 could be either.
        force_delay_s, drive_delay_s: How much later than the displacement each was logged, in s.
        moving_mass_kg: The mass that moves between the load cell and the damper, in kg.
        fixture_stiffness_n_mm: The stiffness of a fixture that stretches inside the measured
            displacement, in N/mm.

    Returns:
        The `Record`, in mm, s and N. Its `notes` say what was chosen, and its `warnings` what looks
        wrong.

    Example:
        >>> record = mrdamper.read_record("run.csv", from_s=1, resample_hz=250)
        >>> len(record), record.drive_unit
        (750, 'V')
    """
    return read_records([path], need_force=need_force, **options)[0]


def read_records(
    paths: RecordsLike, *, need_force: bool = True, **options: Unpack[ReadOptions]
) -> list[Record]:
    """Read and check several records, all with the same options.

    Args:
        paths: Any number of files, DataFrames or `Record`s.
        need_force: If false, files of motion alone are read too.
        options: Keywords of `read_record`. A list in `drive_level` or `temperature_level` has a
            level for each file, or for each block.

    Returns:
        A `Record` for each, in order.

    Example:
        >>> len(mrdamper.read_records(["logs/sine-1Hz-0A.csv", "logs/sine-1Hz-1A.csv"], to_s=2))
        2
    """
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(f"{sorted(unknown)} is not among {list(ReadOptions.__annotations__)}")
    check_rate(options.get("rate_hz"), option("rate"))
    check_rate(options.get("resample_hz"), option("resample"))
    loaded = list(mapped(lambda path: _load(path, options, need_force), sources_in(paths)))
    if not loaded:
        raise InputError("Give at least one record.")
    records = [record for record, _ in loaded]
    if (levels := options.get("drive_level")) is not None:
        records = with_drive_levels(records, levels)
    if (temperatures := options.get("temperature_level")) is not None:
        records = with_temperature_levels(records, temperatures)
    return [
        _prepared(record, remedies, options)
        for record, (_, remedies) in zip(records, loaded, strict=True)
    ]


def sources_in(given: Any) -> list[Any]:
    """A path and a DataFrame can be iterated over, and yet each is one run."""
    is_one = isinstance(given, Record | str | PathLike) or hasattr(given, "columns")
    return [given] if is_one else list(given)


def check_record(record: RecordLike) -> tuple[str, ...]:
    """Look for faults in a record, such as clipping, a reversed sign or too little motion.

    `read_record` does this for every file. Use it on a record that you made from arrays.

    Args:
        record: A `Record`, a file or a DataFrame.

    Returns:
        A warning for each fault, with its remedy and its `code`.

    Example:
        >>> good = mrdamper.read_record("run.csv")
        >>> bad = mrdamper.Record(
        ...     rate_hz=500, displacement_mm=good.displacement_mm, force_n=-good.force_n
        ... )
        >>> [warning.code for warning in mrdamper.check_record(bad)]
        ['sign-reversed']
    """
    return record_warnings(read_record(record, need_force=False), Remedies())


def correct(
    record: RecordLike,
    *,
    force_delay_s: float = 0.0,
    drive_delay_s: float = 0.0,
    moving_mass_kg: float = 0.0,
    fixture_stiffness_n_mm: float | None = None,
) -> Record:
    """Take a rig's known effects out of a record, to leave what the damper itself saw.

    A delay may be negative, or a fraction of a sample. Samples left with no partner are dropped.

    Args:
        record: A `Record`, a file or a DataFrame.
        force_delay_s: How much later than the displacement the force was logged, in s.
        drive_delay_s: How much later than the displacement the drive was logged, in s.
        moving_mass_kg: The mass that moves between the load cell and the damper, in kg.
        fixture_stiffness_n_mm: The stiffness of a fixture that stretches inside the measured
            displacement, in N/mm.

    Returns:
        A corrected copy, with a note of each correction.

    Example:
        >>> len(mrdamper.correct("run.csv", force_delay_s=0.004))
        1998
    """

    def corrected(valid: Record) -> Record:
        measured = without_delays(valid, force_delay_s, drive_delay_s)
        # The fixture carries the force as measured, and the mass moves as measured.
        return without_stretch(
            without_inertia(measured, moving_mass_kg), measured.force_n, fixture_stiffness_n_mm
        )

    return _keeping_faults(read_record(record, need_force=False), corrected)


def _load(
    source: RecordLike, options: ReadOptions, need_force: bool
) -> tuple[Record, Remedies | None]:
    """A record has no remedies, since it is not checked again."""
    if isinstance(source, Record):
        if need_force and not source.has_force:
            raise InputError(
                f"{source.origin} has no force. Name its column with {option('force')}."
            )
        return source, None
    if not isinstance(source, str | PathLike):
        return _assembled(table_of_frame(source), options, need_force, "DataFrame")
    path = Path(source)
    with concerning(path):
        if is_recording(path):
            return _load_recording(path, options), Remedies(
                reverse=f"give {option('force', 'force:-1N')}"
            )
        table = read_table(path, sheet=options.get("sheet"), decimal=options.get("decimal"))
        return _assembled(table, options, need_force, printable(path))


def _assembled(
    table: RawTable, options: ReadOptions, need_force: bool, origin: str
) -> tuple[Record, Remedies]:
    if other := options.get("join"):
        with concerning(Path(other)):
            table = table.beside(read_table(Path(other), decimal=options.get("decimal")))
        table = replace(table, notes=(*table.notes, f"joined with {printable(other)}"))
    chosen, timing = choose_columns(table, options, need_force)
    return assemble(table, chosen, timing, origin), _remedies(chosen)


def _load_recording(path: Path, options: ReadOptions) -> Record:
    from mrdamper.board.stream.to_record import load_record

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
    channels = list(record.columns().items())[1:]
    columns = tuple(headed_column(heading, values) for heading, values in channels)
    table = RawTable(columns=columns, rate=StatedRate(record.rate_hz, "the recording"))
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


def _prepared(record: Record, remedies: Remedies | None, options: ReadOptions) -> Record:
    if (segment := options.get("segment")) is not None:
        record = _one_block(record, segment)
    span_s = options.get("from_s"), options.get("to_s")
    kept, rate_hz = _between(record, *span_s), options.get("resample_hz")
    if remedies:
        kept = replace(kept, warnings=(*kept.warnings, *record_warnings(kept, remedies)))
        if rate_hz is None and (repeated := find_repeats(kept)):
            rate_hz, note = repeated
            record = replace(record, notes=(*record.notes, note))
    if rate_hz is not None:
        resampled = _keeping_faults(record, lambda valid: resample(valid, rate_hz))
        kept = replace(_between(resampled, *span_s), warnings=kept.warnings)
    corrections: dict[str, Any] = {k: v for k, v in options.items() if k in _CORRECTIONS}
    return correct(kept, **corrections) if corrections else kept


def _keeping_faults(record: Record, process: Callable[[Record], Record]) -> Record:
    faults = find_faults(record, quick=not record.has_force)
    return with_faults_of(process(bridged(record, faults)), record, faults)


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

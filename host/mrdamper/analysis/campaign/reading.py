"""Reads a campaign's runs side by side, and names every one that cannot be read."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from mrdamper.analysis.campaign.description import Run
from mrdamper.analysis.campaign.keys import with_keys
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.io.read import read_record
from mrdamper.progress import Progress
from mrdamper.records.labels import counted
from mrdamper.records.record import Record
from mrdamper.warning import coded

_MOST_ERRORS_QUOTED = 3


def read_runs(
    runs: Sequence[Run], need_force: bool, executor: Executor | None, show: Progress
) -> list[Record]:
    records, failed = [], []
    outcomes = mapped(partial(_record_or_reason, need_force=need_force), runs, executor)
    for done, (run, outcome) in enumerate(zip(runs, outcomes, strict=True), 1):
        show(f"Reading {counted(len(runs), 'run')}", done / len(runs))
        if isinstance(outcome, Record):
            records.append(outcome)
        else:
            failed.append((run, outcome))
    if failed:
        lines = [f"{run.where}: {reason}" for run, reason in failed[:_MOST_ERRORS_QUOTED]]
        if others := [run.name for run, _ in failed[_MOST_ERRORS_QUOTED:]]:
            lines.append(f"These cannot be read either: {', '.join(others)}.")
        raise InputError("\n".join(lines))
    return records


def _record_or_reason(run: Run, need_force: bool) -> Record | str:
    try:
        record = _read(run, need_force)
    except InputError as error:
        named = f"{run.name}: " if run.is_matched and run.path.name not in str(error) else ""
        return named + with_keys(error)
    return replace(
        record,
        notes=tuple(map(with_keys, record.notes)),
        warnings=tuple(each.reworded(with_keys(each)) for each in map(coded, record.warnings)),
    )


def _read(run: Run, need_force: bool) -> Record:
    """A list of levels is for the file's blocks; failing that, for a pattern's unbroken files."""
    try:
        return read_record(run.path, need_force=need_force, **run.options)
    except InputError:
        own = {
            name: level
            for name, levels in run.options.items()
            if name.endswith("_level") and (level := _level_of(run, levels))
        }
        if own and "segment" not in run.options:
            record = read_record(run.path, need_force=need_force, **{**run.options, **own})
            if len(record.block_spans()) == 1:
                return record
        raise


def _level_of(run: Run, text: str) -> str | None:
    """The run's entry in a list such as "0,0.5,1A", whose unit may stand once, at the end."""
    levels = [level.strip() for level in text.split(",")]
    if not 1 < len(levels) == run.matches:
        return None
    level, unit = levels[run.place], levels[-1].lstrip("+-.0123456789 ")
    return level + unit if level[-1:].isdigit() else level

"""Drafts a campaign file from a folder: what the files say is filled in, and the rest is marked."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from mrdamper.analysis.campaign.description import UNKNOWN, VERSION
from mrdamper.analysis.campaign.keys import with_keys
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.file_kinds import CAMPAIGN
from mrdamper.files import check_output, replacing
from mrdamper.io.assemble import NeedsFlagsError, assemble, choose_columns
from mrdamper.io.columns import recognise
from mrdamper.io.names import DISPLACEMENT, DRIVE, FORCE, TIME
from mrdamper.io.raw_table import RawTable
from mrdamper.io.read import read_record
from mrdamper.progress import Progress, no_progress
from mrdamper.records.labels import counted, range_text
from mrdamper.records.record import Record
from mrdamper.tables import Result

_NOT_DATA = (".toml", ".html", ".htm", ".md", ".pdf", ".png", ".svg", ".jpg", ".py", ".m", ".nc")
_DRIVE_IN_NAME = re.compile(r"(?<![\d.])(\d+(?:[.x]\d+)?)([AV])(?![A-Za-z])")
_DATE = re.compile(rb"(?<!\d)(\d{1,4}[/.-]\d\d?[/.-]\d{1,4})[ T]+\d\d?:\d\d")
_HEAD = f"""\
# Fill in each value that ends in {UNKNOWN}, and give role = "validate" to the runs to keep back.
version = {VERSION}
title = ""

[about]  # Shown on the data sheet. Any names will do.
# serial = ""

[defaults]  # For every run that does not give its own."""


@dataclass
class DraftRun(Result):
    """`keys` are what the campaign gives this file. One that is no record has a `problem`."""

    file: str
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    comments: list[str] = field(default_factory=list, repr=False)
    problem: str | None = None

    @property
    def to_fill_in(self) -> list[str]:
        return [key for key, value in self.keys.items() if value.endswith(UNKNOWN)]

    def _computed(self) -> dict[str, Any]:
        return {"to_fill_in": self.to_fill_in}


def draft_campaign(
    folder: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    validate: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[DraftRun]:
    """Write a campaign file with a run for each data file in a folder.

    What the files do not say is marked with a ?, for you to fill in.

    Args:
        folder: Holds the data files. Folders inside it are searched too.
        out: The file to write. By default it is campaign.toml in the folder.
        validate: A pattern, such as "*chirp*". The files that match are kept for validation.
        overwrite: Replace whatever file is there, even one that mrdamper did not write.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        An entry for each `file`, with the keys that are left `to_fill_in`, and its `problem` if it
        is no record.

    Example:
        >>> len(mrdamper.draft_campaign("logs", "draft.toml", validate="chirp*"))
        7
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the test files.")
    out = folder / "campaign.toml" if out is None else Path(out)
    check_output(out, CAMPAIGN, overwrite)
    paths = sorted(_data_files(folder))
    if validate and not any(path.match(validate) for path in paths):
        raise InputError(
            f"No file in {folder} matches {validate}. Give a pattern such as '*chirp*'."
        )
    runs = []
    for path, run in zip(
        paths, mapped(lambda path: _drafted(path, out.parent), paths), strict=True
    ):
        if validate and path.match(validate):
            run.keys["role"] = "validate"
        runs.append(run)
        (progress or no_progress)(f"Reading {counted(len(paths), 'file')}", len(runs) / len(paths))
    if all(run.problem for run in runs):
        reason = f" {runs[0].problem}" if runs else " Give the folder that holds the test files."
        raise InputError(f"{folder} holds no record of a damper.{reason}")
    with replacing(out, CAMPAIGN, overwrite) as scratch:
        scratch.write_text("\n".join(_lines(runs)) + "\n", encoding="utf-8", errors="replace")
    return runs


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and path.suffix.lower() not in _NOT_DATA:
            yield path


def _drafted(path: Path, home: Path) -> DraftRun:
    run = DraftRun(
        Path(os.path.relpath(path.parent.resolve() / path.name, home.resolve())).as_posix()
    )
    try:
        record = read_record(path)
    except NeedsFlagsError as error:
        _mark_columns(run, error.table)
        run.comments += with_keys(error).splitlines()[1:]
    except InputError as error:
        run.problem = with_keys(error)
    else:
        run.comments += [
            f"{_timing(record)}; {range_text(record.displacement_mm)} mm, "
            f"{range_text(record.force_n)} N.",
            *(with_keys(text).removeprefix(f"{path}: ") for text in record.warnings),
        ]
        if record.drive is None:
            run.comments.append(_drive_hint(path.stem, len(record.block_spans())))
    if not run.problem:
        with path.open("rb") as file:
            if dated := _DATE.search(file.read(4096)):
                run.keys["day"] = dated[1].decode()
    return run


def _mark_columns(run: DraftRun, table: RawTable) -> None:
    for role in (DISPLACEMENT, FORCE, TIME, DRIVE):
        found = recognise(table, role, table.columns)
        needed = role in (DISPLACEMENT, FORCE) or (role is TIME and not table.rate)
        if len(found) == 1 and (needed or not found[0].unit):
            unit = found[0].unit_text() if found[0].unit else UNKNOWN
            run.keys[role.name] = f"{found[0].label}:{unit}"
        elif needed or (found[1:] and role is DRIVE):
            run.keys[role.name] = UNKNOWN
    if not recognise(table, DRIVE, table.columns):
        blocks = 1
        # Any two channels show the log's pauses.
        channels = [table.label(c) for c in table.columns if c.has_numbers and not c.is_clock]
        with suppress(InputError, IndexError):
            guess = {"displacement": f"{channels[-2]}:mm", "force": f"{channels[-1]}:N"}
            record = assemble(table, *choose_columns(table, guess, True), run.file)  # type: ignore[arg-type]
            run.comments.append(f"{_timing(record)}.")
            blocks = len(record.block_spans())
        run.comments.append(_drive_hint(Path(run.file).stem, blocks))


def _timing(record: Record) -> str:
    blocks = counted(len(record.block_spans()), "block")
    return f"{len(record) / record.rate_hz:.4g} s at {record.rate_hz:g} Hz, in {blocks}"


def _drive_hint(name: str, blocks: int) -> str:
    if blocks == 1 and (named := _DRIVE_IN_NAME.search(name)):
        return f'drive_level = "{named[1].replace("x", ".")}{named[2]}"  # if its name is right'
    return f'drive_level = "{",".join([UNKNOWN] * min(blocks, 20))}"  # unless it is passive'


def _lines(runs: list[DraftRun]) -> Iterator[str]:
    usable = [run for run in runs if not run.problem]
    shared = {
        key: value
        for key, value in usable[0].keys.items()
        if usable[1:] and all(run.keys.get(key) == value for run in usable)
    }
    yield _HEAD
    yield from (_assignment(*pair) for pair in shared.items())
    for run in runs:
        yield ""
        if run.problem:
            yield from _comments([f"Left out: {run.file}", run.problem])
            continue
        yield "[[runs]]"
        own = {key: value for key, value in run.keys.items() if key not in shared}
        yield from (_assignment(*pair) for pair in {"file": run.file, **own}.items())
        yield from _comments(run.comments)


def _assignment(key: str, value: str) -> str:
    """JSON's escapes are TOML's too."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _comments(texts: list[str]) -> Iterator[str]:
    for line in "\n".join(texts).splitlines():
        yield "# " + "".join(letter if letter.isprintable() else " " for letter in line)

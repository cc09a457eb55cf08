"""Tells a file's format from its first bytes, and picks one table from it."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import chardet

from mrdamper.errors import InputError
from mrdamper.files import first_bytes
from mrdamper.io.formats import arrays
from mrdamper.io.formats.cells import Decimal
from mrdamper.io.formats.json_arrays import is_json, read_json_arrays
from mrdamper.io.formats.library_warnings import library_messages, passed_on
from mrdamper.io.formats.limits import check_size
from mrdamper.io.formats.tdms import read_tdms
from mrdamper.io.formats.text import read_text
from mrdamper.io.formats.workbook import read_workbook
from mrdamper.io.names import FORCE
from mrdamper.io.raw_table import RawTable
from mrdamper.messages import option
from mrdamper.warning import CodedWarning

_HDF5 = b"\x89HDF\r\n\x1a\n"
_FORMATS = "delimited text, .lvm, .tdms, .xlsx, .mat, .npz, .json or a recording"
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "cp932", "cp949", "cp1251"),
)
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file. Save it as .xlsx or .csv",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!": "compressed. Unpack it first",
    rb"(?s).*\[\[runs\]\]": (
        "a campaign. Give it alone to fit, predict, cycles, compare, report or bayes; in Python, "
        "open it with read_campaign"
    ),
    rb"# Created by Octave": "in Octave's text format. Save it again with save -v7",
    rb'\s*\{\s*"format"': "a model or another result, not a record. Give a file of measurements",
    rb"<\?xml|<!DOCTYPE|<html": f"markup. Export it as {_FORMATS}",
}


def is_recording(path: Path) -> bool:
    """By its name too, since one whose first sector is damaged can still be read."""
    return first_bytes(path).startswith(b"SQLite format 3\0") or path.suffix.lower() == ".mrd"


def read_table(path: Path, *, sheet: str | None = None, decimal: str | None = None) -> RawTable:
    """The table that `sheet` names, or else the longest that has a force, or the longest."""
    if decimal not in (None, ".", ","):
        raise InputError(f'{option("decimal")} takes "." or ",", not {decimal!r}.')
    mark: Decimal | None = None if decimal is None else "," if decimal == "," else "."
    try:
        tables = [table for table in _read_tables(path, mark) if table.rows]
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Split it into shorter files.") from None
    if not tables:
        raise InputError(
            f"{path} holds no numbers to read: it is empty but for text, blanks or NaN. "
            "Export the data again, as plain numbers or arrays."
        )
    titles = "; ".join(_title(number, table) for number, table in enumerate(tables[:20], 1))
    if sheet is not None:
        named = [table for table in tables if table.title.casefold() == sheet.casefold()]
        numbered = [table for number, table in enumerate(tables, 1) if str(number) == sheet]
        if not named + numbered:
            raise InputError(
                f"{path} has no sheet {sheet!r}. Give {option('sheet')} one of {titles}."
            )
        return max(named or numbered, key=_merit)
    best = max(tables, key=_merit)
    if len(tables) == 1:
        return best
    choice = (
        f"read table {tables.index(best) + 1} of these: {titles}. {option('sheet')} picks another"
    )
    if any(table is not best and table.rows > best.rows / 10 for table in tables):
        return replace(
            best, warnings=(*best.warnings, CodedWarning("several-tables", f"{choice}."))
        )
    return replace(best, notes=(*best.notes, choice))


def _title(number: int, table: RawTable) -> str:
    return f"{number}: {table.title or table.columns[0].heading or 'untitled'} ({table.rows} rows)"


def _merit(table: RawTable) -> tuple[bool, bool, int]:
    has_force = any(FORCE.is_spelled_in(column.name) for column in table.columns)
    return table.rows >= 50, has_force, table.rows


def _read_tables(path: Path, decimal: Decimal | None) -> list[RawTable]:
    start = first_bytes(path)
    check_size(path, path.stat().st_size)
    if not start.strip():
        raise InputError(f"{path} is empty. Export or copy the data again.")
    if binary := _binary_reader(path, start, decimal):
        kind, read = binary
        try:
            with library_messages() as messages:
                tables = read(path)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each library has its own ways to fail on a damaged file.
            raise InputError(
                f"{path} is {kind} that is cut off or damaged ({error}). Copy or save it again."
            ) from error
        return [replace(each, warnings=each.warnings + passed_on(messages)) for each in tables]
    for signature, kind_and_remedy in _NOT_READ.items():
        if re.match(signature, start):
            raise InputError(f"{path} is {kind_and_remedy}.")
    encoding = _encoding(start)
    if not encoding or not start.strip(b"\0"):
        raise InputError(f"{path} is a binary file of an unknown kind. Export it as {_FORMATS}.")
    if is_json(start.decode(encoding, "replace")):
        return read_json_arrays(path, encoding)
    return read_text(path, encoding, decimal)


def _encoding(start: bytes) -> str | None:
    """None for a binary file. Rows of numbers would only drown the headings' few letters."""
    headings = re.sub(rb"(?<=[\r\n])([\t -~]*|[\0\t -@Ee]*)[\r\n]|\0{4,}$", b"", start)
    return chardet.detect(headings, include_encodings=_ENCODINGS)["encoding"]


def _binary_reader(
    path: Path, start: bytes, decimal: Decimal | None
) -> tuple[str, Callable[[Path], list[RawTable]]] | None:
    if start.startswith(b"TDSm"):
        return "a TDMS file", read_tdms
    if _HDF5 in (start[:8], start[512:520]):
        return "a MATLAB 7.3 or HDF5 file", arrays.read_hdf5
    # Version 4 of the MAT format has no signature.
    if (start.startswith(b"MATLAB") or path.suffix.lower() == ".mat") and b"\0" in start:
        return "a MATLAB file", arrays.read_mat
    if start.startswith(b"\x93NUMPY"):
        return "a NumPy file", arrays.read_numpy
    if start.startswith(b"PK\x03\x04"):
        return "a workbook or archive", partial(_read_archive, decimal=decimal)
    return None


def _read_archive(path: Path, decimal: Decimal | None) -> list[RawTable]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if all(member.filename.endswith(".npy") for member in members):
        return arrays.read_numpy(path)
    if not any(member.filename == "xl/workbook.xml" for member in members):
        raise InputError(f"{path} is an archive. Unpack it, or export the data as {_FORMATS}.")
    return read_workbook(path, decimal)

"""Reads one cell of text as a number."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.units import NUMBER, common_unit
from mrdamper.warning import CodedWarning

Decimal = Literal[".", ",", "either"]

_VALUE = re.compile(r"(?:[-+−–(] *)?[.,]?\d[\d\s.,．，:/'’+\-−eEdDTZ)]*(?:[^\W\d_][\w/^°]{0,5})?")
_MISSING = re.compile(r"[-+]?(?:nan|inf|infinity)|n/?a|null|none|#[A-Z/0]+[!?]?|-+", re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[,\s'’]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[.\s'’]\d{3})+(?:,\d*)?"),
}
_WITH_UNIT = re.compile(r"(.*[\d)-])\s*([^\W\d_][\w/^]*|°[CF])")


def looks_like_value(cell: str) -> bool:
    """True for a number, a time, a date or a mark that stands for a missing number."""
    return bool(_VALUE.fullmatch(cell) or _MISSING.fullmatch(cell))


def cut_off(last_line: str) -> CodedWarning:
    return CodedWarning(
        "file-cut-off",
        f"the file is cut off: its last line, {last_line[:60]!r}, is incomplete and was left out. "
        "If the run was longer, copy the file again.",
    )


def find_decimal(cells: Iterable[str]) -> Decimal:
    """The decimal mark of these cells. Refuses if they are all like 1,234."""
    marks: set[Decimal] = set()
    doubtful = None
    for cell in cells:
        found = re.fullmatch(r"[-+−(]?([\d.,\s'’]*)([.,])(\d+)(?:[eE][-+]?\d+)?[-)]?[^\d]*", cell)
        if not found or found[2] in found[1]:
            continue
        if not (re.fullmatch(r"[1-9]\d{0,2}", found[1]) and len(found[3]) == 3):
            marks.add("." if found[2] == "." else ",")
        elif found[2] == ",":
            doubtful = cell
    if doubtful and not marks:
        raise InputError(
            f"the comma in {doubtful} may mark decimals or thousands. Give "
            f"{option('decimal', ',')} or {option('decimal', '.')}"
        )
    return "either" if len(marks) > 1 else next(iter(marks), ".")


def unit_in_cell(cell: str) -> str | None:
    """The unit of `12.5 kN`."""
    found = _WITH_UNIT.fullmatch(cell)
    return found[2] if found and looks_like_value(found[1]) and common_unit(found[2]) else None


def parse_number(cell: str, decimal: Decimal, unit: str | None = None) -> float:
    """The number in a cell, which may end in `unit`, or else NaN."""
    if decimal != "," or "." not in cell:
        try:
            return float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", cell.removesuffix(unit or "")).strip()
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", re.sub("[−–]", "-", text))
    text = re.sub(r"^([-+]) +", r"\1", text)
    text = re.sub(r"(?<=\d)[dD](?=[-+]\d)", "e", text)
    if decimal in _GROUPED and _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    if decimal != ".":
        text = text.replace(",", ".")
    return float(text) if re.fullmatch(NUMBER, text) else math.nan

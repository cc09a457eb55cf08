"""Logs whose every line names its values, as in `t=0.1 x=2.5`, `t:0.1,x:2.5` or JSON lines."""

import math
import re
from array import array
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrdamper.io.formats.cells import cut_off
from mrdamper.io.names import ROLES
from mrdamper.io.raw_table import RawTable, headed_column
from mrdamper.records.units import NUMBER, common_unit

_VALUE = re.compile(rf"""["']? *[:=] *({NUMBER})(?![\d:.]|,\d)""")
_UNIT = re.compile(r" ?([^\W\d][\w/]*|°[CF])\b(?! ?[(\[])")
_LABEL = re.compile(r"[^\W\d][\w./]*(?: [\w./]+)*(?: ?[(\[][^)\]]*[)\]])?$")
_SYMBOLS = {symbol for role in ROLES for symbol in role.symbols}


class _Key(NamedTuple):
    """`repeat` counts the same label earlier in the line."""

    label: str
    unit: str | None
    repeat: int


def names_its_values(head: str) -> bool:
    lines = [line for line in head.split("\n")[:-1][-50:] if line.strip()]
    return len(lines) >= 5 and sum(len(_pairs(line)) > 1 for line in lines) > 0.9 * len(lines)


def read_pairs(lines: Iterable[str]) -> RawTable:
    """A label that a line lacks has NaN there. Lines with fewer than two pairs are remarks."""
    columns: dict[_Key, array[float]] = {}
    rows, last_line = 0, ""
    for line in lines:
        if len(found := _pairs(line)) < 2:
            continue
        for key in found:
            if key not in columns:
                columns[key] = array("d", [math.nan]) * rows
        for key, values in columns.items():
            values.append(found.get(key, math.nan))
        rows, last_line = rows + 1, line
    grid = np.array(list(columns.values()))
    filled = np.isfinite(grid)
    # Where a line end is lost, labels come twice, and no value on that line can be trusted.
    is_run_on = np.array([key.repeat > 0 for key in columns]) & (filled.mean(axis=1) < 0.5)
    grid[:, filled[is_run_on].any(axis=0)] = math.nan
    is_cut = bool((filled[:, -20:-1].all(axis=1) & ~filled[:, -1]).any())
    return RawTable(
        columns=tuple(
            headed_column(key.label, values[: rows - is_cut], key.unit)
            for key, values in zip(columns, grid, strict=True)
            if np.isfinite(values).sum() > 1  # One value is under the stump of a label.
        ),
        warnings=(cut_off(last_line.strip()),) * is_cut,
    )


def _pairs(line: str) -> dict[_Key, float]:
    parts = _VALUE.split(line[:2000].rstrip())
    keys = _keys(tuple(parts[::2]))
    return {key: float(value) for key, value in zip(keys, parts[1::2], strict=True) if key.label}


@lru_cache(maxsize=64)
def _keys(texts: tuple[str, ...]) -> list[_Key]:
    """The text between two values holds the first one's unit, if any, and the second's label."""
    keys: list[_Key] = []
    before = texts[0]
    for place, after in enumerate(texts[1:], 1):
        word = _UNIT.match(after)
        is_label = word and word.end() == len(after) and place < len(texts) - 1
        unit = word if word and not is_label and common_unit(word[1]) else None
        label = _label(before)
        keys.append(_Key(label, unit and unit[1], sum(key.label == label for key in keys)))
        before = after[unit.end() if unit else 0 :]
    return keys


def _label(text: str) -> str:
    """`Front Load` is one label, but in `INFO t` or `rpm F (N)` only the symbol is."""
    label = found[0] if (found := _LABEL.search(text[-100:])) else ""
    symbol = re.fullmatch(r"(.+) ((\w+)(?: ?[(\[].*)?)", label)
    if symbol and symbol[3].lower() in _SYMBOLS:
        return label if any(role.is_spelled_in(symbol[1]) for role in ROLES) else symbol[2]
    return label

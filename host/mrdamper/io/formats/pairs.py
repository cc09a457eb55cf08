"""Logs whose every line names its values, as in `t=0.1 x=2.5`, `t:0.1,x:2.5` or JSON lines."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from mrdamper.io.table import Table, headed_column
from mrdamper.records.units import NUMBER, common_unit

_PAIR = re.compile(
    rf"""([^\W\d][\w.]*(?: ?[(\[][^)\]]*[)\]])?)["']? *[:=] *({NUMBER})(?![\d:.]|,\d)"""
    r"(?: ?([^\W\d][\w/]*)\b(?![\"']? *[:=(\[]))?"
)


def names_its_values(head: str) -> bool:
    lines = [line for line in head.split("\n")[:-1][-50:] if line.strip()]
    return len(lines) >= 5 and sum(len(_pairs(line)) > 1 for line in lines) > 0.9 * len(lines)


def read_pairs(lines: Iterable[str]) -> Table:
    """A name that a line lacks has NaN there. Lines with fewer than two pairs are remarks."""
    columns: dict[tuple[str, str], array[float]] = {}
    rows = 0
    for line in lines:
        pairs = _pairs(line)
        if len(pairs) < 2:
            continue
        found = {(name, unit): float(value) for name, value, unit in pairs}
        for key in found:
            if key not in columns:
                columns[key] = array("d", [math.nan]) * rows
        for key, values in columns.items():
            values.append(found.get(key, math.nan))
        rows += 1
    return Table(
        columns=tuple(
            headed_column(name, np.array(values), unit if common_unit(unit) else None)
            for (name, unit), values in columns.items()
        )
    )


def _pairs(line: str) -> Sequence[tuple[str, str, str]]:
    return _PAIR.findall(line[:2000])

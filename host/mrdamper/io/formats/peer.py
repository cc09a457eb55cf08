"""PEER strong-motion files (.AT2), with either form of their fourth line."""

import re

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.table import StatedRate, Table, headed_column
from mrdamper.records.units import NUMBER

_SIZE_LINES = (
    rf"^.*NPTS\s*=\s*(?P<count>\d+)[\s,]*DT\s*=\s*(?P<step>{NUMBER}).*$",
    rf"^\s*(?P<count>\d+)[\s,]+(?P<step>{NUMBER})[\s,]+NPTS[\s,]+DT.*$",
)


def is_peer(text: str) -> bool:
    return _size_line(text) is not None


def read_peer(text: str, origin: str) -> Table:
    size = _size_line(text)
    assert size
    count, step_s = int(size["count"]), float(size["step"])
    # In fixed-width fields a minus sign can touch the number before it.
    values = np.array(re.findall(NUMBER, text[size.end() :]), dtype=np.float64)
    if len(values) < count or values[count:].any() or step_s <= 0:
        raise InputError(
            f"{origin}: the header promises {count} values {step_s:g} s apart, and the file holds "
            f"{len(values)}. It is cut off or damaged: download it again."
        )
    title = text[: size.start()]
    quantity = re.search(r"(\w+) TIME (?:SERIES|HISTORY)", title, re.IGNORECASE)
    unit = re.search(r"UNITS OF ([\w/^*]+)", title, re.IGNORECASE)
    name = quantity[1].lower() if quantity else "acceleration"
    column = headed_column(name, values[:count], unit[1].lower() if unit else None)
    return Table(columns=(column,), rate=StatedRate(1 / step_s, "DT"))


def _size_line(text: str) -> re.Match[str] | None:
    found = (re.search(line, text[:2000], re.IGNORECASE | re.MULTILINE) for line in _SIZE_LINES)
    return next(filter(None, found), None)

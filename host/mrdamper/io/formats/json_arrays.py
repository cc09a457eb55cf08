"""JSON that holds measurements: named lists, a matrix, or a list of rows with named values."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.formats.cells import parse_number
from mrdamper.io.formats.labelled_lines import names_its_values
from mrdamper.io.formats.limits import LARGEST_DOCUMENT_BYTES, check_size
from mrdamper.io.formats.variables import table_of_variables
from mrdamper.io.raw_table import RawTable

_START = re.compile(r'((//|```).*\n)?\s*(\{\s*"|\[\s*[\[{])')


def is_json(head: str) -> bool:
    """A log with an object on each line is read as text, which forgives a cut-off end."""
    return bool(_START.match(head)) and not names_its_values(head)


def read_json_arrays(path: Path, encoding: str) -> list[RawTable]:
    check_size(path, path.stat().st_size, LARGEST_DOCUMENT_BYTES)
    try:
        found = _arrays(json.loads(path.read_text(encoding, "replace")))
        if isinstance(found, dict) and "columns" in found:  # pandas' "split" layout
            found["colheaders"] = found.pop("columns")
            found.pop("index", None)
        return [table_of_variables(path, found if isinstance(found, dict) else {"data": found})]
    except (json.JSONDecodeError, RecursionError, OverflowError) as error:
        raise InputError(
            f"{path} is JSON that is cut off or damaged ({error}). Save it again, with no comment "
            "or other text around it."
        ) from None


def _arrays(value: Any) -> Any:
    """The same, with each list of numbers as an array. A null or a word is NaN."""
    if isinstance(value, dict) and not (value and all(map(str.isdecimal, value))):
        return {name: _arrays(item) for name, item in value.items()}
    if isinstance(value, dict):  # pandas' default layout numbers the rows
        value = list(value.values())
    if not isinstance(value, list):
        return value
    if len(value) > 1 and all(isinstance(row, dict) for row in value):
        names = dict.fromkeys(name for row in value for name in row)
        if not any(isinstance(cell, list) for cell in value[0].values()):
            return {name: _arrays([row.get(name) for row in value]) for name in names}
    if 2 * sum(isinstance(item, int | float) for item in value) > len(value):
        value = [parse_number(item, ".") if isinstance(item, str) else item for item in value]
    try:
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        return [_arrays(item) for item in value]

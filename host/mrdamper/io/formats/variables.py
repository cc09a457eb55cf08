"""Makes a table of named arrays, with the labels, units and rate that are kept beside them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.io.formats.limits import VALUE_BYTES, check_size
from mrdamper.io.formats.stated_rate import rate_from_value
from mrdamper.io.raw_table import RawColumn, RawTable, headed_column

_WIDEST_MATRIX = 256


def table_of_variables(path: Path, variables: Mapping[str, Any]) -> RawTable:
    arrays = dict(_flatten(variables.items()))
    texts = {
        name.lower(): str(a) for name, a in arrays.items() if a.dtype.kind == "U" and a.ndim == 0
    }
    numbers = {name: array for name, array in arrays.items() if array.dtype.kind in "fiu"}
    check_size(path, VALUE_BYTES * sum(array.size for array in numbers.values()), unpacked=True)
    texts = {f"{name}_unit".lower(): "s" for name in _simulink_times(numbers)} | texts
    rates = (
        rate_from_value(name.rsplit(".", 1)[-1], float(array), "Hz" if name == "rate" else None)
        for name, array in numbers.items()
        if array.ndim == 0
    )
    columns = (column for name, array in numbers.items() for column in _columns(name, array, texts))
    return RawTable(columns=tuple(columns), rate=next(filter(None, rates), None))


def _simulink_times(names: Collection[str]) -> list[str]:
    """Simulink's clock is in seconds: `tout`, and the `time` beside a scope's `signals`."""
    scopes = {name.partition("signals.")[0] for name in names if ".signals." in f".{name}"}
    times = {f"{scope}time" for scope in scopes}
    return [name for name in names if name in times or name.rpartition(".")[2] == "tout"]


def _flatten(items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Every array inside structures and cells, under a dotted name."""
    for name, value in items:
        inner: Iterable[tuple[Any, Any]]
        if isinstance(value, Mapping):
            inner = value.items()
        elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            inner = enumerate(value if isinstance(value, list) else value.flat, 1)
        elif isinstance(value, np.ndarray) and value.dtype.names:
            inner = ((field, value[field]) for field in value.dtype.names)
        else:
            yield name, np.squeeze(np.asarray(value))
            continue
        yield from _flatten((f"{name}.{key}", item) for key, item in inner)


def _beside(name: str, words: str, texts: Mapping[str, str]) -> str | None:
    """The text of `force_unit` for `force`, `force.unit` for `force.values`, and the like."""
    parent, _, field = name.rpartition(".")
    stems = [f"{name}_", f"{name.removesuffix('_Data')}_Header."]
    stems += [f"{parent}."] if field.lower() in ("values", "value", "data") else []
    return next(
        filter(None, (texts.get(f"{s}{w}".lower()) for s in stems for w in words.split())), None
    )


def _columns(name: str, array: Any, texts: Mapping[str, str]) -> Iterator[RawColumn]:
    unit = _beside(name, "unit units", texts)
    if array.ndim == 1 and len(array) > 1:
        label = _beside(name, "label name signalname", texts) or name
        column = headed_column(label, array, unit)
        yield replace(column, heading=name)
    elif array.ndim == 2 and min(array.shape) <= _WIDEST_MATRIX:
        for number, values in enumerate(array.T if len(array) >= array.shape[1] else array, 1):
            # MATLAB's importdata keeps the header of `data` in `colheaders`.
            header = texts.get(f"{name[:-4]}colheaders.{number}".lower())
            label = header if header and name.endswith("data") else name
            column = headed_column(label, values.copy(), unit)
            own_name = column.name if label else f"{column.name}.{number}"
            yield replace(column, heading=f"{name}.{number}", name=own_name)

"""Files of named arrays: MATLAB's .mat of any version, HDF5, and NumPy's .npz and .npy."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.io.formats.stated_rate import rate_from_value
from mrdamper.io.table import Column, Table, headed_column

_WIDEST_MATRIX = 256


def read_mat(path: Path) -> list[Table]:
    from scipy.io import loadmat

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # MATLAB's own objects draw warnings, and are skipped.
        variables = loadmat(file, simplify_cells=True)
    return [_table({name: value for name, value in variables.items() if name[:2] != "__"})]


def read_hdf5(path: Path) -> list[Table]:
    """MATLAB 7.3 files are HDF5."""
    import h5py

    variables: dict[str, Any] = {}

    def keep(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#"):
            return
        name = name.replace("/", ".")
        if item.attrs.get("MATLAB_class") in (b"char", "char"):
            variables[name] = "".join(map(chr, item[()].ravel()))
        elif "MATLAB_empty" not in item.attrs and "MATLAB_object_decode" not in item.attrs:
            variables[name] = item[()]
            unit = item.attrs.get("unit", item.attrs.get("units"))
            variables[f"{name}_unit"] = unit.decode() if isinstance(unit, bytes) else unit

    with h5py.File(path, "r") as file:
        file.visititems(keep)
    return [_table(variables)]


def read_numpy(path: Path) -> list[Table]:
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return [_table({"data": loaded})]
        variables = {}
        for name in loaded.files:
            try:
                variables[name] = loaded[name]
            except ValueError as error:
                # Unpickling could run any code, so arrays of objects are passed over.
                if "pickle" not in str(error):
                    raise
    return [_table(variables)]


def _table(variables: Mapping[str, Any]) -> Table:
    arrays = dict(_flatten(variables.items()))
    texts = {
        name.lower(): str(a) for name, a in arrays.items() if a.dtype.kind == "U" and a.ndim == 0
    }
    numbers = {name: array for name, array in arrays.items() if array.dtype.kind in "fiu"}
    rates = (
        rate_from_value(name.rsplit(".", 1)[-1], float(array), "Hz" if name == "rate" else None)
        for name, array in numbers.items()
        if array.ndim == 0
    )
    columns = (column for name, array in numbers.items() for column in _columns(name, array, texts))
    return Table(columns=tuple(columns), rate=next(filter(None, rates), None))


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


def _columns(name: str, array: Any, texts: Mapping[str, str]) -> Iterator[Column]:
    unit = _beside(name, "unit units", texts)
    if array.ndim == 1 and len(array) > 1:
        label = _beside(name, "label name signalname", texts) or name
        column = headed_column(label, array.astype(np.float64, copy=False), unit)
        yield replace(column, heading=name)
    elif array.ndim == 2 and min(array.shape) <= _WIDEST_MATRIX:
        for number, values in enumerate(array.T if len(array) >= array.shape[1] else array, 1):
            # MATLAB's importdata keeps the header of `data` in `colheaders`.
            header = texts.get(f"{name[:-4]}colheaders.{number}".lower())
            label = header if header and name.endswith("data") else name
            column = headed_column(label, values.astype(np.float64), unit)
            own_name = column.name if label else f"{column.name}.{number}"
            yield replace(column, heading=f"{name}.{number}", name=own_name)

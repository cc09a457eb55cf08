"""A structure from the user's own matrices, written out or in MAT, Matrix Market or NumPy files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.files import protect
from mrdamper.io.formats.arrays import check_datasets, check_mat, check_numpy
from mrdamper.io.formats.limits import check_size
from mrdamper.structures.system.structure import Assembly, numbered_row
from mrdamper.structures.system.table import Number, TomlTable, look_up

MOST_ROWS = 1_000_000

_ENTRY_BYTES = 16  # a value, its row and its column
_SOURCE = re.compile(r"(.+\.(mat|npz|npy|mtx|mtx\.gz|mm))(?::(.+))?", re.IGNORECASE)

#: Its rows, or the file that holds it.
Matrix = str | list[list[Number]]


class _Matrices(TomlTable):
    remedy = 'Give each matrix as a list of rows, or name its file: "K.mtx" or "model.mat:K".'

    mass: Matrix
    substructures: dict[str, Matrix] = msgspec.field(default_factory=dict)
    stiffness: Matrix | None = None


def assemble_matrices(values: object, folder: Path) -> Assembly:
    table = _Matrices.of(values, "matrices")
    mass = symmetric_matrix("mass", table.mass, folder, None)
    size = mass.shape[0]
    parts = {
        name: symmetric_matrix(name, given, folder, size)
        for name, given in table.substructures.items()
    }
    if table.stiffness is not None:
        stiffness = symmetric_matrix("stiffness", table.stiffness, folder, size)
    else:
        stiffness = sum(parts.values(), sparse.csr_array((size, size)))

    def influence(given: Any) -> Floats:
        vector = np.array(given) if isinstance(given, list) else _read(given, folder).toarray()
        if vector.size != size:
            raise InputError(f"ground has {vector.size} values. Give one for each of {size} rows.")
        return vector.ravel()

    return Assembly(
        mass=mass,
        stiffness=stiffness,
        parts=parts,
        locate=lambda row: numbered_row(row, size, "row"),
        influence=influence,
    )


def symmetric_matrix(key: str, given: Matrix, folder: Path, size: int | None) -> sparse.csr_array:
    if isinstance(given, str):
        source, matrix = given, _read(given, folder)
    elif given and all(len(row) == len(given) for row in given):
        source, matrix = key, sparse.csr_array(np.array(given))
    else:
        raise InputError(f"{key} is not square. Give each row as many numbers as there are rows.")
    size = size or max(matrix.shape)
    if matrix.shape != (size, size):
        rows, columns = matrix.shape
        raise InputError(f"{source} is {rows} by {columns}. Each matrix must be {size} by {size}.")
    if abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max():
        raise InputError(f"{source} is not symmetric. If it holds one triangle, add the other.")
    if matrix.diagonal().min() < -1e-9 * abs(matrix).max():
        raise InputError(f"{source} has a negative entry on its diagonal. Check its sign.")
    return sparse.csr_array((matrix + matrix.T) / 2)


def _read(source: str, folder: Path) -> sparse.csr_array:
    named = _SOURCE.fullmatch(source)
    if not named:
        raise InputError(f"{source!r} names no matrix. {_Matrices.remedy}")
    path, variable = folder / named[1], named[3]
    if not path.is_file():
        raise InputError(f"{path} does not exist. Paths start from the TOML file's folder.")
    protect(path)
    try:
        found = _variables(path, named[2].lower())
    except InputError:
        raise
    except Exception as error:  # each format's reader has errors of its own
        raise InputError(f"{path} cannot be read ({error}). Save it again.") from error
    if variable is None and len(found) != 1:
        raise InputError(f'{path} holds {", ".join(found)}. Name one, as in "{source}:K".')
    value = look_up(found, variable or next(iter(found)), f"variable in {path.name} called")
    if value.dtype.kind not in "fiub" or value.ndim > 2 or 0 in value.shape:
        raise InputError(f"{source} is not a matrix of real numbers. Name one that is.")
    _check_rows(source, value.shape)
    matrix = sparse.csr_array(value if value.ndim == 2 else np.atleast_2d(value), dtype=np.float64)
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{source} holds NaN or infinity. Export it again.")
    return matrix


def _variables(path: Path, kind: str) -> dict[str, Any]:
    from scipy import io

    if kind == "mat":
        if io.matlab.matfile_version(path)[0] == 2:
            return _hdf5_variables(path)
        check_mat(path)
        return {name: value for name, value in io.loadmat(path).items() if name[:2] != "__"}
    if kind in ("npy", "npz"):
        check_numpy(path)
    if kind == "npy":
        return {path.stem: np.load(path)}
    if kind == "npz":
        with np.load(path) as arrays:
            if "format" in arrays and "shape" in arrays:
                return {path.stem: sparse.load_npz(path)}
            return dict(arrays)
    *shape, entries = io.mminfo(path)[:3]
    _check_rows(path.name, shape)
    check_size(path, entries * _ENTRY_BYTES, unpacked=True)
    return {path.stem: io.mmread(path)}


def _check_rows(source: str, shape: Sequence[int]) -> None:
    if (rows := max(shape, default=0)) > MOST_ROWS:
        raise InputError(
            f"{source} has {rows:,} rows, over the limit of {MOST_ROWS:,}. Condense it."
        )


def _hdf5_variables(path: Path) -> dict[str, Any]:
    """MAT 7.3 keeps a full matrix transposed, and a sparse one as compressed columns."""
    import h5py

    found = {}
    with h5py.File(path) as file:
        items: list[Any] = []
        file.visititems(lambda name, item: items.append(item))
        check_datasets(path, [item for item in items if isinstance(item, h5py.Dataset)])
        for name, item in file.items():
            if isinstance(item, h5py.Dataset):
                found[name] = np.asarray(item).T
            elif "MATLAB_sparse" in item.attrs and "data" in item:
                shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
                arrays = tuple(item[key][:] for key in ("data", "ir", "jc"))
                found[name] = sparse.csc_array(arrays, shape=shape)
    return found

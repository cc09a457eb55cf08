"""Files of named arrays: MATLAB's .mat of any version, HDF5, and NumPy's .npz and .npy."""

import math
import os
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from mrdamper.io.formats.limits import VALUE_BYTES, check_size
from mrdamper.io.formats.variables import table_of_variables
from mrdamper.io.raw_table import RawTable

_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED = 15
_OBJECT_BYTES = 100


def read_mat(path: Path) -> list[RawTable]:
    from scipy.io import loadmat

    check_mat(path)
    with path.open("rb") as file:
        variables = loadmat(file, simplify_cells=True)
    return [table_of_variables(path, {k: v for k, v in variables.items() if k[:2] != "__"})]


def check_mat(path: Path) -> None:
    from scipy.io import whosmat

    with path.open("rb") as file:
        # A structure's shape hides its fields, and a matrix may be stored as small integers.
        check_size(path, sum(_unpacked_bytes(file)), unpacked=True)
        values = sum(math.prod(shape) for _, shape, kind in whosmat(file) if kind != "sparse")
        check_size(path, values * VALUE_BYTES, unpacked=True)


def _unpacked_bytes(file: IO[bytes]) -> Iterator[int]:
    """Each variable of a version 5 to 7 file begins with its type and its size."""
    header = file.read(_MAT_HEADER_BYTES)
    if not header.startswith(b"MATLAB"):
        return
    tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
    while len(start := file.read(tag.size)) == tag.size:
        kind, size = tag.unpack(start)
        packed = file.read(min(size, 4096))
        if kind == _MAT_COMPRESSED:
            yield tag.unpack(zlib.decompressobj().decompress(packed, tag.size))[1]
        file.seek(size - len(packed), os.SEEK_CUR)


def read_hdf5(path: Path) -> list[RawTable]:
    """MATLAB 7.3 files are HDF5."""
    import h5py

    datasets: dict[str, Any] = {}
    variables: dict[str, Any] = {}

    def find(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):
            datasets[name.replace("/", ".")] = item

    with h5py.File(path, "r") as file:
        file.visititems(find)
        check_datasets(path, datasets.values())
        for name, item in datasets.items():
            if item.attrs.get("MATLAB_class") in (b"char", "char"):
                variables[name] = "".join(map(chr, item[()].ravel()))
            elif "MATLAB_empty" not in item.attrs and "MATLAB_object_decode" not in item.attrs:
                variables[name] = item[()]
                unit = item.attrs.get("unit", item.attrs.get("units"))
                variables[f"{name}_unit"] = unit.decode() if isinstance(unit, bytes) else unit
    return [table_of_variables(path, variables)]


def check_datasets(path: Path, datasets: Iterable[Any]) -> None:
    check_size(path, sum(map(_dataset_bytes, datasets)), unpacked=True)


def _dataset_bytes(dataset: Any) -> int:
    """A chunk is unpacked whole, however little of it is used."""
    return _loaded_bytes(max(dataset.size or 0, math.prod(dataset.chunks or [0])), dataset.dtype)


def check_numpy(path: Path) -> None:
    with path.open("rb") as file:
        members: Iterable[IO[bytes]] = [file]
        if file.read(2) == b"PK":
            archive = zipfile.ZipFile(file)
            members = map(archive.open, archive.namelist())
        check_size(path, sum(map(_npy_bytes, members)), unpacked=True)


def read_numpy(path: Path) -> list[RawTable]:
    check_numpy(path)
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            file.seek(0)
            return [table_of_variables(path, {"data": np.load(file, allow_pickle=False)})]
        file.seek(0)
        archive = np.load(file, allow_pickle=False)
        variables = {}
        for name in archive.files:
            try:
                variables[name] = archive[name]
            except ValueError as error:
                # Unpickling could run any code, so arrays of objects are passed over.
                if "pickle" not in str(error):
                    raise
    return [table_of_variables(path, variables)]


def _npy_bytes(file: IO[bytes]) -> int:
    npy: Any = np.lib.format
    file.seek(0)
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return _loaded_bytes(math.prod(shape), dtype)


def _loaded_bytes(count: int, dtype: np.dtype[Any]) -> int:
    fields = len(dtype.names or [None])
    return count * (_OBJECT_BYTES if dtype.hasobject else max(dtype.itemsize, fields * VALUE_BYTES))

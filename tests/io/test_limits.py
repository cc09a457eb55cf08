"""A small file that would expand past the limit is refused before it is loaded."""

import struct
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from mrdamper import InputError, read_record
from mrdamper.io.formats import limits


def hdf5(path):
    with h5py.File(path, "w") as file:
        for name in ("time", "displacement", "force"):
            file.create_dataset(name, (200_000_000,), "f8", chunks=True, compression="gzip")


def npy(file):
    header = {"descr": "|i1", "fortran_order": False, "shape": (300_000_000,)}
    np.lib.format.write_array_header_1_0(file, header)


def npz(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("force.npy", "w") as file:
        npy(file)


def mat(path):
    """A structure's head, which is all that may be read, saying that 3 GB follow."""
    savemat(path, {"run": {"force": np.zeros(9)}})
    header, variable = path.read_bytes()[:128], path.read_bytes()[136:]
    packed = zlib.compress(struct.pack("<II", 14, 3_000_000_000) + variable)
    path.write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)


def workbook(path):
    openpyxl.Workbook().save(path)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(limits.LARGEST_DOCUMENT_BYTES // 10**6 + 1):
            part.write(b" " * 10**6)


@pytest.mark.parametrize(
    ("name", "make"), [("a.h5", hdf5), ("a.npz", npz), ("a.mat", mat), ("a.xlsx", workbook)]
)
def test_it_is_measured_first(tmp_path, name, make):
    make(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"too large: .* once unpacked, where the limit"):
            read_record(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()

"""TOML files and users' own matrices: what they build, and what they refuse."""

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from mrdamper.errors import InputError
from mrdamper.structures.dynamics.response import structure_response
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.system.modes import natural_frequencies_hz
from tests.cases.structures import TWO_STOREYS
from tests.needs import ROOT

SHEAR = (ROOT / "examples" / "shear-building.toml").read_text(encoding="utf-8")
ARRAYS = {
    "M": np.eye(2),
    "K1": np.array([[1000.0, 0], [0, 0]]),
    "K2": np.array([[1000.0, -1000], [-1000, 1000]]),
}
MATRICES = """
modes = 2
damping = 0.02
ground = [1, 1]
sensors = {{ a = 1, b = 2 }}
matrices.mass = "{M}"
matrices.substructures = {{ low = "{K1}", high = "{K2}" }}
factors.a = {{ scales = "low", loguniform = [0.1, 10] }}
factors.b = {{ scales = "high", lognormal = [0, 0.3] }}
"""
CANTILEVER = """
modes = 3
damping = 0.01
ground = "y"
sensors.tip = "tip:y"
factors.e = { scales = "beam", uniform = [0.5, 2] }
[frame]
fixed = ["root"]
nodes = { root = [0, 0, 0], tip = [2, 0, 0] }
added_mass_kg.tip = 10
members.beam = { section = "flat", ends = [["root", "tip"]] }
[frame.sections.flat]
young_pa = 2e11
shear_pa = 8e10
density_kg_m3 = 0
area_m2 = 1e-3
iy_m4 = 1e-8
iz_m4 = 4e-8
j_m4 = 2e-8
"""


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "structure.toml").write_bytes(text.encode(encoding))
        return load_structure(tmp_path / "structure.toml")

    return written


def as_mat(folder):
    io.savemat(folder / "m.mat", ARRAYS | {"K2": sparse.csc_array(ARRAYS["K2"])})
    return "m.mat:{}"


def as_mat_73(folder):
    with h5py.File(folder / "m.mat", "w", userblock_size=512) as file:
        file["M"], file["K1"] = ARRAYS["M"], ARRAYS["K1"]
        packed, group = sparse.csc_array(ARRAYS["K2"]), file.create_group("K2")
        group.attrs["MATLAB_sparse"] = np.uint64(2)
        group["data"] = packed.data
        group["ir"], group["jc"] = packed.indices.astype("u8"), packed.indptr.astype("u8")
    with (folder / "m.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "m.mat:{}"


def as_npz(folder):
    np.savez(folder / "m.npz", **ARRAYS)
    return "m.npz:{}"


def as_sparse_npz(folder):
    for name, array in ARRAYS.items():
        sparse.save_npz(folder / f"{name}.npz", sparse.csr_array(array))
    return "{}.npz"


def as_matrix_market(folder):
    for name, array in ARRAYS.items():
        io.mmwrite(folder / f"{name}.mtx", sparse.coo_array(array), symmetry="symmetric")
    return "{}.mtx"


@pytest.mark.parametrize("save", [as_mat, as_mat_73, as_npz, as_sparse_npz, as_matrix_market])
def test_own_matrices_give_the_shear_building(tmp_path, load, save):
    source = save(tmp_path)
    structure = load(MATRICES.format(**{name: source.format(name) for name in ARRAYS}))
    found, expected = (
        structure_response(each, el_centro(), [0.8, 1.3])
        for each in (structure, TWO_STOREYS.structure())
    )
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"K2": np.triu(ARRAYS["K2"])}, "not symmetric"),
        ({"K2": np.eye(3)}, "must be 2 by 2"),
        ({"K1": -ARRAYS["K1"]}, "negative entry"),
        ({"K1": 0 * ARRAYS["K1"]}, "mechanism"),
        ({"M": np.full((2, 2), np.nan)}, "NaN"),
        ({"M": np.array([[1.0, 2], [2, 1]])}, "mass matrix"),
        ({"M": np.array([["a"]])}, "real numbers"),
    ],
)
def test_bad_matrices_are_refused(tmp_path, load, changed, message):
    np.savez(tmp_path / "m.npz", **ARRAYS | changed)
    with pytest.raises(InputError, match=message):
        load(MATRICES.format(**{name: f"m.npz:{name}" for name in ARRAYS}))


def test_a_large_sparse_chain_has_its_closed_form_frequencies(tmp_path, load):
    size = 800
    drifts = sparse.eye_array(size) - sparse.eye_array(size, k=-1)
    sparse.save_npz(tmp_path / "K.npz", sparse.csr_array(1e6 * drifts.T @ drifts))
    sparse.save_npz(tmp_path / "M.npz", sparse.csr_array(sparse.eye_array(size)))
    structure = load("""
        modes = 3
        damping = 0.02
        forces.push = 800
        sensors.top = 800
        matrices = { mass = "M.npz", substructures.all = "K.npz" }
        factors.k = { scales = "all", uniform = [0.5, 1.5] }
    """)
    expected = 1000 * np.sin(np.array([1, 3, 5]) * np.pi / (4 * size + 2)) / np.pi
    assert natural_frequencies_hz(structure) == pytest.approx(expected)


def test_a_cantilever_bends_about_each_axis_and_stretches(load):
    stiffnesses = 1.5 * 2e11 * np.array([3 * 1e-8 / 2**3, 3 * 4e-8 / 2**3, 1e-3 / 2])
    expected = np.sqrt(stiffnesses / 10) / (2 * np.pi)
    assert natural_frequencies_hz(load(CANTILEVER), [1.5]) == pytest.approx(expected)


def test_a_file_saved_by_notepad_opens(load):
    assert list(load(SHEAR.replace("\n", "\r\n"), "utf-8-sig").priors) == ["theta1", "theta2"]


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (SHEAR, "[1000, 1000]", "[1000, 0]", "mechanism"),
        (SHEAR, "[1000, 1000]", "[1000]", "has 1 numbers. Give 2"),
        (SHEAR, "[1, 1]", '[1, "1"]', "finite numbers"),
        (SHEAR, "version = 1", "version = 3", "Upgrade"),
        (SHEAR, "damping = 0.02", "damping = 2", "For 2%, write 0.02"),
        (SHEAR, "damping", "dampng", "Did you mean damping"),
        (SHEAR, "modes = 2", "modes = 3", "2 degrees of freedom have mass"),
        (SHEAR, "modes = 2", "modes =", "not TOML"),
        (SHEAR, '"storey 2" = 2', '"storey 2" = 0', "from 1 to 2"),
        (SHEAR, "scales = [2]", "scales = [1]", "scaled twice"),
        (SHEAR, "[0.5, 1.5]", "[0, 1.5]", "0 < low < high"),
        (SHEAR, 'ground = "x"', "", "say what shakes it"),
        (CANTILEVER, "fixed =", "pinned =", "mechanism"),
        (CANTILEVER, "tip = [2, 0, 0]", "tip = [2, 0, 0], loose = [1, 1, 1]", "mechanism"),
        (CANTILEVER, "tip = [2, 0, 0]", "tip = [0, 0, 0]", "no length"),
        (CANTILEVER, '"tip:y"', '"root:y"', "held by a support"),
        (CANTILEVER, '"tip:y"', '"top:y"', "no node 'top'"),
    ],
    ids=lambda value: value[:12].strip(),
)
def test_slips_are_named(load, text, old, new, message):
    with pytest.raises(InputError, match=message):
        load(text.replace(old, new))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHEAR.replace("version = 1", 'version = "1"'), "whole number with no quotes"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        (SHEAR.replace("[1, 1]", str([1] * 5001)), "takes up to 5000"),
    ],
    ids=["quoted version", "nested", "too tall"],
)
def test_what_is_past_a_limit_gets_one_true_sentence(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_the_tallest_shear_building_has_its_closed_form_frequencies(load):
    size = 5000
    text = SHEAR.replace("[1, 1]", str([1] * size)).replace("[1000, 1000]", str([1e6] * size))
    structure = load(text.replace("scales = [2]", f"scales = {list(range(2, size + 1))}"))
    expected = 2000 * np.sin(np.array([1, 3]) * np.pi / (4 * size + 2)) / np.pi
    assert natural_frequencies_hz(structure, [4, 4]) == pytest.approx(expected)


def as_huge_mat_73(folder):
    source = as_mat_73(folder)
    with h5py.File(folder / "m.mat", "a") as file:
        file.create_dataset("spare", (10**5, 10**5), "f8", chunks=True)
    return source.format("M")


def as_huge_npy(folder):
    with (folder / "m.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5)}
        np.lib.format.write_array_header_1_0(file, header)
    return "m.npy"


def as_huge_matrix_market(folder):
    heading = "%%MatrixMarket matrix coordinate real general"
    (folder / "m.mtx").write_text(f"{heading}\n{10**9} {10**9} 1\n1 1 1\n")
    return "m.mtx"


@pytest.mark.parametrize("save", [as_huge_mat_73, as_huge_npy, as_huge_matrix_market])
def test_a_huge_matrix_is_refused_before_it_is_loaded(tmp_path, load, save):
    with pytest.raises(InputError, match="limit"):
        load(MATRICES.format(**dict.fromkeys(ARRAYS, save(tmp_path))))

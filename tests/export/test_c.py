import ctypes

import numpy as np
import pytest

from mrdamper.export.export import export_model
from mrdamper.models.registry import all_models
from tests.export.dampers import (
    STRICT,
    damper,
    in_full,
    measured,
    run,
    shares_of_peak,
    write_vectors,
)


def build_check(folder):
    run(folder, "gcc", *STRICT, "-O1", "mr_damper.c", "mr_damper_check.c", "-lm", "-o", "check")
    return folder / "check"


@pytest.mark.parametrize("name", all_models())
def test_it_matches_predict_on_a_measured_record(tmp_path, data, name):
    model = in_full(name)
    export_model(model, tmp_path, "c", damper_only=False)
    write_vectors(tmp_path / "dyke.csv", model, measured(data))
    check = build_check(tmp_path)
    shares = shares_of_peak(run(tmp_path, check).stdout + run(tmp_path, check, "dyke.csv").stdout)
    assert len(shares) == 2
    assert max(shares) < 1e-8


def test_the_check_fails_on_a_wrong_force_and_on_a_damaged_file(tmp_path):
    export_model(damper("dahl"), tmp_path, "c")
    check = build_check(tmp_path)
    rows = np.loadtxt(tmp_path / "mr_damper_vectors.csv", delimiter=",", skiprows=1)
    rows[700, 4] += 0.0011 * np.abs(rows[:, 4]).max()
    np.savetxt(tmp_path / "wrong.csv", rows, delimiter=",", header="t")
    np.savetxt(tmp_path / "damaged.csv", rows[:500], delimiter=",", header="t", footer="oops")
    for file in ("wrong.csv", "damaged.csv"):
        done = run(tmp_path, check, file, check=False)
        assert (done.returncode, done.stdout[:6]) == (1, "FAILED")


def test_it_links_to_nothing_but_mathematics_and_keeps_no_state_of_its_own(tmp_path):
    export_model(damper("series"), tmp_path, "c")
    run(tmp_path, "gcc", *STRICT, "-O2", "-fno-stack-protector", "-c", "mr_damper.c")
    symbols = [line.split()[-2:] for line in run(tmp_path, "nm", "mr_damper.o").stdout.splitlines()]
    libm = {"exp", "expm1", "fmax", "fmin", "pow", "sqrt"}
    assert {name for kind, name in symbols if kind == "U"} <= libm | {"memcpy", "memset"}
    assert {name for kind, name in symbols if kind in "TDdBb"} == {
        "mr_damper_reset",
        "mr_damper_step",
    }


def test_two_dampers_link_together_and_a_bad_sample_leaves_the_state(tmp_path):
    export_model(damper("dahl"), tmp_path, "c", name="left")
    export_model(damper("bouc-wen"), tmp_path, "c", name="right")
    run(tmp_path, "gcc", *STRICT, "-shared", "-fPIC", "left.c", "right.c", "-lm", "-o", "both.so")
    library = ctypes.CDLL(str(tmp_path / "both.so"))
    library.left_step.restype = ctypes.c_double
    library.left_step.argtypes = [ctypes.c_void_p, *[ctypes.c_double] * 4]
    memory = ctypes.create_string_buffer(1024)
    library.left_reset(memory)
    assert np.isfinite(library.left_step(memory, 0.0, 10.0, 1.0, 0.002))
    before = memory.raw
    for sample in ((np.nan, 1, 1, 0.002), (1, 1, np.inf, 0.002), (1, 1, 1, 0)):
        assert np.isnan(library.left_step(memory, *sample))
    assert memory.raw == before

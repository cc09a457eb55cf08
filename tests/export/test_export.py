import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import fmpy
import numpy as np
import pytest

from mrdamper.errors import RunError
from mrdamper.export.export import export_model
from mrdamper.models.model import Parameters, State
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.toolchain.c import CTranslator
from tests.export.dampers import STRICT, damper, in_full, run
from tests.needs import need, need_opensees

AWKWARD_TEXT = (
    '*/ #error x\n#error y\r%}\nerror("z")\n{[exit 3] $a """ </a>&{{ 7*7 }} \x00\u202e\ud800 θ ??/',
    "C:\\runs\\",
)


@pytest.fixture
def model_file(tmp_path):
    save_model(damper("dahl"), tmp_path / "model.json")
    return tmp_path / "model.json"


def vectors(folder):
    return np.loadtxt(next(folder.glob("*_vectors.csv")), delimiter=",", skiprows=1).T


@pytest.mark.parametrize("kind", ["c", "matlab", "opensees", "fmu"])
def test_each_format_comes_with_units_signs_range_and_vectors(cli, model_file, tmp_path, kind):
    need(kind != "fmu" or shutil.which("cc"), "a C compiler")
    level = ["--drive-level", "2V"] if kind == "opensees" else []
    out = tmp_path / "new" / "folder"
    result = cli(
        "export", model_file, "--format", kind, "--out", out, *level, "--with-rig", "--json"
    ).json
    assert sorted(map(Path, result["files"])) == sorted(out.iterdir())
    assert result["warnings"] == []
    readme = (out / f"mr_damper_{kind}_readme.txt").read_text()
    for fact in ("velocity mm/s", "resists extension", "-9.5 to 7.5 mm", "0 to 2.26 V", "-70 N"):
        assert fact in readme
    _, displacement_mm, velocity_mm_s, drive, _ = vectors(out)
    assert -9.5 <= displacement_mm.min() < displacement_mm.max() <= 7.5
    assert 140 < np.abs(velocity_mm_s).max() <= 280
    assert (drive.min(), drive.max()) == ((2, 2) if level else (0, 2.26))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "fortran"], "c, matlab, opensees, fmu"),
        (["--format", "c", "--name", "../up"], "a letter"),
        (["--format", "c", "--name", "end"], "--name another"),
        (["--format", "matlab", "--name", "slid"], "--name another"),
        (["--format", "c", "--drive-level", "1V"], "as an input"),
        (["--format", "c", "--platform", "win64"], "FMU"),
        (["--format", "fmu", "--platform", "amiga"], "win64"),
    ],
)
def test_bad_flags_are_refused(cli, model_file, tmp_path, flags, message):
    ran = cli("export", model_file, "--out", tmp_path / "out", *flags)
    assert (ran.code, message in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_file_in_the_folders_place_is_kept(cli, model_file):
    assert cli("export", model_file, "--format", "c", "--out", model_file).code == 2
    assert json.loads(model_file.read_text())["model"] == "dahl"


def test_a_drive_outside_the_fitted_range_draws_a_warning(tmp_path):
    (warning,) = export_model(damper("dahl"), tmp_path, "opensees", drive_level="9V").warnings
    assert "outside the fitted range" in warning


@pytest.mark.parametrize("kind", ["c", "matlab", "fmu"])
def test_each_export_repeats_what_limits_the_model(tmp_path, kind):
    model = in_full("dahl")
    model = replace(
        model,
        parameters=model.parameters | {"rise_time": 0, "fall_time": 0},
        fitted_range=replace(model.fitted_range, temperature_c=(20, 70)),
        warnings=("The force is clipped at ±300 N.",),
    )
    done = export_model(model, tmp_path, kind, damper_only=False)
    assert [warning.code for warning in done.warnings] == ["other", "no-coil-lag"]
    readme = (tmp_path / f"mr_damper_{kind}_readme.txt").read_text()
    for fact in ("clipped at +-300 N", "no coil lag", "20 to 70 degrees C", "1.8 times", "noise"):
        assert fact in readme


def test_the_default_leaves_out_the_rig(tmp_path):
    model = damper("series")
    export_model(model, tmp_path / "bare", "c")
    by_hand = replace(
        model,
        parameters={
            **model.parameters,
            "mass": 0,
            "delay": 0,
            "filter_lag": 0,
            "filter_share": 0,
            "filter_period": 0,
            "filter_damping": 0,
        },
        reference_position_mm=0,
        force_offset_n=0,
    )
    export_model(by_hand, tmp_path / "by_hand", "c", damper_only=False)
    np.testing.assert_array_equal(vectors(tmp_path / "bare"), vectors(tmp_path / "by_hand"))


def test_a_model_from_a_paper_has_no_range_and_says_so(tmp_path):
    header = export_model(spencer_1997(), tmp_path, "c").files[0].read_text()
    assert "Valid range: unknown" in header
    assert np.ptp(vectors(tmp_path)[3]) > 0


def test_users_text_stays_text(tmp_path):
    need_opensees()
    model = damper("dahl", origin=AWKWARD_TEXT[0], warnings=AWKWARD_TEXT)
    for kind in ("c", "matlab", "fmu"):
        export_model(model, tmp_path, kind)
    export_model(model, tmp_path, "opensees", drive_level="1V")
    for end in ("h", "m", "py", "tcl"):
        text = (tmp_path / f"mr_damper.{end}").read_text(encoding="ascii")
        assert "</a>&{{ 7*7 }}" in text
        assert '"C:\\runs\\"\n' in text
    run(tmp_path, "gcc", *STRICT, "-c", "mr_damper.c")
    run(tmp_path, "octave-cli", "--norc", "--eval", "mr_damper(0, 0, 0, 1);")
    run(tmp_path, "python", "mr_damper.py")
    assert run(tmp_path, "tclsh", "mr_damper.tcl").stdout == ""
    assert "</a>&{{" in fmpy.read_model_description(tmp_path / "mr_damper.fmu").description
    assert zipfile.ZipFile(tmp_path / "mr_damper.fmu").testzip() is None


def counted(s: State) -> float:
    s.count += 1.0
    return s.count


def brackets(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    if not (x < v or v < u) and u != 1:
        s.count -= x - (v - u)
    return -(x + v) / (u * dt) - -x * (1 / 2)


def power(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    return x**2


def unordered(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    return s.count + counted(s)


def translated(step):
    return CTranslator(step, "trial").source()


def test_translation_keeps_the_order_of_operations():
    source = translated(brackets)
    assert "if (!(x < v || v < u) && u != 1.0) {" in source
    assert "s->count = s->count - (x - (v - u));" in source
    assert "return -(x + v) / (u * dt) - -x * (1.0 / 2.0);" in source


@pytest.mark.parametrize(("step", "culprit"), [(power, "x ** 2"), (unordered, "counted(s)")])
def test_python_outside_the_subset_is_named(step, culprit):
    with pytest.raises(RunError) as refusal:
        translated(step)
    assert f"`{culprit}` in {step.__name__}()" in str(refusal.value)

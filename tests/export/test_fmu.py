import importlib.util
import shutil
import sys
import zipfile
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

from mrdamper.analysis.prediction import predict
from mrdamper.errors import InputError
from mrdamper.export import compilers
from mrdamper.export.export import export_model
from mrdamper.models.registry import all_models
from tests.export.dampers import STRICT, damper, in_full, measured, run, shares_of_peak
from tests.needs import need


def signals(record):
    columns = record.time_s - record.start_s, record.displacement_mm, record.velocity_mm_s
    names = "time,displacement,velocity,drive,temperature"
    return np.rec.fromarrays([*columns, record.drive, record.temperature_c], names=names)


def simulate(fmu, record, **options):
    stop_s = len(record) / record.rate_hz
    options |= {"input": signals(record), "stop_time": stop_s, "output_interval": 0.002}
    return fmpy.simulate_fmu(str(fmu), **options)["force"]


@pytest.fixture(scope="module")
def fmu(tmp_path_factory):
    need(shutil.which("cc"), "a C compiler")
    return export_model(
        damper("series"), tmp_path_factory.mktemp("fmu"), "fmu", damper_only=False
    ).files[0]


@pytest.fixture
def instance(fmu, tmp_path):
    folder = fmpy.extract(fmu, tmp_path / "unzipped")
    started = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder))
    started.setupExperiment(startTime=0.0)
    started.enterInitializationMode()
    started.exitInitializationMode()
    yield started
    started.terminate()
    started.freeInstance()


@pytest.mark.parametrize("name", all_models())
@pytest.mark.slow
def test_it_is_valid_and_matches_predict_on_a_measured_record(tmp_path, data, name):
    model, record = in_full(name), measured(data, 1500)
    path = export_model(model, tmp_path, "fmu", damper_only=False).files[0]
    assert validate_fmu(str(path)) == []
    expected_n = predict(model, record).predicted_n
    # FMPy holds the inputs over each step, and reads the force at its end.
    error_n = simulate(path, record)[1:] - expected_n
    assert np.abs(error_n).max() < 1e-6 * np.abs(expected_n).max()


def test_there_is_no_delay_when_the_inputs_have_derivatives(instance, data):
    record = measured(data, 200)
    force_n = []
    for now, later in pairwise(np.array(signals(record).tolist())[:, :4]):
        instance.setReal([0, 1, 2], now[1:])
        instance.setRealInputDerivatives([0, 1, 2], [1, 1, 1], (later - now)[1:] / 0.002)
        instance.doStep(now[0], 0.002)
        force_n += instance.getReal([3])
    assert force_n == pytest.approx(predict(damper("series"), record).predicted_n[1:], abs=1e-4)


def test_there_is_no_delay_when_inputs_are_set_first_and_a_step_can_be_undone(instance, data):
    record = measured(data, 200)
    force_n = []
    for time_s, *inputs, _ in signals(record).tolist():
        saved = instance.getFMUstate()
        instance.setReal([0, 1, 2], [9.0, -500.0, 0.0])
        instance.doStep(time_s, 0.01)
        instance.setFMUstate(saved)
        instance.freeFMUstate(saved)
        instance.setReal([0, 1, 2], inputs)
        force_n += instance.getReal([3])
        instance.doStep(time_s, 0.002)
    assert force_n == pytest.approx(predict(damper("series"), record).predicted_n, abs=1e-6)


def test_parameters_can_be_set(fmu, data):
    record, model = measured(data, 200), damper("series")
    changed = damper("series", parameters={**model.parameters, "rho": 9.0}, force_offset_n=5.0)
    force_n = simulate(fmu, record, start_values={"rho": 9.0, "force_offset_n": 5.0})[1:]
    assert force_n == pytest.approx(predict(changed, record).predicted_n, abs=1e-4)


@pytest.mark.parametrize(("reference", "value"), [(0, np.nan), (3, 1.0), (4, -1.0), (999, 1.0)])
def test_a_bad_value_is_refused(instance, reference, value):
    with pytest.raises(FMICallException):
        instance.setReal([reference], [value])


@pytest.mark.parametrize("model", [damper("series"), in_full("dahl")], ids=["plain", "in full"])
def test_its_own_check_passes(tmp_path, model):
    export_model(model, tmp_path, "fmu", damper_only=False)
    (share,) = shares_of_peak(run(tmp_path, "python", "mr_damper_fmu_check.py").stdout)
    assert share < 1e-6


@pytest.mark.parametrize(
    ("system", "processor", "library"),
    [
        ("linux", "x86_64", "linux64/mr_damper.so"),
        ("linux", "aarch64", "aarch64-linux/mr_damper.so"),
        ("darwin", "arm64", "aarch64-darwin/mr_damper.dylib"),
        ("win32", "AMD64", "win64/mr_damper.dll"),
        ("win32", "ARM64", "aarch64-windows/mr_damper.dll"),
    ],
)
def test_a_binary_is_labelled_as_fmi_2_0_5_asks(tmp_path, monkeypatch, system, processor, library):
    need(shutil.which("cc"), "a C compiler")
    monkeypatch.setattr(compilers, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(compilers, "machine", lambda: processor)
    names = zipfile.ZipFile(export_model(damper("bingham"), tmp_path, "fmu").files[0]).namelist()
    # FMPy's own rule, whatever the processor.
    for_fmpy = f"{system.removesuffix('32')}64/{Path(library).name}"
    assert {name for name in names if name.startswith("binaries")} == {
        f"binaries/{library}",
        f"binaries/{for_fmpy}",
    }


def test_on_arm_the_check_takes_the_arm_binary_from_beside_an_x86_one(tmp_path):
    need(shutil.which("cc"), "a C compiler")
    path = export_model(damper("bingham"), tmp_path, "fmu").files[0]
    with zipfile.ZipFile(path) as fmu:
        members = {name: fmu.read(name) for name in fmu.namelist()}
    usual = f"binaries/{fmpy.platform}/mr_damper{fmpy.sharedLibraryExtension}"
    members |= {usual.replace(fmpy.platform, "aarch64-faked"): members[usual], usual: b"for x86"}
    with zipfile.ZipFile(path, "w") as fmu:
        for name, content in members.items():
            fmu.writestr(name, content)
    faked = "import fmpy, runpy; fmpy.platform_tuple = 'aarch64-faked'; runpy.run_path(%r)"
    assert "passed" in run(tmp_path, "python", "-c", faked % "mr_damper_fmu_check.py").stdout


@pytest.mark.parametrize(
    "flags", [[], ["-include", "fmi2Functions.h"], ["-DFMI2_FUNCTION_PREFIX=a_"]]
)
def test_the_sources_build_alone_and_agree_with_the_standards_headers(fmu, tmp_path, flags):
    zipfile.ZipFile(fmu).extractall(tmp_path)
    headers = Path(fmpy.__file__).parent / "c-code"
    run(tmp_path, "gcc", *STRICT, "-I", headers, *flags, "-c", "sources/mr_damper_fmu.c")


def test_with_no_compiler_it_holds_sources_and_says_so(tmp_path, monkeypatch):
    (stub := tmp_path / "cc").write_text("#!/bin/sh\necho 'No developer tools' >&2; exit 1\n")
    stub.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setitem(sys.modules, "ziglang", None)
    done = export_model(damper("dahl"), tmp_path, "fmu")
    assert "sources only" in done.warnings[-1]
    assert fmpy.supported_platforms(str(done.files[0])) == ["c-code"]
    with pytest.raises(InputError, match=r"mrdamper\[fmu\]"):
        export_model(damper("dahl"), tmp_path, "fmu", platforms=["win64"])


@pytest.mark.soak
def test_zig_builds_for_windows_linux_and_arm(tmp_path, monkeypatch):
    need(importlib.util.find_spec("ziglang"), "ziglang")
    with monkeypatch.context() as patched:
        patched.setenv("PATH", str(tmp_path))
        path = export_model(
            damper("series"), tmp_path, "fmu", platforms=["win64", "linux64", "aarch64-linux"]
        ).files[0]
    assert shares_of_peak(run(tmp_path, "python", "mr_damper_fmu_check.py").stdout)[0] < 1e-6
    library = zipfile.ZipFile(path).extract("binaries/win64/mr_damper.dll", tmp_path)
    exports = run(tmp_path, "objdump", "-p", library).stdout
    assert exports.count(" fmi2") == 34
    arm = zipfile.ZipFile(path).read("binaries/aarch64-linux/mr_damper.so")
    assert (arm[:4], arm[18]) == (b"\x7fELF", 183)  # EM_AARCH64

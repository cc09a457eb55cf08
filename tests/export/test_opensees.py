import math
import re
import runpy
from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from mrdamper.analysis.prediction import predict
from mrdamper.errors import InputError
from mrdamper.export.export import export_model
from mrdamper.records.record import Record
from tests.export import dampers
from tests.export.dampers import in_full, measured, run, shares_of_peak
from tests.needs import need_opensees

EXPRESSIBLE = ["bingham", "tanh", "dahl", "bouc-wen"]


@pytest.fixture
def ops():
    ops = need_opensees()
    ops.wipe()
    return ops


def damper(name):
    """With the sensors' zeros, which are all of the rig that a material can hold."""
    return dampers.damper(name).without_rig(keep_zeros=True)


def export(folder, model):
    """The function that defines the material, at 1.5 V."""
    done = export_model(model, folder, "opensees", drive_level="1.5V", damper_only=False)
    return runpy.run_path(done.files[0])["mr_damper"]


def steady(record):
    return replace(record, drive=np.full(len(record), 1.5), drive_unit="V")


def forces_n(ops, record, mm, newton, steps):
    """Material 1 along the record, which OpenSees takes in `steps` steps a sample."""
    path = CubicHermiteSpline(record.time_s, record.displacement_mm, record.velocity_mm_s)
    time_s = record.start_s + np.arange(steps * (len(record) - 1) + 1) / (steps * record.rate_hz)
    x, v = record.displacement_mm, record.velocity_mm_s
    between = path(time_s[1:]).reshape(-1, steps)
    # The piston turns only where the sampled velocity does; elsewhere the cubic may overshoot.
    onward = v[:-1] * v[1:] >= 0
    between[onward] = np.linspace(x[:-1], x[1:], steps + 1).T[onward, 1:]
    travel = (np.r_[x[0], between.ravel()] - x[0]) * mm
    ops.testUniaxialMaterial(1)
    stresses = []
    for strain, rate in zip(travel.tolist(), (path(time_s, 1) * mm).tolist(), strict=True):
        ops.setStrain(strain, rate)
        stresses.append(ops.getStress())
    return np.array(stresses[::steps]) / newton


@pytest.mark.parametrize("name", EXPRESSIBLE)
@pytest.mark.parametrize(("mm", "newton"), [(1.0, 1.0), (1e-3, 1e-3)])
def test_it_matches_predict_on_a_measured_record(ops, tmp_path, data, name, mm, newton):
    model, record = damper(name), steady(measured(data, 1000))
    export(tmp_path, model)(1, mm, newton, record.displacement_mm[0])
    expected_n = predict(model, record, centre=False).predicted_n
    advice = re.search(r"no more than (\S+) mm", next(tmp_path.glob("*readme.txt")).read_text())
    travel_mm = np.abs(np.diff(record.displacement_mm)).max()
    steps = math.ceil(travel_mm / float(advice[1])) if advice else 1
    error_n = forces_n(ops, record, mm, newton, steps) - expected_n
    assert np.abs(error_n).max() < 0.02 * np.abs(expected_n).max()


@pytest.mark.parametrize("name", ["tanh", "bouc-wen"])
def test_it_damps_a_structure_with_the_models_force(ops, tmp_path, name):
    """A mass on a spring, in m and N, is set moving and is brought to rest by the damper."""
    model = damper(name)
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    export(tmp_path, model)(1, mm=1e-3)
    ops.uniaxialMaterial("Elastic", 50, 2e5)
    ops.node(1, 0.0)
    ops.node(2, 0.0, "-mass", 1000.0)
    ops.fix(1, 1)
    for element, material in ((1, 1), (2, 50)):
        ops.element("zeroLength", element, 1, 2, "-mat", material, "-dir", 1)
    ops.setNodeVel(2, 1, 0.3, "-commit")
    ops.test("NormDispIncr", 1e-12, 20)
    ops.algorithm("Newton")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient", "-noWarnings")
    rows = [(0.0, np.nan)]
    for _ in range(8000):
        assert ops.analyze(1, 1e-4) == 0
        rows.append((1e3 * ops.nodeDisp(2, 1), ops.eleForce(1)[1]))
    displacement_mm, force_n = np.transpose(rows)
    motion = Record(rate_hz=1e4, displacement_mm=displacement_mm, force_n=0 * displacement_mm)
    expected_n = predict(model, steady(motion), centre=False).predicted_n
    assert np.abs(force_n - expected_n)[1:].max() < 0.02 * np.abs(expected_n).max()
    assert np.ptp(displacement_mm[-2000:]) < 0.5 * displacement_mm.max()


@pytest.mark.parametrize("name", EXPRESSIBLE)
def test_the_tcl_file_defines_the_same_materials(ops, tmp_path, monkeypatch, name):
    calls = []
    monkeypatch.setattr(ops, "uniaxialMaterial", lambda *words: calls.extend(words))
    export(tmp_path, damper(name))(7, 0.001, 0.01, -2.0)
    script = (
        "proc uniaxialMaterial args {puts $args}; source mr_damper.tcl; mr_damper 7 .001 .01 -2"
    )
    printed = run(tmp_path, "tclsh", input=script).stdout.split()
    assert len(printed) == len(calls)
    assert [type(call)(word) for word, call in zip(printed, calls, strict=True)] == calls


@pytest.mark.parametrize("name", EXPRESSIBLE)
def test_its_own_check_passes(ops, tmp_path, name):
    export(tmp_path, damper(name))
    (share,) = shares_of_peak(run(tmp_path, "python", "mr_damper_opensees_check.py").stdout)
    assert share < 0.02


@pytest.mark.parametrize(
    ("name", "level", "reason"),
    [
        ("spencer", "1V", "Series material passes no strain rate"),
        ("series", "1V", "Series material passes no strain rate"),
        ("physical", "1V", "relaxes with time"),
        ("dahl", None, "--drive-level 0.5V"),
        ("dahl", "1A", "model's own unit"),
        ("dahl", "1,2V", "one level"),
    ],
)
def test_refusals_give_the_reason_and_write_nothing(tmp_path, name, level, reason):
    with pytest.raises(InputError, match=reason):
        export_model(damper(name), tmp_path / "out", "opensees", drive_level=level)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", EXPRESSIBLE)
def test_it_follows_a_held_temperature_and_asymmetry_where_it_can(ops, tmp_path, data, name):
    model = in_full(name).without_rig(keep_zeros=True)
    if "rho" in model.parameters:
        with pytest.raises(InputError, match="asymmetric"):
            export(tmp_path, model)
        model = replace(model, parameters=model.parameters | {"rebound_ratio": 1})
    with pytest.raises(InputError, match="--temperature-level 30"):
        export(tmp_path, model)
    held = {"drive_level": "1.5V", "temperature_level_c": 70}
    done = export_model(model, tmp_path, "opensees", damper_only=False, **held)
    record = replace(steady(measured(data, 200)), temperature_c=np.full(200, 70))
    runpy.run_path(done.files[0])["mr_damper"](1, start_mm=record.displacement_mm[0])
    expected_n = model.simulate(record)
    error_n = forces_n(ops, record, 1.0, 1.0, steps=200) - expected_n
    assert np.abs(error_n).max() < 0.02 * np.abs(expected_n).max()

"""A fitted model's file, its predictions and its inverse, from Python and by the commands."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mrdamper
from mrdamper import DamperModel, InputError, Inverse, drive_for_force, load_model, predict
from mrdamper.warning import CodedWarning
from tests.analysis.bayes.simulated import DAHL, simulated

DRIVEN = DAHL | {"yield_force": 100.0, "yield_force_gain": 900.0}


def at(drive_a):
    return simulated("dahl", DRIVEN, 0, noise_n=5, drive_a=drive_a)


@pytest.fixture(scope="module")
def model():
    return mrdamper.fit([at(0.0), at(1.0)], "dahl").model


@pytest.fixture
def saved(model, tmp_path):
    mrdamper.save_model(model, tmp_path / "model.json")
    return tmp_path / "model.json"


def test_the_file_holds_the_whole_model_with_its_zeros_apart(model, saved):
    assert load_model(saved) == model
    document = json.loads(saved.read_text(encoding="utf-8"))
    assert document["zeros"]["force_offset_n"] == pytest.approx(40, abs=2)
    assert not document["zeros"].keys() & document["parameters"].keys()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"version": 4}, "Upgrade mrdamper"),
        ({"format": "other"}, "not a model file"),
        ({"model": "maxwell"}, "no model 'maxwell'"),
        ({"parameters": DAHL | {"rho": -1}}, "rho cannot be -1"),
        ({"parameters": DAHL | {"rho": "2"}}, "rho: Expected `float`"),
        ({"units": {"damping": "N s/m"}}, "must be in N s/mm"),
        ({"zeros": {}}, "missing required field `reference_position_mm`"),
    ],
)
def test_a_file_that_was_edited_wrongly_is_refused(saved, changed, message):
    saved.write_text(json.dumps(json.loads(saved.read_bytes()) | changed), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_model(saved)


def test_a_file_that_was_cut_short_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:200])
    with pytest.raises(InputError, match="not JSON"):
        load_model(saved)


def test_a_prediction_warns_only_outside_the_fitted_range(model):
    inside = at(0.5)
    assert predict(model, inside).warnings == ()
    assert [it.code for it in predict(model, at(2.0)).warnings] == ["drive-outside-range"]
    assert "outside" in " ".join(predict(model, replace(inside, rate_hz=750)).warnings)


def test_a_prediction_needs_the_drive_in_the_models_unit(model):
    with pytest.raises(InputError, match="--drive-level"):
        predict(model, replace(at(0.5), drive=None, drive_unit=None))
    with pytest.raises(InputError, match="coil's resistance"):
        predict(model, replace(at(0.5), drive_unit="V"))


def test_a_prediction_never_sees_the_force(model):
    record = at(0.5)
    blind = replace(record, force_n=np.full(len(record), np.nan))
    assert np.array_equal(predict(model, blind).predicted_n, predict(model, record).predicted_n)


def test_centring_undoes_new_sensor_zeros(model):
    record = at(0.5)
    moved = replace(
        record, displacement_mm=record.displacement_mm + 30, force_n=record.force_n - 400
    )
    assert predict(model, moved, centre=False).rmse_n > 400
    assert (len(predict(model, moved).notes), predict(model, record).notes) == (1, ())
    assert predict(model, moved).rmse_n == pytest.approx(5, rel=0.2)
    assert predict(model, moved, centre=True).rmse_n == pytest.approx(5, rel=0.2)


@pytest.mark.parametrize(
    ("wanted_n", "drive_a", "force_n", "clipped"),
    [(650, 0.5, 650, False), (5000, 1, 1100, True), (-300, 0, 200, True)],
)
def test_the_inverse_of_a_bingham_damper(wanted_n, drive_a, force_n, clipped):
    parameters = {"yield_force": 100, "yield_force_gain": 900, "damping": 2, "stiffness": 0}
    bingham = DamperModel(name="bingham", parameters=parameters, drive_unit="A")
    found = Inverse(bingham, 500, drive_limits=(0, 1)).advance(0.0, 50.0, wanted_n)
    assert (found.drive[0], found.force_n[0]) == pytest.approx((drive_a, force_n), abs=1e-5)
    assert found.clipped[0] == clipped


def test_the_inverse_finds_the_drive_that_made_a_record(model):
    record = at(0.3)
    found = drive_for_force(model, record, record.force_n)
    assert np.median(found.drive) == pytest.approx(0.3, abs=0.005)


def test_a_model_with_no_drive_has_no_inverse():
    with pytest.raises(InputError, match="two or more drives"):
        Inverse(DamperModel(name="dahl", parameters=DAHL), 500)


def test_the_commands_from_records_to_a_drive(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, drive_a in (("low", 0.0), ("middle", 0.4), ("high", 1.0)):
        mrdamper.write_record(f"{name}.csv", at(drive_a))

    def run(command):
        return cli(*command.split(), "--plot", "figure.png", "--json").json

    fitted = run("fit low.csv high.csv --model dahl --holdout 0.5 --out model.json")
    assert (fitted["model"], fitted["trusted"]) == ("dahl", True)
    assert fitted["holdout_error_percent"] < 1
    assert fitted["saved"]["second_fit"]
    gain = next(it for it in fitted["parameters"] if it["name"] == "yield_force_gain")
    assert (gain["value"], gain["unit"]) == (pytest.approx(900, rel=0.01), "N")

    assert run("predict model.json middle.csv --out force.csv")["rmse_n"] < 6
    assert list(pd.read_csv("force.csv")) == ["time (s)", "force (N)", "predicted (N)"]
    run("inverse model.json middle.csv --out drive.csv")
    assert pd.read_csv("drive.csv")["drive (A)"].median() == pytest.approx(0.4, abs=0.005)


def test_the_command_adapts_to_each_run_of_a_campaign(cli, saved, tmp_path):
    for name, strength in (("a", 1.0), ("b", 1.2)):
        record = at(0.5)
        mrdamper.write_record(
            tmp_path / f"{name}.csv", replace(record, force_n=strength * record.force_n)
        )
    one = cli("predict", saved, tmp_path / "b.csv", "--adapt", 2, "--json").json
    assert (one["strength"], one["scored_samples"]) == (pytest.approx(1.2, abs=0.01), 1000)
    campaign = tmp_path / "runs.toml"
    campaign.write_text('version = 1\n[[runs]]\nfile = "a.csv"\n[[runs]]\nfile = "b.csv"\n')
    outputs = "--out", tmp_path / "both.csv", "--plot", tmp_path / "worst.png"
    both = cli("predict", saved, campaign, "--adapt", 2, *outputs, "--json").json
    first, second = both["runs"]
    assert (first["strength"], second["rmse_n"]) == (pytest.approx(1, abs=0.01), one["rmse_n"])
    scored = pd.read_csv(tmp_path / "both.csv").query("`time (s)` >= 2")
    assert both["error_percent"] == pytest.approx(
        100
        * np.sqrt(np.mean((scored["force (N)"] - scored["predicted (N)"]) ** 2))
        / np.std(scored["force (N)"])
    )
    assert "b.csv" in cli("predict", saved, campaign).out


def test_a_models_limits_keep_their_codes_from_its_file_to_a_prediction(cli, model, tmp_path):
    limits = (
        CodedWarning("clipped", "Clipped."),
        CodedWarning("poor-fit", "Poor.", withdraws_trust=True),
    )
    mrdamper.save_model(replace(model, warnings=limits), tmp_path / "limited.json")
    mrdamper.write_record(tmp_path / "run.csv", at(0.5))
    result = cli("predict", tmp_path / "limited.json", tmp_path / "run.csv", "--json").json
    assert (result["warning_codes"], result["trusted"]) == (["clipped", "poor-fit"], False)


def test_each_result_shows_itself(model):
    record = at(0.5)
    for result in (model, predict(model, record), drive_for_force(model, record, record.force_n)):
        assert len(repr(result)) < 400
        assert "<table" in result._repr_html_()
        assert len(result.plot().axes) >= 2

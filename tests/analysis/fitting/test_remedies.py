"""Where the cause of a wrong result is known, it is mended with no flag, or refused."""

from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper import InputError, fit, predict
from tests.analysis.fitting.dampers import DAMPING, STIFFNESS, driven, logged, wander


def rezeroed(record, mm=25, newtons=-100):
    return replace(
        record, displacement_mm=record.displacement_mm + mm, force_n=record.force_n + newtons
    )


def at(drive_a, seed=0):
    return driven(np.full(600, drive_a), seed=seed)


def saved(folder, name, record):
    mrdamper.write_record(folder / name, record)
    return folder / name


@pytest.fixture(scope="module")
def plain():
    return fit(logged(6, 250), "dahl").model


@pytest.mark.parametrize(("mm", "newtons"), [(25, 100), (0, 100), (-25, 0)])
def test_zeros_that_moved_between_files_are_found(mm, newtons):
    found = fit([logged(6), rezeroed(logged(6, seed=1), mm, newtons)])
    assert found.model.name == "dahl"
    assert found.model.parameters["stiffness"] == pytest.approx(STIFFNESS, rel=0.03)
    assert np.ptp(found.model.fitted_range.position_mm) < 20
    assert found.error_percent < 1


def test_a_prediction_takes_zeros_that_moved_and_says_so(plain):
    same = logged(6, 250, seed=1)
    assert not predict(plain, same).notes
    moved = predict(plain, rezeroed(same))
    assert (len(moved.notes), moved.warnings) == (1, ())
    assert moved.error_percent < 1
    assert predict(plain, rezeroed(same), centre=False).error_percent > 20


def test_a_prediction_filters_a_noisier_sensor_and_says_so(plain):
    clean = logged(6, 250, seed=1)
    noise_mm = np.random.default_rng(2).normal(0, 0.1, len(clean))
    noisy = replace(clean, displacement_mm=clean.displacement_mm + noise_mm)
    found = predict(plain, noisy)
    assert len(found.notes) == 1
    assert found.error_percent < np.std(plain.simulate(noisy) - clean.force_n) / 15


@pytest.mark.parametrize(
    "flags", [("--resample", 125), ("--moving-mass", 1, "--force-delay", 0.0005)], ids=str
)
def test_clipping_survives_what_rounds_it(cli, tmp_path, flags):
    record = logged(6, 500)
    path = saved(tmp_path, "a.csv", replace(record, force_n=record.force_n.clip(-560, 560)))
    found = cli("fit", path, "--model", "dahl", *flags, "--json").json
    assert "force-clipped" in found["warning_codes"]
    assert not found["trusted"]
    values = {each["name"]: each["value"] for each in found["parameters"]}
    assert values["damping"] == pytest.approx(DAMPING, rel=0.1)


def test_a_model_of_one_drive_is_refused_another(tmp_path):
    model = fit(at(1.0), "dahl").model
    assert predict(model, at(1.0, seed=1)).error_percent < 1
    with pytest.raises(InputError, match="one drive"):
        predict(model, at(0.0))
    with pytest.raises(InputError, match="one drive"):
        mrdamper.export_model(model, tmp_path, "opensees", drive_level="0A")


def test_a_prediction_far_outside_the_fitted_range_is_not_trusted(plain):
    record = logged(6, 250)
    verdicts = [
        predict(plain, replace(record, rate_hz=250 * faster)).as_dict()["trusted"]
        for faster in (1.5, 2.5)
    ]
    assert verdicts == [True, False]


def test_an_untrusted_model_can_be_checked_and_goes_no_further_unasked(cli, tmp_path):
    runs = [replace(run, force_n=-run.force_n) for run in (at(0.0), at(1.0))]
    files = [saved(tmp_path, f"{place}.csv", run) for place, run in enumerate(runs)]
    model = tmp_path / "m.json"
    assert not cli("fit", *files, "--model", "dahl", "--out", model, "--json").json["trusted"]
    assert not cli("predict", model, files[0], "--json").json["trusted"]
    for command in (
        ("export", model, "--format", "c", "--out", tmp_path / "c"),
        ("inverse", model, files[0], "--out", tmp_path / "drive.csv"),
    ):
        refused = cli(*command)
        assert (refused.code, command[-1].exists()) == (2, False)
        assert "--allow-untrusted" in refused.err
        assert (cli(*command, "--allow-untrusted").code, command[-1].exists()) == (0, True)


def test_a_run_whose_times_are_in_another_unit_is_named():
    slipped = replace(logged(6, seed=2), rate_hz=0.1, origin="slipped.csv")
    with pytest.raises(InputError, match=r"slipped\.csv"):
        fit([logged(6), logged(6, seed=1), slipped], "dahl")


def test_a_copy_of_a_validation_run_is_not_fitted_and_a_file_counts_once(tmp_path):
    for name, seed in {"a1.csv": 0, "a2.csv": 1, "copy.csv": 2, "check.csv": 2}.items():
        saved(tmp_path, name, logged(4, seed=seed))
    runs = "".join(f'[[runs]]\nfile = "{it}"\n' for it in ("a*.csv", "a1.*", "copy.csv"))
    (tmp_path / "c.toml").write_text(f'{runs}[[runs]]\nfile = "check.csv"\nrole = "validate"\n')
    campaign = mrdamper.read_campaign(tmp_path / "c.toml")
    assert [record.origin[-6:] for record in campaign.fit("dahl").records] == ["a1.csv", "a2.csv"]
    assert [warning.code for warning in campaign.warnings] == ["validation-also-fitted"]


TIME_S = np.arange(1400) / 100


def with_rests(time_s):
    """At rest for the first second or so, and then for two in every seven."""
    return wander(time_s) * np.clip(np.sin(np.pi * time_s / 7) ** 2 * 1.25 - 0.25, 0, 1) ** 2


@pytest.mark.parametrize(
    "records",
    [
        lambda: [driven(0.5 * (TIME_S > 0.2))],
        lambda: [driven(0.5 * (np.sin(np.pi * TIME_S / 7) ** 2 > 0.1), motion=with_rests)],
        lambda: [at(0.5), driven(np.zeros(300), motion=np.zeros_like)],
    ],
    ids=["switched on late", "off in the rests", "a file at rest"],
)
def test_a_drive_that_was_never_moved_under_is_not_modelled(records):
    found = fit(records(), "dahl")
    assert found.model.fitted_range.drive == (0.5, 0.5)
    assert found.model.parameters["yield_force"] == pytest.approx(60 + 1500 * 0.5, rel=0.01)
    assert found.error_percent < 1.5
    assert predict(found.model, records()[0]).error_percent < 1.5
    with pytest.raises(InputError, match="of one drive"):
        predict(found.model, at(0.0))

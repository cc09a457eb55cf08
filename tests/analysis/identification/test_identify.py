from dataclasses import replace

import numpy as np
import pandas
import pytest

from mrdamper import EstimatorSettings, Gap, InputError, identify
from mrdamper.io.read import read_record
from tests.records.dampers import (
    TABLE_1,
    equation_9_damper,
    lagging_damper,
    record_of,
    rich_motion_mm,
    save_csv,
    sine_mm,
    switched_damper,
    table_2_damper,
)
from tests.reference_scores import REFERENCE

PHYSICAL = EstimatorSettings(regressor="physical")


@pytest.mark.parametrize("name", REFERENCE)
def test_measured_records_give_the_reference_scores(data, name):
    persistence_n, batch_n, rls_n, paper_percent, physical_percent = REFERENCE[name][:5]
    record = read_record(data / "clean" / f"{name}.csv")
    found = identify(record, holdout=0.5)
    assert found.persistence_rmse_n == pytest.approx(persistence_n, abs=0.02)
    assert found.methods["bls"].one_step_rmse_n == pytest.approx(batch_n, abs=0.02)
    assert found.methods["rls"].one_step_rmse_n < 1.01 * rls_n
    assert found.methods["bls"].holdout_error_percent == pytest.approx(paper_percent, abs=0.1)
    physical = identify(record, PHYSICAL, holdout=0.5)
    assert physical.methods["bls"].holdout_error_percent < 1.02 * physical_percent


@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
def test_the_command_gives_a_row_of_table_1_and_its_predictions(cli, tmp_path, arithmetic):
    record = equation_9_damper(6, rich_motion_mm(4))
    file, out = save_csv(tmp_path / "run.csv", record), tmp_path / "out.csv"
    found = cli("identify", file, "--arithmetic", arithmetic, "--out", out, "--json").json
    assert (found["samples"], found["rate_hz"], found["warnings"]) == (2000, 500, [])
    assert found["force_std_n"] == pytest.approx(record.force_n.std())
    assert found["persistence_rmse_n"] == pytest.approx(np.std(np.diff(record.force_n)[102:]), 1e-3)
    for name in ("bls", "rls"):
        np.testing.assert_allclose(found["methods"][name]["theta"], TABLE_1[6], rtol=0.02)
    saved = pandas.read_csv(out)
    for name in ("rls", "lms", "projection", "bls"):
        misses_n = (saved[f"{name} (N)"] - saved["force (N)"]).dropna()[100:]
        rmse_n = found["methods"][name]["one_step_rmse_n"]
        assert np.sqrt(np.mean(misses_n**2)) == pytest.approx(rmse_n, rel=1e-3)


def test_a_sine_is_said_not_to_determine_theta():
    found = identify(table_2_damper(6))
    assert found.excited_directions == 6
    assert "not unique" in found.warnings[0]


@pytest.mark.parametrize("settings", [None, PHYSICAL])
def test_a_free_run_never_sees_a_held_out_force(settings):
    record = switched_damper()
    spoilt = replace(record, force_n=np.append(record.force_n[:1000], 50 * record.force_n[1000:]))
    honest, other = (identify(each, settings, holdout=0.5).methods for each in (record, spoilt))
    for name, method in honest.items():
        ran = np.isfinite(method.free_run_n)  # Only the bar for divergence may differ.
        np.testing.assert_allclose(method.free_run_n[ran], other[name].free_run_n[ran], atol=0.01)


def test_offsets_do_not_change_a_free_runs_error():
    record = equation_9_damper(6, rich_motion_mm(4), noise_n=0.01)
    moved = record_of(record.displacement_mm + 30, record.force_n - 80)
    first, second = (identify(each, holdout=0.5).methods["bls"] for each in (record, moved))
    assert second.holdout_error_percent == pytest.approx(first.holdout_error_percent)


def test_each_block_of_a_paused_log_has_its_own_theta():
    blocks = [equation_9_damper(volts, rich_motion_mm(4, seed=volts)) for volts in (0, 10)]
    channels = np.hstack([[block.displacement_mm, block.force_n] for block in blocks])
    paused = record_of(*channels, gaps=(Gap(2000, 60.0),))
    together = identify(paused, holdout=0.5).methods["bls"].free_run_n
    apart = [identify(block, holdout=0.5).methods["bls"].free_run_n for block in blocks]
    np.testing.assert_allclose(together, np.concatenate(apart))


def test_a_diverging_free_run_is_null_and_a_warning(cli, tmp_path):
    # An unstable law, which the motion holds in check while the force is measured.
    force_n = sine_mm(4, 10, 3) + np.random.default_rng(0).normal(0, 0.01, 2000)
    x = np.append(0, force_n[1:] - 1.2 * force_n[:-1]) + rich_motion_mm(4, spread_mm=1e-4)
    file = save_csv(tmp_path / "run.csv", record_of(x, force_n))
    arguments = "identify", file, "--terms", "x(t),f(t-1)", "--holdout", 0.5
    found = cli(*arguments, "--json").json
    assert found["methods"]["bls"]["theta"] == pytest.approx([1, 1.2], rel=0.01)
    assert found["methods"]["bls"]["holdout_error_percent"] is None
    assert any("diverged" in warning for warning in found["warnings"])
    assert "diverged" in cli(*arguments).out


def test_the_physical_regressor_reads_the_damper_and_saves_it(cli, tmp_path):
    file, model = save_csv(tmp_path / "run.csv", switched_damper()), tmp_path / "model.json"
    found = cli("identify", file, "--regressor", "physical", "--save-model", model, "--json").json
    read = {quantity["name"]: quantity["value"] for quantity in found["quantities"]}
    truth = {"yield_force": 500, "yield_force_gain": 200, "damping": 2, "force_offset": 40}
    assert {name: read[name] for name in truth} == pytest.approx(truth, rel=0.2)
    unseen = save_csv(tmp_path / "unseen.csv", switched_damper(seed=5))
    assert cli("predict", model, unseen, "--json").json["error_percent"] < 5


def test_a_model_that_misses_its_record_says_so():
    unlogged = replace(switched_damper(), drive=None)
    found = identify(unlogged, PHYSICAL)
    assert "poor" in found.model.warnings[0]
    assert found.model.warnings[0] in found.warnings


def test_selected_terms_run_in_identify(cli, tmp_path):
    file = save_csv(tmp_path / "run.csv", switched_damper())
    chosen = cli("select", file, "--max-terms", 8, "--plot", tmp_path / "s.png", "--json").json
    found = cli("identify", file, "--terms", ",".join(chosen["terms"]), "--json").json
    assert found["methods"]["bls"]["theta"] == pytest.approx(chosen["theta"])
    assert found["methods"]["rls"]["one_step_rmse_n"] < chosen["paper"]["one_step_rmse_n"]


@pytest.mark.parametrize(("direction", "remedy"), [(1, "--from"), (-1, "--to")])
def test_rest_throughout_either_part_is_a_warning(direction, remedy):
    x = np.append(np.zeros(1200), sine_mm(2, 3, 4))[::direction]
    record = lagging_damper(x, np.ones(len(x)), 1, 1, noise_n=1)
    assert any(remedy in warning for warning in identify(record, holdout=0.5).warnings)


@pytest.mark.parametrize(
    ("record", "said"),
    [
        (record_of(sine_mm(0.1), sine_mm(0.1)), "longer record"),
        (record_of(sine_mm(), np.ones(2000)), "never changes"),
        (record_of(sine_mm(), np.full(2000, np.nan)), "no force"),
    ],
)
def test_records_that_teach_nothing_are_refused(record, said):
    with pytest.raises(InputError, match=said):
        identify(record)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--holdout 1", "holdout"),
        ("--holdout 0.999", "Lower --holdout"),
        ("--forgetting 2", "--forgetting"),
        ("--save-model model.json", "--regressor physical"),
        ("--terms 1 --regressor physical", "--terms"),
        ("--out run.csv", "files to read"),
        ("--out same.png --plot same.png", "two results"),
    ],
)
def test_bad_flags_are_refused(cli, tmp_path, monkeypatch, flags, said):
    monkeypatch.chdir(tmp_path)
    before = save_csv(tmp_path / "run.csv", switched_damper()).read_bytes()
    ran = cli("identify", "run.csv", *flags.split())
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err
    assert (tmp_path / "run.csv").read_bytes() == before

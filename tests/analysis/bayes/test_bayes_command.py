import pandas as pd
import pytest

from mrdamper.analysis.bayes.posterior_file import load_posterior
from mrdamper.io.write import write_columns
from tests.analysis.bayes.simulated import DAHL, OFFSET_N, simulated
from tests.needs import ROOT

QUICK = ("--effective-samples", 200, "--chains", 80)


def write(path, seed, force=True):
    record = simulated("dahl", DAHL, seed)
    columns = {"time (s)": record.time_s, "displacement (mm)": record.displacement_mm}
    write_columns(path, columns | ({"force (N)": record.force_n} if force else {}))
    return path


@pytest.fixture
def record(tmp_path):
    return write(tmp_path / "first.csv", 0)


def test_a_holdout_is_scored_and_a_second_posterior_is_saved(cli, record, tmp_path):
    out = tmp_path / "p.nc"
    ran = cli("bayes", record, "--model", "dahl", "--holdout", 0.5, "--out", out, *QUICK, "--json")
    result, truth = ran.json, DAHL | {"force_offset": OFFSET_N}
    assert [parameter["name"] for parameter in result["parameters"]] == list(truth)
    for parameter in result["parameters"]:
        assert parameter["q05"] < parameter["mean"] < parameter["q95"]
        assert parameter["mean"] == pytest.approx(truth[parameter["name"]], abs=4 * parameter["sd"])
        assert parameter["identifiable"] is True
    assert result["trusted"] is True
    assert result["warnings"] == []
    assert result["levels"] == len(result["level_records"])
    assert result["evaluations"] == sum(level["evaluations"] for level in result["level_records"])
    assert 0.8 < result["holdout_coverage_90"] < 0.98
    assert "a second posterior, of all the data" in ran.err
    assert load_posterior(out).log_evidence == result["saved"]["log_evidence"]
    assert result["saved"]["log_evidence"] != result["log_evidence"]


def test_predict_gives_a_saved_posteriors_band(cli, record, tmp_path):
    out, table = tmp_path / "p.nc", tmp_path / "predicted.csv"
    assert cli("bayes", record, "--model", "dahl", "--out", out, *QUICK).code == 0
    result = cli("predict", out, write(tmp_path / "second.csv", 1), "--json").json
    assert result["rmse_n"] == pytest.approx(15, rel=0.2)
    assert 0.8 < result["coverage_90"] < 0.98
    assert (
        cli("predict", out, write(tmp_path / "plan.csv", 1, force=False), "--out", table).code == 0
    )
    saved = pd.read_csv(table)
    reach_n = (saved["high 90 (N)"] - saved["low 90 (N)"]) / 2
    assert reach_n.mean() == pytest.approx(1.645 * 15, rel=0.2)


def test_models_are_ranked_and_the_best_is_drawn(cli, record, tmp_path):
    figures = ("--plot-prediction", tmp_path / "band.svg", "--plot-levels", tmp_path / "levels.svg")
    ran = cli("bayes", record, "--model", "bingham,dahl", *QUICK, *figures)
    assert [line.split()[0] for line in ran.out.splitlines()[:3]] == ["model", "dahl", "bingham"]
    assert "The samples can be trusted." in ran.out
    assert "force (N)" in (tmp_path / "band.svg").read_text(encoding="utf-8")
    assert "level" in (tmp_path / "levels.svg").read_text(encoding="utf-8")


def test_a_campaign_is_sampled_without_its_validation_runs(cli, record, tmp_path):
    write(tmp_path / "kept.csv", 1)
    runs = '[[runs]]\nfile = "first.csv"\n[[runs]]\nfile = "kept.csv"\nrole = "validate"\n'
    (tmp_path / "runs.toml").write_text(f"version = 1\n{runs}")
    alone, result = (
        cli("bayes", given, "--model", "dahl", *QUICK, "--json").json
        for given in (record, tmp_path / "runs.toml")
    )
    assert result["parameters"] == alone["parameters"]
    assert [run["strength"] for run in result["validation"]] == [pytest.approx(1, abs=0.02)]


def test_a_structures_posterior_predicts_no_force(cli, record, tmp_path):
    description, out = ROOT / "examples" / "shear-building.toml", tmp_path / "p.nc"
    assert cli("update", description, "--simulate", "--out", out, *QUICK).code == 0
    ran = cli("predict", out, record)
    assert ran.code == 2
    assert "not a damper's" in ran.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "dahl,bouc"), "no model 'bouc'"),
        (("--holdout", 1), "from 0 to below 1"),
        (("--fix", "n=2"), "no parameter 'n'"),
        (("--chains", 3), "at least 50 chains"),
        (("--out", "first.csv"), "one of the files to read"),
        (("--out", "a.svg", "--plot", "a.svg"), "named for two results"),
    ],
)
def test_bad_input_ends_before_any_sampling(cli, record, monkeypatch, flags, message):
    monkeypatch.chdir(record.parent)
    model = () if "--model" in flags else ("--model", "dahl")
    ran = cli("bayes", record, *model, *flags, "--json")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert "Level" not in ran.err

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, compare, fit, identify
from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.comparison import rows
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from tests.records.dampers import (
    lagging_damper,
    record_of,
    rich_motion_mm,
    save_csv,
    switched_damper,
)


def held_at(volts, seed=0):
    return lagging_damper(rich_motion_mm(3, 6, 2, seed), np.full(1500, volts), 1, 1, noise_n=3)


def by_title(found):
    return {method.title: method for method in found.methods}


def test_each_row_is_what_its_own_command_gives():
    record = switched_damper()
    found, alone = compare(record, models=["bingham", "dahl"]), identify(record, holdout=0.5)
    titled = by_title(found)
    assert len(titled) == 10
    assert found.persistence_rmse_n == pytest.approx(alone.persistence_rmse_n)
    for score in ("one_step_rmse_n", "holdout_error_percent"):
        assert getattr(titled["paper LMS"], score) == pytest.approx(
            getattr(alone.methods["lms"], score)
        )
    expected = fit(record, "dahl", holdout=0.5).holdout_error_percent
    assert titled["dahl"].holdout_error_percent == pytest.approx(expected)
    assert titled["dahl"].one_step_rmse_n is None
    assert all(method.seconds > 0 for method in found.methods)


def test_the_simplest_of_equally_good_models_is_recommended():
    """The damper is a Dahl element, of which Bouc-Wen is a wider family."""
    assert compare(held_at(1.0), models=["bouc-wen", "bingham", "dahl"]).recommended == "dahl"


def test_several_records_are_scored_together_and_apart():
    records = [held_at(0.0), held_at(2.0, seed=1)]
    found = compare(records, models=["dahl"], holdout=0.4)
    measured_n = np.array([record.force_n[900:] for record in records])
    for method in found.methods:
        squares = (np.array(method.free_run_n)[:, 900:] - measured_n) ** 2
        each = 100 * np.sqrt(squares.mean(axis=1)) / measured_n.std(axis=1)
        assert method.record_errors_percent == pytest.approx(tuple(each))
        overall = 100 * np.sqrt(squares.mean()) / measured_n.std()
        assert method.holdout_error_percent == pytest.approx(overall)


def test_a_model_that_cannot_be_trusted_is_not_recommended():
    found = compare(replace(switched_damper(), drive=None), models=["dahl"])
    assert (found.recommended, by_title(found)["dahl"].trusted) == (None, False)
    assert any(warning.startswith("dahl: ") for warning in found.warnings)


def test_methods_that_cannot_use_the_records_are_left_out_with_the_reason():
    found = compare([held_at(0.0), replace(held_at(2.0), drive=None)], models=["dahl"], bayes=True)
    assert {method.kind for method in found.methods} == {"paper", "physical"}
    assert any("dahl" in text and "--drive-level" in text for text in found.warnings)
    with pytest.raises(InputError, match="never changes"):
        compare(record_of(rich_motion_mm(), np.ones(4000)), models=["dahl"])


def test_the_posterior_stands_beside_the_best_fit():
    sampler = AdaptiveSampler(effective_samples=200, chains=60)
    found = compare(held_at(1.0), models=["bingham", "dahl"], bayes=sampler)
    titled = by_title(found)
    expected = titled["dahl"].holdout_error_percent
    assert titled["dahl posterior"].holdout_error_percent == pytest.approx(expected, rel=0.05)
    assert 0.8 < found.posterior.holdout_coverage_90 < 0.97


def test_the_command_runs_a_saved_model_on_another_days_zeros(cli, tmp_path):
    save_model(fit(held_at(1.0), "dahl").model, model := tmp_path / "monday.json")
    today = held_at(1.0, seed=3)
    rezeroed = replace(today, force_n=today.force_n + 300)
    arguments = "compare", save_csv(tmp_path / "run.csv", rezeroed), model, "--model", "dahl"
    saved = cli(*arguments, "--json").json["methods"][-1]
    assert (saved["kind"], saved["name"]) == ("saved", "monday.json")
    assert saved["holdout_error_percent"] < 3
    shown = cli(*arguments, "--plot", tmp_path / "methods.svg").out
    assert all(word in shown for word in ("persistence", "monday.json", "recommended"))
    assert "velocity (mm/s)" in (tmp_path / "methods.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run.csv --holdout 0", "between 0 and 1"),
        ("run.csv --model dahl,wen", "bouc-wen"),
        ("run.csv missing.json", "missing.json"),
        ("run.csv driven.json --model dahl", "driven.json: "),
        ("driven.json", "test file too"),
    ],
)
def test_bad_choices_are_refused(cli, tmp_path, monkeypatch, arguments, said):
    monkeypatch.chdir(tmp_path)
    save_csv("run.csv", replace(held_at(1.0), drive=None))
    save_model(spencer_1997(), "driven.json")
    ran = cli("compare", *arguments.split())
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err


def test_a_long_campaign_is_scored_whole_and_keeps_the_strongest_predictions(monkeypatch):
    records = [held_at(0.0), held_at(2.0, seed=1), held_at(1.0, seed=2)]
    monkeypatch.setattr(rows, "_ALL_DETAILED_SAMPLES", 4000)
    monkeypatch.setattr(rows, "_FEW_DETAILED_SAMPLES", 2000)
    whole = compare(records, models=["bingham"])
    light = compare(records, models=["bingham"], save_memory=True)
    assert (whole.detailed, light.detailed) == ((0, 1, 2), (1,))
    for full, method in zip(whole.methods, light.methods, strict=True):
        assert method.record_errors_percent == full.record_errors_percent
        assert [len(run) for run in method.free_run_n] == [0, 1500, 0]
    assert light.plot().axes

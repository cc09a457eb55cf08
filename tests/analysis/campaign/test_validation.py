import pytest

from mrdamper import InputError, compare, read_campaign
from tests.analysis.campaign.dynos import save_run, three_days


def test_a_stronger_day_shows_as_strength_and_not_as_shape(cli, tmp_path):
    found = cli("compare", three_days(tmp_path), "--model", "tanh", "--json").json
    (run,) = found["validation"]
    assert (run["file"], run["strength"]) == ("friday.csv", pytest.approx(1.15, abs=0.005))
    assert run["error_percent"] == pytest.approx(100 * 0.15 / 1.15, abs=0.5)
    assert run["shape_error_percent"] < 1.5
    assert found["final_fit"]["error_percent"] < 1.5, "Tuesday's zeros are allowed for"


def test_validation_runs_change_neither_the_choice_nor_the_model(tmp_path):
    first, second = (
        compare(three_days(tmp_path / name, strength), models=["bingham", "tanh"])
        for name, strength in (("a", 1.0), ("b", -3.0))
    )
    assert first.recommended == second.recommended == "tanh"
    assert first.final.model.parameters == second.final.model.parameters
    assert "poor-validation" in [warning.code for warning in second.warnings]


def test_a_validation_run_that_lacks_the_drive_is_refused_before_the_fit(tmp_path):
    path, stages = three_days(tmp_path), []
    save_run(tmp_path / "friday.csv")
    with pytest.raises(InputError, match=r"run 2 \(friday.csv\).*`drive_level`"):
        compare(path, progress=lambda stage, done: stages.append(stage))
    assert stages == []


def test_results_show_themselves_in_a_notebook(tmp_path):
    campaign = read_campaign(three_days(tmp_path))
    compared = compare(campaign, models=["tanh"])
    tables = {campaign: 5, compared: 9, compared.validation: 1}
    for result, rows in [*tables.items(), (campaign.characterise(), 5)]:
        assert len(result.to_pandas()) == rows
        assert len(repr(result)) < 200 and "<table" in result._repr_html_()
        assert len(result.plot().axes) >= 3


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_comparison(tmp_path):
    from distributed import Client, LocalCluster

    path, models = three_days(tmp_path), ["bingham", "tanh"]
    here = compare(path, models=models)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    )
    with cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        campaign = read_campaign(path, executor=executor)
        there = compare(campaign, models=models, executor=executor)
        levels = campaign.characterise(executor=executor).levels
    assert [m.record_errors_percent for m in there.methods] == [
        m.record_errors_percent for m in here.methods
    ]
    assert there.validation.as_dict() == here.validation.as_dict()
    assert [x.energy_j for x in levels] == [x.energy_j for x in campaign.characterise().levels]

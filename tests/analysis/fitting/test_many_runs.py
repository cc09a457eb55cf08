"""Campaigns: a verdict for each block, scatter, days, and work shared among workers."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, cores, fit, write_record
from mrdamper.analysis.fitting.fit import fit_each
from mrdamper.cli.main import main
from tests.analysis.fitting.dampers import driven, logged


def run_at(drive_a, strength=1.0, zero_n=0.0, seed=0, **options):
    record = driven(np.full(400, float(drive_a)), seed=seed, noise_n=1, **options)
    return replace(record, force_n=strength * record.force_n + zero_n, origin=f"run {seed}")


def test_a_good_overall_error_does_not_hide_a_poor_block():
    runs = [run_at(drive_a, seed=at) for at, drive_a in enumerate([0, 0, 0, 0.5, 0.5, 1, 1])]
    runs[0] = replace(runs[0], force_n=runs[0].force_n + 35 * np.sin(runs[0].time_s * 9))
    found = fit(runs, "dahl")
    assert found.error_percent < 3
    assert [block.verdict for block in found.blocks] == ["poor", *["good"] * 6]
    assert found.trusted
    assert "run 0 from 0 s (0 A)" in " ".join(found.model.warnings)


def test_ordinary_scatter_gets_a_figure_and_no_alarm():
    strengths = np.random.default_rng(0).normal(1, 0.07, 48)
    found = fit([run_at(at % 4 / 3, it, seed=at) for at, it in enumerate(strengths)], "dahl")
    assert found.trusted
    assert found.model.scatter.strength == pytest.approx(strengths.std(ddof=1), rel=0.15)
    gain = found.to_pandas().loc["yield_force_gain"]
    assert gain.standard_error == pytest.approx(1500 * 0.07 / np.sqrt(12), rel=0.5)


def test_each_days_force_zero_is_found_though_asymmetry_hides_it():
    runs = [run_at(0, rebound=2), run_at(0.5, rebound=2), run_at(1, zero_n=80, rebound=2)]
    found = fit(runs, "dahl", days=["May", "May", "June"])
    assert runs[2].force_n - found.records[2].force_n == pytest.approx(80, abs=8)
    assert found.model.parameters["rebound_ratio"] == pytest.approx(2, rel=0.03)


def test_fit_each_gives_what_fit_does_and_keeps_errors_apart():
    found = fit_each(logged(), ["dahl", "bouc-wen"], fixed={"n": 2})
    assert isinstance(found["dahl"], InputError)
    assert found["bouc-wen"].model == fit(logged(), "bouc-wen", fixed={"n": 2}).model


def test_an_earlier_fit_serves_as_a_start():
    first = fit(logged(rebound=2), "dahl", holdout=0.5)
    again = fit(logged(rebound=2), start=first.model)
    assert again.model.name == "dahl"
    assert again.model.parameters["rebound_ratio"] == pytest.approx(2, rel=0.03)


@pytest.mark.slow
def test_the_result_does_not_depend_on_the_workers(monkeypatch):
    from distributed import Client

    runs = [run_at(drive_a, seed=at) for at, drive_a in enumerate([0, 0.5, 1])]
    expected = fit(runs, centre=True)
    with ThreadPoolExecutor(5) as threads:
        assert fit(runs, centre=True, executor=threads).model == expected.model
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        found = fit(runs, centre=True, executor=client.get_executor())
    assert (found.model, found.blocks) == (expected.model, expected.blocks)
    monkeypatch.setattr(cores, "usable_cores", lambda: 1)
    assert fit(runs, centre=True).model == expected.model


def test_an_interruption_ends_the_tasks_that_are_running(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    started, ended = threading.Event(), threading.Event()

    def task(is_endless):
        if not is_endless:
            started.wait(2)
            raise KeyboardInterrupt
        started.set()
        try:
            list(cores.mapped(time.sleep, [0.01] * 100_000))
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        list(cores.mapped(task, [False, True]))
    assert ended.wait(30)


def test_progress_only_rises():
    shares = []
    fit(logged(), progress=lambda stage, share: shares.append(share))
    assert len(shares) > 5
    assert shares == sorted(shares)


def test_the_command_fits_a_campaign_and_scores_its_validation_run(tmp_path, capsys):
    for name, run in {"a": run_at(0), "b": run_at(1), "c": run_at(1, strength=1.1)}.items():
        write_record(tmp_path / f"{name}.csv", run)
    (tmp_path / "tests.toml").write_text(
        'version = 1\n[[runs]]\nfile = "[ab].csv"\n[[runs]]\nfile = "c.csv"\nrole = "validate"\n'
    )
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(tmp_path / "tests.toml"), "--model", "dahl", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert [block["verdict"] for block in result["blocks"]] == ["good", "good"]
    assert result["validation"][0]["strength"] == pytest.approx(1.1, abs=0.01)

"""Threads, clusters and interruptions change nothing in the samples."""

import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest

from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.bayes.damper_posterior import sample_damper
from mrdamper.analysis.bayes.evaluation import Execution
from mrdamper.analysis.bayes.paper import PaperSampler
from mrdamper.analysis.bayes.sampling import sample_posterior
from mrdamper.errors import InputError
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.updating.measurements import simulate_measurements
from mrdamper.structures.updating.update import update_structure
from tests.analysis.bayes.simulated import DAHL, simulated
from tests.cases.structures import TWO_STOREYS

PRIOR = {"a": (-1, 1), "b": (-1, 1)}
QUICK = AdaptiveSampler(effective_samples=100, chains=60)


class Bowl:
    """Counts its evaluations, and is interrupted after `patience` of them."""

    def __init__(self, centre=0.0, patience=np.inf):
        self.centre, self.patience, self.asked = centre, patience, 0

    def __call__(self, points):
        self.asked += len(points)
        if self.asked > self.patience:
            raise KeyboardInterrupt
        return 1e4 * np.sum((points - self.centre) ** 2, axis=1)


def run(misfit, sampler=QUICK, seed=0, **execution):
    execution = Execution(**{"workers": 1} | execution)
    return sample_posterior(PRIOR, misfit, sampler=sampler, seed=seed, execution=execution)


def assert_same(first, second):
    assert np.array_equal(first.samples, second.samples)
    assert (first.log_evidence, first.levels) == (second.log_evidence, second.levels)


def test_the_seed_alone_decides():
    assert_same(run(Bowl()), run(Bowl(), workers=3))
    assert not np.array_equal(run(Bowl()).samples, run(Bowl(), seed=1).samples)


def test_every_core_is_used_by_default(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {0, 1}, raising=False)
    threads, both_busy = set(), threading.Event()

    def misfit(points):
        threads.add(threading.get_ident())
        if len(threads) == 2:
            both_busy.set()
        assert both_busy.wait(60)
        return Bowl()(points)

    sample_posterior(PRIOR, misfit, sampler=QUICK)
    assert len(threads) == 2


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_samples():
    from distributed import Client, LocalCluster

    structure, record = TWO_STOREYS.structure(), simulated("dahl", DAHL, 0, samples=500)
    measured = simulate_measurements(structure, el_centro())

    def posteriors(execution):
        options = {"sampler": QUICK, "execution": execution}
        yield update_structure(structure, el_centro(), measured, **options).posterior
        yield sample_damper(record, "dahl", **options).posterior

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        there = list(posteriors(Execution(executor=client.get_executor())))
    for remote, here in zip(there, posteriors(None), strict=True):
        assert_same(remote, here)


@pytest.mark.parametrize("sampler", [QUICK, PaperSampler(samples=300)], ids=["adaptive", "paper"])
def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, sampler):
    whole, checkpoint = run(Bowl(), sampler), tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        run(Bowl(patience=whole.evaluations - 50), sampler, checkpoint=checkpoint)
    assert_same(run(rest := Bowl(), sampler, checkpoint=checkpoint), whole)
    assert rest.asked <= 600  # the first batch, and the one that was cut short
    assert not checkpoint.exists()


def test_a_checkpoint_of_other_data_is_not_used(tmp_path):
    checkpoint = tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        run(Bowl(patience=700), checkpoint=checkpoint)
    assert_same(run(Bowl(1e-9), checkpoint=checkpoint), run(Bowl(1e-9)))


def test_another_file_is_never_taken_for_a_checkpoint(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("keep me")
    with closing(sqlite3.connect(database := tmp_path / "run.mrd")) as connection:
        connection.execute("CREATE TABLE blocks (counts)")
    for path in (notes, database):
        before = path.read_bytes()
        with pytest.raises(InputError, match="not a checkpoint"):
            run(Bowl(), checkpoint=path)
        assert path.read_bytes() == before

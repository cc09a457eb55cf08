import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

from mrdamper.analysis.bayes.posterior_file import load_posterior, save_posterior
from mrdamper.analysis.bayes.sampling import sample_posterior
from mrdamper.analysis.bayes.white_noise import WhiteNoise
from mrdamper.errors import InputError


@pytest.fixture(scope="module")
def posterior():
    sampled = sample_posterior(
        {"θ/1": (-1, 1), "chain": (-1, 1)},
        lambda points: 10 + 100 * np.sum((points - 0.2) ** 2, axis=1),
        noise=WhiteNoise(count=100, signal_sd=3),
    )
    return replace(sampled, units=("N", ""), vague=("chain",), subject={"note": "<b>µ</b>"})


@pytest.fixture
def saved(posterior, tmp_path):
    save_posterior(posterior, tmp_path / "p.nc")
    return tmp_path / "p.nc"


def test_all_of_it_comes_back(posterior, saved):
    loaded = load_posterior(saved)
    assert loaded.as_dict() == posterior.as_dict()
    assert loaded.subject == posterior.subject
    assert np.array_equal(loaded.noise["sd"], posterior.noise["sd"])
    assert np.array_equal(loaded.best, posterior.best)


def test_an_unknown_evidence_comes_back_unknown(posterior, tmp_path):
    save_posterior(replace(posterior, log_evidence=np.nan), tmp_path / "p.nc")
    assert np.isnan(load_posterior(tmp_path / "p.nc").log_evidence)


def test_arviz_opens_it_and_agrees_on_the_effective_samples(posterior, saved):
    import arviz

    opened = arviz.from_netcdf(saved)
    summary = arviz.summary(opened, round_to=8)
    assert list(summary.index) == ["θ_1", "chain_", "noise_sd"]
    assert summary["mean"].to_numpy()[:2] == pytest.approx(posterior.samples.mean(axis=0))
    assert summary["r_hat"].max() < 1.01
    assert summary["ess_bulk"].min() > 0.7 * posterior.effective_samples


def with_header(path, **changes):
    with h5py.File(path, "r+") as file:
        file.attrs["mrdamper"] = json.dumps(json.loads(file.attrs["mrdamper"]) | changes)


def without_a_sample(path):
    with h5py.File(path, "r+") as file:
        file["posterior/chain_"][0, 0] = np.nan


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: with_header(path, version=2), "Upgrade"),
        (lambda path: with_header(path, levels=[{}]), "not a whole posterior"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "not a whole posterior"),
        (lambda path: path.write_text("{}"), "not a whole posterior"),
        (without_a_sample, "not a whole posterior"),
        (lambda path: path.unlink(), "no file"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(saved, damage, message):
    damage(saved)
    with pytest.raises(InputError, match=message):
        load_posterior(saved)

"""Posteriors known from quadrature or from long chains, each on five seeds."""

import numpy as np
import pytest

from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.updating.update import update_structure
from tests.cases.structures import TOWER, TWO_STOREYS, top_storey_only

SEEDS = range(5)
COSTLY_SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in SEEDS[1:])]


def solve(case, data, **options):
    options = {"noise_m_s2": case.noise_m_s2} | options
    return update_structure(case.structure(), el_centro(), case.measured(data), **options).posterior


@pytest.mark.parametrize("seed", SEEDS)
def test_two_storeys_adaptive(data, seed):
    posterior = solve(TWO_STOREYS, data, seed=seed)
    mean_error, sd_error = TWO_STOREYS.errors(posterior.samples)
    assert mean_error < 0.15
    assert sd_error < 0.10
    assert posterior.log_evidence == pytest.approx(TWO_STOREYS.log_evidence, abs=0.1)
    assert posterior.effective_samples >= 1000
    assert posterior.evaluations <= 8000
    assert posterior.trusted
    assert posterior.warnings == ()
    assert all(marginal.identifiable for marginal in posterior.parameters)


@pytest.mark.parametrize("seed", SEEDS)
def test_two_storeys_as_printed(data, seed):
    posterior = solve(TWO_STOREYS, data, seed=seed, sampler="paper")
    mean_error, sd_error = TWO_STOREYS.errors(posterior.samples)
    assert mean_error < 0.15
    assert sd_error < 0.10
    assert posterior.trusted
    ratios = [level.variance_ratio for level in posterior.levels]
    assert np.divide(ratios[:-2], ratios[1:-1]) == pytest.approx(4)  # equation 15
    assert ratios[-1] == 1


@pytest.mark.parametrize("sampler", ["adaptive", "paper"])
def test_the_noise_is_inferred(data, sampler):
    posterior = solve(TWO_STOREYS, data, noise_m_s2=None, sampler=sampler)
    mean_error, sd_error = TWO_STOREYS.errors(posterior.samples)
    assert mean_error < 0.15
    assert sd_error < 0.12
    assert posterior.noise["sd"].mean() == pytest.approx(TWO_STOREYS.noise_m_s2, rel=0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_top_storey_alone_has_two_equal_peaks(data, seed):
    structure, measured = top_storey_only(data)
    posterior = update_structure(
        structure, el_centro(), measured, noise_m_s2=0.0871902, seed=seed
    ).posterior
    first = posterior.samples[:, 0] < 1.5
    assert 0.4 < first.mean() < 0.6
    assert posterior.samples[first].mean(axis=0) == pytest.approx((0.99890, 1.00281), abs=5e-4)
    assert posterior.samples[~first].mean(axis=0) == pytest.approx((2.00562, 0.49945), abs=5e-4)
    assert posterior.log_evidence == pytest.approx(1564.48, abs=0.1)
    assert posterior.trusted
    assert [marginal.verdict for marginal in posterior.parameters] == ["separate peaks"] * 2


@pytest.mark.parametrize("seed", COSTLY_SEEDS)
def test_tower_adaptive(data, seed):
    posterior = solve(TOWER, data, seed=seed)
    mean_error, sd_error = TOWER.errors(posterior.samples)
    assert mean_error < 0.25
    assert sd_error < 0.15
    assert posterior.log_evidence == pytest.approx(TOWER.log_evidence, abs=1)
    assert posterior.evaluations <= 30_000
    assert posterior.trusted
    identifiable = [marginal.identifiable for marginal in posterior.parameters]
    assert identifiable[1:4] == [False] * 3
    assert identifiable[5]


@pytest.mark.parametrize("seed", COSTLY_SEEDS)
def test_the_printed_sampler_says_that_it_failed_on_the_tower(data, seed):
    posterior = solve(TOWER, data, seed=seed, sampler="paper")
    assert not posterior.trusted
    assert posterior.warnings[0].code == "not-converged"

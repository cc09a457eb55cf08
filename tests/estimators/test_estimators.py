"""The estimators on any regressor, beside padasip and closed forms."""

import numpy as np
import padasip
import pytest

from mrdamper import InputError
from mrdamper.estimators.recursive import new_estimators
from mrdamper.estimators.settings import METHODS, EstimatorSettings


def linear_system(terms, samples=1500, noise=0.01):
    random = np.random.default_rng(terms)
    rows, theta = random.uniform(-1, 1, (samples, terms)), random.uniform(-1, 1, terms) / terms**0.5
    return rows, rows @ theta + noise * random.standard_normal(samples), theta


@pytest.mark.parametrize("terms", [1, 8, 16, 40])
def test_float_rls_agrees_with_padasip(terms):
    rows, targets, _ = linear_system(terms)
    ours = new_estimators(terms)
    peer = padasip.filters.FilterRLS(terms, mu=0.98, w="zeros")
    predicted, expected = ours.run(rows, targets)["rls"], peer.run(targets, rows)[0]
    assert predicted[1000:] == pytest.approx(expected[1000:], abs=1e-7)
    assert ours.theta["rls"] == pytest.approx(peer.w, abs=1e-9)


def test_float_lms_and_projection_agree_with_padasip():
    """With every peak at 1 they see φ / 2, which is a quarter of padasip's gain."""
    rows, targets, _ = linear_system(8)
    predicted = new_estimators(8, scales=1, handover=False).run(rows, targets)
    peers = {
        "lms": padasip.filters.FilterLMS(8, mu=0.2 / 4, w="zeros"),
        "projection": padasip.filters.FilterNLMS(8, mu=0.2, eps=4 * 0.1, w="zeros"),
    }
    for method, peer in peers.items():
        # The first sample only starts the estimators.
        assert predicted[method][1:] == pytest.approx(peer.run(targets[1:], rows[1:])[0], abs=1e-12)


@pytest.mark.parametrize("terms", [1, 2, 8, 16])
@pytest.mark.parametrize("forgetting", [0.9, 0.98, 0.9999, 1.0])
def test_fixed_rls_solves_weighted_least_squares(terms, forgetting):
    rows, targets, _ = linear_system(terms)
    settings = EstimatorSettings(forgetting=forgetting)
    estimators = new_estimators(terms, settings, arithmetic="fixed", scales=1)
    estimators.run(rows, targets)
    weights = forgetting ** (np.arange(len(rows))[::-1] / 2)
    expected = np.linalg.lstsq(rows * weights[:, None], targets * weights)[0]
    assert estimators.theta["rls"] == pytest.approx(expected, abs=1e-3)
    assert estimators.saturations == 0


@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
def test_sample_by_sample_equals_one_array(arithmetic):
    rows, targets, theta = linear_system(4, samples=300)
    at_once, in_turn = (new_estimators(4, arithmetic=arithmetic, scales=1) for _ in range(2))
    whole = at_once.run(rows, targets)
    singly = [in_turn.update(row, target) for row, target in zip(rows, targets, strict=True)]
    for method in METHODS:
        assert [it[method] for it in singly] == whole[method].tolist()
        assert in_turn.theta[method] == pytest.approx(theta, abs=0.02)


@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
def test_frozen_estimators_predict_with_their_start(arithmetic):
    rows, targets, theta = linear_system(4)
    estimators = new_estimators(4, arithmetic=arithmetic, scales=1, start=2 * theta)
    estimators.frozen = True
    for predicted in estimators.run(rows, targets).values():
        assert predicted == pytest.approx(rows @ (2 * theta), abs=1e-4)


@pytest.mark.parametrize(
    ("attempt", "remedy"),
    [
        (lambda: new_estimators(17, arithmetic="fixed", scales=1), "at most 16"),
        (lambda: new_estimators(2, arithmetic="fixed"), "needs scales"),
        (lambda: new_estimators(2, start=[1]), "2 finite numbers"),
        (lambda: new_estimators(2).update([1, np.nan], 0), "finite"),
        (lambda: new_estimators(2).update([1, 2, 3], 0), "2 terms"),
        (lambda: new_estimators(1, arithmetic="fixed", scales=1).update([9], 0), "larger scales"),
        (lambda: EstimatorSettings(forgetting=1.2), "--forgetting must be from 0.5 to 1"),
        (lambda: EstimatorSettings(lms_gain=float("nan")), "--lms-gain"),
    ],
)
def test_bad_input_names_its_remedy(attempt, remedy):
    with pytest.raises(InputError, match=remedy):
        attempt()

"""Ten minutes of what makes textbook RLS blow up, and then ordinary motion again."""

import numpy as np
import pytest

from mrdamper.estimators.learnt_model import model_from_state
from mrdamper.estimators.offline import run_estimators
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.scores import rmse
from tests.estimators import motions
from tests.estimators.motions import RANGE_N, RATE_HZ

BREAK, RESUMED_S, SCORED_S = 4 * RATE_HZ, 1, 2


@pytest.fixture(scope="module")
def undisturbed():
    return motions.ordinary_run(4 + RESUMED_S + SCORED_S)


@pytest.mark.parametrize("kind", motions.DISTURBANCES)
@pytest.mark.parametrize("regressor", ["paper", "physical"])
@pytest.mark.parametrize(("arithmetic", "bits"), [("fixed", 24), ("fixed", 16), ("float", 24)])
@pytest.mark.slow
def test_all_stay_bounded_and_rls_recovers(undisturbed, kind, regressor, arithmetic, bits):
    disturbed = motions.interrupted(undisturbed, BREAK, *motions.disturbance(kind, 600))
    settings, front = EstimatorSettings(regressor=regressor), motions.converters(bits)
    run, reference = (
        run_estimators(it, settings, arithmetic, front, 1) for it in (disturbed, undisturbed)
    )
    scored = slice(-SCORED_S * RATE_HZ, None)
    force_n = undisturbed.force_n[scored]
    for predicted_n in run.predicted_n.values():
        assert np.isfinite(predicted_n[3:]).all()
        assert np.abs(predicted_n[scored]).max() < 2 * RANGE_N
    assert rmse(run.predicted_n["rls"][scored], force_n) < 1.1 * rmse(
        reference.predicted_n["rls"][scored], force_n
    )


@pytest.mark.parametrize("kind", motions.DISTURBANCES[:3])
def test_standstill_does_not_erode_the_long_memory(kind):
    moving = motions.ordinary_run(10)
    x_mm, force_n = motions.disturbance(kind, 600)
    x_mm = x_mm - 2 + moving.displacement_mm[-1]
    settings, front = EstimatorSettings(regressor="physical"), motions.converters()
    after_two_seconds, after_ten_minutes = (
        run_estimators(
            motions.interrupted(moving, len(moving), x_mm[:rest], force_n[:rest]),
            *(settings, "fixed", front, 1),
        ).state
        for rest in (2 * RATE_HZ, None)
    )
    assert model_from_state(after_ten_minutes, settings, front, None) == model_from_state(
        after_two_seconds, settings, front, None
    )


def test_a_diverging_lms_is_counted_restarted_and_spares_the_others(undisturbed):
    # Only a regressor that stays near its peak in five terms or more can make LMS diverge.
    x_mm, force_n = motions.disturbance("noisy standstill", 5)
    steps = motions.interrupted(undisturbed, BREAK, x_mm + 13, force_n + 1850)
    usual, reckless = (
        run_estimators(steps, EstimatorSettings(lms_gain=gain), "fixed", motions.converters())
        for gain in (0.2, 1.99)
    )
    assert reckless.saturations > usual.saturations
    assert "--lms-gain" in reckless.warnings[0]
    scored = slice(-SCORED_S * RATE_HZ, None)
    errors_n = [
        rmse(it.predicted_n["rls"][scored], steps.force_n[scored]) for it in (usual, reckless)
    ]
    assert errors_n[1] == pytest.approx(errors_n[0], rel=0.02)

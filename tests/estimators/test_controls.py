"""What the host can ask of the identifier, as words written between two samples."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from mrdamper import Gap
from mrdamper.estimators import patches
from mrdamper.estimators.fixed_point import new_state, replay
from mrdamper.estimators.offline import run_estimators
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.reported_theta import theta_from_report
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper_core import state as at
from tests.estimators import motions

FRONT = motions.converters()
BOTH = pytest.mark.parametrize("regressor", ["paper", "physical"])


def counts_of(record):
    x, force = FRONT.displacement.to_counts, FRONT.force.to_counts
    columns = x(record.displacement_mm), force(record.force_n), np.zeros(len(record))
    return np.rint(np.column_stack(columns)).astype(np.int32)


def configured(settings):
    state = new_state()
    patches.apply(patches.configure(settings, FRONT), state)
    return state


def theta_of(state, settings):
    return theta_from_report(state[at.REPORT :], settings, FRONT)


@pytest.fixture(scope="module")
def record():
    return motions.ordinary_run(4)


@BOTH
def test_a_reset_leaves_no_trace(record, regressor):
    settings = EstimatorSettings(regressor=regressor)
    used, fresh = configured(settings), configured(settings)
    replay(used, counts_of(motions.ordinary_run(2, seed=5)) * 2)
    patches.apply(patches.RESET, used)
    (after, flags), (expected, _) = (
        replay(used, counts_of(record)),
        replay(fresh, counts_of(record)),
    )
    assert (after == expected)[flags & at.PREDICTED > 0].all()


@BOTH
def test_freezing_holds_theta(record, regressor):
    settings = EstimatorSettings(regressor=regressor)
    state = configured(settings)
    replay(state, counts_of(record))
    before = theta_of(state, settings)
    patches.apply(patches.freeze(True), state)
    _, flags = replay(state, counts_of(record)[::-1] // 2)
    assert not (flags & at.LEARNING).any()
    for method, theta in theta_of(state, settings).items():
        assert theta == pytest.approx(before[method], rel=1e-3, abs=1e-4)


@BOTH
def test_a_warm_start_predicts_well_at_once(record, regressor):
    settings = EstimatorSettings(regressor=regressor)
    state, counts = configured(settings), counts_of(record)
    cold, _ = replay(state, counts)
    patches.apply(patches.warm_start(theta_of(state, settings)["rls"], settings, FRONT), state)
    warm, _ = replay(state, counts)
    force = np.roll(counts[:, 1], settings.prediction_lag) << at.PREDICTION_BITS
    cold_miss, warm_miss = (np.abs(it[10:100, 1] - force[10:100]).mean() for it in (cold, warm))
    assert warm_miss < 0.5 * cold_miss


def test_new_gains_keep_what_was_learnt(record):
    settings = EstimatorSettings()
    state = configured(settings)
    replay(state, counts_of(record)[:-1])
    before = theta_of(state, settings)
    still = replace(settings, lms_gain=0, projection_gain=0)
    patches.apply(patches.configure(still, FRONT, before=settings), state)
    replay(state, counts_of(record)[-1:])
    assert theta_of(state, still)["lms"].tolist() == before["lms"].tolist()


@BOTH
@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
def test_a_prediction_never_sees_its_own_force(record, regressor, arithmetic):
    spiked = replace(record, force_n=record.force_n + 2000 * (np.arange(len(record)) == 900))
    plain, changed = (
        run_estimators(it, EstimatorSettings(regressor=regressor), arithmetic, FRONT).predicted_n
        for it in (record, spiked)
    )
    for method in METHODS:
        np.testing.assert_array_equal(plain[method][:901], changed[method][:901])
        assert plain[method][901] != changed[method][901]


@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
@pytest.mark.parametrize(("regressor", "unpredicted"), [("paper", 3), ("physical", 1)])
def test_no_term_reaches_across_a_gap(record, arithmetic, regressor, unpredicted):
    split = replace(record, gaps=(Gap(700, 1.0), Gap(701, 1.0)))
    run = run_estimators(split, EstimatorSettings(regressor=regressor), arithmetic)
    expected = [*range(unpredicted), *range(700, 701 + unpredicted)]
    assert np.flatnonzero(np.isnan(run.predicted_n["rls"])).tolist() == expected


@pytest.mark.parametrize("arithmetic", ["float", "fixed"])
def test_offsets_are_taken_off_before_the_regressor(record, arithmetic):
    moved = replace(
        record, displacement_mm=record.displacement_mm + 5, force_n=record.force_n + 625
    )
    offsets = EstimatorSettings(displacement_offset_mm=5, force_offset_n=625)
    plain = run_estimators(record, None, arithmetic, FRONT).predicted_n["rls"]
    shifted = run_estimators(moved, offsets, arithmetic, FRONT).predicted_n["rls"]
    assert shifted[3:] == pytest.approx(plain[3:] + 625, abs=1e-3)


def test_a_sine_excites_fewer_directions_than_random_motion(record):
    x_mm = 5 * np.sin(2 * np.pi * 12 * motions.seconds(4))
    sine = motions.measured(x_mm, motions.bouc_wen(x_mm))
    rich_mm = np.random.default_rng(0).standard_normal(1000)
    excited = [
        run_estimators(it, None, "fixed", FRONT).state[at.EXCITED_TERMS]
        for it in (sine, motions.measured(rich_mm, motions.bouc_wen(rich_mm) / 5))
    ]
    assert excited == [6, 8]


def test_settings_survive_being_stored():
    settings = EstimatorSettings(regressor="physical", physical=PhysicalConstants.for_motion(3))
    assert EstimatorSettings.from_document(asdict(settings)) == settings

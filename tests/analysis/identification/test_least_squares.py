import numpy as np
import pytest
import statsmodels.api as sm

from mrdamper import Gap, InputError
from mrdamper.analysis.identification.excitation import excited_directions
from mrdamper.analysis.identification.free_run import free_run
from mrdamper.analysis.identification.least_squares import solve
from mrdamper.analysis.identification.terms import (
    PAPER_TERMS,
    parse_terms,
    regressor_chunks,
    regressor_matrix,
)
from mrdamper.scores import rmse
from tests.records.dampers import (
    TABLE_1,
    equation_9_damper,
    record_of,
    rich_motion_mm,
    sine_mm,
    table_2_damper,
)


def batch(record, terms=PAPER_TERMS):
    return solve((phi, record.force_n[rows]) for rows, phi in regressor_chunks(record, terms))


@pytest.mark.parametrize("volts", TABLE_1)
def test_each_row_of_table_1_comes_back(volts):
    fit = batch(equation_9_damper(volts, rich_motion_mm()))
    assert fit.rank == 8
    np.testing.assert_allclose(fit.theta, TABLE_1[volts], rtol=1e-8)


@pytest.mark.parametrize("volts", TABLE_1)
def test_with_noise_it_comes_back_within_its_standard_errors(volts):
    fit = batch(equation_9_damper(volts, rich_motion_mm(), noise_n=0.02, seed=volts + 1))
    assert np.all(np.abs(fit.theta - TABLE_1[volts]) < 3.5 * fit.standard_errors)


@pytest.mark.parametrize(
    ("volts", "peak_n", "one_step_n", "persistence_n"),
    [(6, 4.528, 0.1542, 0.527), (10, 4.958, 0.1809, 0.565)],
)
def test_table_1_predicts_the_force_of_table_2(volts, peak_n, one_step_n, persistence_n):
    record, rows = table_2_damper(volts), slice(500, 2000)
    force = record.force_n[rows]
    predicted = regressor_matrix(record, PAPER_TERMS, rows) @ TABLE_1[volts]
    assert force.max() == pytest.approx(peak_n, abs=1e-3)
    assert rmse(predicted, force) == pytest.approx(one_step_n, abs=2e-4)
    assert rmse(force[:-1], force[1:]) == pytest.approx(persistence_n, abs=1e-3)


def test_table_1_runs_free_to_its_known_peaks_without_seeing_the_force():
    record = record_of(sine_mm(), np.full(2000, np.nan))
    runs = [free_run(record, PAPER_TERMS, np.array(theta), 100) for theta in TABLE_1.values()]
    peaks = [run[500:].max() for run in runs]
    np.testing.assert_allclose(peaks, [1.244, 2.597, 3.700, 4.348, 4.738, 4.861], atol=1e-3)


def test_a_free_run_that_diverges_is_nan_until_the_next_segment():
    x = np.concatenate([np.ones(100), np.zeros(100)])
    record = record_of(x, np.zeros(200), gaps=(Gap(100, 1.0),))
    run = free_run(record, parse_terms("x(t), f(t-1)"), np.array([1.0, 2.0]), 1000)
    np.testing.assert_array_equal(run[:10], 2.0 ** np.arange(10) - 1)
    assert np.isnan(run[10:100]).all()
    assert not run[100:].any()


def test_a_free_run_feeds_back_any_shape_of_the_force():
    x = rich_motion_mm(1)
    terms = parse_terms("x(t), |f(t-1)|*f(t-2), sign(f(t-1))")
    expected = np.zeros(len(x))
    for t in range(2, len(x)):
        last, older = expected[t - 1], expected[t - 2]
        expected[t] = 3 * x[t] - 0.2 * abs(last) * older + 0.1 * np.sign(last)
    run = free_run(record_of(x, x), terms, np.array([3, -0.2, 0.1]), 100)
    np.testing.assert_allclose(run, expected, atol=1e-12)


def test_estimates_and_standard_errors_agree_with_statsmodels_over_several_chunks():
    record = equation_9_damper(6, rich_motion_mm(40), noise_n=0.1)
    fit, rows = batch(record), slice(3, len(record))
    peer = sm.OLS(record.force_n[rows], regressor_matrix(record, PAPER_TERMS, rows)).fit()
    np.testing.assert_allclose(fit.theta, peer.params, rtol=1e-8)
    np.testing.assert_allclose(fit.standard_errors, peer.bse, rtol=1e-8)


def test_no_row_reaches_across_a_gap():
    first, second = (equation_9_damper(4, rich_motion_mm(2, seed=seed)) for seed in (1, 2))
    joined = record_of(
        np.concatenate([first.displacement_mm, second.displacement_mm]),
        np.concatenate([first.force_n, second.force_n]),
        gaps=(Gap(1000, 5.0),),
    )
    fit = batch(joined)
    assert fit.rows == 2000 - 6
    np.testing.assert_allclose(fit.theta, TABLE_1[4], rtol=1e-8)


def test_a_pure_sine_leaves_the_motion_terms_undetermined():
    fit = batch(table_2_damper(6))
    assert fit.rank == 6
    assert np.isnan(fit.standard_errors).tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(("motion", "excited"), [(sine_mm(8), 6), (rich_motion_mm(), 8)])
def test_sensor_noise_fills_the_rank_but_is_not_taken_for_excitation(motion, excited):
    force = equation_9_damper(6, motion, noise_n=0.02).force_n
    record = record_of(motion + np.random.default_rng(3).normal(0, 2e-4, len(motion)), force)
    fit = batch(record)
    assert (fit.rank, excited_directions(record, PAPER_TERMS, fit)) == (8, excited)


def test_terms_read_back_as_they_are_written():
    names = ["1", "x(t)", "sign(v(t-2))*u(t-1)", "|f(t-1)|*f(t-12)"]
    assert [str(term) for term in parse_terms(" , ".join(names))] == names


@pytest.mark.parametrize(
    "text", ["", "f(t)", "v(t)", "y(t-1)", "|x(t-1)", "x(t+1)", "x(t-999)", "x(t)*u(t),u(t)*x(t)"]
)
def test_bad_terms_are_refused(text):
    with pytest.raises(InputError):
        parse_terms(text)

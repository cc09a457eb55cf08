import numpy as np
import pytest
import statsmodels.api as sm

from mrdamper import InputError
from mrdamper.analysis.identification.selection import select
from mrdamper.analysis.identification.terms import PAPER_TERMS, parse_terms, regressor_matrix
from tests.records.dampers import TABLE_1, equation_9_damper, record_of, rich_motion_mm

PLANTED = {"f(t-1)": 0.6, "x(t-2)": 4.0, "|v(t-1)|*f(t-1)": -0.01, "v(t-1)*u(t-1)": 0.03}


def planted_record(seed=0):
    generator = np.random.default_rng(seed)
    x, u = rich_motion_mm(seed=seed), np.repeat(generator.uniform(0, 2, 200), 20)
    f = generator.normal(0, 0.01, len(x))
    for t in range(3, len(x)):
        v = (x[t] - x[t - 2]) * 250
        f[t] += 0.6 * f[t - 1] + 4 * x[t - 2] - 0.01 * abs(v) * f[t - 1] + 0.03 * v * u[t - 1]
    return record_of(x, f, u)


@pytest.mark.parametrize("seed", range(3))
def test_planted_terms_are_found(seed):
    found = select(planted_record(seed))
    theta = dict(zip(found.terms, found.theta, strict=True))
    assert {term: theta.get(term) for term in PLANTED} == pytest.approx(PLANTED, rel=0.02)
    # Of about 130 needless candidates, one passes a threshold of 10 in one record in five.
    assert len(theta) <= len(PLANTED) + 1
    assert "Fisher statistic" in found.stop_reason


@pytest.mark.parametrize("volts", TABLE_1)
def test_the_papers_regressor_is_found_in_its_own_data(volts):
    found = select(equation_9_damper(volts, rich_motion_mm()))
    assert set(found.terms) == set(map(str, PAPER_TERMS))
    assert found.stop_reason == "the fit is exact"


def test_the_fisher_statistic_agrees_with_statsmodels():
    record, rows = planted_record(), slice(3, 4000)
    steps = select(record, max_terms=3).steps
    matrix = regressor_matrix(record, parse_terms([step.term for step in steps]), rows)
    fewer, more = (sm.OLS(record.force_n[rows], matrix[:, :width]).fit() for width in (2, 3))
    assert steps[2].fisher == pytest.approx(more.compare_f_test(fewer)[0])
    assert steps[2].mse_n2 == pytest.approx(more.ssr / more.nobs)


def test_the_held_out_part_has_no_say():
    record = planted_record()
    spoilt = record_of(record.displacement_mm, record.force_n.copy(), record.drive)
    spoilt.force_n[2000:] = 7
    np.testing.assert_array_equal(*(select(r, holdout=0.5).theta for r in (record, spoilt)))


def test_stopping_at_the_limit_is_a_warning():
    assert "--max-terms" in select(planted_record(), max_terms=2).warnings[0]


@pytest.mark.parametrize("asked", [{"lags": 0}, {"max_terms": 0}, {"fisher_threshold": np.nan}])
def test_impossible_limits_are_refused(asked):
    with pytest.raises(InputError):
        select(planted_record(), **asked)

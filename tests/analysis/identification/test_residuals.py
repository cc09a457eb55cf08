import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.stats.stattools import durbin_watson, jarque_bera

from mrdamper.analysis.identification.residuals import LAGS, check_residuals


def test_statistics_agree_with_statsmodels():
    residuals = lfilter([1], [1, -0.1], np.random.default_rng(0).standard_t(12, 500)) + 0.2
    check = check_residuals([residuals])
    assert check.durbin_watson == pytest.approx(durbin_watson(residuals))
    np.testing.assert_allclose(check.autocorrelation, sm.tsa.acf(residuals, nlags=LAGS)[1:])
    assert check.ljung_box_p == pytest.approx(acorr_ljungbox(residuals, [LAGS]).lb_pvalue.item())
    _, p, skewness, kurtosis = jarque_bera(residuals)
    found = check.jarque_bera_p, check.skewness, check.excess_kurtosis
    assert found == pytest.approx((p, skewness, kurtosis - 3))
    plot = sm.ProbPlot(residuals)
    np.testing.assert_allclose(check.normal_quantiles, plot.theoretical_quantiles)
    np.testing.assert_allclose(check.ordered_residuals_n, plot.sample_quantiles)


def test_verdicts_tell_white_noise_from_what_is_not():
    white = np.random.default_rng(0).normal(size=5000)
    cases = white, lfilter([1], [1, -0.5], white), white**3
    verdicts = [(c.correlated, c.far_from_normal) for c in (check_residuals([r]) for r in cases)]
    assert verdicts == [(False, False), (True, False), (False, True)]


def test_no_lag_joins_two_pieces():
    check = check_residuals([np.ones(50), -np.ones(50)])
    assert check.durbin_watson == 0
    assert check.autocorrelation[0] == pytest.approx(0.98)

"""The evidence (equation 9) and its standard error, from log ratios of posterior to proposal."""

import math

import numpy as np
from scipy.special import logsumexp

from mrdamper.arrays import Floats


def importance_evidence(fresh: Floats) -> tuple[float, float]:
    """From independent draws of the proposal alone."""
    log_evidence = float(logsumexp(fresh)) - math.log(len(fresh))
    if not math.isfinite(log_evidence):
        return math.nan, math.nan
    return log_evidence, float(np.std(np.exp(fresh - log_evidence))) / math.sqrt(len(fresh))


def bridge_evidence(fresh: Floats, sampled: Floats, ess: float) -> tuple[float, float]:
    """From those draws and from posterior samples of effective sample size `ess`.

    Meng and Wong's (1996) bridge has bounded terms, so that a corner which the proposal misses
    cannot spoil it. The error is Frühwirth-Schnatter's (2004).
    """
    if not np.isfinite(fresh).any():
        return math.nan, math.nan
    log_odds = math.log(len(fresh) / ess)
    log_evidence = float(np.median(sampled))
    for _ in range(200):
        above = fresh - log_evidence - np.logaddexp(fresh - log_evidence, log_odds)
        below = -np.logaddexp(sampled - log_evidence, log_odds)
        (top, top_error), (bottom, bottom_error) = map(importance_evidence, (above, below))
        log_evidence += top - bottom
        if abs(top - bottom) < 1e-6:
            break
    return log_evidence, math.hypot(top_error, bottom_error * math.sqrt(len(sampled) / ess))

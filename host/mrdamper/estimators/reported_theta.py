"""Reads θ out of the identifier's words."""

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper_core import state as at


def theta_from_report(
    report: Int32s, settings: EstimatorSettings, front: FrontEnd
) -> dict[str, Floats]:
    """Each method's θ in mm, s and N. Several reports, one a row, give a row of θ for each."""
    per_raw = regressor_for(settings, front).theta_per_raw
    return {
        method: raw_theta(report, estimator, len(per_raw)) * per_raw
        for estimator, method in enumerate(METHODS)
    }


def raw_theta(words: Int32s, estimator: int, terms: int) -> Floats:
    """Force counts for each raw unit of a term. `words` start at the state's REPORT."""
    ranges = words[..., at.RANGES - at.REPORT :]
    first = at.THETA - at.REPORT + estimator * at.MAX_TERMS
    exponents = (
        ranges[..., at.FORCE_COLUMN, None]
        - ranges[..., :terms]
        - words[..., at.THETA_BITS - at.REPORT, None]
    )
    return np.ldexp(words[..., first : first + terms].astype(np.float64), exponents)

"""Runs the recursive estimators on terms that were selected, which the board has no kernel for."""

import math
from collections.abc import Sequence

import numpy as np

from mrdamper.analysis.identification.terms import Factor, Term, regressor_chunks
from mrdamper.errors import InputError
from mrdamper.estimators.offline import EstimatorRun
from mrdamper.estimators.recursive import Estimators, detect_motion, new_estimators
from mrdamper.estimators.settings import METHODS, Arithmetic, EstimatorSettings
from mrdamper.records.record import Record

_MOTION_SHARE = 1 / 256
_PERSISTENCE = Term((Factor("f", 1),))


def track_terms(
    record: Record,
    terms: Sequence[Term],
    settings: EstimatorSettings,
    arithmetic: Arithmetic,
    history_points: int,
) -> EstimatorRun:
    estimators = _estimators(record, terms, settings, arithmetic)
    x = record.displacement_mm
    band_mm = settings.motion_threshold_mm or _MOTION_SHARE * float(np.ptp(x))
    moving = detect_motion(x, band_mm, math.ceil(record.rate_hz), np.array([np.nan, 0]))
    predicted_n = np.full((len(METHODS), len(record)), np.nan)
    piece = math.ceil(len(record) / history_points)
    history, ends = [], []
    for rows, matrix in regressor_chunks(record, terms):
        for start in range(0, len(matrix), piece):
            phi = np.ascontiguousarray(matrix[start : start + piece])
            span = slice(rows.start + start, rows.start + start + len(phi))
            predicted_n[:, span] = estimators.advance(phi, record.force_n[span], moving[span]).T
            history.append(estimators.theta)
            ends.append(span.stop - 1)
    if not history:
        raise InputError(f"{record.origin} has no run of samples as long as these terms' lags.")
    return EstimatorRun(
        predicted_n=dict(zip(METHODS, predicted_n, strict=True)),
        theta_history={name: np.array([theta[name] for theta in history]) for name in METHODS},
        history_samples=np.array(ends, dtype=np.int32),
        saturations=estimators.saturations,
    )


def _estimators(
    record: Record, terms: Sequence[Term], settings: EstimatorSettings, arithmetic: Arithmetic
) -> Estimators:
    """Each term is scaled by its peak, and θ starts at persistence where the terms allow it."""
    peaks = np.zeros(len(terms))
    for _, matrix in regressor_chunks(record, terms):
        peaks = np.maximum(peaks, np.abs(matrix).max(axis=0))
    scales = np.append(peaks, np.abs(record.force_n).max())
    return new_estimators(
        len(terms),
        settings,
        arithmetic=arithmetic,
        start=[float(term == _PERSISTENCE) for term in terms],
        scales=np.where(scales > 0, scales, 1),
    )

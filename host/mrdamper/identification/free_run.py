"""Runs a regressor on its own past forces, so that it never sees a measured one."""

from collections.abc import Sequence

import numba
import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.identification.terms import Term, history_samples, regressor_matrix, row_chunks
from mrdamper.records.record import Record

#: A run has diverged once its force passes this many times the largest that was measured.
DIVERGENCE_FACTOR = 20

_SHAPE_CODES = {"": 0, "abs": 1, "sign": 2}


def free_run(record: Record, terms: Sequence[Term], theta: Floats, limit_n: float) -> Floats:
    """Force from motion and drive alone, starting each segment at zero force.

    A segment is NaN from the sample at which its force passes `limit_n`.
    """
    without_force = [Term(tuple(f for f in term.factors if f.signal != "f")) for term in terms]
    feedback = np.array(
        [
            (column, factor.lag, _SHAPE_CODES[factor.shape])
            for column, term in enumerate(terms)
            for factor in term.factors
            if factor.signal == "f"
        ],
        dtype=np.int64,
    ).reshape(-1, 3)
    force_n = np.zeros(len(record))
    for span in record.segment_spans():
        for rows in row_chunks([span], history_samples(terms)):
            parts = np.ascontiguousarray(regressor_matrix(record, without_force, rows) * theta)
            stop = _feed_back(parts, feedback, force_n, rows.start, float(limit_n))
            if stop < rows.stop:
                force_n[stop : span.stop] = np.nan
                break
    return force_n


@numba.njit(cache=True)
def _feed_back(parts: Floats, feedback: Indices, force: Floats, start: int, limit: float) -> int:
    """Multiplies past forces into each term's other factors. Returns the first sample not done."""
    for row in range(parts.shape[0]):
        at = start + row
        for entry in range(feedback.shape[0]):
            past = force[at - feedback[entry, 1]]
            if feedback[entry, 2] == 1:
                past = abs(past)
            elif feedback[entry, 2] == 2 and past != 0:
                past = 1.0 if past > 0 else -1.0
            parts[row, feedback[entry, 0]] *= past
        total = 0.0
        for column in range(parts.shape[1]):
            total += parts[row, column]
        if not abs(total) <= limit:
            return at
        force[at] = total
    return start + len(parts)

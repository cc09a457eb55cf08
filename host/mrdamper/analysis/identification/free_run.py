"""Runs a regressor on its own past forces, so that it never sees a measured one."""

from collections.abc import Sequence

import numpy as np

from mrdamper.analysis.identification.terms import (
    Term,
    history_samples,
    regressor_matrix,
    row_chunks,
)
from mrdamper.arrays import Floats
from mrdamper.arrays import Int32s as Words
from mrdamper.records.record import Record
from mrdamper.toolchain.host_code import compile_for_host

#: A run has diverged once its force passes this many times the largest that was measured.
DIVERGENCE_FACTOR = 20

_ABS, _SIGN = 1, 2
_SHAPE_CODES = {"": 0, "abs": _ABS, "sign": _SIGN}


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
        dtype=np.int32,
    ).reshape(-1, 3)
    force_n = np.zeros(len(record))
    for span in record.segment_spans():
        for rows in row_chunks([span], history_samples(terms)):
            parts = np.ascontiguousarray(regressor_matrix(record, without_force, rows) * theta)
            stop = compile_for_host(_feed_back)(
                parts, len(terms), feedback, len(feedback), force_n, rows.start, rows.stop, limit_n
            )
            if stop < rows.stop:
                force_n[stop : span.stop] = np.nan
                break
    return force_n


def _feed_back(
    parts: Floats,
    terms: int,
    feedback: Words,
    entries: int,
    force: Floats,
    start: int,
    stop: int,
    limit: float,
) -> int:
    """Multiplies past forces into each term's other factors. Returns the first sample not done."""
    for at in range(start, stop):
        row = (at - start) * terms
        for entry in range(0, 3 * entries, 3):
            past = force[at - feedback[entry + 1]]
            if feedback[entry + 2] == _ABS:
                past = abs(past)
            elif feedback[entry + 2] == _SIGN and past != 0:
                past = 1.0 if past > 0 else -1.0
            parts[row + feedback[entry]] *= past
        total = 0.0
        for column in range(terms):
            total += parts[row + column]
        if not abs(total) <= limit:
            return at
        force[at] = total
    return stop

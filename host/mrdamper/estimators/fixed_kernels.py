"""Loops that feed many samples to the board's own kernels. The toolchain compiles them."""

from mrdamper_core import state as at
from mrdamper_core.autoscaling import reset_ranges
from mrdamper_core.identifier import estimate, step
from mrdamper_core.native import Words, inline, kernel

#: Three predictions and the flags.
OUTPUTS = 4
#: In place of a number of terms: each row is displacement, force and drive.
CHANNELS = 0


@kernel
def run_rows(state: Words, rows: Words, count: int, terms: int, outputs: Words) -> None:
    """Each row is the three channels, or ready terms followed by the force and a motion flag."""
    for row in range(count):
        if terms == CHANNELS:
            step(state, rows[3 * row], rows[3 * row + 1], rows[3 * row + 2])
        else:
            _step_on_terms(state, rows, (terms + 2) * row, terms)
        for estimator in range(at.ESTIMATORS):
            outputs[OUTPUTS * row + estimator] = state[at.PREDICTIONS + estimator]
        outputs[OUTPUTS * row + at.ESTIMATORS] = state[at.FLAGS]


@inline
def _step_on_terms(state: Words, rows: Words, first: int, terms: int) -> None:
    if state[at.REQUESTS]:
        state[at.REQUESTS] = 0
        reset_ranges(state)
    for term in range(terms):
        state[at.RAW + term] = rows[first + term]
    estimate(state, rows[first + terms], rows[first + terms + 1])

"""What the estimators share: predict with θ, then move θ along a gain by the prediction's error.

θ has THETA_BITS of fraction and lies within ±LIMIT. If it would leave that range, the estimator is
marked DIVERGED, and starts again before it predicts again.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import bit_length, dot, outside, shifted
from mrdamper_core.native import Words, inline, kernel, rare, unrolled
from mrdamper_core.paper_regressor import PAPER_TERMS
from mrdamper_core.physical_regressor import DRIVEN_TERMS

_MANTISSA_BITS = 15


@inline
def theta_at(estimator: int) -> int:
    return at.THETA + estimator * at.MAX_TERMS


@inline
def counts_exponent(state: Words) -> int:
    """The shift from θ's units to those of a prediction."""
    return state[at.RANGES + at.FORCE_COLUMN] + at.PREDICTION_BITS - state[at.THETA_BITS]


@rare
@inline
def mark_diverged(state: Words, estimator: int) -> None:
    state[at.DIVERGED] |= 1 << estimator


@unrolled(PAPER_TERMS, DRIVEN_TERMS)
@kernel
def predict(state: Words, terms: int, estimator: int) -> None:
    force = dot(state, theta_at(estimator), at.SCALED, terms)
    force = shifted(force, counts_exponent(state))
    state[at.PREDICTIONS + estimator] = force + (state[at.FORCE_OFFSET] << at.PREDICTION_BITS)


@inline
def prediction_error(state: Words, estimator: int) -> int:
    """In a prediction's units. Below 2**30 for 24-bit counts and offsets."""
    return (
        (state[at.RAW + at.FORCE_COLUMN] + state[at.FORCE_OFFSET]) << at.PREDICTION_BITS
    ) - state[at.PREDICTIONS + estimator]


@unrolled(PAPER_TERMS)
@kernel
def correct(state: Words, terms: int, estimator: int, step: int, exponent: int) -> None:
    """θ += GAINS × error × step × 2**exponent, with |GAINS| ≤ 2**24 and 0 ≤ step ≤ 2**15.

    The error is cut to a 15-bit mantissa. All terms share it, so their changes still cancel.
    """
    error = prediction_error(state, estimator)
    bits = bit_length(abs(error))
    error = shifted(error, _MANTISSA_BITS - bits)
    error = (error * step + 0x4000) >> _MANTISSA_BITS
    left = exponent + bits + 9 - counts_exponent(state)
    if left > -2:
        correct_widely(state, estimator, error, left)
    elif left > -32:
        # No change can pass 2**28, so only θ needs watching.
        right = -1 - left
        for term in range(terms):
            gain = state[at.GAINS + term]
            _move_term(state, estimator, term, ((_change(gain, error) >> right) + 1) >> 1)


@rare
@kernel
def correct_widely(state: Words, estimator: int, error: int, left: int) -> None:
    """The rare case of `correct` in which a change may be too large by itself."""
    for term in range(state[at.TERMS]):
        change = shifted(_change(state[at.GAINS + term], error), left)
        if outside(change, 28):
            mark_diverged(state, estimator)
        else:
            _move_term(state, estimator, term, change)


@inline
def _change(gain: int, error: int) -> int:
    return (((gain & 0x1FF) * error) >> 9) + (gain >> 9) * error


@inline
def _move_term(state: Words, estimator: int, term: int, change: int) -> None:
    theta = state[theta_at(estimator) + term] + change
    if outside(theta, 29):
        mark_diverged(state, estimator)
    else:
        state[theta_at(estimator) + term] = theta


@inline
def load_start(state: Words, estimator: int) -> None:
    """θ from START_THETA, in the present ranges."""
    left = state[at.THETA_BITS] - state[at.RANGES + at.FORCE_COLUMN] - at.EXPONENT_BIAS - 22
    for term in range(state[at.TERMS]):
        start = state[at.START_THETA + term]
        theta = shifted(start >> 8, left + (start & 0xFF) + state[at.RANGES + term])
        state[theta_at(estimator) + term] = theta

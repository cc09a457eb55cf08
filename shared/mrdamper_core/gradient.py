"""LMS and Projection (Kaul 2011, equations 6 and 7).

In Kaul's raw units LMS diverges. Here both see each term as u = φ / (2 × its recent peak), so
|u|² ≤ terms / 4 and a gain means the same on any rig. In θ's own units they then move along
φ / (2 × peak)², and differ only in how far.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import bit_length, outside
from mrdamper_core.native import Words, inline, kernel, unrolled
from mrdamper_core.paper_regressor import PAPER_TERMS
from mrdamper_core.theta import correct, mark_diverged, prediction_error

_GAINS_BITS = 24


@kernel
def update_lms_and_projection(state: Words, terms: int) -> None:
    if outside(prediction_error(state, at.LMS), 28):
        # A prediction that stops at its limit would keep θ in range for good.
        mark_diverged(state, at.LMS)
    norm = _set_direction(state, terms)
    _move(state, terms, at.LMS, state[at.LMS_GAIN])
    step = (state[at.PROJECTION_GAIN] << 14) // (state[at.PROJECTION_ALPHA] + norm)
    _move(state, terms, at.PROJECTION, step)


@unrolled(PAPER_TERMS)
@kernel
def _set_direction(state: Words, terms: int) -> int:
    """Fill GAINS, in Q24, and return |u|² in Q14."""
    norm = 0
    for term in range(terms):
        inverse_peak = (1 << 28) // (state[at.PEAKS + term] >> 9)  # Q13
        u = ((state[at.SCALED + term] >> 9) * inverse_peak + 0x2000) >> 14  # Q15
        state[at.GAINS + term] = (u * inverse_peak) >> 5
        norm += (u * u) >> 4
    return norm >> 12


@inline
def _move(state: Words, terms: int, estimator: int, step: int) -> None:
    """`step` is in Q14, below 2**25."""
    bits = bit_length(step)
    mantissa = step << (25 - bits) >> 10
    correct(state, terms, estimator, mantissa, bits - 15 - 14 - _GAINS_BITS)

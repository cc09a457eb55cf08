"""Gives each term, and the force, a power-of-two range that follows its recent peak.

Nobody knows a signal's size before the test, and the terms differ by orders of magnitude. A change
of range is only a change of units: θ and the factors are shifted to match, and keep their meaning.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import at_limit, bit_length, exceeds, magnitude, shifted
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.reseeding import request_reseed
from mrdamper_core.rls import rescale_column
from mrdamper_core.theta import theta_at

SCALED_BITS = 24
SMALLEST_PEAK = 1 << (SCALED_BITS - 2)
#: In motion a peak fades by 1/e in 2**bits samples, or one glitch would stall LMS for good.
FADE_BITS = 11
NO_FADE_BITS = 31


@inline
def scale_column(state: Words, column: int, fade_bits: int) -> None:
    """RAW to SCALED, widening the range at once if it must, and narrowing it as the peak fades."""
    peak = state[at.PEAKS + column]
    peak -= peak >> fade_bits
    if not peak >> (SCALED_BITS - 2):
        if state[at.RANGES + column] > state[at.SMALLEST_RANGES + column]:
            peak <<= 1
            change_range(state, column, -1)
        else:
            peak = SMALLEST_PEAK
    raw = state[at.RAW + column]
    left = state[at.RAW_EXPONENTS + column] + SCALED_BITS - state[at.RANGES + column]
    if left >> 4 or exceeds(raw, 29 - left):
        scaled = shifted(raw, left)
    else:
        scaled = raw << left
    size = magnitude(scaled)
    if (peak - size) >> 31:
        if size >> SCALED_BITS:
            wider = bit_length(magnitude(raw))
            wider += left - SCALED_BITS
            change_range(state, column, wider)
            scaled = shifted(raw, left - wider)
            size = magnitude(scaled)
        peak = size
        if column < at.FORCE_COLUMN and size >> 1 > state[at.RESEED_PEAKS + column]:
            # What LMS and Projection were given describes a motion of half this size.
            request_reseed(state)
    state[at.SCALED + column] = scaled
    state[at.PEAKS + column] = peak


@kernel
def change_range(state: Words, column: int, wider: int) -> None:
    state[at.RANGES + column] += wider
    state[at.RESEED_PEAKS + column] = shifted(state[at.RESEED_PEAKS + column], 0 - wider)
    if state[at.STARTED]:
        count = 1
        if column == at.FORCE_COLUMN:
            column = 0
            count = state[at.TERMS]
            wider = 0 - wider
        else:
            rescale_column(state, column, wider)
        _rescale_theta(state, column, count, wider)


@inline
def _rescale_theta(state: Words, first: int, terms: int, left: int) -> None:
    for estimator in range(at.ESTIMATORS):
        start = theta_at(estimator) + first
        term = terms
        while term:
            term -= 1
            theta = shifted(state[start + term], left)
            if at_limit(theta):
                state[at.DIVERGED] |= 1 << estimator
            state[start + term] = theta


@inline
def reset_ranges(state: Words) -> None:
    column = 0
    while column < at.COLUMNS:
        state[at.RANGES + column] = state[at.SMALLEST_RANGES + column]
        state[at.PEAKS + column] = SMALLEST_PEAK
        state[at.RAW_EXPONENTS + column] = 0
        column += 1

"""Gives each term, and the force, a power-of-two range that follows its recent peak.

Nobody knows a signal's size before the test, and the terms differ by orders of magnitude. A change
of range is only a change of units: θ and the factors are shifted to match, and keep their meaning.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import at_limit, bit_length, shifted
from mrdamper_core.native import Words, inline, kernel, rare, unrolled
from mrdamper_core.paper_regressor import PAPER_TERMS
from mrdamper_core.reseeding import request_reseed
from mrdamper_core.rls import rescale_column
from mrdamper_core.theta import mark_diverged, theta_at

SCALED_BITS = 24
SMALLEST_PEAK = 1 << (SCALED_BITS - 2)
#: In motion a peak fades by 1/e in 2**bits samples, or one glitch would stall LMS for good.
FADE_BITS = 11
NO_FADE_BITS = 31


@unrolled(PAPER_TERMS)
@kernel
def scale_terms(state: Words, terms: int, fade_bits: int) -> None:
    for column in range(terms):
        scale_column(state, column, fade_bits)


@inline
def scale_column(state: Words, column: int, fade_bits: int) -> None:
    """RAW to SCALED. A range widens at once if it must, and narrows as its peak fades."""
    peak = state[at.PEAKS + column]
    peak -= peak >> fade_bits
    raw = state[at.RAW + column]
    left = _scaling_shift(state, column)
    if peak < SMALLEST_PEAK or left < 0 or left > SCALED_BITS or abs(raw) > peak >> left:
        _scale_at_limit(state, column, peak)
    else:
        state[at.SCALED + column] = raw << left
        state[at.PEAKS + column] = peak


@inline
def _scaling_shift(state: Words, column: int) -> int:
    return state[at.RAW_EXPONENTS + column] + SCALED_BITS - state[at.RANGES + column]


@rare
@kernel
def _scale_at_limit(state: Words, column: int, peak: int) -> None:
    """The peak may have faded too far or been passed, and the shift may be of any size."""
    if peak < SMALLEST_PEAK:
        if state[at.RANGES + column] > state[at.SMALLEST_RANGES + column]:
            peak <<= 1
            _change_range(state, column, -1)
        else:
            peak = SMALLEST_PEAK
    raw = state[at.RAW + column]
    left = _scaling_shift(state, column)
    scaled = shifted(raw, left)
    if abs(scaled) > peak:
        if abs(scaled) >> SCALED_BITS:
            wider = bit_length(abs(raw))
            wider += left - SCALED_BITS
            _change_range(state, column, wider)
            scaled = shifted(raw, left - wider)
        peak = abs(scaled)
        if column < at.FORCE_COLUMN and peak >> 1 > state[at.RESEED_PEAKS + column]:
            # What LMS and Projection were given describes a motion of half this size.
            request_reseed(state)
    state[at.SCALED + column] = scaled
    state[at.PEAKS + column] = peak


@rare
@kernel
def _change_range(state: Words, column: int, wider: int) -> None:
    state[at.RANGES + column] += wider
    state[at.RESEED_PEAKS + column] = shifted(state[at.RESEED_PEAKS + column], -wider)
    if state[at.STARTED]:
        count = 1
        if column == at.FORCE_COLUMN:
            column = 0
            count = state[at.TERMS]
            wider = -wider
        else:
            rescale_column(state, column, wider)
        _rescale_theta(state, column, count, wider)


@inline
def _rescale_theta(state: Words, first: int, terms: int, left: int) -> None:
    for estimator in range(at.ESTIMATORS):
        start = theta_at(estimator) + first
        for word in range(start, start + terms):
            state[word] = shifted(state[word], left)
            if at_limit(state[word]):
                mark_diverged(state, estimator)


@inline
def reset_ranges(state: Words) -> None:
    for column in range(at.COLUMNS):
        state[at.RANGES + column] = state[at.SMALLEST_RANGES + column]
        state[at.PEAKS + column] = SMALLEST_PEAK
        state[at.RAW_EXPONENTS + column] = 0

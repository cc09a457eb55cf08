"""Gives each term, and the force, a power-of-two range that follows its recent peak.

Nobody knows a signal's size before the test, and the terms differ by orders of magnitude. A change
of range is only a change of units: θ and the factors are shifted to match, and keep their meaning.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import at_limit, bit_length, magnitude, shifted
from mrdamper_core.handover import ask_for_handover
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.rls import rescale_column

SCALED_BITS = 24
SMALLEST_PEAK = 1 << (SCALED_BITS - 2)
#: In motion a peak fades by 1/e in 2**bits samples, so that one glitch does not deafen LMS for good.
FADE_BITS = 11


@inline
def scale_column(state: Words, column: int, fading: int) -> None:
    """RAW to SCALED, widening the range at once if it must, and narrowing it as the peak fades."""
    peak = state[at.PEAKS + column]
    if fading:
        peak -= peak >> FADE_BITS
        if peak < SMALLEST_PEAK:
            if state[at.RANGES + column] > state[at.SMALLEST_RANGES + column]:
                peak <<= 1
                change_range(state, column, -1)
            else:
                peak = SMALLEST_PEAK
    raw = state[at.RAW + column]
    left = SCALED_BITS + state[at.RAW_EXPONENTS + column] - state[at.RANGES + column]
    scaled = shifted(raw, left)
    size = magnitude(scaled)
    if size > peak:
        if size >> SCALED_BITS:
            wider = bit_length(magnitude(raw))
            wider += left - SCALED_BITS
            change_range(state, column, wider)
            scaled = shifted(raw, left - wider)
            size = magnitude(scaled)
        peak = size
        if column < at.FORCE_COLUMN and size >> 1 > state[at.HANDOVER_PEAKS + column]:
            # What LMS and Projection were given describes a motion of half this size.
            ask_for_handover(state)
    state[at.SCALED + column] = scaled
    state[at.PEAKS + column] = peak


@kernel
def scale_columns(state: Words, column: int, end: int, fading: int) -> None:
    while column < end:
        scale_column(state, column, fading)
        column += 1


@inline
def change_range(state: Words, column: int, wider: int) -> None:
    state[at.RANGES + column] += wider
    state[at.HANDOVER_PEAKS + column] = shifted(state[at.HANDOVER_PEAKS + column], 0 - wider)
    if state[at.STARTED]:
        if column == at.FORCE_COLUMN:
            _rescale_theta(state, 0, state[at.TERMS], 0 - wider)
        else:
            _rescale_theta(state, column, column + 1, wider)
            rescale_column(state, at.FACTOR, column, wider)
            if state[at.LONG_MEMORY]:
                rescale_column(state, at.LONG_FACTOR, column, wider)


@inline
def _rescale_theta(state: Words, first: int, end: int, left: int) -> None:
    estimator = 0
    while estimator < at.LONG_RLS + state[at.LONG_MEMORY]:
        word = at.THETA + estimator * at.MAX_TERMS + first
        last = word + end - first
        while word < last:
            theta = shifted(state[word], left)
            if at_limit(theta):
                state[at.LOST] |= 1 << estimator
            state[word] = theta
            word += 1
        estimator += 1


@inline
def reset_ranges(state: Words) -> None:
    column = 0
    while column < at.COLUMNS:
        state[at.RANGES + column] = state[at.SMALLEST_RANGES + column]
        state[at.PEAKS + column] = SMALLEST_PEAK
        state[at.RAW_EXPONENTS + column] = 0
        column += 1

"""The normal equations of all the motion since the last reset, from which a model is saved.

RLS must forget, to follow a damper that changes, so it holds little once the shaker has wound down.
These sums forget nothing and take nothing in at rest. They cost far less than another RLS, because
the host solves them only when it saves a model.

MOMENTS holds Σ uᵢ uⱼ for i ≤ j, row by row. The u are the terms and then the force, in Q14 of the
widest range that each has had. A sum takes two words: its low 28 bits, and the rest.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import ONE, exceeds
from mrdamper_core.autoscaling import SCALED_BITS
from mrdamper_core.native import Words, inline, kernel, rare, unrolled
from mrdamper_core.physical_regressor import DRIVEN_TERMS, POSITION, VELOCITY
from mrdamper_core.theta import prediction_error

MOMENT_BITS = 14
LOW_BITS = 28
#: A damper's residuals are correlated, so what misleads θ is their slow part, over 2**bits samples.
SMOOTHING_BITS = 4
AVERAGING_BITS = 7
_LARGEST_ERROR_BITS = 22


@kernel
def accumulate(state: Words, terms: int) -> None:
    """Call for each sample of motion. The sums are full after 2**29 of them."""
    _note_error(state)
    if not state[at.SUMMED_SAMPLES] >> 29:
        _note_extremes(state)
        _take_columns(state, terms)
        _add_products(state, terms)
        state[at.SUMMED_SAMPLES] += 1


@inline
def clear_sums(state: Words) -> None:
    state[at.SUMMED_SAMPLES] = 0
    for word in range((state[at.TERMS] + 1) * (state[at.TERMS] + 2)):
        state[at.MOMENTS + word] = 0


@kernel
def _take_columns(state: Words, terms: int) -> None:
    """Leave the u in RESIDUALS, which RLS has finished with."""
    for term in range(terms):
        _take_column(state, term, term)
    _take_column(state, at.FORCE_COLUMN, terms)


@inline
def _take_column(state: Words, source: int, column: int) -> None:
    narrower = state[at.MOMENT_RANGES + column] - state[at.RANGES + source]
    if narrower < 0 or not state[at.SUMMED_SAMPLES]:
        _widen_column(state, column, state[at.RANGES + source])
        narrower = 0
    right = min(narrower + SCALED_BITS - MOMENT_BITS, 31)
    state[at.RESIDUALS + column] = ((state[at.SCALED + source] >> (right - 1)) + 1) >> 1


@unrolled(DRIVEN_TERMS)
@kernel
def _add_products(state: Words, terms: int) -> None:
    word = at.MOMENTS
    for row in range(terms + 1):
        u = state[at.RESIDUALS + row]
        for column in range(row, terms + 1):
            low = state[word] + u * state[at.RESIDUALS + column]
            if low >> LOW_BITS:
                state[word + 1] += low >> LOW_BITS
                low &= ONE - 1
            state[word] = low
            word += 2


@rare
@kernel
def _widen_column(state: Words, column: int, new_range: int) -> None:
    """Shift each sum that has this column in it. Its own square is met twice."""
    bits = min(new_range - state[at.MOMENT_RANGES + column], LOW_BITS)
    state[at.MOMENT_RANGES + column] = new_range
    if not state[at.SUMMED_SAMPLES]:
        return
    word = at.MOMENTS + (column << 1)
    for met in range(state[at.TERMS] + 2):
        high = state[word + 1]
        state[word] = (state[word] >> bits) + ((high & ((1 << bits) - 1)) << (LOW_BITS - bits))
        state[word + 1] = high >> bits
        if met < column:
            word += (state[at.TERMS] - met) << 1
        elif met > column:
            word += 2


@inline
def _note_error(state: Words) -> None:
    """Both words are sums in force counts: 2**bits times the mean that they stand for."""
    error = (prediction_error(state, at.RLS) + 8) >> at.PREDICTION_BITS
    if exceeds(error, _LARGEST_ERROR_BITS):
        error = ((error >> 31) | 1) << _LARGEST_ERROR_BITS
    slow = state[at.SLOW_ERROR]
    slow += error - ((slow + 8) >> SMOOTHING_BITS)
    state[at.SLOW_ERROR] = slow
    size = (abs(slow) + 8) >> SMOOTHING_BITS
    state[at.SLOW_ERROR_SIZE] += size - ((state[at.SLOW_ERROR_SIZE] + 64) >> AVERAGING_BITS)


@inline
def _include(state: Words, pair: int, value: int) -> None:
    if value < state[pair] or not state[at.SUMMED_SAMPLES]:
        state[pair] = value
    if value > state[pair + 1] or not state[at.SUMMED_SAMPLES]:
        state[pair + 1] = value


@inline
def _note_extremes(state: Words) -> None:
    _include(state, at.SEEN_POSITION, state[POSITION])
    _include(state, at.SEEN_VELOCITY, state[VELOCITY])
    _include(state, at.SEEN_FORCE, state[at.RAW + at.FORCE_COLUMN])
    _include(state, at.SEEN_COIL, state[at.COIL])

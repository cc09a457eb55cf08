"""RLS with forgetting, in square-root form (Kaul 2011, equations 3 to 5).

As printed, those equations update the covariance P, which rounding makes indefinite and standstill
makes infinite. This keeps a factor of its inverse, P⁻¹ = Uᵀ D U with U unit upper triangular, and
rotates each regressor into it by Givens rotations without square roots (Gentleman 1973). Row by
row, that takes from the later terms what this term explains of them, and corrects the row by what
is left. So a rounding error is corrected by later samples, the gains need only 15 bits, and an
element costs two products. Back-substitution then gives the gain P φ.

A row's energy D can be 2**-30 of another's, so each row has its own exponent e:

    pivot     = the row's residual × 2**e, below LIMIT
    ENERGIES  = Σ λᵏ × weight × (pivot / 2**15)², kept between 2**26 and 2**28 by the choice of e
    TRIANGLE  = U / 2**e in Q28, which is the square-root factor to within a power of two

A row that the motion does not excite stops forgetting at a floor, so the gain stays finite through
any standstill. At rest the floor is higher: noise then teaches θ little, and the first samples of
motion cannot throw it far. INPUT_SHIFT makes room for the sums of a long memory, and FORGETTING is 1 - λ in
Q(16 + 2 × INPUT_SHIFT). If anything leaves its range, the factor starts again and θ is kept.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import (
    LIMIT,
    at_limit,
    bit_length,
    dot,
    exceeds,
    magnitude,
    product_q28,
    shifted,
)
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.theta import correct

_LOW_ENERGY = 1 << 26
_HIGH_ENERGY = 1 << 28
_FULL_WEIGHT = 1 << 15
#: At this exponent or below, a row's residual is more than about 0.3% of its term's peak.
_EXCITED_EXPONENT = 11


@kernel
def update_rls(state: Words, factor: int, estimator: int) -> int:
    """Learn from the latest sample. Returns how many rows the motion excites."""
    excited = _rotate_in(state, factor)
    exponent = _back_substitute(state, factor)
    if not state[factor + at.IS_BROKEN]:
        correct(state, estimator, 1 << 15, exponent - 15)
    return excited


@inline
def _floor_exponent(floor_bits: int) -> int:
    """The largest row exponent. There, the energy's floor is (peak / 2**10)²."""
    return floor_bits + 5


@inline
def _rotate_in(state: Words, factor: int) -> int:
    """Update D and U, and leave each row's own gain in GAINS, in Q15."""
    terms = state[at.TERMS]
    row = 0
    while row < terms:
        state[at.RESIDUALS + row] = state[at.SCALED + row] >> state[factor + at.INPUT_SHIFT]
        row += 1
    largest = _floor_exponent(state[factor + at.REST_FLOOR_BITS])
    if state[at.FLAGS] & at.MOVING:
        largest = _floor_exponent(state[factor + at.FLOOR_BITS])
    weight = _FULL_WEIGHT  # How much of the sample the rows above have left unexplained.
    element = factor + at.TRIANGLE
    excited = 0
    row = 0
    while row < terms:
        length = terms - 1 - row
        exponent = _forget_and_normalise(state, factor, row, element, largest)
        pivot = state[at.RESIDUALS + row] << exponent
        size = (magnitude(pivot) + 0x4000) >> 15
        energy = state[factor + at.ENERGIES + row] + ((weight * size >> 13) * size >> 2)
        gain = (weight * size + (energy >> 14)) // ((energy >> 13) + 1)
        weight -= weight * (gain * size >> 13) >> 15
        if weight < 0:
            weight = 0
        if pivot < 0:
            gain = 0 - gain
        state[factor + at.ENERGIES + row] = energy
        state[at.GAINS + row] = gain
        _eliminate(state, factor, element, at.RESIDUALS + row + 1, length, pivot, gain)
        if exponent <= _EXCITED_EXPONENT:
            excited += 1
        element += length
        row += 1
    return excited


@inline
def _forget_and_normalise(state: Words, factor: int, row: int, element: int, largest: int) -> int:
    """Apply λ and the floor, then choose an exponent at which the energy and the pivot both fit."""
    energy = state[factor + at.ENERGIES + row]
    forgotten = (energy >> 14) * state[factor + at.FORGETTING]
    energy -= forgotten >> (2 + (state[factor + at.INPUT_SHIFT] << 1))
    old = state[factor + at.ROW_EXPONENTS + row]
    exponent = old
    while energy < _LOW_ENERGY and exponent < largest:
        energy <<= 2
        exponent += 1
    while exponent > largest or (energy >= _HIGH_ENERGY and exponent > 0):
        energy >>= 2
        exponent -= 1
    if exponent == largest:
        floor = state[at.PEAKS + row] >> 10
        if energy < floor * floor:
            energy = floor * floor
    if energy > LIMIT:  # Only after hours at λ = 1, which then forgets a little.
        energy = LIMIT
    while exceeds(state[at.RESIDUALS + row], 29 - exponent):
        energy >>= 2
        exponent -= 1
    if exponent != old:
        end = element + state[at.TERMS] - 1 - row
        while element < end:
            _shift_element(state, factor, element, old - exponent)
            element += 1
    state[factor + at.ENERGIES + row] = energy
    state[factor + at.ROW_EXPONENTS + row] = exponent
    return exponent


@inline
def _eliminate(
    state: Words, factor: int, element: int, later: int, length: int, pivot: int, gain: int
) -> None:
    """The hot loop. Residuals stay within 2**28, sixteen times a term's range."""
    pivot_high = pivot >> 14
    pivot_low = pivot & 0x3FFF
    end = element + length
    while element < end:
        value = state[element]
        residual = state[later] - product_q28(value, pivot_high, pivot_low)
        if ((residual >> 28) + 1) >> 1:
            residual = 0
            state[factor + at.IS_BROKEN] = 1
        state[later] = residual
        value += ((residual >> 14) * gain + ((residual & 0x3FFF) * gain >> 14) + 1) >> 1
        if ((value >> 29) + 1) >> 1:
            value = 0
            state[factor + at.IS_BROKEN] = 1
        state[element] = value
        element += 1
        later += 1


@inline
def _back_substitute(state: Words, factor: int) -> int:
    """Turn the rows' own gains into P φ = GAINS × 2**(the result), with |GAINS| ≤ 2**24."""
    terms = state[at.TERMS]
    element = factor + at.TRIANGLE + (terms * (terms - 1) >> 1)
    dropped = 0
    row = terms - 1
    while row >= 0:
        length = terms - 1 - row
        element -= length
        explained = dot(state, element, at.GAINS + row + 1, length)
        if at_limit(explained):
            state[factor + at.IS_BROKEN] = 1
        gain = shifted(state[at.GAINS + row], 4 - dropped)
        gain -= explained
        left = state[factor + at.ROW_EXPONENTS + row] - 4
        if exceeds(gain, 24 - left):
            excess = bit_length(magnitude(gain))
            excess += left - 24
            dropped += excess
            left -= excess
            below = at.GAINS + row + 1
            while below < at.GAINS + terms:
                state[below] >>= excess
                below += 1
        state[at.GAINS + row] = shifted(gain, left)
        row -= 1
    return dropped - 19 - state[factor + at.INPUT_SHIFT]


@inline
def _shift_element(state: Words, factor: int, element: int, left: int) -> None:
    value = shifted(state[element], left)
    if at_limit(value):
        state[factor + at.IS_BROKEN] = 1
    state[element] = value


@inline
def rescale_column(state: Words, factor: int, column: int, wider: int) -> None:
    """Follow a term whose range has become 2**wider times as wide."""
    element = factor + at.TRIANGLE + column - 1
    row = 0
    while row < column:
        _shift_element(state, factor, element, 0 - wider)
        element += state[at.TERMS] - 2 - row
        row += 1
    exponent = state[factor + at.ROW_EXPONENTS + column] + wider
    if exponent < 0 or exponent > 40:
        exponent = 0
        state[factor + at.IS_BROKEN] = 1
    state[factor + at.ROW_EXPONENTS + column] = exponent


@inline
def restart_factor(state: Words, factor: int) -> None:
    """U = I, and D at its floor for rest."""
    terms = state[at.TERMS]
    row = 0
    while row < terms:
        floor = state[at.PEAKS + row] >> 10
        state[factor + at.ENERGIES + row] = floor * floor
        state[factor + at.ROW_EXPONENTS + row] = _floor_exponent(state[factor + at.REST_FLOOR_BITS])
        row += 1
    element = factor + at.TRIANGLE
    end = element + (terms * (terms - 1) >> 1)
    while element < end:
        state[element] = 0
        element += 1
    state[factor + at.IS_BROKEN] = 0

"""RLS with forgetting, in square-root form (Kaul 2011, equations 3 to 5).

As printed, those equations update the covariance P, which rounding makes indefinite and standstill
makes infinite. This keeps a factor of its inverse, P⁻¹ = Uᵀ D U with U unit upper triangular, and
rotates each regressor into it by Givens rotations without square roots (Gentleman 1973). Row by
row, that takes from the later terms what this term explains of them, and corrects the row by what
is left. So a rounding error is corrected by later samples, the gains need only 15 bits, and an
element costs two products. Back-substitution then gives the gain P φ.

A row's energy D can be 2**-30 of another's, so each row has its own exponent e:

    pivot     = the row's residual × 2**e, below LIMIT
    ENERGIES  = Σ λᵏ × weight × (pivot / 2**15)², kept between 2**25 and 2**28 by the choice of e
    TRIANGLE  = U / 2**e in Q28, which is the square-root factor to within a power of two

A row that the motion does not excite stops forgetting at a floor, so the gain stays finite through
any standstill. At rest the floor is higher: noise then teaches θ little, and the first samples of
motion cannot throw it far. If anything leaves its range, the factor starts again and θ is kept.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import (
    LIMIT,
    at_limit,
    bit_length,
    dot,
    magnitude,
    outside,
    product_q28,
    shifted,
)
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.theta import correct

_LOW_ENERGY_BITS = 25
_HIGH_ENERGY_BITS = 28
_FULL_WEIGHT = 1 << 15
#: Above this exponent, what a term adds to those before it is no more than a sensor's noise.
_EXCITED_EXPONENT = 9


@kernel
def update_rls(state: Words) -> None:
    """Learn from the latest sample."""
    _rotate_in(state)
    exponent = _back_substitute(state)
    if not state[at.DIVERGED] & at.FACTOR_BROKEN:
        correct(state, at.RLS, 1 << 15, exponent - 15)


@inline
def _floor_exponent(floor_bits: int) -> int:
    """The largest row exponent. There, the energy's floor is `_floor`."""
    return floor_bits + 5


@inline
def _rest_exponent(state: Words) -> int:
    return _floor_exponent(state[at.REST_FLOOR_BITS] + state[at.INPUT_SHIFT])


@inline
def _floor(state: Words, row: int) -> int:
    root = state[at.PEAKS + row] >> 10
    return root * root


@inline
def _break(state: Words) -> None:
    state[at.DIVERGED] |= at.FACTOR_BROKEN


@inline
def _rotate_in(state: Words) -> None:
    """Update D and U, and leave each row's own gain in GAINS, in Q15."""
    length = state[at.TERMS]
    row = length
    while row:
        row -= 1
        state[at.RESIDUALS + row] = state[at.SCALED + row] >> state[at.INPUT_SHIFT]
    if state[at.FLAGS] & at.MOVING:
        largest = _floor_exponent(state[at.FLOOR_BITS])
    else:
        largest = _rest_exponent(state)
    forgetting_bits = (state[at.INPUT_SHIFT] << 1) + 2
    weight = _FULL_WEIGHT  # How much of the sample the rows above have left unexplained.
    element = at.U
    excited = 0
    while length:
        length -= 1
        pivot = state[at.RESIDUALS + row]
        sign = pivot >> 31
        size = (pivot ^ sign) - sign
        exponent = state[at.ROW_EXPONENTS + row]
        energy = state[at.D + row]
        energy -= (energy >> 14) * state[at.FORGETTING] >> forgetting_bits
        # This one test nearly always fails, and spares the many that choose an exponent.
        if (
            (energy >> _LOW_ENERGY_BITS) - 1 >> 31
            | energy >> _HIGH_ENERGY_BITS
            | largest - exponent - 1 >> 31
            | size >> 29 - exponent
        ):
            energy = _normalise(state, row, element, energy, size, largest)
            exponent = state[at.ROW_EXPONENTS + row]
        size = (size << exponent) + 0x4000 >> 15
        weighted = weight * size
        energy += (weighted >> 13) * size >> 2
        gain = ((energy >> 14) + weighted) // ((energy >> 13) + 1)
        weight -= (gain * size >> 13) * weight >> 15
        if weight >> 31:
            weight = 0
        gain = (gain ^ sign) - sign
        state[at.D + row] = energy
        state[at.GAINS + row] = gain
        excited -= exponent - (_EXCITED_EXPONENT + 1) >> 31
        row += 1
        _eliminate(state, element, at.RESIDUALS + row, length, pivot << exponent, gain)
        element += length
    state[at.EXCITED_TERMS] = excited


@inline
def _normalise(state: Words, row: int, element: int, energy: int, size: int, largest: int) -> int:
    """Apply the floor, and choose an exponent that fits both the energy and a pivot of `size`."""
    old = state[at.ROW_EXPONENTS + row]
    exponent = old
    while exponent < largest and not energy >> _LOW_ENERGY_BITS:
        energy <<= 2
        exponent += 1
    while exponent > largest or (energy >> _HIGH_ENERGY_BITS and exponent):
        energy >>= 2
        exponent -= 1
    if exponent == largest:
        floor = _floor(state, row)
        if energy < floor:
            energy = floor
    elif energy >> 29:  # Only after hours at λ = 1, which then forgets a little.
        energy = LIMIT
    while size >> 29 - exponent:
        energy >>= 2
        exponent -= 1
    if exponent != old:
        state[at.ROW_EXPONENTS + row] = exponent
        count = state[at.TERMS] - 1 - row
        while count:
            count -= 1
            _shift_element(state, element + count, old - exponent)
    return energy


@inline
def _eliminate(state: Words, element: int, later: int, count: int, pivot: int, gain: int) -> None:
    """The hot loop. Residuals stay within 2**28, sixteen times a term's range."""
    pivot_high = pivot >> 14
    pivot_low = pivot & 0x3FFF
    while count:
        count -= 1
        value = state[element + count]
        residual = state[later + count] - product_q28(value, pivot_high, pivot_low)
        if outside(residual, 28):
            residual = 0
            _break(state)
        state[later + count] = residual
        value += ((residual & 0x3FFF) * gain >> 14) + (residual >> 14) * gain + 1 >> 1
        if outside(value, 29):
            value = 0
            _break(state)
        state[element + count] = value


@inline
def _back_substitute(state: Words) -> int:
    """Turn the rows' own gains into P φ = GAINS × 2**(the result), with |GAINS| ≤ 2**24."""
    row = state[at.TERMS]
    element = at.U + (row * (row - 1) >> 1)
    dropped = 0
    length = 0
    while row:
        row -= 1
        element -= length
        gain = dot(state, element, at.GAINS + 1 + row, length)
        gain = (state[at.GAINS + row] << 4 >> dropped) - gain
        exponent = state[at.ROW_EXPONENTS + row]
        if outside(gain, 28 - exponent):
            excess = bit_length(magnitude(gain))
            if excess > 28 or dropped + excess + exponent > 58:
                _break(state)
                dropped = 0
            excess += exponent - 28
            dropped += excess
            below = length
            while below:
                state[at.GAINS + row + below] >>= excess
                below -= 1
            gain = shifted(gain, exponent - excess)
        else:
            gain <<= exponent
        state[at.GAINS + row] = gain + 8 >> 4
        length += 1
    return dropped - 19 - state[at.INPUT_SHIFT]


@inline
def _shift_element(state: Words, element: int, left: int) -> None:
    value = shifted(state[element], left)
    if at_limit(value):
        _break(state)
    state[element] = value


@inline
def rescale_column(state: Words, column: int, wider: int) -> None:
    """Follow a term whose range has become 2**wider times as wide."""
    element = at.U + column - 1
    for row in range(column):
        _shift_element(state, element, 0 - wider)
        element += state[at.TERMS] - 2 - row
    exponent = state[at.ROW_EXPONENTS + column] + wider
    if exponent < 0 or exponent > 29:
        exponent = 0
        _break(state)
    state[at.ROW_EXPONENTS + column] = exponent


@inline
def restart_factor(state: Words) -> None:
    """U = I, and D at its floor for rest."""
    row = state[at.TERMS]
    elements = row * (row - 1) >> 1
    while row:
        row -= 1
        state[at.D + row] = _floor(state, row)
        state[at.ROW_EXPONENTS + row] = _rest_exponent(state)
    while elements:
        elements -= 1
        state[at.U + elements] = 0

"""RLS with forgetting, in square-root form (Kaul 2011, equations 3 to 5).

As printed, those equations update the covariance P, which rounding makes indefinite and standstill
makes infinite. This keeps a factor of its inverse, P⁻¹ = Uᵀ D U with U unit upper triangular, and
rotates each regressor x into it by Givens rotations without square roots (Gentleman 1973, whose R̄
is U). With the weight δ = 1 at first, for each row i and each later column k:

    d′ = λ d + δ xᵢ²     s̄ = δ xᵢ / d′     δ′ = δ (1 − s̄ xᵢ)
    xₖ′ = xₖ − xᵢ uₖ     uₖ′ = uₖ + s̄ xₖ′

In that form a rounding error is corrected by later samples, s̄ needs only 15 bits, and an element
costs two products. Back-substitution then gives the gain P φ = U⁻¹ s̄.

One row's d can be 2**-30 of another's, so each row has its own exponent e. What is stored is:

    RESIDUALS   x, in Q(24 − INPUT_SHIFT) of each term's range
    pivot       xᵢ × 2**e, below LIMIT; its `size` is |pivot| / 2**15
    D           d, in units of size², kept between 2**25 and 2**28 by the choice of e
    U           u / 2**e in Q28, which is the square-root factor to within a power of two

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
    outside,
    product_q28,
    shifted,
)
from mrdamper_core.native import Words, inline, kernel, rare, unrolled
from mrdamper_core.paper_regressor import PAPER_TERMS
from mrdamper_core.physical_regressor import DRIVEN_TERMS
from mrdamper_core.theta import correct

_LOW_D_BITS = 25
_HIGH_D_BITS = 28
_PIVOT_BITS = 29
_SIZE_SHIFT = 15
_WEIGHT_BITS = 15
_GAIN_BITS = 15
_U_BITS = 28
#: A factor is split here, or loses this much, so that a product stays within 32 bits.
_HALF_BITS = 14
_LOW_HALF = (1 << _HALF_BITS) - 1
#: s̄ is Q28 for each unit of size, which is this much more than δ has.
_RATIO_BITS = _U_BITS - _WEIGHT_BITS
#: `dot` takes GAINS as Q24, so its sum with U has this many bits more than they do.
_GUARD_BITS = _U_BITS - 24
#: From s̄ for each unit of the pivot, to P φ in the terms' ranges.
_GAIN_EXPONENT = 24 - _U_BITS - _SIZE_SHIFT
#: Above this exponent, what a term adds to those before it is no more than a sensor's noise.
_EXCITED_EXPONENT = 9


@kernel
def update_rls(state: Words, terms: int) -> None:
    """Learn from the latest sample."""
    _rotate_in(state, terms)
    exponent = _back_substitute(state, terms)
    if not state[at.DIVERGED] & at.FACTOR_BROKEN:
        correct(state, terms, at.RLS, 1 << _GAIN_BITS, exponent - _GAIN_BITS)


@inline
def _floor_exponent(floor_bits: int) -> int:
    """The largest row exponent. There, d's floor is `_floor`."""
    return floor_bits + 5


@inline
def _rest_exponent(state: Words) -> int:
    return _floor_exponent(state[at.REST_FLOOR_BITS] + state[at.INPUT_SHIFT])


@inline
def _floor(state: Words, row: int) -> int:
    root = state[at.PEAKS + row] >> 10
    return root * root


@rare
@inline
def _mark_broken(state: Words) -> None:
    state[at.DIVERGED] |= at.FACTOR_BROKEN


@unrolled(PAPER_TERMS)
@kernel
def _rotate_in(state: Words, terms: int) -> None:
    """Update D and U, and leave each row's s̄ in GAINS."""
    input_shift = state[at.INPUT_SHIFT]
    for term in range(terms):
        state[at.RESIDUALS + term] = state[at.SCALED + term] >> input_shift
    if state[at.FLAGS] & at.MOVING:
        largest = _floor_exponent(state[at.FLOOR_BITS])
    else:
        largest = _rest_exponent(state)
    weight = 1 << _WEIGHT_BITS  # δ: how much of the sample the rows above have left unexplained.
    element = at.U
    excited = 0
    for row in range(terms):
        pivot = state[at.RESIDUALS + row]
        size = abs(pivot)
        exponent = state[at.ROW_EXPONENTS + row]
        # λ d = d − (1 − λ) d, where FORGETTING is Q(16 + 2 × INPUT_SHIFT).
        d = state[at.D + row]
        d -= ((d >> _HALF_BITS) * state[at.FORGETTING]) >> (2 * input_shift + 16 - _HALF_BITS)
        if (
            d < 1 << _LOW_D_BITS
            or d >= 1 << _HIGH_D_BITS
            or exponent >= largest
            or size >> (_PIVOT_BITS - exponent)
        ):
            d = _normalise(state, row, d, largest)
            exponent = state[at.ROW_EXPONENTS + row]
        size = ((size << exponent) + (1 << (_SIZE_SHIFT - 1))) >> _SIZE_SHIFT
        # d′ = λ d + δ xᵢ²: Q15 × Q0 × Q0, shifted in two steps.
        weighted = weight * size
        d += ((weighted >> _RATIO_BITS) * size) >> (_WEIGHT_BITS - _RATIO_BITS)
        state[at.D + row] = d
        # s̄ = δ xᵢ / d′, rounded: Q15 / Q-13 is Q28, and below 2**15 since d′ is large.
        gain = ((d >> (_RATIO_BITS + 1)) + weighted) // ((d >> _RATIO_BITS) + 1)
        # δ′ = δ − (s̄ xᵢ) δ: Q28 × Q0, cut to Q15, × Q15.
        weight = max(weight - ((((gain * size) >> _RATIO_BITS) * weight) >> _WEIGHT_BITS), 0)
        if pivot < 0:
            gain = -gain
        state[at.GAINS + row] = gain
        if exponent <= _EXCITED_EXPONENT:
            excited += 1
        _eliminate(state, element, at.RESIDUALS + row + 1, terms - 1 - row, pivot << exponent, gain)
        element += terms - 1 - row
    state[at.EXCITED_TERMS] = excited


@rare
@kernel
def _normalise(state: Words, row: int, d: int, largest: int) -> int:
    """Apply the floor, and choose an exponent that fits both d and the row's pivot."""
    old = state[at.ROW_EXPONENTS + row]
    exponent = old
    while exponent < largest and not d >> _LOW_D_BITS:
        d <<= 2
        exponent += 1
    while exponent > largest or (d >> _HIGH_D_BITS and exponent):
        d >>= 2
        exponent -= 1
    if exponent == largest:
        floor = _floor(state, row)
        d = max(d, floor)
    elif d >> (_HIGH_D_BITS + 1):  # Only after hours at λ = 1, which then forgets a little.
        d = LIMIT
    size = abs(state[at.RESIDUALS + row])
    while size >> (_PIVOT_BITS - exponent):
        d >>= 2
        exponent -= 1
    if exponent != old:
        state[at.ROW_EXPONENTS + row] = exponent
        for column in range(row + 1, state[at.TERMS]):
            _shift_element(state, _element_at(state, row, column), old - exponent)
    return d


@inline
def _element_at(state: Words, row: int, column: int) -> int:
    """U holds what is above the diagonal, row by row."""
    return at.U + ((row * (2 * state[at.TERMS] - 3 - row)) >> 1) + column - 1


@inline
def _eliminate(state: Words, element: int, later: int, count: int, pivot: int, gain: int) -> None:
    """The hot loop. Residuals stay within 2**28, sixteen times a term's range."""
    pivot_high = pivot >> _HALF_BITS
    pivot_low = pivot & _LOW_HALF
    for place in range(count):
        value = state[element + place]
        # xₖ′ = xₖ − xᵢ uₖ: the pivot × Q28, in which the row's 2**e cancels.
        residual = state[later + place] - product_q28(value, pivot_high, pivot_low)
        if outside(residual, 28):
            residual = 0
            _mark_broken(state)
        state[later + place] = residual
        # uₖ′ = uₖ + s̄ xₖ′, rounded: in U's units s̄ is Q15, and the halves take off 14 bits.
        value += (
            (((residual & _LOW_HALF) * gain) >> _HALF_BITS) + (residual >> _HALF_BITS) * gain + 1
        ) >> 1
        if outside(value, 29):
            value = 0
            _mark_broken(state)
        state[element + place] = value


@unrolled(PAPER_TERMS, DRIVEN_TERMS)
@kernel
def _back_substitute(state: Words, terms: int) -> int:
    """Turn s̄ into P φ = GAINS × 2**(the result), with |GAINS| ≤ 2**24."""
    element = at.U + ((terms * (terms - 1)) >> 1)
    dropped = 0
    for length in range(terms):
        row = terms - 1 - length
        element -= length
        # gᵢ = s̄ᵢ − Σ uᵢₖ gₖ, with guard bits and still without the row's 2**e.
        gain = dot(state, element, at.GAINS + 1 + row, length)
        gain = (state[at.GAINS + row] << _GUARD_BITS >> dropped) - gain
        exponent = state[at.ROW_EXPONENTS + row]
        if outside(gain, _U_BITS - exponent):
            dropped = _make_room(state, row, gain, dropped)
        else:
            state[at.GAINS + row] = _unguarded(gain << exponent)
    return dropped + _GAIN_EXPONENT - state[at.INPUT_SHIFT]


@inline
def _unguarded(gain: int) -> int:
    return (gain + (1 << (_GUARD_BITS - 1))) >> _GUARD_BITS


@rare
@kernel
def _make_room(state: Words, row: int, gain: int, dropped: int) -> int:
    """Store a gain that is too large. Returns how many bits all have now dropped: 30 at most.

    All the gains share one exponent, so those below give up bits too.
    """
    exponent = state[at.ROW_EXPONENTS + row]
    excess = bit_length(abs(gain))
    if excess > _U_BITS or dropped + excess + exponent > _U_BITS + 30:
        _mark_broken(state)
        dropped = 0
    excess += exponent - _U_BITS
    for below in range(row + 1, state[at.TERMS]):
        state[at.GAINS + below] >>= excess
    gain = shifted(gain, exponent - excess)
    state[at.GAINS + row] = _unguarded(gain)
    return dropped + excess


@inline
def _shift_element(state: Words, element: int, left: int) -> None:
    value = shifted(state[element], left)
    if at_limit(value):
        _mark_broken(state)
    state[element] = value


@inline
def rescale_column(state: Words, column: int, wider: int) -> None:
    """Follow a term whose range has become 2**wider times as wide."""
    for row in range(column):
        _shift_element(state, _element_at(state, row, column), -wider)
    exponent = state[at.ROW_EXPONENTS + column] + wider
    if exponent < 0 or exponent > _PIVOT_BITS:
        exponent = 0
        _mark_broken(state)
    state[at.ROW_EXPONENTS + column] = exponent


@inline
def restart_factor(state: Words) -> None:
    """U = I, and D at its floor for rest."""
    terms = state[at.TERMS]
    for row in range(terms):
        state[at.D + row] = _floor(state, row)
        state[at.ROW_EXPONENTS + row] = _rest_exponent(state)
    for element in range((terms * (terms - 1)) >> 1):
        state[at.U + element] = 0

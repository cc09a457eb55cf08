"""The physical regressor, in counts and samples. With g the level of the drive:

    1, x, ẍ, ẋ, ẋ / (|ẋ| + thinning), w₁ … w₄, and with a drive g × each of the last six

No term holds a force, so the model cannot go unstable. The velocity is the central difference at
the force's own instant, which needs the next displacement: so this works one sample behind.
The terms that have no unit are in Q20, and g ẋ is in quarters of ẋ's unit.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import ONE, multiply, quotient, scaled_by
from mrdamper_core.coil_level import LEVEL_BITS, follow_coil
from mrdamper_core.native import Words, inline, kernel

UNDRIVEN_TERMS = 9
DRIVEN_TERMS = 15
PHYSICAL_LAGS = 2
UNIT_BITS = 20
#: CREEP and THINNING have this many bits of fraction.
TRAVEL_BITS = 4

_CONSTANT = at.RAW
POSITION = at.RAW + 1
_ACCELERATION = at.RAW + 2
VELOCITY = at.RAW + 3
_THINNING = at.RAW + 4
_FRICTION = at.RAW + 5
_TO_DRIVEN = DRIVEN_TERMS - UNDRIVEN_TERMS


@kernel
def form_physical_terms(state: Words, displacement: int, force: int, drive: int) -> int:
    """Take a sample, and form the terms of the one before it. Returns that one's force."""
    if state[at.HISTORY_SAMPLES]:
        if state[at.TERMS] == DRIVEN_TERMS:
            follow_coil(state, state[at.LAST_DRIVE], 1 >> (state[at.HISTORY_SAMPLES] - 1))
        if state[at.HISTORY_SAMPLES] == PHYSICAL_LAGS:
            _form_terms(state, displacement)
    else:
        for element in range(at.FRICTION_ELEMENTS):
            state[at.FRICTION_STATES + element] = 0
    state[POSITION] = state[at.LAST_DISPLACEMENT]
    state[at.LAST_DISPLACEMENT] = displacement
    state[at.LAST_DRIVE] = drive
    held = state[at.LAST_FORCE]
    state[at.LAST_FORCE] = force
    return held


@inline
def _form_terms(state: Words, following: int) -> None:
    moved = state[at.LAST_DISPLACEMENT] - state[POSITION]
    velocity = following - state[POSITION]
    state[_CONSTANT] = 1 << UNIT_BITS
    state[_ACCELERATION] = velocity - (moved << 1)
    state[VELOCITY] = velocity
    velocity <<= TRAVEL_BITS
    thinning = quotient(velocity, abs(velocity) + state[at.THINNING], 28)
    state[_THINNING] = thinning >> (28 - UNIT_BITS)
    _move_friction(state, moved << TRAVEL_BITS)
    if state[at.TERMS] == DRIVEN_TERMS:
        level = state[at.LEVEL]
        state[VELOCITY + _TO_DRIVEN] = multiply(velocity, level)
        for term in range(_THINNING, at.RAW + UNDRIVEN_TERMS):
            state[term + _TO_DRIVEN] = multiply(state[term] << (28 - LEVEL_BITS), level)


@inline
def _move_friction(state: Words, moved: int) -> None:
    """Each w closes on the value at which this speed would hold it, exactly in displacement."""
    travel = abs(moved) + state[at.CREEP]
    settled = quotient(moved, travel, 28)
    for element in range(at.FRICTION_ELEMENTS):
        eighth = scaled_by(travel, state[at.SHARPNESS + element])
        kept = _decay(eighth)
        w = multiply(state[at.FRICTION_STATES + element] - settled, kept)
        w += settled
        state[at.FRICTION_STATES + element] = w
        state[_FRICTION + element] = w >> (28 - UNIT_BITS)


@inline
def _decay(eighth: int) -> int:
    """exp(-8 × `eighth`), within 0.0003. Both are in Q28, and `eighth` is 0 to 1."""
    kept = multiply(eighth, (ONE >> 1) - (eighth >> 13) * 1365)  # 1365 / 2**13 is a sixth.
    kept = multiply(eighth, ONE - kept)
    kept = ONE - kept
    for _ in range(3):
        kept = multiply(kept, kept)
    return kept

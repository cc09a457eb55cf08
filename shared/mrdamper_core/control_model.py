"""What the controller predicts from the stroke: its motion, and the terms that go with it.

An observer follows the stroke as a cubic, so that the motion can be extrapolated past the loop's
delay. From the motion at an instant come the terms of the law, and of all the model but its fluid:

    ẋ, x, 1, ẋ / (|ẋ| + thinning), w₁, w₂, tanh(ẋ / sliding)

Each w is a Dahl state that relaxes at rest, stepped by implicit Euler in displacement.
"""

from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import clamped, dot, multiply, outside, shifted
from mrdamper_core.control_state import UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

#: Position, motion and force may reach 2**6 times their usual peaks.
HEADROOM_BITS = 6
FINE_LIMIT_BITS = at.FINE_BITS + HEADROOM_BITS
TERM_LIMIT = UNIT << HEADROOM_BITS
TO_FINE = at.FINE_BITS - UNIT_BITS
_TANH_LIMIT = 3 << 12


@kernel
def observe(control: Words, displacement: int) -> int:
    """Take a reading in counts. Non-zero if the motion has left its range."""
    if control[at.UNTIL_SETTLED] == control[at.SETTLING_SAMPLES]:
        control[at.LAST_DISPLACEMENT] = control[at.ANCHOR] = displacement
    position = _position(control, displacement)
    travel = shifted(displacement - control[at.LAST_DISPLACEMENT], control[at.TRAVEL_SHIFT])
    control[at.LAST_DISPLACEMENT] = displacement
    overflow = outside(position, FINE_LIMIT_BITS) | outside(travel, FINE_LIMIT_BITS)
    if not overflow:
        control[at.LAW_VECTOR] = position
        overflow = _follow_stroke(control, travel)
    _detect_rest(control, displacement)
    return overflow


@inline
def _position(control: Words, displacement: int) -> int:
    """From the calibrated zero, or else through a high-pass filter, which needs no zero."""
    origin = control[at.DISPLACEMENT_ZERO]
    kept = 0
    if control[at.POSITION_LEAK]:
        origin = control[at.LAST_DISPLACEMENT]
        kept = multiply(control[at.LAW_VECTOR], control[at.POSITION_LEAK])
        kept = control[at.LAW_VECTOR] - kept
    moved = shifted(displacement - origin, control[at.POSITION_SHIFT])
    return kept + moved


@inline
def _follow_stroke(control: Words, travel: int) -> int:
    """A steady-state Kalman filter: move the cubic on by a sample, then correct it."""
    second = control[at.MOTION + 1]
    third = control[at.MOTION + 2]
    innovation = travel - (control[at.RESIDUAL] + control[at.MOTION] + second + third)
    control[at.RESIDUAL] = -innovation
    control[at.MOTION] += 2 * second + 3 * third
    control[at.MOTION + 1] += 3 * third
    overflow = 0
    for word in range(1 + at.DERIVATIVES):
        value = control[at.RESIDUAL + word]
        value += multiply(innovation, control[at.OBSERVER_GAINS + word])
        if outside(value, FINE_LIMIT_BITS):
            overflow = 1
            value = 0
        control[at.RESIDUAL + word] = value
    return overflow


@inline
def _detect_rest(control: Words, displacement: int) -> None:
    travel = displacement - control[at.ANCHOR]
    if abs(travel) > control[at.MOTION_COUNTS]:
        control[at.ANCHOR] = displacement
        control[at.UNTIL_REST] = control[at.REST_SAMPLES]
    elif control[at.UNTIL_REST]:
        control[at.UNTIL_REST] -= 1
    if control[at.UNTIL_SETTLED]:
        control[at.UNTIL_SETTLED] -= 1


@kernel
def form_terms(control: Words, instant: int) -> None:
    """The instants are taken in order. NOW moves the friction states on."""
    for row in range(at.ROWS):
        weights = instant + at.EXTRAPOLATION + row * at.ROW_WORDS
        control[at.PUSH + row] = _extrapolated(control, weights)
    control[at.POSITION] += control[at.LAW_VECTOR] >> TO_FINE
    control[at.CONSTANT] = UNIT
    control[at.THINNING] = _thinning(control)
    if control[at.SLIDING_SHARPNESS]:
        control[at.SLIDING] = _sliding(control)
    for element in range(at.FRICTION_ELEMENTS):
        before = at.FRICTION_STATES if instant == at.NOW else at.FRICTION
        w = _moved_friction(control, element, control[before + element])
        control[at.FRICTION + element] = w
        if instant == at.NOW:
            control[at.FRICTION_STATES + element] = w
    control[at.POSITIVE_TERMS] = max(control[at.VELOCITY], 0)
    for term in range(1, at.RESISTING_TERMS):
        control[at.POSITIVE_TERMS + term] = max(control[at.THINNING - 1 + term], 0)


@kernel
def _extrapolated(control: Words, weights: int) -> int:
    value = dot(control, at.MOTION, weights, at.DERIVATIVES)
    value = shifted(value, control[weights + at.DERIVATIVES])
    return clamped(value, TERM_LIMIT)


@inline
def _thinning(control: Words) -> int:
    """u / (|u| + 1), with u in Q10."""
    u = multiply(control[at.VELOCITY] << 4, control[at.THINNING_SHARPNESS])
    u = clamped(u, 1 << 16)
    return (u << UNIT_BITS) // (abs(u) + (1 << 10))


@inline
def _sliding(control: Words) -> int:
    """tanh u ≈ u (105 + 10 u²) / (105 + 45 u² + u⁴) up to u = 3, within 0.01. u is in Q12."""
    u = multiply(control[at.VELOCITY] << 6, control[at.SLIDING_SHARPNESS])
    u = clamped(u, _TANH_LIMIT)
    square = (u * u) >> 12
    above = u * (((105 << 12) + 10 * square) >> 7)  # Q17
    return above // (((105 << 12) + 45 * square + ((square * square) >> 12)) >> 9)


@kernel
def _moved_friction(control: Words, element: int, w: int) -> int:
    """w′ = (w + ρ Δx) / (1 + ρ |Δx| + creep), rounded. ρ Δx stops at ±4."""
    slip = multiply(control[at.TRAVEL] << 8, control[at.FRICTION_SHARPNESS + element])
    slip = clamped(slip, 4 * UNIT)
    below = UNIT + abs(slip) + control[at.CREEP + element]
    return (((w + slip) << UNIT_BITS) + (below >> 1)) // below

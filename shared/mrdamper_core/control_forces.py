"""The forces of the law and of the damper's model, at one instant.

    F = offset + strength × (passive + level × active + yield force × the fluid's f)

Each force that resists the motion has one coefficient for rebound, and another for compression.
"""

from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import clamped, dot, multiply
from mrdamper_core.control_fluid import built_up, move_fluid, times
from mrdamper_core.control_model import TERM_LIMIT, form_terms
from mrdamper_core.control_state import STRENGTH_BITS, UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel


@kernel
def predict_forces(control: Words, instant: int) -> None:
    """The instants are taken in order, each with the coil at LEVEL."""
    form_terms(control, instant)
    for row in range(3):
        count = min(control[at.USED_TERMS + row], at.TERM_COUNT)
        value = _sum(control, at.COEFFICIENTS + row * at.TERM_COUNT, at.TERMS, count)
        control[at.LAW_FORCE + row] = clamped(value, TERM_LIMIT)
    value = _sum(control, at.POSITIVE_COEFFICIENTS, at.POSITIVE_TERMS, at.RESISTING_TERMS)
    control[at.PASSIVE_FORCE] = _strengthened(control, control[at.PASSIVE_FORCE] + value)
    control[at.ACTIVE_FORCE] = _strengthened(control, control[at.ACTIVE_FORCE])
    _predict_fluid(control, instant, at.LEAST, control[at.LEAST_LEVEL])
    _predict_fluid(control, instant, at.MOST, UNIT)
    w = _predict_fluid(control, instant, at.DRIVEN, control[at.LEVEL])
    # A fluid that does not flow has no slope, yet a much lower level would let it. So some is kept.
    share = (UNIT + 3 * control[at.FLUID_SLOPE]) >> 2
    slope = built_up(control, (w * share) >> UNIT_BITS)
    control[at.FLUID_SLOPE] = _fluid_force(control, slope)


@kernel
def _sum(control: Words, coefficients: int, terms: int, count: int) -> int:
    """One copy of `dot` for all the forces, which spares a Pico's heap."""
    return dot(control, coefficients, terms, count)


@kernel
def _predict_fluid(control: Words, instant: int, fluid: int, level: int) -> int:
    """Returns its w."""
    fluids = at.FLUID_STATES if instant == at.NOW else at.LATER_FLUID_STATES
    words = fluids + fluid * at.FLUID_WORDS
    move_fluid(control, instant, words, level)
    control[at.FLUID_FORCES + fluid] = _fluid_force(control, control[words + at.FLUID_FORCE])
    return control[words + at.YIELDED]


@kernel
def _fluid_force(control: Words, f: int) -> int:
    force = multiply(f << 4, control[at.YIELD_FORCES - (f >> 31)])
    return _strengthened(control, force)


@kernel
def _strengthened(control: Words, force: int) -> int:
    return multiply(clamped(force, TERM_LIMIT) << (28 - STRENGTH_BITS), control[at.STRENGTH])


@inline
def model_force(control: Words, fluid: int, level: int) -> int:
    """Without the offset."""
    return (
        control[at.PASSIVE_FORCE]
        + times(control[at.ACTIVE_FORCE], level)
        + control[at.FLUID_FORCES + fluid]
    )


@kernel
def within_reach(control: Words, force: int, margin: int) -> int:
    """`force`, stopped `margin` beyond the model's at the least and at the most drive."""
    least = model_force(control, at.LEAST, control[at.LEAST_LEVEL])
    most = control[at.PASSIVE_FORCE] + control[at.ACTIVE_FORCE] + control[at.FLUID_FORCES + at.MOST]
    return max(min(least, most) - margin, min(force, max(least, most) + margin))

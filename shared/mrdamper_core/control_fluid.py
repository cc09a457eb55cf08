"""The fluid in the controller's model: Dahl friction in series with a spring and a dashpot.

    f = y w + inner spring's force,    y = (level when off + level) (1 + buildup |thinning|)

The spring and the dashpot are why a high level does little just after a reversal, and why it still
tells once the stroke is under way. With σ = ρ × the fluid's flow, an implicit step is

    w′ = (w + σ) / (1 + |σ|),    σ = push + compliance × (kept force − f′)

That is a quadratic in σ. One step of Newton's method, from the better of its two asymptotes, comes
close enough, and the next sample takes up what is left.
"""

from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import ONE, clamped, multiply
from mrdamper_core.control_state import UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

BUILDUP_BITS = 10
PUSH_BITS = 12
COMPLIANCE_BITS = 20
#: INNER_FORCE has this many more bits than Q14, and stops at 16.
INNER_BITS = 8
_INNER_LIMIT = 16 << (UNIT_BITS + INNER_BITS)


@inline
def built_up(control: Words, value: int) -> int:
    """`value` is 2**16 at most."""
    gain = (abs(control[at.THINNING]) * control[at.BUILDUP]) >> UNIT_BITS
    return value + ((value * gain) >> BUILDUP_BITS)


@kernel
def move_fluid(control: Words, instant: int, after: int, level: int) -> None:
    """Step the fluid whose words are at `after` up to `instant`. AHEAD starts from those of NOW.

    FLUID_SLOPE is left with the share of a change in y that reaches its force, in Q14.
    """
    before = after + (at.FLUID_STATES - at.LATER_FLUID_STATES if instant == at.AHEAD else 0)
    y = built_up(control, control[at.LEVEL_WHEN_OFF] + level)
    w = control[before + at.YIELDED]
    inner = control[before + at.INNER_FORCE]
    held = multiply(control[before + at.FLUID_FORCE], control[instant + at.KEPT_FORCE])
    held -= (inner >> INNER_BITS) + times(y, w)
    excess = (control[at.PUSH] << (UNIT_BITS - PUSH_BITS)) + _as_push(control, instant, held)
    way = (excess >> 31) | 1
    room = UNIT - way * w
    slip = _slip(control, way * excess, _as_push(control, instant, times(y, room)))
    w = way * (UNIT - ((room * _inverse(slip) + (UNIT >> 1)) >> UNIT_BITS))
    stretch = multiply(slip, control[at.INNER_STIFFNESS])
    inner = clamped(inner + way * stretch, _INNER_LIMIT)
    control[after + at.YIELDED] = w
    control[after + at.INNER_FORCE] = inner
    control[after + at.FLUID_FORCE] = times(y, w) + (inner >> INNER_BITS)


@inline
def _slip(control: Words, excess: int, resistance: int) -> int:
    """The σ ≥ 0 for which σ + resistance × σ / (1 + σ) = excess."""
    slip = excess - resistance
    if slip < UNIT:
        slip = times(excess, _inverse(resistance))
    left = _inverse(slip)
    slope = multiply(resistance, left * left)
    share = _inverse(slope)
    control[at.FLUID_SLOPE] = share
    return max(slip + times(excess - slip - times(resistance, UNIT - left), share), 0)


@kernel
def times(value: int, share: int) -> int:
    """`share` is in Q14, and within ±2."""
    return multiply(value, share << (28 - UNIT_BITS))


@kernel
def _as_push(control: Words, instant: int, force: int) -> int:
    return multiply(force << (28 - COMPLIANCE_BITS), control[instant + at.COMPLIANCE])


@inline
def _inverse(value: int) -> int:
    """1 / (1 + value), in Q14."""
    return ONE // (UNIT + max(value, 0))

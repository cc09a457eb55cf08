"""Chooses the coil's level, by looking ahead through the damper's model.

At the instant AHEAD, when a new drive will have taken effect, let the force be F at a level of κ g,
with κ a little under 1, and let it gain B with the level. That instant alone would ask for

    g′ = κ g + (wanted − F) B / (B² + ε²)

When the piston reverses, B is small and the coil has little effect, so the tracker keeps its last
level. That level fades while the damper is nearly still.

But a coil is slow. A level that suits one instant may leave it too high, or too low, to reach the
level that a later one needs. Each such miss costs its square, and the level of least cost is taken.
"""

from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import bit_length, clamped, outside, shifted
from mrdamper_core.control_coil import level_of, within_unit
from mrdamper_core.control_fluid import times
from mrdamper_core.control_forces import model_force, predict_forces, within_reach
from mrdamper_core.control_state import UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

RATIO_BITS = 12
#: Authorities are cut to this many bits, so that a weight is below 2**17.
_AUTHORITY_BITS = 12
_BISECTIONS = 12


@kernel
def best_level(control: Words, offset: int, error: int) -> int:
    """The model's `error` is taken to last until the instant AHEAD, and no longer."""
    control[at.LEVEL] = level_of(control, control[at.COIL])
    level = (control[at.LEVEL] * control[at.KEPT_LEVEL]) >> UNIT_BITS
    needed = _needed_of_level(control, at.AHEAD, offset + error)
    authority = control[at.AHEAD + at.AUTHORITY]
    needed -= times(authority, level)
    change = regularised_ratio(needed, authority, control[at.LEAST_ACTIVE_FORCE])
    control[at.AHEAD + at.BEST_LEVEL] = level + (change << (UNIT_BITS - RATIO_BITS))
    for later in range(1, control[at.LATER_INSTANTS] + 1):
        instant = at.AHEAD + later * at.INSTANT_WORDS
        needed = _needed_of_level(control, instant, offset)
        level = regularised_ratio(needed, control[instant + at.AUTHORITY], 0)
        control[instant + at.BEST_LEVEL] = within_unit(level << (UNIT_BITS - RATIO_BITS))
    _set_weights(control)
    level = within_unit(control[at.AHEAD + at.BEST_LEVEL])
    if _later_cost_slope(control, level):
        level = _compromise(control)
    return level


@kernel
def _needed_of_level(control: Words, instant: int, unmodelled: int) -> int:
    """What level × AUTHORITY must come to, with the model taken as straight about LEVEL."""
    predict_forces(control, instant)
    wanted = control[at.LAW_FORCE] + control[at.DEMAND_AHEAD] - unmodelled
    # A force out of reach would wind the level up, for nothing.
    wanted = within_reach(control, wanted, control[at.OVERREACH])
    authority = control[at.ACTIVE_FORCE] + control[at.FLUID_SLOPE]
    control[instant + at.AUTHORITY] = authority
    level = control[at.LEVEL]
    return wanted - model_force(control, at.DRIVEN, level) + times(authority, level)


@inline
def _set_weights(control: Words) -> None:
    """B², or B² + ε² at the instant AHEAD, times the instant's importance."""
    instants = 1 + control[at.LATER_INSTANTS]
    largest = control[at.LEAST_ACTIVE_FORCE]
    for place in range(instants):
        largest |= abs(control[at.AHEAD + place * at.INSTANT_WORDS + at.AUTHORITY])
    left = bit_length(largest)
    left = _AUTHORITY_BITS - left
    least = shifted(control[at.LEAST_ACTIVE_FORCE], left)
    for place in range(instants):
        instant = at.AHEAD + place * at.INSTANT_WORDS
        size = shifted(control[instant + at.AUTHORITY], left)
        square = (size * size + least * least) >> 6
        control[instant + at.WEIGHT] = 1 + ((square * control[instant + at.IMPORTANCE]) >> 9)
        least = 0


@inline
def _compromise(control: Words) -> int:
    """The cost is convex, so its slope has one zero, or none within the coil's range."""
    low = 0
    for bit in range(1, _BISECTIONS + 1):
        level = low + (UNIT >> bit)
        miss = (level - control[at.AHEAD + at.BEST_LEVEL]) >> 2
        if control[at.AHEAD + at.WEIGHT] * miss + _later_cost_slope(control, level) < 0:
            low = level
    return low


@kernel
def _later_cost_slope(control: Words, level: int) -> int:
    """In weights times Q12 levels. It is 0 if every later instant can have its level."""
    slope = 0
    for later in range(1, control[at.LATER_INSTANTS] + 1):
        instant = at.AHEAD + later * at.INSTANT_WORDS
        best = control[instant + at.BEST_LEVEL]
        kept = control[instant + at.KEPT_FALLING]
        miss = ((level * kept) >> UNIT_BITS) - best
        if miss <= 0:
            kept = control[instant + at.KEPT_RISING]
            miss = min(UNIT - (((UNIT - level) * kept) >> UNIT_BITS) - best, 0)
        slope += control[instant + at.WEIGHT] * ((miss * kept) >> (UNIT_BITS + 2))
    return slope


@kernel
def regularised_ratio(above: int, below: int, least: int) -> int:
    """above × below / (below² + least²) in Q12, which stops at ±2. `least` is 2**14 at most."""
    while outside(above, 16) | outside(below, 14):
        above >>= 1
        below >>= 1
        least >>= 1
    ratio = (above * below) // (((below * below + least * least) >> RATIO_BITS) + 1)
    return clamped(ratio, 2 << RATIO_BITS)

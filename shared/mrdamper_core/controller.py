"""One sample in, one duty out: the force tracker.

The model's force is offset + strength × (a + g b), where a and b come from the motion and g is
the coil's level. It is evaluated twice. At the instant of the readings, it shows the model's error.
At the instant when a new drive will have taken effect, it is inverted, with that error added. With
B = strength × b, κ a little under 1, and F the force to come at a level of κ g:

    g′ = κ g + (wanted − F) B / (B² + ε²)

So where the coil has little effect, the level holds through a reversal, and fades in a lull.

The error comes from a model of the coil and the delay, so the tracker never reacts twice to what it
has already asked for, as in a Smith predictor. That leaves no gain to tune. Only the strength and
the offset adapt: in closed loop the drive follows the velocity, and nothing more can be told apart.
"""

from mrdamper_core import control_state as at
from mrdamper_core import messages
from mrdamper_core.arithmetic import clamped, multiply, outside, shifted
from mrdamper_core.control_law import filter_law
from mrdamper_core.control_model import (
    HEADROOM_BITS,
    TERM_LIMIT,
    drive_law,
    hold_drive,
    observe,
    predict_forces,
    set_level,
)
from mrdamper_core.control_state import STRENGTH_BITS, UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

#: Outside these, the model does not describe what the sensors see.
LEAST_STRENGTH = 1 << (STRENGTH_BITS - 2)
MOST_STRENGTH = 3 << STRENGTH_BITS
#: The offset is a mean over 2**bits samples, and has as many bits of fraction.
OFFSET_BITS = 8
_FORCE_LIMIT_BITS = UNIT_BITS + HEADROOM_BITS
_RATIO_BITS = 12
_LARGEST_COUNT = (1 << 23) - 1


@kernel
def control_step(control: Words, displacement: int, force: int) -> int:
    """Take counts of 24 bits, and set DUTY. Returns `NO_TRIP`, or why control must end."""
    control[at.DUTY] = control[at.FLAGS] = 0
    if observe(control, displacement):
        return messages.CONTROL_OVERFLOW
    set_level(control)
    predict_forces(control, at.NOW)
    predict_forces(control, at.AHEAD)
    if control[at.USES_MODELS_FORCE]:
        measured = _models_force(control)
        if abs(measured) >= control[at.MODELS_FORCE_LIMIT]:
            return messages.FORCE_LIMIT
    else:
        measured = _to_force_unit(control, force)
    if outside(measured, _FORCE_LIMIT_BITS):
        return messages.CONTROL_OVERFLOW
    control[at.MEASURED] = measured
    demand = 0
    if control[at.PATIENCE_SAMPLES]:
        demand = _to_force_unit(control, control[at.STREAMED_FORCE])
        demand = clamped(demand, TERM_LIMIT - 1)
    elif control[at.LAW_STATES]:
        demand = filter_law(control)
        if outside(demand, _FORCE_LIMIT_BITS):
            return messages.CONTROL_OVERFLOW
    _add_demand(control, demand)
    _track(control)
    if control[at.STRENGTH] < LEAST_STRENGTH or control[at.STRENGTH] > MOST_STRENGTH:
        control[at.DUTY] = 0
        return messages.CONTROL_DIVERGED
    return messages.NO_TRIP


@inline
def _to_force_unit(control: Words, counts: int) -> int:
    return shifted(counts - control[at.FORCE_ZERO], control[at.FORCE_SHIFT])


@inline
def _models_force(control: Words) -> int:
    """In place of a reading. The model then has no error, so nothing is fed back or adapts."""
    force = multiply(control[at.NOW + at.ACTIVE_FORCE], control[at.LEVEL] << (28 - UNIT_BITS))
    return force + control[at.NOW + at.PASSIVE_FORCE] + (control[at.OFFSET] >> OFFSET_BITS)


@inline
def _add_demand(control: Words, demand: int) -> None:
    lead = ((demand - control[at.LAST_DEMAND]) * control[at.DEMAND_LEAD]) >> 4
    control[at.LAST_DEMAND] = demand
    control[at.NOW + at.LAW_FORCE] += demand
    control[at.AHEAD + at.LAW_FORCE] += demand + lead


@inline
def _track(control: Words) -> None:
    active = _strengthened(control, control[at.NOW + at.ACTIVE_FORCE])
    from_coil = multiply(active, control[at.LEVEL] << (28 - UNIT_BITS))
    modelled = _strengthened(control, control[at.NOW + at.PASSIVE_FORCE])
    modelled += from_coil
    offset = control[at.OFFSET] >> OFFSET_BITS
    error = control[at.MEASURED] - offset - modelled
    least = multiply(active, control[at.LEAST_LEVEL] << (28 - UNIT_BITS))
    _report(control, control[at.MEASURED] - from_coil + least, active - least)
    share = 0
    if control[at.UNTIL_REST] and not control[at.UNTIL_SETTLED]:
        # An eighth of the error is left out, for the sake of a model that is far off.
        share = _invert(control, offset + error - (error >> 3))
        _adapt(control, error, modelled)
    if share < control[at.LEAST_SHARE]:
        share = control[at.LEAST_SHARE]
    share = _limit_power(control, share)
    hold_drive(control, share)
    control[at.DUTY] = (share * control[at.MAX_DUTY]) >> UNIT_BITS


@inline
def _strengthened(control: Words, force: int) -> int:
    return multiply(force << (28 - STRENGTH_BITS), control[at.STRENGTH])


@inline
def _invert(control: Words, unmodelled: int) -> int:
    """The share of the maximum that brings the coil to the level that the law needs."""
    needed = control[at.AHEAD + at.LAW_FORCE] - unmodelled
    needed -= _strengthened(control, control[at.AHEAD + at.PASSIVE_FORCE])
    active = _strengthened(control, control[at.AHEAD + at.ACTIVE_FORCE])
    level = drive_law(control[at.COIL], control[at.DRIVE_LAW])
    level = (level * control[at.KEPT_LEVEL]) >> UNIT_BITS
    needed -= multiply(active, level << (28 - UNIT_BITS))
    change = regularised_ratio(needed, active, control[at.LEAST_ACTIVE_FORCE])
    level = _within_unit(level + (change << (UNIT_BITS - _RATIO_BITS)))
    step = drive_law(level, control[at.DRIVE_LAW + 1]) - control[at.COIL]
    return _within_unit(control[at.COIL] + ((step * control[at.BOOST - (step >> 31)]) >> 8))


@inline
def _adapt(control: Words, error: int, modelled: int) -> None:
    """Normalised LMS, on the strength's logarithm. Small forces say more of friction than of it."""
    offset = control[at.OFFSET] + error
    control[at.OFFSET] = clamped(offset, TERM_LIMIT << OFFSET_BITS)
    if abs(modelled) > control[at.USUAL_FORCE] >> 2:
        change = regularised_ratio(error, modelled, control[at.USUAL_FORCE])
        change *= control[at.ADAPTATION] << (28 - UNIT_BITS - _RATIO_BITS)
        control[at.STRENGTH] += multiply(control[at.STRENGTH], change)


@kernel
def regularised_ratio(above: int, below: int, least: int) -> int:
    """above × below / (below² + least²) in Q12, which stops at ±2. `least` is 2**14 at most."""
    while outside(above, 16) | outside(below, 14):
        above >>= 1
        below >>= 1
        least >>= 1
    ratio = (above * below) // (((below * below + least * least) >> _RATIO_BITS) + 1)
    return clamped(ratio, 2 << _RATIO_BITS)


@inline
def _within_unit(value: int) -> int:
    return max(0, min(value, UNIT))


@inline
def _limit_power(control: Words, share: int) -> int:
    """A leaky bucket: the coil may spend only the energy that it has been allowed and not used."""
    credit = control[at.ENERGY_CREDIT] + control[at.MEAN_POWER]
    if (share * share) >> UNIT_BITS > credit:
        share = control[at.SUSTAINED_SHARE]
        control[at.FLAGS] = messages.POWER_LIMITED
    credit -= (share * share) >> UNIT_BITS
    control[at.ENERGY_CREDIT] = clamped(credit, control[at.MOST_CREDIT])
    return share


@inline
def _report(control: Words, if_least: int, active: int) -> None:
    """The reachable force is the wanted one, clipped between the least drive's and the most's."""
    wanted = control[at.NOW + at.LAW_FORCE]
    low = if_least + min(active, 0)
    high = low + abs(active)
    control[at.WANTED] = wanted
    control[at.REACHABLE] = max(low, min(wanted, high))
    for word in range(at.WANTED, at.REACHABLE + 1):
        counts = shifted(control[word], -control[at.FORCE_SHIFT])
        control[word] = clamped(counts + control[at.FORCE_ZERO], _LARGEST_COUNT)

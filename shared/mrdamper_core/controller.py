"""One sample in, one duty out: the force tracker.

The damper's model is run up to the instant of the readings, where it shows its error. With that
error added, it is then run into the future, to choose the coil's level.

The error comes from a model of the coil and the delay, so the tracker never reacts twice to what it
has already asked for, as in a Smith predictor. That leaves no gain to tune. Only the strength and
the offset adapt: in closed loop the drive follows the velocity, and nothing more can be told apart.
"""

from mrdamper_core import control_state as at
from mrdamper_core import messages
from mrdamper_core.arithmetic import clamped, multiply, outside, shifted
from mrdamper_core.control_coil import drive_towards, hold_drive, set_level
from mrdamper_core.control_forces import model_force, predict_forces, within_reach
from mrdamper_core.control_horizon import RATIO_BITS, best_level, regularised_ratio
from mrdamper_core.control_law import filter_law
from mrdamper_core.control_model import HEADROOM_BITS, TERM_LIMIT, observe
from mrdamper_core.control_state import STRENGTH_BITS, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

#: Outside these, the model does not describe what the sensors see.
LEAST_STRENGTH = 1 << (STRENGTH_BITS - 2)
MOST_STRENGTH = 3 << STRENGTH_BITS
#: The offset is a mean over 2**bits samples, and has as many bits of fraction.
OFFSET_BITS = 8
_FORCE_LIMIT_BITS = UNIT_BITS + HEADROOM_BITS
_LARGEST_COUNT = (1 << 23) - 1


@kernel
def control_step(control: Words, displacement: int, force: int) -> int:
    """Take counts of 24 bits, and set DUTY. Returns `NO_TRIP`, or why control must end."""
    control[at.DUTY] = control[at.FLAGS] = 0
    if observe(control, displacement):
        return messages.CONTROL_OVERFLOW
    set_level(control)
    predict_forces(control, at.NOW)
    modelled = model_force(control, at.DRIVEN, control[at.LEVEL])
    if control[at.USES_MODELS_FORCE]:
        # The model then has no error, so nothing is fed back or adapts.
        measured = modelled + (control[at.OFFSET] >> OFFSET_BITS)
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
    _track(control, modelled)
    if control[at.STRENGTH] < LEAST_STRENGTH or control[at.STRENGTH] > MOST_STRENGTH:
        control[at.DUTY] = 0
        return messages.CONTROL_DIVERGED
    return messages.NO_TRIP


@kernel
def _to_force_unit(control: Words, counts: int) -> int:
    return shifted(counts - control[at.FORCE_ZERO], control[at.FORCE_SHIFT])


@kernel
def _to_counts(control: Words, force: int) -> int:
    counts = shifted(force, -control[at.FORCE_SHIFT])
    return clamped(counts + control[at.FORCE_ZERO], _LARGEST_COUNT)


@inline
def _add_demand(control: Words, demand: int) -> None:
    lead = ((demand - control[at.LAST_DEMAND]) * control[at.DEMAND_LEAD]) >> 4
    control[at.LAST_DEMAND] = demand
    control[at.LAW_FORCE] += demand
    control[at.DEMAND_AHEAD] = demand + lead


@inline
def _track(control: Words, modelled: int) -> None:
    offset = control[at.OFFSET] >> OFFSET_BITS
    error = control[at.MEASURED] - offset - modelled
    _report(control, offset + error)
    share = 0
    if control[at.UNTIL_REST] and not control[at.UNTIL_SETTLED]:
        # An eighth of the error is left out, for the sake of a model that is far off.
        share = drive_towards(control, best_level(control, offset, error - (error >> 3)))
        _adapt(control, error, modelled)
    share = _limit_power(control, max(share, control[at.LEAST_SHARE]))
    hold_drive(control, share)
    control[at.DUTY] = (share * control[at.MAX_DUTY]) >> UNIT_BITS


@inline
def _adapt(control: Words, error: int, modelled: int) -> None:
    """Normalised LMS, on the strength's logarithm. Small forces say more of friction than of it."""
    offset = control[at.OFFSET] + error
    control[at.OFFSET] = clamped(offset, TERM_LIMIT << OFFSET_BITS)
    if abs(modelled) > control[at.USUAL_FORCE] >> 2:
        change = regularised_ratio(error, modelled, control[at.USUAL_FORCE])
        change *= control[at.ADAPTATION] << (28 - UNIT_BITS - RATIO_BITS)
        control[at.STRENGTH] += multiply(control[at.STRENGTH], change)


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
def _report(control: Words, unmodelled: int) -> None:
    """The reachable force is the wanted one, clipped between the least drive's and the most's."""
    wanted = control[at.LAW_FORCE]
    reachable = unmodelled + within_reach(control, wanted - unmodelled, 0)
    control[at.WANTED] = _to_counts(control, wanted)
    control[at.REACHABLE] = _to_counts(control, reachable)

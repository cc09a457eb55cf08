"""What a test rig adds to a damper's force. Any model can be fitted with it, and is used without.

    logged force = filter(damper(x(t − delay), logged drive − drive_zero) + mass·ẍ)

The motion is smooth, so a filter on the displacement does little but make it late, which is a
negative `delay`. The force has corners, so a filter on it has a shape too: a first-order lag, and
a second-order mode through which a share of the force passes. That mode is a signal conditioner's
low-pass filter if the share is 1, and the fixture's ringing if it is less. `delay` is the whole lag
of slow signals, the filter's included, so that a fit can change one without the other.

A step cannot see ahead, and takes x(t − delay) from a parabola, which holds for a sample or two.
Any more is made by shifting the record's displacement beforehand, by `record_shift`.
"""

import functools
import math

from mrdamper.models.drive import lagged
from mrdamper.models.model import Model, Needs, Parameter, Parameters, State
from mrdamper.models.registry import find_model

KG_MM_S2_IN_N = 0.001
TWO_PI = 2.0 * math.pi

_NOT_NEGATIVE = (0.0, math.inf)
_of_rig = functools.partial(Parameter, default=0.0, of_rig=True)
# fmt: off
MASS = _of_rig(
    "mass", "kg", "what moves between the load cell and the damper",
    search=(0.0, 2.0), start=(0.0, 0.02), linear=True, effect="mass")
RIG_PARAMETERS = (
    MASS,
    _of_rig("delay", "s", "how much later the force is logged than the displacement",
            search=(-1.0, 1.0), start=(-0.3, 0.3), effect="delay"),
    _of_rig("filter_lag", "s", "the time constant of a first-order filter on the force",
            _NOT_NEGATIVE, (0.0, 0.5), (0.005, 0.15), effect="lag"),
    _of_rig("filter_share", "1", "the share of the force that passes a second-order filter",
            (0.0, 1.0), (0.0, 1.0), (0.8, 1.0), effect="filter"),
    _of_rig("filter_period", "s", "that filter's natural period",
            _NOT_NEGATIVE, (0.03, 2.0), (0.1, 1.2), effect="filter"),
    _of_rig("filter_damping", "1", "its damping ratio",
            _NOT_NEGATIVE, (0.05, 1.2), (0.4, 0.6), effect="filter"),
    _of_rig("record_shift", "s", "the part of the delay that is made by shifting the record",
            needs=Needs.NEVER_FITTED),
    _of_rig("drive_zero", "drive", "what the drive's sensor reads with the coil off",
            needs=Needs.NEVER_FITTED),
    _of_rig("drive_band", "drive", "a reading this near that zero is only the sensor's noise",
            _NOT_NEGATIVE, needs=Needs.NEVER_FITTED),
)
# fmt: on
RIG_EFFECTS = frozenset(parameter.effect for parameter in RIG_PARAMETERS)
_RIG_STATES = ("rig_started", "logged_x", "unfiltered", "after_lag", "mode", "mode_rate")


def acceleration(last_x: float, x: float, v: float, dt: float) -> float:
    """Of the parabola through the last position and this position and velocity."""
    return 2.0 * (v - (x - last_x) / dt) / dt


def pure_delay(p: Parameters) -> float:
    """What the filter leaves of the delay."""
    return p.delay - p.filter_lag - p.filter_share * p.filter_damping * p.filter_period / math.pi


def mode_after(
    level: float, rate: float, before: float, now: float, angle: float, damping: float, order: float
) -> float:
    """A mode under a ramp of force, `angle` radians on: its level if `order` is 0, else its rate.

    The step is the A-stable Padé form of fourth order.
    """
    ramp = (now - before) / angle
    behind = 2.0 * damping * ramp
    y = level - before + behind
    slope = rate - ramp
    a = 1.0 - angle * angle / 12.0
    b = angle * (0.5 + damping * angle / 6.0)
    d = a + 2.0 * damping * b
    pushed = -y - 2.0 * damping * slope
    scale = angle / (a * d + b * b)
    if order == 0.0:
        return now - behind + y + scale * (d * slope + b * pushed)
    return rate + scale * (a * pushed - b * slope)


def filtered(p: Parameters, s: State, force: float, dt: float) -> float:
    """The filter starts settled."""
    if s.rig_started == 0.0:
        s.unfiltered = force
        s.after_lag = force
        s.mode = force
    before = s.after_lag
    now = lagged(before, s.unfiltered, force, p.filter_lag, dt)
    s.unfiltered = force
    s.after_lag = now
    if p.filter_share * p.filter_period <= 0.0:
        return now
    angle = TWO_PI * dt / p.filter_period
    level = mode_after(s.mode, s.mode_rate, before, now, angle, p.filter_damping, 0.0)
    s.mode_rate = mode_after(s.mode, s.mode_rate, before, now, angle, p.filter_damping, 1.0)
    s.mode = level
    return now + p.filter_share * (level - now)


@functools.cache
def with_rig(model: Model) -> Model:
    """The model as a rig logs it. One that has a mass or a delay of its own stays as it is."""
    if {parameter.name for parameter in RIG_PARAMETERS} & set(model.parameter_names):
        return model
    step = model.step

    def logged_step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
        a = s.rig_started * acceleration(s.logged_x, x, v, dt)
        late = pure_delay(p) - p.record_shift
        drive = u - p.drive_zero
        if abs(drive) < p.drive_band:
            drive = 0.0
        force = step(p, s, x - late * (v - 0.5 * late * a), v - late * a, drive, dt)
        force = filtered(p, s, force + KG_MM_S2_IN_N * p.mass * a, dt)
        s.logged_x = x
        s.rig_started = 1.0
        return force

    parameters, states = (*model.parameters, *RIG_PARAMETERS), (*model.states, *_RIG_STATES)
    relations = model.fittable, model.extends, model.limit_of
    return _OnRig(model.name, model.summary, parameters, states, logged_step, *relations)


class _OnRig(Model):
    def __reduce__(self) -> tuple[object, ...]:
        """A worker compiles a step from its source, which a pickled closure would lack."""
        return _named_on_rig, (self.name,)


def _named_on_rig(name: str) -> Model:
    return with_rig(find_model(name))

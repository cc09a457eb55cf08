"""The modified Bouc-Wen model of Spencer, Dyke, Sain and Carlson (1997), normalised.

A Bouc-Wen element, a dashpot and a spring share the stretch r, in series with a second dashpot:

    series_damping·(ẋ − ṙ) = yield_force·w + damping·ṙ + inner_stiffness·r
    F = series_damping·(ẋ − ṙ) + stiffness·x,    w follows ṙ as in bouc_wen.py

The equations are stiff while the element sticks. Each substep solves them as a linear system,
with the element's secant stiffness, by an L-stable rational form of the exponential.
"""

import math

from mrdamper.models.coefficients import (
    NONLINEAR_COEFFICIENTS,
    SERIES_DAMPING,
    at_level,
    series_damping_at,
    with_rebound,
)
from mrdamper.models.drive import (
    DRIVE_PARAMETERS,
    TRACED_DRIVE_STATES,
    gain_of,
    level_at,
    trace_level,
)
from mrdamper.models.library.bouc_wen import SHAPE, after_travel, slope
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.motion import MOTION_STATES, remember_motion, travel_at, velocity_at

INNER_STIFFNESS = Parameter(
    "inner_stiffness",
    "N/mm",
    "the spring beside the hysteretic element",
    limits=(0.0, math.inf),
    search=(0.0, 10.0),
    start=(0.0, 0.02),
    default=0.0,
)

MOST_SUBSTEPS = 16


def imbalance(p: Parameters, s: State, level: float, v: float) -> float:
    """The force left to drive ṙ through both dashpots, at the present w and r."""
    held = at_level(p.yield_force, p.yield_force_gain, level) * s.w + p.inner_stiffness * s.r
    return series_damping_at(p, level) * v - held


def substeps_needed(p: Parameters, s: State, x: float, v: float, dt: float) -> float:
    """More where w changes fast. Not a whole number, so that force is continuous in `p`."""
    first = imbalance(p, s, s.level_before, s.last_v)
    last = imbalance(p, s, s.level, v)
    middle = imbalance(p, s, s.level_halfway, velocity_at(s, x, v, dt, 0.5))
    sag = max((0.5 * (first + last) - middle) * s.w, 0.0)
    if abs(s.w) > 0.9999 and min(first * s.w, last * s.w) > sag:
        return 1.0
    push = max(max(abs(first), abs(last)), abs(middle))
    if_stuck = push / (at_level(p.yield_force, p.yield_force_gain, s.level) + 1e-30)
    if_sliding = p.rho * dt * push / series_damping_at(p, s.level)
    return min(1.0 + 8.0 * min(if_stuck, if_sliding), MOST_SUBSTEPS)


def mean_imbalance(first: float, last: float, bulge: float, z: float) -> float:
    """The mean over a substep of an imbalance that relaxes z times within it."""
    ramp = 0.5 * (first + last * (1.0 + z)) / (1.0 + z + 0.5 * z * z)
    return ramp + bulge / (1.0 + z * (0.5 + z / 6.0))


def advance(
    p: Parameters, s: State, level: float, first: float, last: float, bulge: float, h: float
) -> None:
    mobility = h / (at_level(p.damping, p.damping_gain, level) + series_damping_at(p, level))
    stuck_stiffness = p.rho * at_level(p.yield_force, p.yield_force_gain, level)
    secant = max(slope(p, math.copysign(1.0, first + 2.0 * last) * s.w), 0.0)
    z = mobility * (stuck_stiffness * secant + p.inner_stiffness)
    guess = mobility * mean_imbalance(first, last, bulge, z)
    if guess != 0.0:
        secant = max((after_travel(p, s.w, guess) - s.w) / (p.rho * guess), 0.0)
    z = mobility * (stuck_stiffness * secant + p.inner_stiffness)
    stretch = mobility * mean_imbalance(first, last, bulge, z)
    s.w = min(max(s.w + secant * p.rho * stretch, -1.0), 1.0)
    s.r += stretch


def integrate(p: Parameters, s: State, x: float, v: float, dt: float) -> None:
    width = 1.0 / substeps_needed(p, s, x, v, dt)
    start = 0.0
    for _ in range(MOST_SUBSTEPS):
        end = min(start + width, 1.0)
        h = (end - start) * dt
        v_start = velocity_at(s, x, v, dt, start)
        v_end = velocity_at(s, x, v, dt, end)
        travel = travel_at(s, x, v, dt, end) - travel_at(s, x, v, dt, start)
        level_end = level_at(s, end)
        first = imbalance(p, s, level_at(s, start), v_start)
        last = imbalance(p, s, level_end, v_end)
        bulge = series_damping_at(p, level_end) * (travel / h - 0.5 * (v_start + v_end))
        advance(p, s, level_end, first, last, bulge, h)
        start = end
        if start > 1.0 - 1e-9:
            break


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    trace_level(p, s, u, dt)
    level = s.level
    if s.started > 0.0:
        integrate(p, s, x, v, dt)
    remember_motion(s, x, v)
    inner = at_level(p.damping, p.damping_gain, level)
    outer = series_damping_at(p, level)
    held = at_level(p.yield_force, p.yield_force_gain, level) * s.w + p.inner_stiffness * s.r
    spring = (p.stiffness + p.stiffness_gain * level) * x
    return with_rebound(p, (held + inner * v) * outer / (inner + outer)) + spring


_DRIVEN = (*NONLINEAR_COEFFICIENTS, SERIES_DAMPING)

MODEL = Model(
    name="spencer",
    summary="Bouc-Wen with a dashpot in series, which rounds the force off at low speed",
    parameters=(*_DRIVEN, INNER_STIFFNESS, *SHAPE, *map(gain_of, _DRIVEN), *DRIVE_PARAMETERS),
    states=("w", "r", *MOTION_STATES, *TRACED_DRIVE_STATES),
    step=step,
)

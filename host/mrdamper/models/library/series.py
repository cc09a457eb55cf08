"""Dahl friction and a dashpot, in series with a spring and a second dashpot.

    f = yield_force·w + damping·ṙ,    ẇ = ρ (ṙ − |ṙ| w)
    ẋ = ṙ + ḟ / series_stiffness + f / series_damping
    F = f + stiffness·x

An implicit Euler stage of these is one quadratic. Two stages make Alexander's L-stable method of
second order, and a sample takes 1 to 8 of those.
"""

import math

from mrdamper.models.coefficients import (
    NONLINEAR_COEFFICIENTS,
    SERIES_DAMPING,
    SHARPNESS,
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
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.motion import MOTION_STATES, remember_motion, velocity_at

SERIES_STIFFNESS = Parameter(
    "series_stiffness",
    "N/mm",
    "the spring in series: the fluid's compressibility and the fixture",
    limits=(1e-12, 1e15),
    search=(0.3, 1e4),
    start=(5.0, 200.0),
)

MOST_SUBSTEPS = 8
#: Where the first stage ends, as a share of the substep: 1 - √½.
STAGE = 0.2928932188134524


def slip(rho: float, w: float, yield_force: float, force: float, give: float) -> float:
    """The implicit Euler travel of a Dahl element under a force that drops by `give` a mm."""
    direction = math.copysign(1.0, force - yield_force * w)
    excess = abs(force - yield_force * w)
    b = give + rho * (yield_force - direction * force)
    root = math.sqrt(b * b + 4.0 * give * rho * excess)
    # Each form of the root is free of cancellation on its own side.
    if b > 0.0:
        return direction * 2.0 * excess / (root + b)
    return direction * (root - b) / (2.0 * give * rho)


def stage(p: Parameters, s: State, level: float, v: float, h: float) -> None:
    """One implicit Euler step of the force f and of w."""
    stiffness = 1.0 / (1.0 / p.series_stiffness + h / series_damping_at(p, level))
    if_stuck = stiffness * (s.f / p.series_stiffness + v * h)
    give = stiffness + at_level(p.damping, p.damping_gain, level) / h
    moved = slip(p.rho, s.w, at_level(p.yield_force, p.yield_force_gain, level), if_stuck, give)
    s.w = (s.w + p.rho * moved) / (1.0 + p.rho * abs(moved))
    s.f = if_stuck - stiffness * moved


def second_stage_start(start: float, after_first: float) -> float:
    return start + (after_first - start) * (1.0 - STAGE) / STAGE


def substep_share(p: Parameters, s: State, v: float, dt: float) -> float:
    """Of the sample: less round a reversal. It varies smoothly, so that force does too with `p`."""
    speeds = abs(v) + abs(s.last_v)
    unsettled = 2.0 * abs(v - s.last_v) + abs(v) - s.w * v
    reach = p.rho * dt / (1.0 + p.rho * dt * speeds)
    activity = unsettled * reach + abs(s.level - s.level_before)
    return 1.0 / min(1.0 + 12.0 * activity, MOST_SUBSTEPS)


def integrate(p: Parameters, s: State, x: float, v: float, dt: float) -> None:
    share = substep_share(p, s, v, dt)
    start = 0.0
    for _ in range(MOST_SUBSTEPS):
        end = min(start + share, 1.0)
        middle = start + STAGE * (end - start)
        h = (middle - start) * dt
        f = s.f
        w = s.w
        stage(p, s, level_at(s, middle), velocity_at(s, x, v, dt, middle), h)
        s.f = second_stage_start(f, s.f)
        s.w = min(max(second_stage_start(w, s.w), -1.0), 1.0)
        stage(p, s, level_at(s, end), velocity_at(s, x, v, dt, end), h)
        start = end
        if start > 1.0 - 1e-9:
            break


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    trace_level(p, s, u, dt)
    if s.started > 0.0:
        integrate(p, s, x, v, dt)
    remember_motion(s, x, v)
    spring = (p.stiffness + p.stiffness_gain * s.level) * x
    return with_rebound(p, s.f) + spring


_DRIVEN = (*NONLINEAR_COEFFICIENTS, SERIES_DAMPING)

MODEL = Model(
    name="series",
    summary="Dahl friction in series with a spring and a dashpot",
    parameters=(
        *_DRIVEN,
        SERIES_STIFFNESS,
        SHARPNESS,
        *map(gain_of, _DRIVEN),
        *DRIVE_PARAMETERS,
    ),
    states=("w", "f", *MOTION_STATES, *TRACED_DRIVE_STATES),
    step=step,
)

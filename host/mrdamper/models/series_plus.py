"""The series model with three more things that measured dampers show.

Shear thinning  the fluid's dashpot gains thinning·yield_force / (|ẋ| + thinning_velocity), as in
                Cross's law of viscosity
Seal friction   a second Dahl element beside everything else, which the drive does not touch
Play            the series spring gives `play` mm more while f crosses a band of force: loose
                joints near zero, or gas that opens in the fluid at one pressure
"""

import math

from mrdamper.models import series
from mrdamper.models.coefficients import at_level, series_damping_at
from mrdamper.models.dahl import slid
from mrdamper.models.drive import level_at, trace_level
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.motion import remember_motion, travel_to_turn, velocity_at
from mrdamper.models.series import (
    KG_MM_S2_IN_N,
    MOST_SUBSTEPS,
    STAGE,
    acceleration,
    second_stage_start,
    slip,
    substep_share,
)

_NOT_NEGATIVE = (0.0, math.inf)
_POSITIVE = (1e-12, 1e15)

EXTRAS = (
    Parameter(
        "thinning",
        "1",
        "the force that shear thinning adds at high speed, as a share of the yield force",
        limits=_NOT_NEGATIVE,
        search=(0.0, 10.0),
        start=(0.1, 0.8),
        default=0.0,
    ),
    Parameter(
        "thinning_velocity",
        "mm/s",
        "the speed at which half of that force is reached",
        limits=_POSITIVE,
        search=(0.01, 3.0),
        start=(0.1, 0.4),
        default=1.0,
    ),
    Parameter(
        "seal_friction",
        "N",
        "friction of the seals",
        limits=_NOT_NEGATIVE,
        search=(0.0, 2.0),
        start=(0.02, 0.1),
        default=0.0,
        linear=True,
    ),
    Parameter(
        "seal_rho",
        "1/mm",
        "the inverse of the travel over which the seals' friction builds up",
        limits=_POSITIVE,
        search=(1.0, 1e4),
        start=(30.0, 300.0),
        default=1.0,
    ),
    Parameter(
        "play",
        "mm",
        "lost motion",
        limits=_NOT_NEGATIVE,
        search=(0.0, 1.0),
        start=(0.002, 0.02),
        default=0.0,
    ),
    Parameter(
        "play_force",
        "N",
        "the middle of the band of force in which the motion is lost",
        search=(-1.0, 1.0),
        start=(-0.7, 0.7),
        default=0.0,
    ),
    Parameter(
        "play_width",
        "N",
        "the width of that band",
        limits=_POSITIVE,
        search=(0.02, 2.0),
        start=(0.2, 0.6),
        default=1.0,
    ),
)


def band_of(p: Parameters, f: float) -> float:
    """-1 below the band of play, 0 within it, and 1 above."""
    if abs(f - p.play_force) <= 0.5 * p.play_width:
        return 0.0
    return math.copysign(1.0, f - p.play_force)


def spring_stretch(p: Parameters, f: float) -> float:
    taken_up = min(max((f - p.play_force) / p.play_width, -0.5), 0.5)
    return f / p.series_stiffness + p.play * taken_up


def stage_with_play(
    p: Parameters, s: State, level: float, stretch: float, v: float, h: float
) -> None:
    """One implicit Euler step. The spring is straight in each band, so try them in turn."""
    yield_force = at_level(p.yield_force, p.yield_force_gain, level)
    thickened = p.thinning * yield_force / (abs(v) + p.thinning_velocity)
    dashpot = (at_level(p.damping, p.damping_gain, level) + thickened) / h
    creep = h / series_damping_at(p, level)
    band = band_of(p, s.f)
    moved = 0.0
    for _ in range(3):
        softness = (1.0 - abs(band)) * p.play / p.play_width
        stiffness = 1.0 / (1.0 / p.series_stiffness + softness + creep)
        if_stuck = stiffness * (stretch + v * h - 0.5 * band * p.play + softness * p.play_force)
        moved = slip(p.rho, s.w, yield_force, if_stuck, stiffness + dashpot)
        s.f = if_stuck - stiffness * moved
        reached = band_of(p, s.f)
        if reached == band:
            break
        band += math.copysign(1.0, reached - band)
    s.w = (s.w + p.rho * moved) / (1.0 + p.rho * abs(moved))


def integrate_with_play(p: Parameters, s: State, x: float, v: float, dt: float) -> None:
    share = substep_share(p, s, v, dt)
    start = 0.0
    for _ in range(MOST_SUBSTEPS):
        end = min(start + share, 1.0)
        middle = start + STAGE * (end - start)
        h = (middle - start) * dt
        stretch = spring_stretch(p, s.f)
        w = s.w
        stage_with_play(p, s, level_at(s, middle), stretch, velocity_at(s, x, v, dt, middle), h)
        stretch = second_stage_start(stretch, spring_stretch(p, s.f))
        s.w = min(max(second_stage_start(w, s.w), -1.0), 1.0)
        stage_with_play(p, s, level_at(s, end), stretch, velocity_at(s, x, v, dt, end), h)
        start = end
        if start > 1.0 - 1e-9:
            break


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    trace_level(p, s, u, dt)
    a = acceleration(s, x, v, dt)
    delayed_x = x - p.delay * (v - 0.5 * p.delay * a)
    delayed_v = v - p.delay * a
    if s.started > 0.0:
        integrate_with_play(p, s, delayed_x, delayed_v, dt)
        turn = travel_to_turn(s, delayed_x, delayed_v, dt)
        s.seal = slid(slid(s.seal, p.seal_rho * turn), p.seal_rho * (delayed_x - s.last_x - turn))
    remember_motion(s, delayed_x, delayed_v)
    spring = (p.stiffness + p.stiffness_gain * s.level) * delayed_x
    return s.f + p.seal_friction * s.seal + spring + KG_MM_S2_IN_N * p.mass * a


MODEL = Model(
    name="series-plus",
    summary="the series model with shear thinning, seal friction and play",
    parameters=(*series.MODEL.parameters, *EXTRAS),
    states=("seal", *series.MODEL.states),
    step=step,
    extends="series",
)

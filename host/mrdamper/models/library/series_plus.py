"""The series model with six more things that measured dampers show.

Build-up        a second part of the yield force needs both speed and travel, since the particle
                chains re-form after a reversal. The fluid's force gains
                buildup·yield_force·max(q·sign ṙ, 0)²·ṙ / (|ṙ| + buildup_velocity), where q follows
                ṙ as Dahl's w does
Seal friction   a second Dahl element beside everything else, which the drive does not touch
Play            the series spring gives `play` mm more while f crosses a band of force: loose
                joints near zero, or gas that opens in the fluid at one pressure
Warm-up         yield force and damping fall by warm_loss·(1 − exp(−work / warm_work))
Iron            the coil's lag shortens as its core saturates, and eddy currents hold back a share
                of the field
Ringing         a share of the force reaches the load cell through one mode of the fixture
"""

import math

from mrdamper.models.coefficients import at_level, series_damping_at, with_rebound
from mrdamper.models.drive import drive_level, halfway_drive, lagged, level_at
from mrdamper.models.library import series
from mrdamper.models.library.dahl import slid
from mrdamper.models.library.series import (
    MOST_SUBSTEPS,
    STAGE,
    second_stage_start,
    slip,
)
from mrdamper.models.model import WORK_STATE, Model, Needs, Parameter, Parameters, State
from mrdamper.models.motion import remember_motion, travel_to_turn, velocity_at
from mrdamper.models.rig import TWO_PI, mode_after

_NOT_NEGATIVE = (0.0, math.inf)
_POSITIVE = (1e-12, 1e15)
_SHARE = (0.0, 1.0)


def _extra(
    name: str,
    unit: str,
    meaning: str,
    limits: tuple[float, float],
    search: tuple[float, float],
    start: tuple[float, float],
    needs: Needs = Needs.MOTION,
) -> Parameter:
    """The first word of its name is its effect. By default that is absent."""
    default, effect = float(limits[0] > 0), name.partition("_")[0]
    return Parameter(
        name, unit, meaning, limits, search, start, default, needs, False, effect, effect == "ring"
    )


# fmt: off
EXTRAS = (
    _extra("buildup", "1", "the force that builds up with speed and travel, over the yield force",
           _NOT_NEGATIVE, (0.0, 10.0), (0.1, 0.4)),
    _extra("buildup_velocity", "mm/s", "the speed at which half of that force is reached",
           _POSITIVE, (0.005, 3.0), (0.02, 0.2)),
    _extra("buildup_rho", "1/mm", "the inverse of the travel over which the chains re-form",
           _POSITIVE, (1.0, 1e4), (20.0, 400.0)),
    _extra("seal_friction", "N", "friction of the seals",
           _NOT_NEGATIVE, (0.0, 2.0), (0.02, 0.06)),
    _extra("seal_rho", "1/mm", "the inverse of the travel over which the seals' friction builds up",
           _POSITIVE, (1.0, 1e4), (2.0, 100.0)),
    _extra("play", "mm", "lost motion",
           _NOT_NEGATIVE, (0.0, 1.0), (0.002, 0.02)),
    _extra("play_force", "N", "the middle of the band of force in which the motion is lost",
           (-math.inf, math.inf), (-1.0, 1.0), (-0.9, 0.9)),
    _extra("play_width", "N", "the width of that band",
           _POSITIVE, (0.02, 2.0), (0.2, 0.8)),
    _extra("warm_loss", "1", "the share of the fluid's force that is lost once the damper is warm",
           _SHARE, (0.0, 0.5), (0.02, 0.05)),
    _extra("warm_work", "J", "the work after which 63% of that share is lost",
           _POSITIVE, (0.1, 4.0), (1.0, 2.0)),
    _extra("inductance_drop", "1", "the share by which the coil's lag is shorter at full drive",
           (0.0, 0.9), (0.0, 0.9), (0.2, 0.6), Needs.DRIVE_CHANGES),
    _extra("eddy_share", "1", "the share of the field that eddy currents hold back",
           _SHARE, (0.0, 0.7), (0.1, 0.2), Needs.DRIVE_CHANGES),
    _extra("eddy_time", "s", "their time constant",
           _POSITIVE, (0.05, 100.0), (0.5, 1.5), Needs.DRIVE_CHANGES),
    _extra("ring_share", "1", "the share of the force that passes through the fixture's mode",
           _SHARE, (0.0, 1.0), (0.1, 0.3)),
    _extra("ring_period", "s", "that mode's period",
           _POSITIVE, (0.02, 0.6), (0.1, 0.5)),
    _extra("ring_damping", "1", "its damping ratio",
           (0.01, 100.0), (0.1, 2.0), (0.3, 0.5)),
)
# fmt: on

N_MM_IN_J = 0.001


def saturating_coil(p: Parameters, s: State, u: float, dt: float) -> float:
    """`drive_level`, with the lag that the coil is expected to have halfway through `dt`."""
    time_constant = p.rise_time
    if abs(u / p.full_drive) < abs(s.coil):
        time_constant = p.fall_time
    time_constant *= 1.0 - p.inductance_drop * min(abs(s.coil), 1.0)
    aim = (2.0 * s.last_u + u / p.full_drive) / 3.0
    midway = s.coil + (aim - s.coil) * dt / (2.0 * time_constant + dt)
    return drive_level(p, s, u, dt / (1.0 - p.inductance_drop * min(abs(midway), 1.0)))


def trace_field(p: Parameters, s: State, u: float, dt: float) -> None:
    s.level_before = s.level
    s.level_halfway = saturating_coil(p, s, halfway_drive(p, s, u), 0.5 * dt)
    s.level = saturating_coil(p, s, u, 0.5 * dt)
    s.eddy_before = s.eddy
    if s.started == 0.0:
        s.eddy = s.level
    elif p.eddy_share > 0.0:
        s.eddy = lagged(s.eddy, s.level_before, s.level, p.eddy_time, dt)


def field_at(p: Parameters, s: State, part: float) -> float:
    level = level_at(s, part)
    return level + p.eddy_share * (s.eddy_before + part * (s.eddy - s.eddy_before) - level)


def band_of(p: Parameters, f: float) -> float:
    """-1 below the band of play, 0 within it, and 1 above."""
    if abs(f - p.play_force) <= 0.5 * p.play_width:
        return 0.0
    return math.copysign(1.0, f - p.play_force)


def spring_stretch(p: Parameters, f: float) -> float:
    taken_up = min(max((f - p.play_force) / p.play_width, -0.5), 0.5)
    return f / p.series_stiffness + p.play * taken_up


def flow(p: Parameters, s: State, yield_force: float, force: float, give: float, h: float) -> float:
    """As `slip`, with the build-up replaced by its tangent at the last stage's speed."""
    direction = math.copysign(1.0, force - yield_force * s.w)
    guess = max(direction * s.speed * h, 0.0)
    unformed = 1.0 / (1.0 + p.buildup_rho * guess)
    formed = max(1.0 - (1.0 - direction * s.q) * unformed, 0.0)
    forming = 2.0 * p.buildup_rho * (1.0 - formed) * unformed
    slow = 1.0 / (guess + p.buildup_velocity * h)
    fast = guess * slow
    size = p.buildup * yield_force * formed
    tangent = size * (formed * (1.0 - fast) * slow + fast * forming)
    left = force - direction * (size * formed * fast - tangent * guess)
    return direction * max(direction * slip(p.rho, s.w, yield_force, left, give + tangent), 0.0)


def fluid_stage(p: Parameters, s: State, level: float, stretch: float, h: float) -> None:
    """One implicit Euler step. The spring is straight in each band, so try them in turn."""
    yield_force = s.strength * at_level(p.yield_force, p.yield_force_gain, level)
    dashpot = s.strength * at_level(p.damping, p.damping_gain, level) / h
    creep = h / series_damping_at(p, level)
    band = band_of(p, s.f)
    moved = 0.0
    for _ in range(3):
        softness = (1.0 - abs(band)) * p.play / p.play_width
        stiffness = 1.0 / (1.0 / p.series_stiffness + softness + creep)
        if_stuck = stiffness * (stretch - 0.5 * band * p.play + softness * p.play_force)
        moved = flow(p, s, yield_force, if_stuck, stiffness + dashpot, h)
        s.f = if_stuck - stiffness * moved
        reached = band_of(p, s.f)
        if reached == band:
            break
        band += math.copysign(1.0, reached - band)
    s.w = (s.w + p.rho * moved) / (1.0 + p.rho * abs(moved))
    s.q = (s.q + p.buildup_rho * moved) / (1.0 + p.buildup_rho * abs(moved))
    s.speed = moved / h


def advance_ring(p: Parameters, s: State, f_before: float, h: float) -> None:
    angle = TWO_PI * h / p.ring_period
    level = mode_after(s.ring, s.ring_rate, f_before, s.f, angle, p.ring_damping, 0.0)
    s.ring_rate = mode_after(s.ring, s.ring_rate, f_before, s.f, angle, p.ring_damping, 1.0)
    s.ring = level


def substep_width(p: Parameters, s: State, v: float, dt: float) -> float:
    """As the series model's, for the sharper of the two elements."""
    rho = max(p.rho, p.buildup_rho)
    unsettled = 2.0 * abs(v - s.last_v) + abs(v) - min(s.w * v, s.q * v)
    reach = rho * dt / (1.0 + rho * dt * (abs(v) + abs(s.last_v)))
    activity = unsettled * reach + abs(s.level - s.level_before)
    return 1.0 / min(1.0 + 8.0 * activity, MOST_SUBSTEPS)


def integrate_fluid(p: Parameters, s: State, x: float, v: float, dt: float) -> None:
    share = substep_width(p, s, v, dt)
    start = 0.0
    for _ in range(MOST_SUBSTEPS):
        end = min(start + share, 1.0)
        middle = start + STAGE * (end - start)
        h = (middle - start) * dt
        f = s.f
        w = s.w
        q = s.q
        stretch = spring_stretch(p, f)
        fluid_stage(p, s, field_at(p, s, middle), stretch + h * velocity_at(s, x, v, dt, middle), h)
        stretch = second_stage_start(stretch, spring_stretch(p, s.f))
        s.w = min(max(second_stage_start(w, s.w), -1.0), 1.0)
        s.q = min(max(second_stage_start(q, s.q), -1.0), 1.0)
        fluid_stage(p, s, field_at(p, s, end), stretch + h * velocity_at(s, x, v, dt, end), h)
        if p.ring_share > 0.0:
            advance_ring(p, s, f, (end - start) * dt)
        start = end
        if start > 1.0 - 1e-9:
            break


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    trace_field(p, s, u, dt)
    if s.started > 0.0:
        s.strength = 1.0 + p.warm_loss * math.expm1(-max(s.work, 0.0) / p.warm_work)
        integrate_fluid(p, s, x, v, dt)
        turn = travel_to_turn(s, x, v, dt)
        s.seal = slid(slid(s.seal, p.seal_rho * turn), p.seal_rho * (x - s.last_x - turn))
    remember_motion(s, x, v)
    friction = with_rebound(p, s.f + p.seal_friction * s.seal)
    s.work += N_MM_IN_J * friction * v * dt
    spring = (p.stiffness + p.stiffness_gain * field_at(p, s, 1.0)) * x
    ringing = p.ring_share * (with_rebound(p, s.ring) - with_rebound(p, s.f))
    return friction + ringing + spring


MODEL = Model(
    name="series-plus",
    summary="the series model with any of build-up, seals, play, warm-up, eddies and ringing",
    parameters=(*series.MODEL.parameters, *EXTRAS),
    states=(
        *("q", "speed", "seal", "strength", "eddy", "eddy_before", "ring", "ring_rate", WORK_STATE),
        *series.MODEL.states,
    ),
    step=step,
    extends="series",
)

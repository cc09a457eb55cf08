"""The model that the board learns: linear in its coefficients, and with no force among its terms.

    F = stiffness·x + mass·ẍ + damping·ẋ + thinning_force·ẋ / (|ẋ| + thinning_velocity)
        + Σ frictionᵢ·wᵢ
    ẇᵢ = ρᵢ (ẋ − (|ẋ| + creep_velocity) wᵢ)

The four wᵢ are Dahl states that relax at rest. Their ρᵢ run from soft_rho to stiff_rho in equal
ratios, so that their sum can take the shape of any smooth loop.
"""

import math
from dataclasses import replace

from mrdamper.models.coefficients import DAMPING, STIFFNESS
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_law, followed, gain_of
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.rig import KG_MM_S2_IN_N, MASS, acceleration

_POSITIVE = (1e-12, 1e12)
_SHAPE = (
    Parameter("soft_rho", "1/mm", "ρ of the state that builds up most slowly", _POSITIVE),
    Parameter("stiff_rho", "1/mm", "ρ of the state that builds up fastest", _POSITIVE),
    Parameter("creep_velocity", "mm/s", "the speed at which a state reaches a half", _POSITIVE),
    Parameter("thinning_velocity", "mm/s", "the speed at half the thinning force", _POSITIVE),
)
# The terms overlap, so a single coefficient may have either sign.
_DRIVEN = (
    replace(DAMPING, limits=(-math.inf, math.inf)),
    Parameter("thinning_force", "N", "the force of shear thinning at high speed", linear=True),
    *(Parameter(f"friction_{n}", "N", f"the force of state {n}", linear=True) for n in range(1, 5)),
)


def relaxed(w: float, settled: float, scaled_travel: float) -> float:
    return settled + (w - settled) * math.exp(-min(scaled_travel, 50.0))


def follow_coil(p: Parameters, s: State, u: float, dt: float) -> None:
    """Unlike `drive_level`, it keeps to one lag for a whole sample, as the board does."""
    wanted = abs(u) / p.full_drive
    coil = wanted
    if s.started > 0.0:
        coil = followed(p, s.coil, s.last_u, wanted, dt)
    if coil != s.coil:
        s.level = drive_law(p, abs(coil))
    s.coil = coil
    s.last_u = wanted


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    follow_coil(p, s, u, dt)
    if s.started > 0.0:
        travel = abs(x - s.last_x) + p.creep_velocity * dt
        settled = (x - s.last_x) / travel
        ratio = math.pow(p.stiff_rho / p.soft_rho, 1.0 / 3.0)
        s.w1 = relaxed(s.w1, settled, travel * p.soft_rho)
        s.w2 = relaxed(s.w2, settled, travel * p.soft_rho * ratio)
        s.w3 = relaxed(s.w3, settled, travel * p.stiff_rho / ratio)
        s.w4 = relaxed(s.w4, settled, travel * p.stiff_rho)
    s.a = s.started * acceleration(s.last_x, x, v, dt)
    s.last_x = x
    s.thinning = v / (abs(v) + p.thinning_velocity)
    s.started = 1.0
    return (
        p.stiffness * x
        + KG_MM_S2_IN_N * p.mass * s.a
        + (p.damping + p.damping_gain * s.level) * v
        + (p.thinning_force + p.thinning_force_gain * s.level) * s.thinning
        + (p.friction_1 + p.friction_1_gain * s.level) * s.w1
        + (p.friction_2 + p.friction_2_gain * s.level) * s.w2
        + (p.friction_3 + p.friction_3_gain * s.level) * s.w3
        + (p.friction_4 + p.friction_4_gain * s.level) * s.w4
    )


MODEL = Model(
    name="physical",
    summary="what the board's physical regressor learns",
    parameters=(STIFFNESS, MASS, *_DRIVEN, *map(gain_of, _DRIVEN), *_SHAPE, *DRIVE_PARAMETERS),
    states=("w1", "w2", "w3", "w4", "thinning", "a", "started", "last_x", *DRIVE_STATES),
    step=step,
    fittable=False,
)

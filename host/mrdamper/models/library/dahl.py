"""Dahl friction beside a spring and a dashpot: Bouc-Wen with n = σ = 1, and solved exactly.

F = yield_force·w + damping·ẋ + stiffness·x
ẇ = ρ (ẋ − |ẋ| w)
"""

import math

from mrdamper.models.coefficients import COEFFICIENTS, GAINS, SHARPNESS, parallel_force
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_level
from mrdamper.models.model import Model, Parameters, State
from mrdamper.models.motion import MOTION_STATES, remember_motion, travel_to_turn


def slid(w: float, scaled_travel: float) -> float:
    """w after a move in one direction, given as ρ times the distance."""
    if scaled_travel == 0.0:
        return w
    direction = math.copysign(1.0, scaled_travel)
    return direction + (w - direction) * math.exp(-min(abs(scaled_travel), 50.0))


def slide(p: Parameters, s: State, x: float, v: float, dt: float) -> None:
    """Advance w by one sample, in which the motion may turn."""
    if s.started > 0.0:
        turn = travel_to_turn(s, x, v, dt)
        s.w = slid(slid(s.w, p.rho * turn), p.rho * (x - s.last_x - turn))
    remember_motion(s, x, v)


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    level = drive_level(p, s, u, dt)
    slide(p, s, x, v, dt)
    return parallel_force(p, level, x, v, s.w)


MODEL = Model(
    name="dahl",
    summary="Dahl friction beside a spring and a dashpot",
    parameters=(*COEFFICIENTS, SHARPNESS, *GAINS, *DRIVE_PARAMETERS),
    states=("w", *MOTION_STATES, *DRIVE_STATES),
    step=step,
)

"""Bouc-Wen hysteresis beside a spring and a dashpot, normalised so that its constants are unique.

    F = yield_force·w + damping·ẋ + stiffness·x
    ẇ = ρ (ẋ − σ|ẋ||w|ⁿ⁻¹w + (σ − 1) ẋ|w|ⁿ)

Time drops out of the second line, so w is stepped in travel, and no sample rate can upset it.
"""

import math

from mrdamper.models.coefficients import COEFFICIENTS, GAINS, SHARPNESS, parallel_force
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_level
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.motion import MOTION_STATES, remember_motion, travel_to_turn

SHAPE = (
    SHARPNESS,
    Parameter(
        "sigma",
        "1",
        "half the ratio of the slope on reversal to the slope at zero force",
        limits=(0.0, 50.0),
        search=(0.05, 20.0),
        start=(0.5, 2.0),
    ),
    Parameter(
        "n",
        "1",
        "how abruptly the force levels off",
        limits=(1.0, 20.0),
        search=(1.0, 10.0),
        start=(1.0, 3.0),
    ),
)

MOST_SUBSTEPS = 400


def slope(p: Parameters, y: float) -> float:
    """dy/d(ρ·travel), where y is w measured in the direction of travel."""
    powered = y * y
    if p.n != 2.0:  # The usual exponent is spared the cost of a power.
        powered = math.pow(abs(y), p.n)
    if y < 0.0:
        return 1.0 + (2.0 * p.sigma - 1.0) * powered
    return 1.0 - powered


def after_travel(p: Parameters, w: float, travel: float) -> float:
    """w after a move in one direction: Runge-Kutta round the bend, then a closed form."""
    direction = math.copysign(1.0, travel)
    y = direction * w
    left = p.rho * abs(travel)
    for _ in range(MOST_SUBSTEPS):
        if left <= 0.0:
            break
        short = 1.0 - y
        if p.n * short < 0.2:
            # So near saturation the slope is quadratic in the shortfall, which is then logistic.
            decay = math.exp(-min(p.n * left, 50.0))
            y = 1.0 - short * decay / (1.0 - 0.5 * (p.n - 1.0) * short * (1.0 - decay))
            break
        k1 = slope(p, y)
        h = min(left, 0.6 / (p.n * max(1.0, (k1 - 1.0) / max(-y, 1e-9))))
        k2 = slope(p, y + 0.5 * h * k1)
        k3 = slope(p, y + 0.5 * h * k2)
        k4 = slope(p, y + h * k3)
        y += h * (k1 + 2.0 * (k2 + k3) + k4) / 6.0
        left -= h
    return direction * y


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    level = drive_level(p, s, u, dt)
    if s.started > 0.0:
        turn = travel_to_turn(s, x, v, dt)
        s.w = after_travel(p, after_travel(p, s.w, turn), x - s.last_x - turn)
    remember_motion(s, x, v)
    return parallel_force(p, level, x, v, s.w)


MODEL = Model(
    name="bouc-wen",
    summary="Bouc-Wen hysteresis beside a spring and a dashpot",
    parameters=(*COEFFICIENTS, *SHAPE, *GAINS, *DRIVE_PARAMETERS),
    states=("w", *MOTION_STATES, *DRIVE_STATES),
    step=step,
)

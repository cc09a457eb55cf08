"""The Bingham plastic: Coulomb friction beside a spring and a dashpot.

F = yield_force·sign(ẋ) + damping·ẋ + stiffness·x
"""

import math

from mrdamper.models.coefficients import COEFFICIENTS, GAINS, parallel_force
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_level
from mrdamper.models.model import Model, Parameters, State


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    level = drive_level(p, s, u, dt)
    s.started = 1.0
    direction = 0.0
    if v != 0.0:
        direction = math.copysign(1.0, v)
    return parallel_force(p, level, x, v, direction)


MODEL = Model(
    name="bingham",
    summary="Coulomb friction beside a spring and a dashpot; no hysteresis",
    parameters=(*COEFFICIENTS, *GAINS, *DRIVE_PARAMETERS),
    states=("started", *DRIVE_STATES),
    step=step,
    limit_of="tanh",
)

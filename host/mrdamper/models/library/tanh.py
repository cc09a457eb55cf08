"""Simon's hyperbolic tangent model, F = (α₁I + α₂)(tanh(α₃ẋ) + α₄ẋ + α₅), multiplied out.

    F = yield_force·tanh(ẋ / yield_velocity) + damping·ẋ + stiffness·x + offset_gain·level

The α₂α₅ term is the force offset. Each term has a gain of its own, where Simon's share one.
"""

import math

from mrdamper.models.coefficients import COEFFICIENTS, GAINS, parallel_force
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_level
from mrdamper.models.model import Model, Needs, Parameter, Parameters, State

YIELD_VELOCITY = Parameter(
    "yield_velocity",
    "mm/s",
    "the speed at which 76% of the yield force is reached",
    limits=(1e-12, math.inf),
    search=(1e-4, 3.0),
    start=(0.01, 0.5),
)
OFFSET_GAIN = Parameter(
    "offset_gain",
    "N",
    "what the full drive adds to the force offset",
    search=(-10.0, 10.0),
    start=(0.0, 0.02),
    default=0.0,
    needs=Needs.TWO_DRIVE_LEVELS,
    linear=True,
    effect="driven offset",
    of_rig=True,  # as the offset itself is
)


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    level = drive_level(p, s, u, dt)
    s.started = 1.0
    return parallel_force(p, level, x, v, math.tanh(v / p.yield_velocity)) + p.offset_gain * level


MODEL = Model(
    name="tanh",
    summary="a smooth curve of force against velocity; no hysteresis",
    parameters=(*COEFFICIENTS, YIELD_VELOCITY, *GAINS, OFFSET_GAIN, *DRIVE_PARAMETERS),
    states=("started", *DRIVE_STATES),
    step=step,
)

"""Dahl friction beside a spring and a fluid that thins with shear, by Herschel and Bulkley's law.

    F = yield_force·w + damping·ẋ·|ẋ / reference_velocity|^(flow_index − 1) + stiffness·x

with w as in dahl.py.
"""

import math

from mrdamper.models.coefficients import COEFFICIENTS, GAINS, SHARPNESS, parallel_force
from mrdamper.models.drive import DRIVE_PARAMETERS, DRIVE_STATES, drive_level
from mrdamper.models.library.dahl import slide
from mrdamper.models.model import Model, Needs, Parameter, Parameters, State
from mrdamper.models.motion import MOTION_STATES

FLOW = (
    Parameter(
        "flow_index",
        "1",
        "the power of the speed in the viscous force: below 1, the fluid thins with shear",
        limits=(0.05, 4.0),
        search=(0.2, 2.5),
        start=(0.4, 1.0),
        default=1.0,
    ),
    Parameter(
        "reference_velocity",
        "mm/s",
        "the speed at which the viscous force is damping times the speed",
        limits=(1e-12, math.inf),
        default=1.0,
        needs=Needs.NEVER_FITTED,
    ),
)


def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    level = drive_level(p, s, u, dt)
    slide(p, s, x, v, dt)
    thinned = p.reference_velocity * math.pow(abs(v) / p.reference_velocity, p.flow_index)
    return parallel_force(p, level, x, math.copysign(thinned, v), s.w)


MODEL = Model(
    name="herschel-bulkley",
    summary="Dahl friction beside a spring and a dashpot that thins with shear",
    parameters=(*COEFFICIENTS, SHARPNESS, *FLOW, *GAINS, *DRIVE_PARAMETERS),
    states=("w", *MOTION_STATES, *DRIVE_STATES),
    step=step,
)

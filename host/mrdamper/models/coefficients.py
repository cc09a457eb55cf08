"""Yield force, damping and stiffness, which most models share, and their gains with the drive."""

import math
from dataclasses import replace

from mrdamper.models.drive import gain_of
from mrdamper.models.model import Parameter, Parameters

YIELD_FORCE = Parameter(
    "yield_force",
    "N",
    "the force at which the fluid flows",
    limits=(0.0, math.inf),
    search=(0.0, 10.0),
    start=(0.3, 1.0),
    linear=True,
)
DAMPING = Parameter(
    "damping",
    "N s/mm",
    "viscous coefficient",
    limits=(0.0, math.inf),
    search=(0.0, 10.0),
    start=(0.05, 0.5),
    linear=True,
)
STIFFNESS = Parameter(
    "stiffness",
    "N/mm",
    "spring rate about the reference position",
    search=(-10.0, 10.0),
    default=0.0,
    linear=True,
)
COEFFICIENTS = (YIELD_FORCE, DAMPING, STIFFNESS)
#: For models in which something is in series with the yield force and the damping.
NONLINEAR_COEFFICIENTS = (
    replace(YIELD_FORCE, linear=False),
    replace(DAMPING, linear=False),
    STIFFNESS,
)
GAINS = tuple(gain_of(coefficient) for coefficient in COEFFICIENTS)

SHARPNESS = Parameter(
    "rho",
    "1/mm",
    "the inverse of the travel over which the force builds up",
    limits=(1e-9, 1e12),
    search=(0.1, 1e4),
    start=(2.0, 300.0),
)
SERIES_DAMPING = Parameter(
    "series_damping",
    "N s/mm",
    "the dashpot in series, which lets the damper creep below its yield force",
    limits=(1e-12, 1e15),
    search=(0.3, 1e4),
    start=(3.0, 40.0),
)


def series_damping_at(p: Parameters, level: float) -> float:
    return max(p.series_damping + p.series_damping_gain * level, 0.01 * p.series_damping)


def at_level(base: float, gain: float, level: float) -> float:
    """A coefficient that must not turn negative, or the damper would give out energy."""
    return max(base + gain * level, 0.0)


def with_rebound(p: Parameters, force: float) -> float:
    """A force that resists extension is rebound_ratio times what it would be in compression."""
    return force + (p.rebound_ratio - 1.0) * max(force, 0.0)


def parallel_force(p: Parameters, level: float, x: float, v: float, yielded: float) -> float:
    """A spring, a dashpot and friction side by side. `yielded` runs from -1 to 1."""
    return (
        at_level(p.yield_force, p.yield_force_gain, level) * with_rebound(p, yielded)
        + at_level(p.damping, p.damping_gain, level) * with_rebound(p, v)
        + (p.stiffness + p.stiffness_gain * level) * x
    )

"""From the drive at the terminals to its effect on the damper: the coil's lag, then its law.

The result is a level, 0 with no drive and 1 at `full_drive`. A coefficient that depends on the
drive is its value with none, plus its gain times the level.
"""

import math

from mrdamper.models.model import Needs, Parameter, Parameters, State

DRIVE_STATES = ("last_u", "coil", "level")

DRIVE_PARAMETERS = (
    Parameter(
        "full_drive",
        "drive",
        "the drive at which the gains apply in full",
        limits=(1e-12, math.inf),
        default=1.0,
        needs=Needs.NEVER_FITTED,
    ),
    Parameter(
        "drive_exponent",
        "1",
        "power of the drive",
        limits=(0.05, 20.0),
        search=(0.2, 5.0),
        start=(0.8, 1.5),
        default=1.0,
        needs=Needs.THREE_DRIVE_LEVELS,
    ),
    Parameter(
        "drive_saturation",
        "1",
        "magnetic saturation: 0 for none",
        limits=(0.0, math.inf),
        search=(0.0, 50.0),
        start=(0.0, 2.0),
        default=0.0,
        needs=Needs.FOUR_DRIVE_LEVELS,
    ),
    *(
        Parameter(
            f"{edge}_time",
            "s",
            f"the coil's time constant after a {edge} of the drive",
            limits=(0.0, math.inf),
            search=(1e-3, 100.0),
            start=(0.05, 1.0),
            default=0.0,
            needs=Needs.DRIVE_CHANGES,
        )
        for edge in ("rise", "fall")
    ),
)


def gain_of(base: Parameter) -> Parameter:
    """The parameter that says how much the full drive adds to `base`."""
    reach = base.search[1]
    return Parameter(
        f"{base.name}_gain",
        base.unit,
        f"what the full drive adds to {base.name}",
        search=(-reach, reach),
        start=base.start,
        default=0.0,
        needs=Needs.TWO_DRIVE_LEVELS,
        linear=base.linear,
    )


def lagged(value: float, before: float, now: float, time_constant: float, dt: float) -> float:
    """A first-order lag, exact for an input that ramps from `before` to `now`."""
    if time_constant <= 1e-6 * dt:
        return now
    closed = -math.expm1(-dt / time_constant)
    return value + (before - value) * closed + (now - before) * (1.0 - closed * time_constant / dt)


def drive_level(p: Parameters, s: State, u: float, dt: float) -> float:
    """Advance the coil by one sample. It starts settled at the first drive."""
    wanted = abs(u) / p.full_drive
    coil = wanted
    if s.started > 0.0 and (wanted != s.last_u or wanted != s.coil):
        rising = wanted + s.last_u > 2.0 * s.coil
        time_constant = p.fall_time
        if rising:
            time_constant = p.rise_time
        coil = max(lagged(s.coil, s.last_u, wanted, time_constant, dt), 0.0)
    if coil != s.coil:
        powered = math.pow(coil, p.drive_exponent)
        s.level = powered * (1.0 + p.drive_saturation) / (1.0 + p.drive_saturation * powered)
    s.last_u = wanted
    s.coil = coil
    return s.level

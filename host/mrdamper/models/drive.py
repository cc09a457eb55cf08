"""From the drive at the terminals to its effect on the damper: the coil's lag, then its law.

The result is a level, 0 with no drive and 1 at `full_drive`. A coefficient that depends on the
drive is its value with none, plus its gain times the level.
"""

import math

from mrdamper.models.model import Needs, Parameter, Parameters, State

DRIVE_STATES = ("last_u", "coil", "level")
TRACED_DRIVE_STATES = (*DRIVE_STATES, "level_before", "level_halfway")

COIL_LAGS = ("rise_time", "fall_time")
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
        search=(0.2, 8.0),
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
            search=(1e-4, 100.0),
            start=(0.05, 1.5),
            default=0.0,
            needs=Needs.DRIVE_CHANGES,
        )
        for edge in ("rise", "fall")
    ),
)


def gain_of(base: Parameter) -> Parameter:
    """The parameter that says how much the full drive adds to `base`."""
    reach, is_spring = min(base.search[1], 1000.0), base.unit == "N/mm"
    return Parameter(
        f"{base.name}_gain",
        base.unit,
        f"what the full drive adds to {base.name}",
        search=(-reach, reach),
        start=(0.0, base.start[1] or 0.02),
        default=0.0,
        needs=Needs.TWO_DRIVE_LEVELS,
        linear=base.linear,
        effect="driven spring" * is_spring,
    )


def drive_law(p: Parameters, share_of_full_drive: float) -> float:
    powered = math.pow(share_of_full_drive, p.drive_exponent)
    return powered * (1.0 + p.drive_saturation) / (1.0 + p.drive_saturation * powered)


def lagged(value: float, before: float, now: float, time_constant: float, dt: float) -> float:
    """A first-order lag, exact for an input that ramps from `before` to `now`."""
    if time_constant <= 1e-6 * dt:
        return now
    closed = -math.expm1(-dt / time_constant)
    return value + (before - value) * closed + (now - before) * (1.0 - closed * time_constant / dt)


def followed(p: Parameters, coil: float, before: float, now: float, dt: float) -> float:
    """The coil after a ramp of the drive that stays on one side of it."""
    if dt <= 0.0:
        return coil
    time_constant = p.rise_time
    if (before + now - 2.0 * coil) * coil < 0.0:
        time_constant = p.fall_time
    return lagged(coil, before, now, time_constant, dt)


def drive_level(p: Parameters, s: State, u: float, dt: float) -> float:
    """Advance the coil by one sample. It starts settled at the first drive."""
    wanted = u / p.full_drive
    coil = wanted
    if s.started > 0.0 and (wanted != s.last_u or wanted != s.coil):
        # The coil turns where the drive crosses it, and the two sides have different lags.
        crossing = s.last_u
        part = 0.0
        if (s.coil - s.last_u) * (wanted - s.coil) > 0.0:
            crossing = s.coil
            part = (crossing - s.last_u) / (wanted - s.last_u)
        coil = followed(p, s.coil, s.last_u, crossing, part * dt)
        coil = followed(p, coil, crossing, wanted, (1.0 - part) * dt)
    if coil != s.coil:
        s.level = drive_law(p, abs(coil))
    s.last_u = wanted
    s.coil = coil
    return s.level


def halfway_drive(p: Parameters, s: State, u: float) -> float:
    """Exactly `u` if the drive is steady, so that the coil's work can be skipped."""
    if u / p.full_drive == s.last_u:
        return u
    return 0.5 * (u + s.last_u * p.full_drive)


def trace_level(p: Parameters, s: State, u: float, dt: float) -> None:
    """As `drive_level`, but in two halves, so that `level_at` can give the level in between."""
    s.level_before = s.level
    s.level_halfway = drive_level(p, s, halfway_drive(p, s, u), 0.5 * dt)
    s.level = drive_level(p, s, u, 0.5 * dt)


def level_at(s: State, part: float) -> float:
    bend = s.level_halfway - 0.5 * (s.level_before + s.level)
    return s.level_before + part * (s.level - s.level_before + 4.0 * (1.0 - part) * bend)

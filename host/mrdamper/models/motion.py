"""The motion between two samples: the cubic that has each sample's position and velocity."""

from mrdamper.models.model import State

MOTION_STATES = ("started", "last_x", "last_v")


def remember_motion(s: State, x: float, v: float) -> None:
    """Every step that uses this module ends with this call."""
    s.started = 1.0
    s.last_x = x
    s.last_v = v


def travel_at(s: State, x: float, v: float, dt: float, part: float) -> float:
    """The distance from the last sample, `part` of the way in time to this one."""
    rest = 1.0 - part
    bulge = dt * part * rest * (s.last_v * rest - v * part)
    return (x - s.last_x) * part * part * (3.0 - 2.0 * part) + bulge


def travel_to_turn(s: State, x: float, v: float, dt: float) -> float:
    """The distance from the last sample to where the motion reversed; zero if it did not."""
    if s.last_v * v >= 0.0:
        return 0.0
    return travel_at(s, x, v, dt, s.last_v / (s.last_v - v))

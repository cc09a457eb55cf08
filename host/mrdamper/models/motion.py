"""The motion between two samples: the cubic that has each sample's position and velocity."""

import math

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


def velocity_at(s: State, x: float, v: float, dt: float, part: float) -> float:
    rest = 1.0 - part
    excess = (x - s.last_x) / dt - 0.5 * (s.last_v + v)
    return s.last_v * rest + v * part + 6.0 * part * rest * excess


def travel_to_turn(s: State, x: float, v: float, dt: float) -> float:
    """The distance from the last sample to where the motion reversed; zero if it did not."""
    if s.last_v * v >= 0.0:
        return 0.0
    # The velocity is a parabola in time, and this is its one root between the samples.
    bend = 3.0 * (s.last_v + v) - 6.0 * (x - s.last_x) / dt
    slope = v - s.last_v - bend
    root = math.sqrt(max(slope * slope - 4.0 * bend * s.last_v, 0.0))
    divisor = root - math.copysign(1.0, s.last_v) * slope
    return travel_at(s, x, v, dt, 2.0 * abs(s.last_v) / max(divisor, 2.0 * abs(s.last_v)))

"""Dampers whose truth is known. They are integrated here, with no code of the product.

All is without units: the test's largest stroke is 1, its main angular frequency 1, its full drive
1, and the yield force at full drive 1. `Units` turns that into millimetres, seconds and newtons.
The steps are of first order, so take a few thousand in a cycle.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

OURS = ("bingham", "tanh", "dahl", "bouc-wen", "spencer", "series", "series-plus")
OTHERS = ("power-law", "lugre", "iwan", "biviscous")
KINDS = (*OURS, *OTHERS)
BINGHAM, TANH, DAHL, BOUC_WEN, SPENCER, SERIES, SERIES_PLUS = range(7)
POWER_LAW, LUGRE, IWAN, BIVISCOUS = range(7, 11)
STATES = 3


class Damper(NamedTuple):
    """Each kind reads only the constants that it has. A pair is with no drive and with all."""

    kind: int
    yield_force: tuple[float, float]
    damping: tuple[float, float]
    stiffness: float = 0.0
    rho: float = 20.0
    sigma: float = 1.0
    n: float = 1.0
    yield_velocity: float = 0.1
    series_damping: float = 10.0
    series_stiffness: float = 50.0
    seal_friction: float = 0.0
    flow_index: float = 1.0
    stiction: float = 0.0
    rebound_ratio: float = 1.0
    drive_exponent: float = 1.0
    drive_knee: float = 1e-3
    coil_lag: float = 0.1


class Units(NamedTuple):
    force_n: float
    stroke_mm: float
    time_s: float
    drive: float
    drive_unit: str


def spread(random, low, high):
    """Uniform in the logarithm."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def draw_units(random):
    unit = str(random.choice(["A", "V"]))
    drive = spread(random, 0.3, 5) if unit == "A" else spread(random, 1, 24)
    time_s = 1 / (2 * math.pi * spread(random, 0.3, 10))
    return Units(spread(random, 10, 2e5), spread(random, 0.5, 100), time_s, drive, unit)


def draw_damper(random, kind=None):
    off, viscous = spread(random, 0.07, 0.5), spread(random, 0.05, 0.6)
    drawn = int(random.integers(len(KINDS)))
    return Damper(
        kind=drawn if kind is None else KINDS.index(kind),
        yield_force=(off, 1.0),
        damping=(viscous * random.uniform(off, 1), viscous),
        stiffness=off * spread(random, 0.01, 0.4) * (random.random() < 0.8),
        rho=spread(random, 5, 100),
        sigma=spread(random, 0.5, 2),
        n=random.uniform(1, 3),
        yield_velocity=spread(random, 0.03, 0.3),
        series_damping=spread(random, 4, 40),
        series_stiffness=spread(random, 15, 150),
        seal_friction=off * random.uniform(0.1, 0.5),
        flow_index=random.uniform(0.4, 0.8),
        stiction=random.uniform(0.05, 0.3),
        rebound_ratio=spread(random, 1.2, 3) if random.random() < 0.3 else 1.0,
        drive_exponent=random.choice([1.0, random.uniform(0.8, 1.8)]),
        drive_knee=random.choice([1e-3, random.uniform(0.5, 2)]),
        coil_lag=spread(random, 0.03, 0.4),
    )


@numba.njit(cache=True)
def _dahl(w, travel):
    way = math.copysign(1.0, travel)
    return way + (w - way) * math.exp(-abs(travel))


@numba.njit(cache=True)
def _bouc_wen_slope(d, w, way):
    return d.rho * (1 - abs(w) ** d.n * (d.sigma * way * np.sign(w) + 1 - d.sigma))


@numba.njit(cache=True)
def _resistance(d, z, yield_force, damping, v, h):
    """Two forces side by side, once `z` has advanced by `h`. What is stiff steps implicitly."""
    dx, way = v * h, math.copysign(1.0, v)
    if d.kind == BINGHAM:
        return yield_force * np.sign(v), damping * v
    if d.kind == TANH:
        return yield_force * math.tanh(v / d.yield_velocity), damping * v
    if d.kind == BIVISCOUS:
        return yield_force * min(max(v / d.yield_velocity, -1), 1), damping * v
    if d.kind == BOUC_WEN:
        halfway = z[0] + _bouc_wen_slope(d, z[0], way) * dx / 2
        z[0] += _bouc_wen_slope(d, halfway, way) * dx
        return yield_force * z[0], damping * v
    if d.kind == IWAN:
        for slider in range(3):
            z[slider] = min(max(z[slider] + d.rho * 0.6 * 2.5 ** (slider - 1) * dx, -1), 1)
        return yield_force * z.mean(), damping * v
    if d.kind == LUGRE:
        stribeck = 1 + d.stiction * math.exp(-((v / d.yield_velocity) ** 2))
        z[0] = stribeck * _dahl(z[0] / stribeck, d.rho * dx / stribeck)
        return yield_force * z[0], damping * v
    if d.kind == SPENCER:
        push = d.series_damping * v - yield_force * z[0]
        slope = _bouc_wen_slope(d, z[0], np.sign(push))
        rate = push / (d.series_damping + damping + h * yield_force * slope)
        z[0] += slope * rate * h
        return d.series_damping * (v - rate), 0.0
    if d.kind in (SERIES, SERIES_PLUS):
        spring = 1 / (1 / d.series_stiffness + h / d.series_damping)
        stuck = spring * (z[1] / d.series_stiffness + dx)
        push = stuck - yield_force * z[0]
        slope = d.rho * (1 - np.sign(push) * z[0])
        slip = push / (damping / h + spring + yield_force * slope)
        z[0], z[1] = _dahl(z[0], d.rho * slip), stuck - spring * slip
        z[2] = _dahl(z[2], 2 * d.rho * dx)
        return z[1] + d.seal_friction * z[2] * (d.kind == SERIES_PLUS), 0.0
    z[0] = _dahl(z[0], d.rho * dx)
    return yield_force * z[0], damping * way * abs(v) ** (
        d.flow_index if d.kind == POWER_LAW else 1
    )


@numba.njit(cache=True)
def _coefficients(d, drive):
    level = math.tanh(d.drive_knee * drive**d.drive_exponent) / math.tanh(d.drive_knee)
    return (
        d.yield_force[0] + (d.yield_force[1] - d.yield_force[0]) * level,
        d.damping[0] + (d.damping[1] - d.damping[0]) * level,
    )


@numba.njit(cache=True)
def _force(d, z, coefficients, x, v, h):
    first, second = _resistance(d, z, coefficients[0], coefficients[1], v, h)
    # Our models make each part asymmetric by itself. Half of the others make their sum so.
    rebound = (
        max(first + second, 0) if d.kind in (LUGRE, BIVISCOUS) else max(first, 0) + max(second, 0)
    )
    return first + second + (d.rebound_ratio - 1) * rebound + d.stiffness * x


@numba.njit(cache=True)
def on_a_rig(d, x, drive, h):
    """The force along a motion `x` whose samples are `h` apart."""
    z, force, coil = np.zeros(STATES), np.zeros(len(x)), drive[0]
    for at in range(1, len(x)):
        coil += (drive[at] - coil) * h / (d.coil_lag + h)
        force[at] = _force(d, z, _coefficients(d, coil), x[at], (x[at] - x[at - 1]) / h, h)
    return force


@numba.njit(cache=True)
def in_a_structure(d, drive, mass, frequency, damping_ratio, ground, h):
    """The motion of one mass on a spring beside the damper, under the acceleration `ground`."""
    z, x, v, coefficients = np.zeros(STATES), np.zeros(len(ground)), 0.0, _coefficients(d, drive)
    for at in range(1, len(ground)):
        restoring = frequency * (frequency * x[at - 1] + 2 * damping_ratio * v)
        free = v - h * (restoring + ground[at - 1])
        if d.kind == BINGHAM:  # Its force jumps at rest. An explicit step would chatter and creep.
            speed = max(abs(v), 1e-12)
            forward = free - h * _force(d, z, coefficients, x[at - 1], speed, h) / mass
            back = free - h * _force(d, z, coefficients, x[at - 1], -speed, h) / mass
            v = max(forward, 0.0) + min(back, 0.0)
        else:
            v = free - h * _force(d, z, coefficients, x[at - 1], v, h) / mass
        x[at] = x[at - 1] + h * v
    return x

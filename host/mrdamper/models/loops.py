"""Loops that take a model's kernel as an argument, and so are compiled once for all models."""

import math

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.models.compiled import Kernel
from mrdamper.toolchain.jit import njit

#: Position, velocity, a drive or a wanted force, and temperature, which is empty if it holds.
Channels = tuple[Floats, Floats, Floats, Floats]

_BISECTIONS = 30


@njit(nogil=True)
def run_samples(
    kernel: Kernel, values: Floats, thermal: Indices, state: Floats, channels: Channels, dt: float
) -> Floats:
    x, v, u, temperature = channels
    p, force = values.copy(), np.empty(len(x))
    for at in range(len(x)):
        if len(temperature):
            _warm(values, thermal, temperature[at], p)
        force[at] = kernel(p.ctypes, state.ctypes, x[at], v[at], u[at], dt)
    return force


@njit(nogil=True)
def invert_samples(
    kernel: Kernel,
    values: Floats,
    thermal: Indices,
    state: Floats,
    channels: Channels,
    dt: float,
    limits: tuple[float, float],
) -> Floats:
    """Rows of: the drive, its force, and the forces that the two limits would have given."""
    x, v, wanted, temperature = channels
    p, trial, found = values.copy(), state.copy(), np.empty((4, len(x)))

    def tried(at: int, u: float) -> float:
        for word in range(len(state)):
            trial[word] = state[word]
        return kernel(p.ctypes, trial.ctypes, x[at], v[at], u, dt)

    for at in range(len(x)):
        if len(temperature):
            _warm(values, thermal, temperature[at], p)
        low, high = limits
        found[2, at], found[3, at] = tried(at, low), tried(at, high)
        miss_low, miss_high = found[2, at] - wanted[at], found[3, at] - wanted[at]
        drive = low if abs(miss_low) <= abs(miss_high) else high
        for _ in range(_BISECTIONS if miss_low * miss_high < 0 else 0):
            drive = 0.5 * (low + high)
            if (tried(at, drive) - wanted[at]) * miss_low > 0:
                low = drive
            else:
                high = drive
        found[0, at] = drive
        found[1, at] = kernel(p.ctypes, state.ctypes, x[at], v[at], drive, dt)
    return found


@njit()
def _warm(values: Floats, thermal: Indices, temperature_c: float, warmed: Floats) -> None:
    for row in range(len(thermal)):
        column, slope, reference = thermal[row, 0], thermal[row, 1], thermal[row, 2]
        rise_k = temperature_c - values[reference]
        warmed[column] = values[column] * math.exp(values[slope] * rise_k)

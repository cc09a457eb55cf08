"""Modal superposition (equations 2 to 6), exact for inputs that are linear between samples.

Each mode is one complex state, ż = λz + u with λ = −ζω + iω_d. Then q = Im z / ω_d, and
q̈ = Im(λ²z) / ω_d + u. No step is too long, even for modes far above the sampling rate.
"""

import cmath
import math

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.toolchain.jit import njit

_NEGLIGIBLE = 1e-12


@njit(nogil=True, fastmath={"contract", "reassoc"})
def add_modes(
    omegas: Floats,
    damping: Floats,
    shapes: Floats,
    participations: Floats,
    inputs: Floats,
    step_s: float,
    total: Floats,
) -> float:
    """Add the modes' accelerations, from rest, to `total`. Returns its sum of squares.

    The axes are shapes[mode, sensor], participations[mode, input], inputs[input, sample] and
    total[sensor, sample].
    """
    sensors, samples = total.shape
    modal = np.empty(samples)
    largest = 0.0
    for value in participations.flat:
        largest = max(largest, abs(value))
    for mode in range(len(omegas)):
        excited = False
        for sample in range(samples):
            modal[sample] = 0.0
        for source in range(len(inputs)):
            share = participations[mode, source]
            if not abs(share) <= _NEGLIGIBLE * largest:
                excited = True
                for sample in range(samples):
                    modal[sample] += share * inputs[source, sample]
        if not excited:
            continue

        damped = omegas[mode] * math.sqrt(1 - damping[mode] ** 2)
        pole = complex(-damping[mode] * omegas[mode], damped)
        decay = cmath.exp(pole * step_s)
        # The state is kept multiplied by λ²/ω_d, which leaves q̈ as its imaginary part plus u.
        late = (decay - 1 - pole * step_s) / (step_s * damped)
        early = (decay - 1) * pole / damped - late
        state, before = 0j, modal[0]
        for sample in range(1, samples):
            now = modal[sample]
            state = decay * state + (early * before + late * now)
            modal[sample] = state.imag + now
            before = now

        for sensor in range(sensors):
            shape = shapes[mode, sensor]
            for sample in range(samples):
                total[sensor, sample] += shape * modal[sample]
    squares = 0.0
    for sensor in range(sensors):
        for sample in range(samples):
            squares += total[sensor, sample] ** 2
    return squares

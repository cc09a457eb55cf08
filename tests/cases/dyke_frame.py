"""Dyke's frame and Spencer's damper as the papers write them, for scipy to integrate."""

import numpy as np
from scipy.integrate import solve_ivp

from mrdamper.arrays import Floats
from mrdamper.io.channels import GroundMotion

MASS = 98.3 * np.eye(3)
DAMPING = np.array([[175.0, -50, 0], [-50, 100, -50], [0, -50, 50]])
STIFFNESS = 1e5 * np.array([[12, -6.84, 0], [-6.84, 13.7, -6.84], [0, -6.84, 6.84]])


def by_solve_ivp(
    motion: GroundMotion,
    volts: float,
    time_s: Floats,
    method: str,
    rtol: float,
    scale: float = 1.0,
) -> tuple[Floats, Floats]:
    """Displacements and absolute accelerations, of the frame with its matrices times `scale`."""
    alpha, c0, c1 = 140 + 695 * volts, 21 + 3.5 * volts, 283 + 2.95 * volts
    springs = -np.linalg.solve(MASS, np.hstack([STIFFNESS, DAMPING]))
    knots_s = motion.time_s - motion.start_s

    def damper(state: Floats) -> tuple[Floats, Floats]:
        """ẏ and the force. Spencer's constants are in cm."""
        x, v, y, z = 100 * state[0], 100 * state[3], state[6], state[7]
        y_rate = (alpha * z + c0 * v + 46.9 * (x - y)) / (c0 + c1)
        return y_rate, c1 * y_rate + 5 * x

    def rates(t: float, state: Floats) -> Floats:
        y_rate, force_n = damper(state)
        slip, z = 100 * state[3] - y_rate, state[7]
        out = np.empty(8)
        out[:3] = state[3:6]
        out[3:6] = springs @ state[:6] - np.interp(t, knots_s, motion.acceleration_m_s2)
        out[3] -= force_n / (scale * MASS[0, 0])
        out[6:] = y_rate, 301 * slip - 363 * abs(slip) * z * abs(z) - 363 * slip * z * z
        return out

    sizes = np.array([*[1e-3] * 3, *[0.05] * 3, 0.1, 0.5])
    span = (0, time_s[-1])
    states = solve_ivp(rates, span, np.zeros(8), method, time_s, rtol=rtol, atol=rtol * sizes).y
    accelerations = springs @ states[:6]
    accelerations[0] -= damper(states)[1] / (scale * MASS[0, 0])
    return states[:3].T, accelerations.T

"""Bouc-Wen's equation with n = 2, in closed form: a truth that shares no code with the models."""

import math


def hysteresis(z: float, travel: float, a: float, beta: float, gamma: float) -> float:
    """Solve dz/dx = A − (β + γ·sign(z·dx))·z² exactly over `travel`. Needs γ ≥ β."""
    direction = math.copysign(1.0, travel)
    z, travel = z * direction, abs(travel)
    if z < 0:  # Unloading, until z reaches zero.
        bend = math.sqrt((gamma - beta) / a)
        to_zero = -math.atan(bend * z) / (a * bend) if bend else -z / a
        travel -= to_zero
        if travel < 0:
            return direction * (math.tan(a * bend * travel) / bend if bend else a * travel)
        z = 0.0
    limit = math.sqrt(a / (beta + gamma))
    rise = math.tanh(a * travel / limit)
    return direction * (z + limit * rise) / (1 + z * rise / limit)

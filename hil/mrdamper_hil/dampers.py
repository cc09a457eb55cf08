"""Simulated dampers: the truth that estimators and fits are judged against.

They share no code with `mrdamper.models`, and need no compiling. Bouc-Wen's equation is stiff in
time, but with n = 2 it has a closed form in displacement, which both dampers use.
"""

import math
from typing import Protocol, TypeVar

import numpy as np

from mrdamper.arrays import Floats

#: The longest step at which `Damper.respond` is good to a thousandth of the peak force.
LONGEST_STEP_S = 0.25e-3

_Level = TypeVar("_Level", float, Floats)


class Damper(Protocol):
    """A damper that starts at rest, centred and unpowered, and remembers its state."""

    def respond(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive_v: Floats, step_s: float
    ) -> Floats:
        """The force in N at each step's end, given the motion there and the drive during it."""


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


class PaperDamper:
    """The foam damper of the recursive-identification paper: F = kx + bẋ + αz, in mm, s and N.

    Its Table 2 gives the parameters at 6 and 10 V, and they are interpolated between. Below 6 V
    the whole force is scaled to the peaks that its Table 1 gives at ±0.25 mm and 12 Hz. The paper
    has no coil dynamics: the 5 ms lag is ours.
    """

    _COIL_RATE_PER_S = 200.0
    _A, _GAMMA = 43.5, 14.0
    _TABLE_V = (6.0, 10.0)
    _TABLE = ((11.8, 13.6), (0.03, 0.038), (1.183, 1.15), (12.2, 12.15))  # k, b, α, β
    _PEAKS_V = (0.0, 2.0, 4.0, 6.0)
    _PEAKS_N = (1.244, 2.597, 3.700, 4.528)

    def __init__(self) -> None:
        self._x = self._z = self._field_v = 0.0

    def respond(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive_v: Floats, step_s: float
    ) -> Floats:
        field_v = _lagged(self._field_v, drive_v, self._COIL_RATE_PER_S * step_s)
        k, b, alpha, beta = (np.interp(field_v, self._TABLE_V, row) for row in self._TABLE)
        travels = np.diff(displacement_mm, prepend=self._x)
        z = []
        for travel, beta_now in zip(travels.tolist(), beta.tolist(), strict=True):
            self._z = hysteresis(self._z, travel, self._A, beta_now, self._GAMMA)
            z.append(self._z)
        self._x, self._field_v = float(displacement_mm[-1]), float(field_v[-1])
        scale = np.interp(field_v, self._PEAKS_V, self._PEAKS_N) / self._PEAKS_N[-1]
        return np.asarray(scale * (k * displacement_mm + b * velocity_mm_s + alpha * np.array(z)))


class SpencerDamper:
    """Spencer, Dyke, Sain and Carlson (1997), with their parameters, which are in cm, s and N.

    The state that is stepped is the slip s = x − y across the Bouc-Wen element, as z is an exact
    function of it. What stiffness remains (1,600/s at 2.25 V) is within Runge-Kutta's reach.
    """

    _COIL_RATE_PER_S = 190.0
    _A, _BETA, _GAMMA = 301.0, 363.0, 363.0
    _K0, _K1, _X0 = 46.9, 5.0, 14.3

    def __init__(self) -> None:
        self._x = self._velocity = self._slip = self._z = self._field_v = 0.0

    def respond(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive_v: Floats, step_s: float
    ) -> Floats:
        x, velocity = displacement_mm / 10, velocity_mm_s / 10
        field_v = _lagged(self._field_v, drive_v, self._COIL_RATE_PER_S * step_s)
        # Speed changes evenly through a step, about the mean that arrives at the right place.
        mean = np.diff(x, prepend=self._x) / step_s
        change = np.diff(velocity, prepend=self._velocity)
        inputs = np.column_stack([mean - change / 2, mean + change / 2, field_v])
        states = []
        for start, end, field_now_v in inputs.tolist():
            self._step(start, end, field_now_v, step_s)
            states.append((self._slip, self._z))
        self._x, self._velocity = float(x[-1]), float(velocity[-1])
        slip, z = np.array(states).T
        alpha, c0, c1 = self._coefficients(field_v)
        y_rate = (alpha * z + c0 * velocity + self._K0 * slip) / (c0 + c1)
        return np.asarray(c1 * y_rate + self._K1 * (x - self._X0))

    @staticmethod
    def _coefficients(field_v: _Level) -> tuple[_Level, _Level, _Level]:
        """α, c₀ and c₁."""
        return 140 + 695 * field_v, 21 + 3.5 * field_v, 283 + 2.95 * field_v

    def _step(self, start: float, end: float, field_v: float, step_s: float) -> None:
        """Advance while the piston's speed goes from `start` to `end`."""

        def slope(travel: float, velocity: float, field_now_v: float) -> float:
            alpha, c0, c1 = self._coefficients(field_now_v)
            z = hysteresis(self._z, travel, self._A, self._BETA, self._GAMMA)
            return (c1 * velocity - alpha * z - self._K0 * (self._slip + travel)) / (c0 + c1)

        midway, midway_v = (start + end) / 2, (self._field_v + field_v) / 2
        first = slope(0.0, start, self._field_v)
        second = slope(first * step_s / 2, midway, midway_v)
        third = slope(second * step_s / 2, midway, midway_v)
        fourth = slope(third * step_s, end, field_v)
        if first * fourth < 0 and step_s > LONGEST_STEP_S / 8:
            # z has a corner where the slip turns round: close in on it.
            self._step(start, midway, midway_v, step_s / 2)
            self._step(midway, end, field_v, step_s / 2)
            return
        travel = (first + 2 * second + 2 * third + fourth) * step_s / 6
        self._z = hysteresis(self._z, travel, self._A, self._BETA, self._GAMMA)
        self._slip += travel
        self._field_v = field_v


def _lagged(level: float, targets: Floats, rate_per_step: float) -> Floats:
    """A first-order lag, exact for a target that is held through each step."""
    share = -math.expm1(-rate_per_step)
    return np.array([level := level + share * (target - level) for target in targets.tolist()])

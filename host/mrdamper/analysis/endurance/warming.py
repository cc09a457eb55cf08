"""How much of a damper's force its warming takes, and cooling gives back."""

import math
from bisect import bisect_left

#: For each kelvin. An oil's viscosity falls about this fast, and a yield force more slowly.
_STEEPEST_FALL = 0.02
_STEP_C = 1.0


class Warming:
    """The strength that the damper had when it first reached each temperature.

    A fluid thins ever more slowly as it warms. So at a new temperature, warming explains no steeper
    a fall than it has so far, and the rest is a loss that stays.
    """

    def __init__(self, first_c: float) -> None:
        self._temperatures_c, self._strengths = [first_c], [1.0]

    def strength_at(self, temperature_c: float, measured: float, noise: float) -> float:
        """What a sound damper would have: 1 if it is no warmer than at first, or that is NaN."""
        known_c, strengths = self._temperatures_c, self._strengths
        if not temperature_c > known_c[0]:
            return 1.0
        if (at := bisect_left(known_c, temperature_c)) < len(known_c):
            share = (known_c[at] - temperature_c) / (known_c[at] - known_c[at - 1])
            return strengths[at] + share * (strengths[at - 1] - strengths[at])
        fall = _STEEPEST_FALL
        if risen_c := known_c[-1] - known_c[0]:
            fall = min(fall, (1 - strengths[-1] + noise) / risen_c)
        least = strengths[-1] * math.exp(-fall / strengths[-1] * (temperature_c - known_c[-1]))
        strength = min(max(measured, least), strengths[-1])
        if temperature_c >= known_c[-1] + _STEP_C:
            known_c.append(temperature_c)
            strengths.append(strength)
        return strength

"""Roads, as the vertical acceleration of the ground under a tyre that rolls at a steady speed."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import GroundMotion
from mrdamper.structures.system.table import Number, Positive, TomlTable

#: ISO 8608: the spectrum of the height is G₀ (n / n₀)⁻², and G₀ grows fourfold with each class.
_CLASS_A_M3 = 16e-6
_REFERENCE_CYCLES_M = 0.1
_BAND_CYCLES_M = (0.011, 2.83)
_CLASSES = "ABCDEFGH"

_RATE_HZ = 2000.0
_SAMPLES_IN_BUMP = 400


class Road(TomlTable):
    remedy = (
        'Give speed_m_s (up to 100) and seconds (up to 600), and either iso_class = "A" to "H", '
        "or bump_height_m and bump_length_m."
    )

    speed_m_s: Annotated[float, msgspec.Meta(ge=0.1, le=100)]
    seconds: Annotated[float, msgspec.Meta(ge=0.1, le=600)]
    iso_class: Literal["A", "B", "C", "D", "E", "F", "G", "H"] | None = None
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    bump_height_m: Number | None = None
    bump_length_m: Positive | None = None

    def motion(self) -> GroundMotion:
        if self.iso_class and self.bump_height_m is None and self.bump_length_m is None:
            rate_hz, values = _RATE_HZ, self._rough(_CLASSES.index(self.iso_class))
            name = f"a road of class {self.iso_class}"
        elif self.bump_height_m and self.bump_length_m and not self.iso_class:
            rate_hz, values = self._bump(self.bump_height_m, self.bump_length_m / self.speed_m_s)
            name = f"a bump of {self.bump_height_m:g} m"
        else:
            raise InputError(f"[road] is neither a rough road nor a bump. {self.remedy}")
        origin = f"{name} at {self.speed_m_s:g} m/s"
        return GroundMotion(rate_hz=rate_hz, acceleration_m_s2=values, origin=origin)

    def _rough(self, grade: int) -> Floats:
        """A sum of sines with random phases, so that every seed has the class's very spectrum."""
        samples = round(self.seconds * _RATE_HZ)
        hertz = np.fft.rfftfreq(samples, 1 / _RATE_HZ)
        cycles_m = hertz / self.speed_m_s
        within = (cycles_m >= _BAND_CYCLES_M[0]) & (cycles_m <= _BAND_CYCLES_M[1])
        spectrum_m3 = _CLASS_A_M3 * 4**grade * (_REFERENCE_CYCLES_M / cycles_m[within]) ** 2
        heights_m = np.sqrt(2 * spectrum_m3 * cycles_m[1])
        omegas = 2 * np.pi * hertz[within]
        phases = np.random.default_rng(self.seed).uniform(0, 2 * np.pi, len(heights_m))
        lines = np.zeros(len(hertz), complex)
        lines[within] = -(omegas**2) * heights_m * np.exp(1j * phases) * samples / 2
        return np.fft.irfft(lines, samples)

    def _bump(self, height_m: float, crossing_s: float) -> tuple[float, Floats]:
        """Half the height times 1 − cos, from the start."""
        if not 1e-4 * self.seconds <= crossing_s <= self.seconds:
            raise InputError(
                f"The bump is crossed in {crossing_s:.3g} s. Give [road] from 1 to 10,000 times "
                "as many seconds."
            )
        rate_hz = _SAMPLES_IN_BUMP / crossing_s
        omega = 2 * math.pi / crossing_s
        values = np.zeros(round(self.seconds * rate_hz) + 1)
        times_s = np.arange(_SAMPLES_IN_BUMP + 1) / rate_hz
        values[: len(times_s)] = height_m / 2 * omega**2 * np.cos(omega * times_s)
        # The acceleration jumps to 0 there, and half its value keeps the area under it.
        values[_SAMPLES_IN_BUMP] /= 2
        return rate_hz, values

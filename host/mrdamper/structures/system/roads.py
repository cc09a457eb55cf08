"""Roads, as the vertical acceleration of the ground under a tyre that rolls at a steady speed."""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.files import printable
from mrdamper.io.channels import GroundMotion
from mrdamper.io.road_profile import read_road_profile
from mrdamper.structures.system.table import Name, Number, Positive, TomlTable, name_text

#: ISO 8608: the spectrum of the height is G₀ (n / n₀)⁻², and G₀ grows fourfold with each class.
_CLASS_A_M3 = 16e-6
_REFERENCE_CYCLES_M = 0.1
_BAND_CYCLES_M = (0.011, 2.83)
_CLASSES = "ABCDEFGH"

_RATE_HZ = 2000.0
_LONGEST_S = 600
_SAMPLES_IN_BUMP = 400


class Road(TomlTable):
    remedy = (
        "Give speed_m_s (up to 100) and either a file, or seconds (up to 600) with iso_class = "
        '"A" to "H" or with bump_height_m and bump_length_m.'
    )

    speed_m_s: Annotated[float, msgspec.Meta(ge=0.1, le=100)]
    seconds: Annotated[float, msgspec.Meta(ge=0.1, le=_LONGEST_S)] | None = None
    iso_class: Literal["A", "B", "C", "D", "E", "F", "G", "H"] | None = None
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    bump_height_m: Number | None = None
    bump_length_m: Positive | None = None
    file: str | None = None
    column: Name | None = None
    unit: str | None = None
    decimal: str | None = None

    def motion(self) -> GroundMotion:
        kinds = self.file, self.iso_class, self.bump_height_m or self.bump_length_m
        if sum(map(bool, kinds)) != 1:
            raise InputError(f"[road] must be one of three kinds. {self.remedy}")
        if self.file:
            return self._measured(Path(self.file))
        if self.seconds and self.iso_class:
            rate_hz, values = _RATE_HZ, self._rough(_CLASSES.index(self.iso_class), self.seconds)
            name = f"a road of class {self.iso_class}"
        elif self.seconds and self.bump_height_m and self.bump_length_m:
            crossing_s = self.bump_length_m / self.speed_m_s
            rate_hz, values = _bump(self.bump_height_m, crossing_s, self.seconds)
            name = f"a bump of {self.bump_height_m:g} m"
        else:
            raise InputError(f"[road] lacks a key. {self.remedy}")
        origin = f"{name} at {self.speed_m_s:g} m/s"
        return GroundMotion(rate_hz=rate_hz, acceleration_m_s2=values, origin=origin)

    def _measured(self, path: Path) -> GroundMotion:
        """Along a spline through the heights. The car starts settled on the road's own slope."""
        from scipy.interpolate import CubicSpline

        distance_m, height_m = read_road_profile(
            path, self.spell, column=name_text(self.column), unit=self.unit, decimal=self.decimal
        )
        seconds = min(distance_m[-1] / self.speed_m_s, self.seconds or math.inf)
        if not 2 / _RATE_HZ < seconds <= _LONGEST_S:
            raise InputError(
                f"The {distance_m[-1]:g} m of {path} take {seconds:.4g} s, and a road lasts up to "
                f"{_LONGEST_S} s. Check the unit of its distance, or give [road] seconds."
            )
        # The spline's own curvature would alias where the heights are closer than the samples.
        along_m = np.arange(-1, math.floor(seconds * _RATE_HZ) + 2) * self.speed_m_s / _RATE_HZ
        heights_m: Floats = CubicSpline(distance_m, height_m, bc_type="natural")(along_m)
        name = printable(path)
        return GroundMotion(
            rate_hz=_RATE_HZ,
            acceleration_m_s2=np.diff(heights_m, 2) * _RATE_HZ**2,
            origin=f"{name} at {self.speed_m_s:g} m/s",
            notes=(
                f"{name}: {distance_m[-1]:g} m of road, {np.ptp(height_m):.3g} m from low to high.",
            ),
        )

    def _rough(self, grade: int, seconds: float) -> Floats:
        """A sum of sines with random phases, so that every seed has the class's very spectrum."""
        samples = round(seconds * _RATE_HZ)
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


def _bump(height_m: float, crossing_s: float, seconds: float) -> tuple[float, Floats]:
    """Half the height times 1 − cos, from the start."""
    if not 1e-4 * seconds <= crossing_s <= seconds:
        raise InputError(
            f"The bump is crossed in {crossing_s:.3g} s. Give [road] from 1 to 10,000 times "
            "as many seconds."
        )
    rate_hz = _SAMPLES_IN_BUMP / crossing_s
    omega = 2 * math.pi / crossing_s
    values = np.zeros(round(seconds * rate_hz) + 1)
    times_s = np.arange(_SAMPLES_IN_BUMP + 1) / rate_hz
    values[: len(times_s)] = height_m / 2 * omega**2 * np.cos(omega * times_s)
    # The acceleration jumps to 0 there, and half its value keeps the area under it.
    values[_SAMPLES_IN_BUMP] /= 2
    return rate_hz, values

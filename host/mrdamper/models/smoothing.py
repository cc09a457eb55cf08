"""Keeps a displacement sensor's noise out of the force, by a causal filter that does not lag.

A fading-memory tracker (Morrison 1969) follows position, velocity and acceleration, with a triple
pole at 1 − gain. It sets its own gain: as low as leaves no more in its misses than the noise
explains. So a damper at rest is filtered hard, and a motion that is fast for its sample rate passes
as it came. The filter is written as a model's step, so that it is compiled and exported like one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.records.noise import noise_floor, periodogram
from mrdamper.records.record import Record
from mrdamper.tables import number_text

#: The filter starts wide open, and has narrowed after about this many samples.
SETTLING_SAMPLES = 100
LEAST_GAIN = 0.002
#: Between these gains the tracker's output fades into the samples themselves.
FADE_FROM = 0.3
FADE_TO = 0.6
#: The squared bias, over that which noise alone gives, at which the gain holds steady.
BIAS_ALLOWED = 1.5
#: And so much more at rest, where hum from the mains would otherwise be followed as motion.
HUM_ALLOWED = 40.0
#: A damper this many standard deviations from its recent mean is moving.
AWAY = 6.0
#: That mean's own gain.
REST_GAIN = 0.02
#: A miss of more than this many standard deviations is motion.
SUDDEN = 4.0
#: How fast the gain changes, in the tracker's own time constants.
PACE = 0.15

#: Noise is harmless if its differences are below this share of the motion's.
_HARMLESS_SHARE = 0.005
_FINEST_MM = 1e-9
_FEWEST_SAMPLES, _MOST_SAMPLES = 64, 1 << 18


def stillness(p: Parameters, s: State, x: float) -> float:
    """Near 1 while the position stays within its noise of one place, and near 0 in motion."""
    away = min(max((x - s.resting_place) / p.noise, -AWAY), AWAY)
    s.resting_place = x - (1.0 - REST_GAIN) * away * p.noise
    s.unrest += 2.0 * REST_GAIN * (away * away / (AWAY * AWAY) - s.unrest)
    return max(1.0 - 2.0 * s.unrest, 0.0)


def next_gain(p: Parameters, s: State, miss: float, allowed: float) -> float:
    """Slowly down while the misses average out, and at once up for one that noise cannot be."""
    # Near enough, the variances that noise alone gives the miss and the bias at this gain.
    miss_variance = p.noise * p.noise * math.exp(2.6 * s.gain)
    bias_variance = 0.16 * s.gain * miss_variance * (1.0 + 3.0 * s.gain)
    excess = s.bias * s.bias / (allowed * bias_variance) - 1.0
    sudden = max(miss * miss / (SUDDEN * SUDDEN * miss_variance) - 1.0, 0.0)
    gain = s.gain * (1.0 + PACE * s.gain * excess) + 0.02 * sudden
    return min(max(gain, LEAST_GAIN), FADE_TO + 0.1)


def track(p: Parameters, s: State, x: float, dt: float) -> None:
    expected = s.position + dt * (s.velocity + 0.5 * dt * s.acceleration)
    miss = x - expected
    s.bias += s.gain * (miss - s.bias)
    still = stillness(p, s, x)
    s.gain = next_gain(p, s, miss, BIAS_ALLOWED + still * HUM_ALLOWED)
    pole = 1.0 - s.gain
    before = s.velocity
    s.position = expected + (1.0 - pole * pole * pole) * miss
    s.velocity += dt * s.acceleration + 1.5 * s.gain * s.gain * (1.0 + pole) * miss / dt
    s.acceleration += s.gain * s.gain * s.gain * miss / (dt * dt)
    # Each correction jolts the position. A model differences it, so it follows the velocity.
    s.path += 0.5 * dt * (before + s.velocity)
    s.path += s.gain * (s.position - s.path)


def smooth(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    """Leaves the filtered motion in smooth_x and smooth_v, and returns one of the two."""
    if s.gain > 0.0:
        track(p, s, x, dt)
    else:
        s.gain = FADE_TO
        s.position = x
        s.path = x
        s.resting_place = x
        s.velocity = v
    raw = min(max((s.gain - FADE_FROM) / (FADE_TO - FADE_FROM), 0.0), 1.0)
    s.smooth_x = x + (1.0 - raw) * (s.path - x)
    s.smooth_v = v + (1.0 - raw) * (s.velocity - v)
    if p.derivative > 0.0:
        return s.smooth_v
    return s.smooth_x


SMOOTHER = Model(
    name="smoother",
    summary="a filter for the displacement's noise",
    parameters=(
        Parameter("noise", "mm", "the standard deviation of the displacement's noise"),
        Parameter("derivative", "1", "0 to return the position, and 1 the velocity"),
    ),
    states=(
        *("position", "velocity", "acceleration", "path", "bias", "gain"),
        *("resting_place", "unrest", "smooth_x", "smooth_v"),
    ),
    step=smooth,
    fittable=False,
)


@dataclass(frozen=True)
class Smoothing:
    """The filter for a sensor whose noise has the standard deviation `noise_mm`.

    With `looks_ahead`, a whole record is smoothed by `denoised` instead, which a step cannot do.
    """

    noise_mm: float
    looks_ahead: bool = False

    def __post_init__(self) -> None:
        if not 1e-12 <= self.noise_mm < math.inf:
            raise InputError(f"The displacement's noise must be above 0 mm, not {self.noise_mm}.")

    @property
    def values(self) -> Floats:
        """`SMOOTHER`'s parameters: a row that gives the position, and one the velocity."""
        return np.array([[self.noise_mm, 0.0], [self.noise_mm, 1.0]])

    def in_words(self) -> str:
        return (
            f"The displacement has {number_text(1000 * self.noise_mm, 2)} µm of noise, "
            "which is filtered out."
        )


#: `denoised` finds each run's noise by itself.
LOOKING_AHEAD = Smoothing(_FINEST_MM, looks_ahead=True)


def smoothing_for(runs: Sequence[Record]) -> Smoothing | None:
    """The filter for the noisiest of these runs, or None if their noise is too small to matter."""
    noises_mm = [0.0]
    for run in (
        segment
        for record in runs
        for segment in record.segments()
        if len(segment) >= _FEWEST_SAMPLES
    ):
        noise_mm = noise_floor(periodogram(run.displacement_mm[:_MOST_SAMPLES])) ** 0.5
        if noise_mm * run.rate_hz > _HARMLESS_SHARE * float(np.std(run.velocity_mm_s)):
            noises_mm.append(noise_mm)
    return Smoothing(max(noises_mm)) if max(noises_mm) > _FINEST_MM else None

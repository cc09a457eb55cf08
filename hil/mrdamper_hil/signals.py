"""The signal generator. A signal maps times to values, so it is the same at any sampling rate."""

from collections.abc import Callable, Sequence

import numpy as np

from mrdamper.arrays import Floats

Signal = Callable[[Floats], Floats]

_NOISE_TONES = 48
_NOISE_CREST_FACTOR = 3.0


def constant(level: float) -> Signal:
    return lambda time_s: np.full_like(time_s, level)


def sine(amplitude: float, frequency_hz: float) -> Signal:
    return lambda time_s: amplitude * np.sin(2 * np.pi * frequency_hz * time_s)


def triangle(amplitude: float, frequency_hz: float) -> Signal:
    """Constant speed, rising through zero at time 0."""
    return lambda time_s: amplitude * (np.abs((4 * frequency_hz * time_s - 1) % 4 - 2) - 1)


def chirp(amplitude: float, start_hz: float, end_hz: float, sweep_s: float) -> Signal:
    """A sine whose frequency moves linearly to `end_hz` in `sweep_s`, then back, over and over."""

    def signal(time_s: Floats) -> Floats:
        sweeps, into_s = np.divmod(time_s, sweep_s)
        from_hz = np.where(sweeps % 2 == 0, start_hz, end_hz)
        slope_hz_s = (start_hz + end_hz - 2 * from_hz) / sweep_s
        cycles = sweeps * sweep_s * (start_hz + end_hz) / 2
        cycles += (from_hz + slope_hz_s * into_s / 2) * into_s
        return np.asarray(amplitude * np.sin(2 * np.pi * cycles))

    return signal


def noise(amplitude: float, low_hz: float, high_hz: float, seed: int = 0) -> Signal:
    """Band-limited noise whose standard deviation is a third of `amplitude`.

    It is a sum of tones, one at a random place in each slice of the band, so it never repeats,
    has nothing outside the band, and has a velocity at every instant.
    """
    random = np.random.default_rng(seed)
    places = (np.arange(_NOISE_TONES) + random.random(_NOISE_TONES)) / _NOISE_TONES
    speeds_rad_s = 2 * np.pi * (low_hz + (high_hz - low_hz) * places)
    phases = random.uniform(0, 2 * np.pi, _NOISE_TONES)
    each = amplitude / _NOISE_CREST_FACTOR * np.sqrt(2 / _NOISE_TONES)
    return lambda time_s: each * np.sin(time_s[..., None] * speeds_rad_s + phases).sum(axis=-1)


def ramp(start: float, end: float, seconds: float) -> Signal:
    """From `start` to `end` in `seconds`, and then held."""
    return lambda time_s: np.interp(time_s, (0, seconds), (start, end))


def steps(levels: Sequence[float], hold_s: float) -> Signal:
    """Each level in turn, over and over."""
    values = np.array(levels, dtype=np.float64)
    return lambda time_s: values[(time_s // hold_s).astype(np.int64) % len(values)]


def looped(samples: Floats, rate_hz: float) -> Signal:
    """Samples, over and over. A spline joins them, since an actuator's speed cannot jump."""
    from scipy.interpolate import CubicSpline

    closed = np.append(samples, samples[0])
    spline: Signal = CubicSpline(np.arange(len(closed)) / rate_hz, closed, bc_type="periodic")
    return spline


def crossfade(old: Signal, new: Signal, start_s: float, seconds: float) -> Signal:
    """`old`, giving way smoothly to `new`, as an actuator's controller changes its programme."""

    def signal(time_s: Floats) -> Floats:
        if time_s.min() >= start_s + seconds:
            return new(time_s)
        share = np.sin(np.pi / 2 * np.clip((time_s - start_s) / seconds, 0, 1)) ** 2
        return np.asarray((1 - share) * old(time_s) + share * new(time_s))

    return signal

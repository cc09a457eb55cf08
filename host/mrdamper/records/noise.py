"""A channel's noise, and whether the channel holds anything else."""

import numpy as np

from mrdamper.arrays import Floats

_FEWEST_SAMPLES = 9
_MEDIAN_CHANGE_IN_SD = 0.6745 * 2**0.5  # of Gaussian noise


def noise_sd(values: Floats, *, has_steps: bool = False) -> float:
    """The standard deviation of the white noise on an unbroken signal.

    It is the median power above a quarter of the rate, which ignores the motion's harmonics. Steps,
    as of a drive, spread over the whole spectrum, but are few among the differences.
    """
    if len(values) < _FEWEST_SAMPLES:
        return 0.0
    if has_steps:
        changes = np.diff(values)
        return float(np.median(np.abs(changes - np.median(changes)))) / _MEDIAN_CHANGE_IN_SD
    power = periodogram(values)
    return float(np.sqrt(np.median(power[len(power) // 2 :]) / np.log(2)))


def periodogram(values: Floats) -> Floats:
    """Power from 0 to half the rate, whose mean is the variance."""
    window = np.hanning(len(values))
    spectrum = np.fft.rfft((values - values.mean()) * window)
    return np.asarray(np.abs(spectrum) ** 2 / (window @ window))


def is_signal(channel: Floats) -> bool:
    """Whether a channel does more than flicker about one value."""
    if np.ptp(channel) <= 1e-12 * np.abs(channel).max():
        return False
    # The best short linear predictor leaves all of white noise, and little of any signal.
    centred = channel - channel.mean()
    past = np.column_stack([centred[1:-1], centred[:-2]])
    left = centred[2:] - past @ np.linalg.lstsq(past, centred[2:], rcond=None)[0]
    return bool(np.mean(left**2) < 0.6 * np.mean(centred**2))

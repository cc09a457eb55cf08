"""A channel's noise, and whether the channel holds anything else."""

from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats

_FEWEST_SAMPLES, _FEWEST_LINES = 9, 32
_FLOOR_SHARE = 1e-3
#: A band holds signal if it has so many times the noise's power.
_SIGNAL_POWER = 3
#: Such a polynomial, over so many periods to each side, passes a sine to 0.1%.
_DEGREE, _REACH_IN_PERIODS = 6, 0.85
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


def noise_floor(power: Floats) -> float:
    """The variance of the white noise that has this periodogram's floor.

    Where an amplifier has filtered the noise, the floor is three octaves of nearly one power, far
    below the signal's.
    """
    edges = [edge for edge in len(power) >> np.arange(8) if edge >= _FEWEST_LINES]
    octaves = [np.median(power[low:high]) / np.log(2) for high, low in pairwise(edges)]
    white = float(np.median(power[len(power) // 2 :]) / np.log(2))
    for first in range(len(octaves) - 2):
        three = octaves[first : first + 3]
        if max(three) <= 2 * min(three) <= _FLOOR_SHARE * power.mean():
            return max(white, float(np.median(three)))
    return white


def denoised(values: Floats) -> Floats:
    """Without the band in which there is only noise, and with no lag, by local regression."""
    if len(values) < 2 * _FEWEST_LINES:
        return values
    power = periodogram(values)
    last_line = 1 + int(np.argmax(np.cumsum(power - _SIGNAL_POWER * noise_floor(power))))
    reach = min(round(_REACH_IN_PERIODS * len(values) / last_line), len(values) // 4)
    if reach < _DEGREE:
        return values
    place = np.arange(-reach, reach + 1) / (reach + 1)
    terms = np.polynomial.legendre.legvander(place, _DEGREE)
    weighted = terms.T * np.cos(np.pi / 2 * place) ** 2
    solver = np.linalg.solve(weighted @ terms, weighted)
    size = len(values) + 2 * reach
    inner = np.fft.irfft(np.fft.rfft(values, size) * np.fft.rfft(terms[reach] @ solver, size), size)
    # That polynomial strays at the very ends, so there it fades into one over half the span.
    near = np.polynomial.legendre.legvander(np.linspace(-1, 1, reach + 1), _DEGREE)
    fade = np.cos(np.pi / 2 * np.arange(reach) / reach) ** 2
    first, last = (
        fade * (near[:reach] @ np.linalg.lstsq(near, end[: reach + 1], rcond=None)[0])
        + (1 - fade) * (terms[:reach] @ (solver @ end[: len(place)]))
        for end in (values, values[::-1])
    )
    return np.hstack([first, inner[2 * reach : len(values)], last[::-1]])


def periodogram(values: Floats) -> Floats:
    """Power from 0 to half the rate, whose mean is the variance."""
    window = np.hanning(len(values))
    spectrum = np.fft.rfft((values - values.mean()) * window)
    return np.asarray(np.abs(spectrum) ** 2 / (window @ window))


def is_signal(channel: Floats) -> bool:
    """Whether a channel does more than flicker about one value."""
    if len(channel) < 3 or np.ptp(channel) <= 1e-12 * np.abs(channel).max():
        return False
    # The best short linear predictor leaves all of white noise, and little of any signal.
    centred = channel - channel.mean()
    past = np.column_stack([centred[1:-1], centred[:-2]])
    left = centred[2:] - past @ np.linalg.lstsq(past, centred[2:], rcond=None)[0]
    return bool(np.mean(left**2) < 0.6 * np.mean(centred**2))

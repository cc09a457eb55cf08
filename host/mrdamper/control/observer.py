"""The design of the Kalman filter with which the tracker follows the stroke as a cubic."""

import functools
import math

import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats
from mrdamper.control.tracker_model import Motion
from mrdamper_core import control_state as at

#: The observer's bandwidth, in radians a sample.
_BANDWIDTHS = (0.15, 1.0)
#: Moves a cubic's coefficients on by a sample.
_CUBIC = np.array([[1.0, 1, 1, 1], [0, 1, 2, 3], [0, 0, 1, 3], [0, 0, 0, 1]])


def observer_bandwidth(motion: Motion, rate_hz: float, count_mm: float) -> float:
    """In radians a sample: about where the noise equals the fourth difference of the motion."""
    travel_mm = motion.speed_mm_s / rate_hz
    fourth_mm = travel_mm * (travel_mm / motion.stroke_mm) ** 3
    noise_mm = max(motion.noise_mm, count_mm / 12**0.5)
    least = 2 * math.pi * motion.least_bandwidth_hz / rate_hz
    return max(_balanced(fourth_mm, noise_mm), min(least, _BANDWIDTHS[1]))


def needed_bandwidth_hz(strokes_mm: Floats, noise_mm: float, rate_hz: float) -> float:
    """For rows of simulated strokes. A structure's higher modes hardly show in their peaks."""
    fourth_mm = float(np.diff(strokes_mm, 1 + at.DERIVATIVES).std())
    return _balanced(fourth_mm, noise_mm) * rate_hz / (2 * math.pi)


def _balanced(fourth_mm: float, noise_mm: float) -> float:
    ratio = fourth_mm / noise_mm if noise_mm else math.inf
    return float(np.clip(1.2 * ratio**0.25, *_BANDWIDTHS))


def likeliest_bandwidth_hz(stroke_mm: Floats, rate_hz: float) -> float:
    """That at which the observer predicts this stroke's next sample best."""
    from scipy import signal  # which is slow to load, and which a simulation does without

    fourth_mm = np.diff(stroke_mm, 1 + at.DERIVATIVES)

    def innovation_mm(bandwidth: float) -> float:
        correction = np.eye(len(_CUBIC)) - np.outer(observer_gains(bandwidth), _CUBIC[:, 0])
        poles = np.poly(correction @ _CUBIC)
        # The filter starts from nothing, and forgets that within a few of its periods.
        return float(signal.lfilter([1.0], poles, fourth_mm)[len(fourth_mm) // 4 :].std())

    bandwidths: list[float] = np.geomspace(*_BANDWIDTHS, 9).tolist()
    return min(bandwidths, key=innovation_mm) * rate_hz / (2 * math.pi)


@functools.lru_cache(maxsize=32)
def observer_gains(bandwidth: float) -> Floats:
    """The steady-state Kalman gains for a cubic whose last coefficient is a random walk."""
    wander = np.diag([0, 0, 0, (bandwidth**4 / 6) ** 2])
    covariance = linalg.solve_discrete_are(_CUBIC.T, np.eye(len(wander), 1), wander, [[1.0]])
    return np.asarray(covariance[0] / (covariance[0, 0] + 1))

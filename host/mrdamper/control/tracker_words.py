"""The force tracker's model and law, in physical units and as the board's words."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats, Int32s
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import LIMIT
from mrdamper_core.control_model import HEADROOM_BITS, TO_FINE
from mrdamper_core.control_state import FINE_BITS, UNIT, UNIT_BITS
from mrdamper_core.controller import OFFSET_BITS

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 200, 1000

#: The coil is aimed at its level over this time. Any faster, and the drive follows the noise.
_AIM_S = 0.0024
#: ε, as a share of the force that the coil usually adds.
_LEAST_ACTIVE_SHARE = 0.25
#: Where the coil has little effect, its level fades in this time.
_FADING_S = 0.015
_ADAPTATION_S = 0.2
_REST_S = 0.2
_SETTLING_S, _SETTLING_RADIANS = 0.04, 10
#: The most energy that may be saved up for a burst, as a time at the maximum.
_BURST_S = 1.0
_NOISE_SDS_IN_DEAD_BAND = 10
#: The observer's bandwidth, in radians a sample.
_BANDWIDTHS = (0.15, 1.0)
_COEFFICIENT_BITS = 24
#: Moves a cubic's coefficients on by a sample.
_CUBIC = np.array([[1.0, 1, 1, 1], [0, 1, 2, 3], [0, 0, 1, 3], [0, 0, 0, 1]])


@dataclass(frozen=True, kw_only=True)
class Motion:
    """The motion to expect: its peaks, and the noise of its sensor. It may be 60 times as large.

    One with corners, such as a triangle, needs `least_bandwidth_hz` of the observer.
    """

    centre_mm: float
    stroke_mm: float
    speed_mm_s: float
    noise_mm: float
    least_bandwidth_hz: float = 0.0


@dataclass(frozen=True, kw_only=True)
class TrackerShape:
    """The constants of the terms and the coil. The level is s (1 + b) / (1 + b s) at a share s of
    the maximum, with `level_slope` = 1 + b."""

    thinning_velocity_mm_s: float
    soft_rho_per_mm: float
    stiff_rho_per_mm: float
    creep_velocity_mm_s: float
    rise_time_s: float
    fall_time_s: float
    level_slope: float


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackerModel:
    """F = offset + (passive + level × active) · [ẋ, x, 1, thinning, w₁, w₂], in mm, s and N.

    `max_drive`, in V or A, is the drive at a level of 1. `force_n` and `active_force_n` are the
    usual sizes of the force, and of what that drive adds. `error_percent` is that of the fit.
    """

    motion: Motion
    shape: TrackerShape
    passive: Floats
    active: Floats
    offset_n: float
    max_drive: float
    force_n: float
    active_force_n: float
    error_percent: float


class Units:
    """What 1 in the controller's Q formats stands for. Each has its sensor's sign."""

    def __init__(self, motion: Motion, force_n: float, front: FrontEnd) -> None:
        mm, n = front.displacement.per_count, front.force.per_count
        # However small the usual peaks, the headroom covers the sensors' ranges, at 5 Hz.
        least = front.displacement.half_span_counts / 2 ** (HEADROOM_BITS - 1)
        position = max((abs(motion.centre_mm) + motion.stroke_mm) / abs(mm), least)
        speed = max(motion.speed_mm_s / abs(mm), 2 * math.pi * 5 * least)
        force = max(force_n / abs(n), front.force.half_span_counts / 2 ** (HEADROOM_BITS - 1))
        self.position_shift = _shift(position, FINE_BITS)
        self.travel_shift = _shift(speed / front.rate_hz, FINE_BITS)
        self.force_shift = _shift(force, UNIT_BITS)
        self.position_mm = mm * 2.0 ** (FINE_BITS - self.position_shift)
        self.travel_mm = mm * 2.0 ** (FINE_BITS - self.travel_shift)
        self.velocity_mm_s = self.travel_mm * front.rate_hz
        self.force_n = n * 2.0 ** (UNIT_BITS - self.force_shift)
        sign = math.copysign(1.0, mm)
        self.terms = np.array([self.velocity_mm_s, self.position_mm, 1.0, *[sign] * 4])


def sensing_words(
    motion: Motion, shape: TrackerShape, units: Units, front: FrontEnd, delay_s: float
) -> Int32s:
    """All that the model's terms need. `delay_s` is from a reading's instant to its drive's."""
    words = np.array(at.new_control_state(), dtype=np.int32)
    rate_hz = front.rate_hz
    words[at.DISPLACEMENT_ZERO] = front.displacement.whole_counts(0.0)
    words[at.FORCE_ZERO] = front.force.whole_counts(0.0)
    _put(words, at.POSITION_SHIFT, [units.position_shift, units.travel_shift, units.force_shift])
    count_mm = abs(front.displacement.per_count)
    dead_band_mm = max(_NOISE_SDS_IN_DEAD_BAND * motion.noise_mm, 0.003 * motion.stroke_mm)
    words[at.MOTION_COUNTS] = min(max(round(dead_band_mm / count_mm), 2), LIMIT)
    words[at.REST_SAMPLES] = round(_REST_S * rate_hz)
    bandwidth = _bandwidth(motion, rate_hz, count_mm)
    settling = round(max(_SETTLING_S * rate_hz, _SETTLING_RADIANS / bandwidth))
    words[at.SETTLING_SAMPLES] = words[at.UNTIL_SETTLED] = settling
    _put(words, at.OBSERVER_GAINS, 2**28 * _observer_gains(bandwidth))

    aim, delay = _aim_samples(rate_hz), min(delay_s * rate_hz, 1.0)
    to_position = units.travel_mm / units.position_mm
    h = min(delay + aim, 4.0)
    travel = np.array([h, h**2, h**3])
    now = np.array([[1.0, -1, 1], [1, 0, 0], [0, 0, 0]])
    ahead = np.array([travel, [1, 2 * h, 3 * h**2], travel * min(to_position, 1.0)])
    for instant, matrix in ((at.NOW, now), (at.AHEAD, ahead)):
        weights = np.ravel(matrix) * 2 ** (_COEFFICIENT_BITS - TO_FINE)
        _put(words, instant + at.EXTRAPOLATION, weights)
    words[at.DEMAND_LEAD] = round(16 * h)

    rhos = np.array([shape.soft_rho_per_mm, shape.stiff_rho_per_mm])
    _put_sharpness(words, at.THINNING_SHARPNESS, units.velocity_mm_s / shape.thinning_velocity_mm_s)
    _put_sharpness(words, at.FRICTION_SHARPNESS, rhos * units.travel_mm)
    _put(words, at.CREEP, UNIT * np.minimum(rhos * shape.creep_velocity_mm_s / rate_hz, 4.0))

    lags = np.maximum([shape.rise_time_s, shape.fall_time_s], 1e-9) * rate_hz
    _put(words, at.CLOSING, -UNIT * np.expm1(-1 / lags))
    # A coil that follows within a sample goes about half the way: the readings may catch all of
    # its step or none, and the feedback must be stable either way.
    boost = (1 - 0.45 * np.exp(-(lags**2))) / -np.expm1(-aim / lags)
    _put(words, at.BOOST, 2**8 * np.minimum(boost, 64.0))
    _put(words, at.DRIVE_LAW, 2**12 * np.array([1 / shape.level_slope, shape.level_slope]))
    words[at.DELAY] = round(UNIT * delay)
    return words


def control_words(
    model: TrackerModel,
    law: Law | None,
    front: FrontEnd,
    *,
    delay_s: float,
    max_duty: int,
    max_power_percent: float | None = None,
) -> Int32s:
    """The controller's whole state at the start. With no `law`, it follows a streamed force."""
    is_steady = law is not None and law.is_steady
    law = law or Law(rate_hz=front.rate_hz)
    check_rate(law, front.rate_hz)
    units = Units(model.motion, model.force_n, front)
    words = sensing_words(model.motion, model.shape, units, front, delay_s)
    _put_sharpness(words, at.SLIDING_SHARPNESS, units.velocity_mm_s / law.friction_velocity_mm_s)
    wanted = [law.damping_n_s_mm, law.stiffness_n_mm, 0, 0, 0, 0, law.friction_n]
    forces = np.array([wanted, [*model.passive, 0], [*model.active, 0]])
    coefficients = forces * units.terms / units.force_n * 2**_COEFFICIENT_BITS
    if np.abs(coefficients[at.LAW_FORCE]).max() >= LIMIT:
        raise InputError(
            f"The law ({law.describe()}) asks for some 30 times the {model.force_n:.3g} N that "
            "this damper gives, or more. Check its units: N, mm and s."
        )
    if np.abs(coefficients).max() >= LIMIT:
        raise InputError(
            f"The damper works {model.motion.centre_mm:.4g} mm from the displacement's zero, which "
            "is too far for so short a stroke. Set the zero at its middle: `mrdamper calibrate`."
        )
    _put(words, at.COEFFICIENTS, coefficients.ravel())
    if len(law.outputs):
        _put_filter(words, law, units)

    per_n = UNIT / units.force_n
    words[at.STRENGTH] = 1 << at.STRENGTH_BITS
    words[at.OFFSET] = round(np.clip(model.offset_n * per_n, -(2**20), 2**20)) << OFFSET_BITS
    least_n = _LEAST_ACTIVE_SHARE * model.active_force_n
    words[at.LEAST_ACTIVE_FORCE] = min(round(abs(per_n) * least_n), UNIT)
    words[at.KEPT_LEVEL] = round(UNIT * math.exp(-1 / (_FADING_S * front.rate_hz)))
    words[at.USUAL_FORCE] = round(abs(per_n) * model.force_n / 2)
    words[at.ADAPTATION] = round(UNIT / (_ADAPTATION_S * front.rate_hz))
    words[at.MAX_DUTY] = max_duty
    words[at.MEAN_POWER] = int(UNIT * checked_power_percent(max_power_percent) / 100)
    words[at.SUSTAINED_SHARE] = math.isqrt(UNIT * int(words[at.MEAN_POWER]))
    words[at.MOST_CREDIT] = round(UNIT * _BURST_S * front.rate_hz)
    share, slope = least_share(law, model.max_drive, max_power_percent), model.shape.level_slope
    _put(words, at.LEAST_SHARE, UNIT * np.array([share, share * slope / (1 + (slope - 1) * share)]))
    if is_steady:
        words[at.REST_SAMPLES] = 0
    return words


def check_rate(law: Law | None, rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise InputError(
            f"Control needs {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} samples a second, not "
            f"{rate_hz:g}. Use 500."
        )
    if law and len(law.outputs) and not math.isclose(law.rate_hz, rate_hz, rel_tol=0.01):
        raise InputError(
            f"The law's filter was designed for {law.rate_hz:g} Hz, and the board samples at "
            f"{rate_hz:g} Hz. Design it for that rate."
        )


def checked_power_percent(percent: float | None) -> float:
    if percent is not None and not 1 <= percent <= 100:
        raise InputError(f"The limit on the coil's mean power is 1 to 100%, not {percent:g}%.")
    return 100.0 if percent is None else percent


def least_share(law: Law, max_drive: float, max_power_percent: float | None) -> float:
    """The law's least drive over `max_drive`. One that the limits forbid is refused."""
    most = max_drive * math.sqrt(checked_power_percent(max_power_percent) / 100)
    if law.least_drive > 1.001 * most:  # The coil's maximum is rounded to a whole duty.
        raise InputError(
            f"The law's least drive is {law.least_drive:.4g}, and the limits on the drive and the "
            f"power allow {most:.4g}. Lower it, or raise them."
        )
    return min(law.least_drive, most) / max_drive


def _put_filter(words: Int32s, law: Law, units: Units) -> None:
    """In input-normal form: the states are whitened by their controllability Gramian."""
    transition, basis = linalg.matrix_balance(law.transition, permute=False)
    inputs = np.linalg.solve(basis, law.inputs) * [units.position_mm, units.force_n]
    driven = inputs @ inputs.T
    # A little noise on every state keeps the Gramian definite where the inputs miss one.
    sizes = np.diag(linalg.solve_discrete_lyapunov(transition, driven))
    noise = 1e-12 * np.diag(np.where(sizes > 0, sizes, 1.0))
    root = np.linalg.cholesky(linalg.solve_discrete_lyapunov(transition, driven + noise))
    states = len(root)
    matrix = np.zeros((states, at.LAW_COLUMNS))
    matrix[:, : at.LAW_INPUTS + states] = np.linalg.solve(
        root, np.hstack([inputs, transition @ root])
    )
    outputs = law.outputs @ basis @ root / units.force_n
    exponent = math.frexp(np.abs(outputs).max())[1]
    words[at.LAW_STATES] = states
    words[at.LAW_SHIFT] = exponent - TO_FINE
    _put(words, at.LAW_OUTPUT, outputs * 2.0 ** (_COEFFICIENT_BITS - exponent))
    _put(words, at.LAW_MATRIX, np.clip(matrix, -1, 1).ravel() * 2**_COEFFICIENT_BITS)


def _aim_samples(rate_hz: float) -> float:
    return max(_AIM_S * rate_hz, 1.0)


def _bandwidth(motion: Motion, rate_hz: float, count_mm: float) -> float:
    """About where a sample's noise equals the motion's fourth difference, which a cubic misses."""
    travel_mm = motion.speed_mm_s / rate_hz
    fourth_mm = travel_mm * (travel_mm / motion.stroke_mm) ** 3
    noise_mm = max(motion.noise_mm, count_mm / 12**0.5)
    least = 2 * math.pi * motion.least_bandwidth_hz / rate_hz
    return float(np.clip(max(1.2 * (fourth_mm / noise_mm) ** 0.25, least), *_BANDWIDTHS))


def likeliest_bandwidth_hz(stroke_mm: Floats, rate_hz: float) -> float:
    """That at which the observer predicts this stroke's next sample best."""
    from scipy import signal  # which is slow to load, and which a simulation does without

    fourth_mm = np.diff(stroke_mm, 1 + at.DERIVATIVES)

    def innovation_mm(bandwidth: float) -> float:
        correction = np.eye(len(_CUBIC)) - np.outer(_observer_gains(bandwidth), _CUBIC[:, 0])
        poles = np.poly(correction @ _CUBIC)
        # The filter starts from nothing, and forgets that within a few of its periods.
        return float(signal.lfilter([1.0], poles, fourth_mm)[len(fourth_mm) // 4 :].std())

    bandwidths: list[float] = np.geomspace(*_BANDWIDTHS, 9).tolist()
    return min(bandwidths, key=innovation_mm) * rate_hz / (2 * math.pi)


@functools.lru_cache(maxsize=32)
def _observer_gains(bandwidth: float) -> Floats:
    """The steady-state Kalman gains for a cubic whose last coefficient is a random walk."""
    wander = np.diag([0, 0, 0, (bandwidth**4 / 6) ** 2])
    covariance = linalg.solve_discrete_are(_CUBIC.T, np.eye(len(wander), 1), wander, [[1.0]])
    return np.asarray(covariance[0] / (covariance[0, 0] + 1))


def _shift(counts: float, bits: int) -> int:
    """That which brings this many counts to just under 2**bits."""
    return bits - math.frexp(counts)[1]


def _put_sharpness(words: Int32s, first: int, per_unit: Floats | float) -> None:
    _put(words, first, np.minimum(np.abs(np.atleast_1d(per_unit)) * 2**FINE_BITS, LIMIT))


def _put(words: Int32s, first: int, values: Floats | list[int]) -> None:
    words[first : first + len(values)] = np.rint(values)

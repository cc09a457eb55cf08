"""The words with which the tracker follows its model: sensors, terms, coil and instants."""

import math

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.control.observer import observer_bandwidth, observer_gains
from mrdamper.control.tracker_model import Motion, TrackerShape, Units
from mrdamper.estimators.front_end import FrontEnd
from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import LIMIT, ONE
from mrdamper_core.control_coil import QUICKENING_BITS
from mrdamper_core.control_fluid import BUILDUP_BITS, COMPLIANCE_BITS, INNER_BITS, PUSH_BITS
from mrdamper_core.control_model import TO_FINE
from mrdamper_core.control_state import FINE_BITS, UNIT, UNIT_BITS

COEFFICIENT_BITS = 24

#: The coil is aimed at its level over this time. Any faster, and the drive follows the noise.
_AIM_S = 0.0028
_REST_S = 0.2
_SETTLING_S, _SETTLING_RADIANS = 0.04, 10
_NOISE_SDS_IN_DEAD_BAND = 10
#: Each friction state's ρ over the seals', and the speed at which it is half, over the usual peak.
_FRICTION_RHOS, _CREEP_SHARE = np.array([1.0, 8.0]), 0.02
_MOST_COMPLIANCE, _MOST_DELAY_SAMPLES, _MOST_IMPORTANCE = 64.0, 2.0, 64
#: The tracker looks no further ahead than this share of the coil's lag, nor than the cubic holds:
#: for so many radians of the motion, and of the observer's bandwidth.
_HORIZON_LAGS, _HORIZON_RADIANS, _HORIZON_BANDWIDTHS = 0.8, 1.0, 10.0
#: The later instants, as shares of that horizon. A shorter one than this gains nothing.
_LATER_SHARES, _LEAST_HORIZON_S = np.array([0.2, 0.8]), 0.007
#: The level's own lag is not first order. It is taken as that from this level.
_USUAL_LEVEL = 0.4


def model_words(
    motion: Motion, shape: TrackerShape, units: Units, front: FrontEnd, delay_s: float
) -> Int32s:
    """All that the model needs to follow a run. `delay_s` is from a reading to its drive."""
    words = np.array(at.new_control_state(), dtype=np.int32)
    rate_hz = front.rate_hz
    words[at.DISPLACEMENT_ZERO] = front.displacement.whole_counts(0.0)
    words[at.FORCE_ZERO] = front.force.whole_counts(0.0)
    put(words, at.POSITION_SHIFT, [units.position_shift, units.travel_shift, units.force_shift])
    dead_band_mm = max(_NOISE_SDS_IN_DEAD_BAND * motion.noise_mm, 0.003 * motion.stroke_mm)
    words[at.MOTION_COUNTS] = min(max(round(dead_band_mm / units.count_mm), 2), LIMIT)
    words[at.REST_SAMPLES] = round(_REST_S * rate_hz)
    bandwidth = observer_bandwidth(motion, rate_hz, units.count_mm)
    settling = round(max(_SETTLING_S * rate_hz, _SETTLING_RADIANS / bandwidth))
    words[at.SETTLING_SAMPLES] = words[at.UNTIL_SETTLED] = settling
    put(words, at.OBSERVER_GAINS, 2**28 * observer_gains(bandwidth))

    rhos = shape.seal_rho_per_mm * _FRICTION_RHOS
    put_sharpness(words, at.THINNING_SHARPNESS, units.velocity_mm_s / shape.thinning_velocity_mm_s)
    put_sharpness(words, at.FRICTION_SHARPNESS, rhos * units.travel_mm)
    put(words, at.CREEP, UNIT * np.minimum(rhos * _CREEP_SHARE * motion.speed_mm_s / rate_hz, 4.0))
    words[at.LEVEL_WHEN_OFF] = round(UNIT * min(shape.level_when_off, 3.0))
    words[at.BUILDUP] = round(2**BUILDUP_BITS * min(shape.buildup, 7.0))
    inner = ONE * 2**INNER_BITS / (shape.inner_travel_mm * shape.rho_per_mm)
    words[at.INNER_STIFFNESS] = round(min(inner, LIMIT))
    _put_coil(words, shape, rate_hz, delay_s)
    _put_instant(words, at.NOW, shape, units, (-1.0, 0.0))
    return words


def put_look_ahead(words: Int32s, motion: Motion, shape: TrackerShape, units: Units) -> None:
    """The instant AHEAD, and as many later ones as a coil this slow is worth."""
    rate_hz = units.rate_hz
    ahead = words[at.DELAY] / UNIT + _aim_samples(rate_hz)
    words[at.DEMAND_LEAD] = round(16 * ahead)
    horizon = min(
        _HORIZON_LAGS * max(shape.rise_time_s, shape.fall_time_s) * rate_hz,
        _HORIZON_RADIANS * motion.stroke_mm / motion.speed_mm_s * rate_hz,
        _HORIZON_BANDWIDTHS / observer_bandwidth(motion, rate_hz, units.count_mm),
    )
    later = horizon * _LATER_SHARES if horizon > _LEAST_HORIZON_S * rate_hz else np.empty(0)
    words[at.LATER_INSTANTS] = len(later)
    samples = np.append(0.0, later)
    spans = np.gradient(samples) if len(later) else np.ones(1)
    spans[0] = _aim_samples(rate_hz) / 1.3
    importances = np.ceil(_MOST_IMPORTANCE * spans / spans.max())
    share = shape.share_for(_USUAL_LEVEL)
    times_s = samples / rate_hz * (1 + 0.7 * shape.quickening * share)
    fallen = shape.level_at(share * np.exp(-times_s / max(shape.fall_time_s, 1e-9)))
    risen = shape.level_at(1 - (1 - share) * np.exp(-times_s / max(shape.rise_time_s, 1e-9)))
    kept = UNIT * np.array([fallen / _USUAL_LEVEL, (1 - risen) / (1 - _USUAL_LEVEL)])
    edges = np.append(0.0, ahead + samples)
    for place, importance in enumerate(importances):
        instant = at.AHEAD + place * at.INSTANT_WORDS
        _put_instant(words, instant, shape, units, (edges[place], edges[place + 1]))
        put(words, instant + at.KEPT_FALLING, [*kept[:, place], importance])


def put_sharpness(words: Int32s, first: int, per_unit: Floats | float) -> None:
    put(words, first, np.minimum(np.abs(np.atleast_1d(per_unit)) * 2**FINE_BITS, LIMIT))


def put(words: Int32s, first: int, values: Floats | list[int] | list[float]) -> None:
    words[first : first + len(values)] = np.rint(values)


def _put_coil(words: Int32s, shape: TrackerShape, rate_hz: float, delay_s: float) -> None:
    lags = np.maximum([shape.rise_time_s, shape.fall_time_s], 1e-9) * rate_hz
    put(words, at.CLOSING, -UNIT * np.expm1(-1 / lags))
    # A coil that follows within a sample goes about half the way: the readings may catch all of
    # its step or none, and the feedback must be stable either way.
    boost = (1 - 0.45 * np.exp(-(lags**2))) / -np.expm1(-_aim_samples(rate_hz) / lags)
    put(words, at.BOOST, 2**8 * np.minimum(boost, 64.0))
    words[at.QUICKENING] = round(2**QUICKENING_BITS * min(shape.quickening, 15.0))
    put(words, at.DRIVE_LAW, [2**12 / shape.level_slope, 2**12 * shape.level_slope])
    put(words, at.DRIVE_EXPONENT, [2**24 * shape.drive_exponent, 2**24 / shape.drive_exponent])
    delay = (delay_s + shape.extra_delay_s) * rate_hz
    words[at.DELAY] = round(UNIT * min(max(delay, 0.0), _MOST_DELAY_SAMPLES))


def _put_instant(
    words: Int32s, instant: int, shape: TrackerShape, units: Units, span: tuple[float, float]
) -> None:
    """`span` is from the instant before to this one, in samples after the readings."""
    before, now = span
    step_s, lead = (now - before) / units.rate_hz, shape.lead_s * units.rate_hz
    # Exact for a steady speed, while the fluid does not flow.
    lost = -math.expm1(-step_s * shape.series_velocity_mm_s / shape.series_travel_mm)
    give_mm = shape.series_velocity_mm_s * step_s / lost
    rho = min(shape.rho_per_mm, _MOST_COMPLIANCE / give_mm)
    put(words, instant + at.KEPT_FORCE, [ONE * (1 - lost), 2**COMPLIANCE_BITS * rho * give_mm])
    per_travel = rho * abs(units.travel_mm) * 2.0 ** (PUSH_BITS - UNIT_BITS)
    rows = [
        per_travel * (_powers(now + lead) - _powers(before + lead)),
        _powers(now) - _powers(before),
        np.array([1, 2 * now, 3 * now**2]),
        _powers(now) * units.travel_mm / units.position_mm,
    ]
    for place, row in enumerate(rows):
        shift = math.frexp(np.abs(row).max())[1] - TO_FINE
        weights = row * 2.0 ** (COEFFICIENT_BITS - TO_FINE - shift)
        put(words, instant + at.EXTRAPOLATION + place * at.ROW_WORDS, [*weights, shift])


def _powers(samples: float) -> Floats:
    return np.array([samples, samples**2, samples**3])


def _aim_samples(rate_hz: float) -> float:
    return max(_AIM_S * rate_hz, 1.0)

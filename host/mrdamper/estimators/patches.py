"""Controls as words to write into the identifier's state, on a board or in a replay."""

import math
from collections.abc import MutableSequence, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats, Int32s
from mrdamper.errors import InputError
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import state as at
from mrdamper_core.change_detection import SHORT_MEMORY_BITS

#: Runs of (first word, values), applied together between two samples.
Patch = Sequence[tuple[int, Sequence[int]]]

RESEED_SAMPLES = 100
#: A warm start weighs about as much as one sample at full scale in each direction.
WARM_FLOOR_BITS = 0

RESET: Patch = [(at.REQUESTS, [at.RESET])]
GAP: Patch = [(at.HISTORY_SAMPLES, [0])]

_GAINS = ("forgetting", "lms_gain", "projection_gain", "projection_alpha")


def freeze(frozen: bool) -> Patch:
    return [(at.FROZEN, [int(frozen)])]


def configure(
    settings: EstimatorSettings, front: FrontEnd, before: EstimatorSettings | None = None
) -> Patch:
    """Put `settings` in force and start again. If only gains differ from `before`, carry on."""
    if before and replace(before, **{name: getattr(settings, name) for name in _GAINS}) == settings:
        return gains(settings)
    regressor = regressor_for(settings, front)
    return [
        (at.REGRESSOR, [regressor.code, len(regressor.names), regressor.theta_bits]),
        (at.DISPLACEMENT_OFFSET, list(regressor.offset_counts)),
        (at.MOTION_COUNTS, [regressor.motion_counts, regressor.rest_samples, RESEED_SAMPLES]),
        (at.FLOOR_BITS, [regressor.floor_bits, regressor.rest_floor_bits]),
        *smallest_ranges(regressor.smallest_peaks, regressor.smallest_force_peak),
        *start_theta(regressor.start_theta),
        *([(at.SHARPNESS, regressor.constant_words)] if regressor.constant_words else []),
        *gains(settings),
        *RESET,
    ]


def warm_start(theta: ArrayLike, settings: EstimatorSettings, front: FrontEnd) -> Patch:
    """Start all the estimators again from `theta`, in mm, s and N. Later resets return to it."""
    regressor = regressor_for(settings, front)
    return [
        *start_theta(checked_theta(theta, len(regressor.names)) / regressor.theta_per_raw),
        (at.RESEED_SAMPLES, [0]),
        (at.REST_FLOOR_BITS, [WARM_FLOOR_BITS]),
        *RESET,
    ]


def checked_theta(theta: ArrayLike, terms: int) -> Floats:
    values = np.asarray(theta, dtype=np.float64)
    if values.shape != (terms,) or not np.isfinite(values).all():
        raise InputError(f"A start θ needs {terms} finite numbers, one for each term.")
    return values


def gains(settings: EstimatorSettings) -> Patch:
    values = settings.lms_gain, settings.projection_gain, settings.projection_alpha
    shift = input_shift(settings.forgetting_factor)
    return [
        (at.LMS_GAIN, [round(value * 2**14) for value in values]),
        (at.FORGETTING, [round((1 - settings.forgetting_factor) * 2 ** (16 + 2 * shift)), shift]),
        (at.RECOVERY_SAMPLES, [recovery_samples(settings)]),
    ]


def recovery_samples(settings: EstimatorSettings) -> int:
    """Enough fast forgetting, after a change, to leave e⁻⁸ of the past. λ = 1 asks for none."""
    detects_change = settings.kind.learns_model and settings.forgetting_factor < 1
    return (8 << SHORT_MEMORY_BITS) * detects_change


def smallest_ranges(term_peaks: Floats, force_peak: float) -> Patch:
    """A column's smallest peak is a quarter of its smallest range."""
    ranges = [round(math.log2(peak)) + 2 for peak in (*term_peaks, force_peak)]
    return [(at.SMALLEST_RANGES, ranges[:-1]), (at.SMALLEST_RANGES + at.FORCE_COLUMN, ranges[-1:])]


def start_theta(raw_theta: Floats) -> Patch:
    mantissas, exponents = np.frexp(raw_theta)
    words = [
        (round(mantissa * 2**22) << 8) + min(max(int(exponent) + at.EXPONENT_BIAS, 0), 255)
        for mantissa, exponent in zip(mantissas * (1 - 2**-24), exponents, strict=True)
    ]
    return [(at.START_THETA, words), (at.KEEPS_START, [int(raw_theta.any())])]


def input_shift(forgetting: float) -> int:
    """Enough that the factor's sums are those of at most 128 samples at full scale."""
    memory = 1 / max(1 - forgetting, 2.0**-19)
    return max(math.ceil(math.log2(memory / 128) / 2), 0)


def apply(patch: Patch, state: Int32s | MutableSequence[int]) -> None:
    for first, values in patch:
        for place, value in enumerate(values, first):
            state[place] = value

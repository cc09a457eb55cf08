"""The estimators in float64, compiled. They follow `mrdamper_core`'s rules, and share no code."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from mrdamper.arrays import Floats, Int32s

_FADE = 1 - 2.0**-11
_DIVERGED = 1e100
#: Whole counts are often exactly twice a peak, and rounding must not decide those ties.
_TWICE = 2 + 1e-7

# Places in `State.counters`, and rows of `State.theta`.
STARTED, WAS_MOVING, UNTIL_RESEED, RESEEDED, RESTARTS, UNTIL_RECOVERED = range(6)
_RLS, _LMS, _PROJECTION = range(3)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
_Function = TypeVar("_Function")
# Without reference counts, passing a tuple of arrays costs nothing.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_helper: Callable[[_Function], _Function] = numba.njit(**_OPTIONS)


class Settings(NamedTuple):
    """The floors are shares of each term's peak."""

    forgetting: float
    lms_gain: float
    projection_gain: float
    projection_alpha: float
    floor: float
    rest_floor: float
    reseed_samples: int
    keeps_start: bool
    recovery_samples: int


class State(NamedTuple):
    """`factor` is RLS's U, with D on its diagonal. The last of the peaks is the target's."""

    start: Floats
    smallest_peaks: Floats
    peaks: Floats
    reseed_peaks: Floats
    theta: Floats
    factor: Floats
    counters: Int32s
    residuals: Floats
    gains: Floats
    usual_error: Floats

    @classmethod
    def new(cls, start: Floats, smallest_peaks: Floats) -> "State":
        terms = len(start)
        return cls(
            start=start.copy(),
            smallest_peaks=smallest_peaks.copy(),
            peaks=smallest_peaks.copy(),
            reseed_peaks=np.zeros(terms),
            theta=np.tile(start, (3, 1)),
            factor=np.zeros((terms, terms)),
            counters=np.zeros(6, dtype=np.int32),
            residuals=np.zeros(terms),
            gains=np.zeros(terms),
            usual_error=np.zeros(1),
        )


@_compiled
def run_float(
    settings: Settings, state: State, rows: Floats, targets: Floats, moving: Int32s, frozen: bool
) -> Floats:
    """Each row's predictions by RLS, LMS and Projection."""
    predictions = np.empty((len(targets), 3))
    _run(settings, state, rows, targets, moving, frozen, predictions)
    return predictions


@_helper
def _run(
    settings: Settings,
    state: State,
    rows: Floats,
    targets: Floats,
    moving: Int32s,
    frozen: bool,
    predictions: Floats,
) -> None:
    for sample in range(len(targets)):
        phi, target, moves = rows[sample], targets[sample], moving[sample] != 0
        _autoscale(settings, state, phi, target, _FADE if moves and not frozen else 1.0)
        restarting = _follow_motion(settings, state, moves)
        predicted = predictions[sample]
        for estimator in range(3):
            predicted[estimator] = _dot(state.theta[estimator], phi)
        if frozen or restarting:
            continue
        floor = settings.floor if moves else settings.rest_floor
        _update_rls(state, phi, target - predicted[_RLS], settings.forgetting, floor)
        if state.counters[RESEEDED] or not settings.keeps_start:
            errors = target - predicted[_LMS], target - predicted[_PROJECTION]
            _update_lms_and_projection(settings, state, phi, errors)
        if moves:
            _count_down_to_reseed(state)
            _detect_change(settings, state, abs(target - predicted[_RLS]))


@_helper
def _autoscale(settings: Settings, state: State, phi: Floats, target: float, fade: float) -> None:
    state.peaks[-1] = max(state.peaks[-1] * fade, state.smallest_peaks[-1], abs(target))
    for j in range(len(phi)):
        size = abs(phi[j])
        state.peaks[j] = max(state.peaks[j] * fade, state.smallest_peaks[j], size)
        if size > _TWICE * state.reseed_peaks[j]:
            _request_reseed(settings, state)


@_helper
def _request_reseed(settings: Settings, state: State) -> None:
    if not state.counters[UNTIL_RESEED]:
        state.counters[UNTIL_RESEED] = settings.reseed_samples


@_helper
def _detect_change(settings: Settings, state: State, error: float) -> None:
    peak, usual = state.peaks[-1], state.usual_error[0]
    if error > min(max(16 * usual, peak / 8), peak / 2):
        state.counters[UNTIL_RECOVERED] = settings.recovery_samples
    state.usual_error[0] += (error - usual) / 128
    if state.counters[UNTIL_RECOVERED]:
        state.counters[UNTIL_RECOVERED] -= 1
        for i in range(len(state.start)):
            state.factor[i, i] *= 31 / 32
            state.peaks[i] *= 127 / 128
        if not state.counters[UNTIL_RECOVERED]:
            _request_reseed(settings, state)


@_helper
def _follow_motion(settings: Settings, state: State, moves: bool) -> bool:
    """Returns whether the estimators start afresh."""
    counters = state.counters
    sets_off = moves and not counters[WAS_MOVING]
    afresh = bool(not counters[STARTED] or (sets_off and not counters[RESEEDED]))
    if afresh:
        counters[STARTED] = 1
        counters[RESEEDED] = not settings.reseed_samples
        state.usual_error[0] = 0.0
        for i in range(len(state.start)):
            for estimator in range(3):
                state.theta[estimator, i] = state.start[i]
            for j in range(i + 1, len(state.start)):
                state.factor[i, j] = 0.0
            state.factor[i, i] = (settings.rest_floor * state.peaks[i]) ** 2
    if sets_off or afresh:
        counters[UNTIL_RESEED] = settings.reseed_samples
        counters[UNTIL_RECOVERED] = 0 if afresh else settings.recovery_samples
    counters[WAS_MOVING] = moves
    return afresh


@_helper
def _count_down_to_reseed(state: State) -> None:
    if state.counters[UNTIL_RESEED]:
        state.counters[UNTIL_RESEED] -= 1
        if state.counters[UNTIL_RESEED] == 0:
            state.counters[RESEEDED] = 1
            for j in range(len(state.start)):
                state.reseed_peaks[j] = state.peaks[j]
                state.theta[_LMS, j] = state.theta[_PROJECTION, j] = state.theta[_RLS, j]


@_helper
def _update_lms_and_projection(
    settings: Settings, state: State, phi: Floats, errors: tuple[float, float]
) -> None:
    direction, norm = state.gains, 0.0
    for j in range(len(phi)):
        direction[j] = phi[j] / (2 * state.peaks[j]) ** 2
        norm += phi[j] * direction[j]
    lms_step = settings.lms_gain * errors[0]
    projection_step = settings.projection_gain * errors[1] / (settings.projection_alpha + norm)
    for j in range(len(phi)):
        state.theta[_LMS, j] += lms_step * direction[j]
        state.theta[_PROJECTION, j] += projection_step * direction[j]
    if not abs(lms_step) < _DIVERGED:  # Only LMS can diverge, at a gain above 8 / terms.
        state.counters[RESTARTS] += 1
        for j in range(len(phi)):
            state.theta[_LMS, j] = state.start[j]


@_helper
def _update_rls(state: State, phi: Floats, error: float, forgetting: float, floor: float) -> None:
    factor, theta = state.factor, state.theta[_RLS]
    residuals, gains, terms = state.residuals, state.gains, len(phi)
    weight = 1.0
    for j in range(terms):
        residuals[j] = phi[j]
    for i in range(terms):
        pivot = residuals[i]
        kept = max(forgetting * factor[i, i], (floor * state.peaks[i]) ** 2)
        factor[i, i] = kept + weight * pivot * pivot
        share = weight / factor[i, i]
        gain = gains[i] = share * pivot
        weight = share * kept
        for j in range(np.uint64(i + 1), np.uint64(terms)):
            residuals[j] -= factor[i, j] * pivot
            factor[i, j] += gain * residuals[j]
    for i in range(terms - 1, -1, -1):
        gain = gains[i]
        for j in range(np.uint64(i + 1), np.uint64(terms)):
            gain -= factor[i, j] * gains[j]
        gains[i] = gain
        theta[i] += gain * error


@_helper
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@_compiled
def detect_motion(displacement: Floats, band: float, rest_samples: int, state: Floats) -> Int32s:
    """Non-zero until a second after the last travel beyond `band`. `state` is carried on."""
    anchor, until_rest = state[0], int(state[1])
    moving = np.empty(len(displacement), dtype=np.int32)
    for sample in range(len(displacement)):
        if np.isnan(anchor):
            anchor = displacement[sample]
        if abs(displacement[sample] - anchor) > band:
            anchor, until_rest = displacement[sample], rest_samples
        elif until_rest:
            until_rest -= 1
        moving[sample] = until_rest
    state[0], state[1] = anchor, until_rest
    return moving

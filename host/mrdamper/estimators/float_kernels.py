"""The estimators in float64. They follow `mrdamper_core`'s rules, and share no code.

The toolchain compiles them, so arrays are flat: a matrix is its rows, one after another.
"""

from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.arrays import Int32s as Words

_FADE = 1 - 2.0**-11
_DIVERGED = 1e100
#: Whole counts are often exactly twice a peak, and rounding must not decide those ties.
_TWICE = 2 + 1e-7

# Places in `State.counters`.
STARTED, WAS_MOVING, UNTIL_RESEED, RESEEDED, RESTARTS, UNTIL_RECOVERED = range(6)


class Settings(NamedTuple):
    """The floors are shares of each term's peak."""

    forgetting: float
    lms_gain: float
    projection_gain: float
    projection_alpha: float
    floor: float
    rest_floor: float
    reseed_samples: int
    keeps_start: int
    recovery_samples: int


class State(NamedTuple):
    """`factor` is RLS's U, with D on its diagonal. The last of the peaks is the target's."""

    terms: int
    start: Floats
    smallest_peaks: Floats
    peaks: Floats
    reseed_peaks: Floats
    rls: Floats
    lms: Floats
    projection: Floats
    factor: Floats
    counters: Words
    phi: Floats
    gains: Floats
    usual_error: Floats

    @classmethod
    def new(cls, start: Floats, smallest_peaks: Floats) -> "State":
        terms = len(start)
        return cls(
            terms=terms,
            start=start.copy(),
            smallest_peaks=smallest_peaks.copy(),
            peaks=smallest_peaks.copy(),
            reseed_peaks=np.zeros(terms),
            rls=start.copy(),
            lms=start.copy(),
            projection=start.copy(),
            factor=np.zeros(terms * terms),
            counters=np.zeros(6, dtype=np.int32),
            phi=np.zeros(terms),
            gains=np.zeros(terms),
            usual_error=np.zeros(1),
        )


def run_float(
    settings: Settings,
    state: State,
    samples: int,
    rows: Floats,
    targets: Floats,
    moving: Words,
    frozen: int,
    predictions: Floats,
) -> None:
    """Fills each row of `predictions` with those of RLS, LMS and Projection."""
    for sample in range(samples):
        for j in range(state.terms):
            state.phi[j] = rows[sample * state.terms + j]
        target = targets[sample]
        moves = moving[sample] != 0
        _autoscale(settings, state, target, _FADE if moves and not frozen else 1.0)
        restarting = _follow_motion(settings, state, moves)
        by_rls = predictions[3 * sample] = _predict(state, state.rls)
        by_lms = predictions[3 * sample + 1] = _predict(state, state.lms)
        by_projection = predictions[3 * sample + 2] = _predict(state, state.projection)
        if frozen or restarting:
            continue
        if state.counters[RESEEDED] or not settings.keeps_start:
            _update_lms_and_projection(settings, state, target - by_lms, target - by_projection)
        floor = settings.floor if moves else settings.rest_floor
        _update_rls(state, target - by_rls, settings.forgetting, floor)
        if moves:
            _count_down_to_reseed(state)
            _detect_change(settings, state, abs(target - by_rls))


def _autoscale(settings: Settings, state: State, target: float, fade: float) -> None:
    last = state.terms
    state.peaks[last] = max(state.peaks[last] * fade, state.smallest_peaks[last], abs(target))
    for j in range(state.terms):
        size = abs(state.phi[j])
        state.peaks[j] = max(state.peaks[j] * fade, state.smallest_peaks[j], size)
        if size > _TWICE * state.reseed_peaks[j]:
            _request_reseed(settings, state)


def _request_reseed(settings: Settings, state: State) -> None:
    if not state.counters[UNTIL_RESEED]:
        state.counters[UNTIL_RESEED] = settings.reseed_samples


def _detect_change(settings: Settings, state: State, error: float) -> None:
    peak = state.peaks[state.terms]
    usual = state.usual_error[0]
    if error > min(max(16 * usual, peak / 8), peak / 2):
        state.counters[UNTIL_RECOVERED] = settings.recovery_samples
    state.usual_error[0] += (error - usual) / 128
    if state.counters[UNTIL_RECOVERED]:
        state.counters[UNTIL_RECOVERED] -= 1
        for i in range(state.terms):
            state.factor[i * state.terms + i] *= 31 / 32
            state.peaks[i] *= 127 / 128
        if not state.counters[UNTIL_RECOVERED]:
            _request_reseed(settings, state)


def _follow_motion(settings: Settings, state: State, moves: int) -> int:
    """Returns whether the estimators start afresh."""
    counters = state.counters
    sets_off = moves and not counters[WAS_MOVING]
    afresh = not counters[STARTED] or (sets_off and not counters[RESEEDED])
    if afresh:
        counters[STARTED] = 1
        counters[RESEEDED] = not settings.reseed_samples
        state.usual_error[0] = 0.0
        for i in range(state.terms):
            state.rls[i] = state.lms[i] = state.projection[i] = state.start[i]
            row = i * state.terms
            for j in range(i + 1, state.terms):
                state.factor[row + j] = 0.0
            state.factor[row + i] = (settings.rest_floor * state.peaks[i]) ** 2
    if sets_off or afresh:
        counters[UNTIL_RESEED] = settings.reseed_samples
        counters[UNTIL_RECOVERED] = 0 if afresh else settings.recovery_samples
    counters[WAS_MOVING] = moves
    return afresh


def _count_down_to_reseed(state: State) -> None:
    if state.counters[UNTIL_RESEED]:
        state.counters[UNTIL_RESEED] -= 1
        if state.counters[UNTIL_RESEED] == 0:
            state.counters[RESEEDED] = 1
            for j in range(state.terms):
                state.reseed_peaks[j] = state.peaks[j]
                state.lms[j] = state.projection[j] = state.rls[j]


def _update_lms_and_projection(
    settings: Settings, state: State, lms_error: float, projection_error: float
) -> None:
    direction = state.gains
    norm = 0.0
    for j in range(state.terms):
        direction[j] = state.phi[j] / (2 * state.peaks[j]) ** 2
        norm += state.phi[j] * direction[j]
    lms_step = settings.lms_gain * lms_error
    projection_step = (
        settings.projection_gain * projection_error / (settings.projection_alpha + norm)
    )
    for j in range(state.terms):
        state.lms[j] += lms_step * direction[j]
        state.projection[j] += projection_step * direction[j]
    if not abs(lms_step) < _DIVERGED:  # Only LMS can diverge, at a gain above 8 / terms.
        state.counters[RESTARTS] += 1
        for j in range(state.terms):
            state.lms[j] = state.start[j]


def _update_rls(state: State, error: float, forgetting: float, floor: float) -> None:
    """φ is used up: it is rotated into the factor."""
    factor = state.factor
    weight = 1.0
    for i in range(state.terms):
        row = i * state.terms
        pivot = state.phi[i]
        kept = max(forgetting * factor[row + i], (floor * state.peaks[i]) ** 2)
        factor[row + i] = kept + weight * pivot * pivot
        share = weight / factor[row + i]
        gain = state.gains[i] = share * pivot
        weight = share * kept
        for j in range(i + 1, state.terms):
            state.phi[j] -= factor[row + j] * pivot
            factor[row + j] += gain * state.phi[j]
    for i in range(state.terms - 1, -1, -1):
        gain = state.gains[i]
        for j in range(i + 1, state.terms):
            gain -= factor[i * state.terms + j] * state.gains[j]
        state.gains[i] = gain
        state.rls[i] += gain * error


def _predict(state: State, theta: Floats) -> float:
    total = 0.0
    for j in range(state.terms):
        total += theta[j] * state.phi[j]
    return total


def follow_travel(
    samples: int, displacement: Floats, band: float, rest_samples: int, state: Floats, moving: Words
) -> None:
    """`state` is the anchor, NaN at first, and the samples until rest."""
    for sample in range(samples):
        if state[0] != state[0]:
            state[0] = displacement[sample]
        if abs(displacement[sample] - state[0]) > band:
            state[0] = displacement[sample]
            state[1] = rest_samples
        elif state[1]:
            state[1] -= 1
        moving[sample] = state[1] > 0

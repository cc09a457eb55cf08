"""The estimators in float64, compiled. They follow `mrdamper_core`'s rules, and share no code."""

from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from mrdamper.arrays import Floats, Int32s

_FADE = 1 - 2.0**-11
_DIVERGED = 1e100
#: Whole counts are often exactly twice a peak, and rounding must not decide those ties.
_TWICE = 2 + 1e-7

# Places in `Memory.counters`, and rows of `Memory.theta`.
STARTED, WAS_MOVING, UNTIL_RESEED, RESEEDED, RESTARTS, UNTIL_RECOVERED = range(6)
_RLS, _LMS, _PROJECTION = range(3)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
# Without reference counts, passing a tuple of arrays costs nothing.
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
_Function = TypeVar("_Function")


def _helper(function: _Function) -> _Function:
    compiled: _Function = numba.njit(nogil=True, error_model="numpy", **_UNCOUNTED)(function)
    return compiled


class Rules(NamedTuple):
    """The floors are shares of each term's peak."""

    forgetting: float
    lms_gain: float
    projection_gain: float
    projection_alpha: float
    floor: float
    rest_floor: float
    handover_samples: int
    keeps_start: bool
    surprise_samples: int


class Memory(NamedTuple):
    """`factor` is RLS's U, with D on its diagonal. The last of the peaks is the target's."""

    start: Floats
    smallest_peaks: Floats
    peaks: Floats
    handover_peaks: Floats
    theta: Floats
    factor: Floats
    counters: Int32s
    residuals: Floats
    gains: Floats
    usual_error: Floats

    @classmethod
    def new(cls, start: Floats, smallest_peaks: Floats) -> "Memory":
        terms = len(start)
        return cls(
            start=start.copy(),
            smallest_peaks=smallest_peaks.copy(),
            peaks=smallest_peaks.copy(),
            handover_peaks=np.zeros(terms),
            theta=np.tile(start, (3, 1)),
            factor=np.zeros((terms, terms)),
            counters=np.zeros(6, dtype=np.int32),
            residuals=np.zeros(terms),
            gains=np.zeros(terms),
            usual_error=np.zeros(1),
        )


@_compiled
def run_float(
    rules: Rules, memory: Memory, rows: Floats, targets: Floats, moving: Int32s, frozen: bool
) -> Floats:
    """Each row's predictions by RLS, LMS and Projection."""
    predictions = np.empty((len(targets), 3))
    _run(rules, memory, rows, targets, moving, frozen, predictions)
    return predictions


@_helper
def _run(
    rules: Rules,
    memory: Memory,
    rows: Floats,
    targets: Floats,
    moving: Int32s,
    frozen: bool,
    predictions: Floats,
) -> None:
    for sample in range(len(targets)):
        phi, target, moves = rows[sample], targets[sample], moving[sample] != 0
        _follow_peaks(rules, memory, phi, target, _FADE if moves and not frozen else 1.0)
        restarting = _follow_motion(rules, memory, moves)
        predicted = predictions[sample]
        for estimator in range(3):
            predicted[estimator] = _dot(memory.theta[estimator], phi)
        if frozen or restarting:
            continue
        floor = rules.floor if moves else rules.rest_floor
        _update_rls(memory, phi, target - predicted[_RLS], rules.forgetting, floor)
        if memory.counters[RESEEDED] or not rules.keeps_start:
            errors = target - predicted[_LMS], target - predicted[_PROJECTION]
            _update_lms_and_projection(rules, memory, phi, errors)
        if moves:
            _count_down_to_handover(memory)
            _watch_for_surprise(rules, memory, abs(target - predicted[_RLS]))


@_helper
def _follow_peaks(rules: Rules, memory: Memory, phi: Floats, target: float, fade: float) -> None:
    memory.peaks[-1] = max(memory.peaks[-1] * fade, memory.smallest_peaks[-1], abs(target))
    for j in range(len(phi)):
        size = abs(phi[j])
        memory.peaks[j] = max(memory.peaks[j] * fade, memory.smallest_peaks[j], size)
        if size > _TWICE * memory.handover_peaks[j]:
            _ask_for_handover(rules, memory)


@_helper
def _ask_for_handover(rules: Rules, memory: Memory) -> None:
    if not memory.counters[UNTIL_RESEED]:
        memory.counters[UNTIL_RESEED] = rules.handover_samples


@_helper
def _watch_for_surprise(rules: Rules, memory: Memory, error: float) -> None:
    peak, usual = memory.peaks[-1], memory.usual_error[0]
    if error > min(max(16 * usual, peak / 8), peak / 2):
        memory.counters[UNTIL_RECOVERED] = rules.surprise_samples
    memory.usual_error[0] += (error - usual) / 128
    if memory.counters[UNTIL_RECOVERED]:
        memory.counters[UNTIL_RECOVERED] -= 1
        for i in range(len(memory.start)):
            memory.factor[i, i] *= 31 / 32
            memory.peaks[i] *= 127 / 128
        if not memory.counters[UNTIL_RECOVERED]:
            _ask_for_handover(rules, memory)


@_helper
def _follow_motion(rules: Rules, memory: Memory, moves: bool) -> bool:
    """Returns whether the estimators start afresh."""
    counters = memory.counters
    sets_off = moves and not counters[WAS_MOVING]
    afresh = bool(not counters[STARTED] or (sets_off and not counters[RESEEDED]))
    if afresh:
        counters[STARTED] = 1
        counters[RESEEDED] = not rules.handover_samples
        memory.usual_error[0] = 0.0
        for i in range(len(memory.start)):
            for estimator in range(3):
                memory.theta[estimator, i] = memory.start[i]
            for j in range(i + 1, len(memory.start)):
                memory.factor[i, j] = 0.0
            memory.factor[i, i] = (rules.rest_floor * memory.peaks[i]) ** 2
    if sets_off or afresh:
        counters[UNTIL_RESEED] = rules.handover_samples
        counters[UNTIL_RECOVERED] = 0 if afresh else rules.surprise_samples
    counters[WAS_MOVING] = moves
    return afresh


@_helper
def _count_down_to_handover(memory: Memory) -> None:
    if memory.counters[UNTIL_RESEED]:
        memory.counters[UNTIL_RESEED] -= 1
        if memory.counters[UNTIL_RESEED] == 0:
            memory.counters[RESEEDED] = 1
            for j in range(len(memory.start)):
                memory.handover_peaks[j] = memory.peaks[j]
                memory.theta[_LMS, j] = memory.theta[_PROJECTION, j] = memory.theta[_RLS, j]


@_helper
def _update_lms_and_projection(
    rules: Rules, memory: Memory, phi: Floats, errors: tuple[float, float]
) -> None:
    direction, norm = memory.gains, 0.0
    for j in range(len(phi)):
        direction[j] = phi[j] / (2 * memory.peaks[j]) ** 2
        norm += phi[j] * direction[j]
    lms_step = rules.lms_gain * errors[0]
    projection_step = rules.projection_gain * errors[1] / (rules.projection_alpha + norm)
    for j in range(len(phi)):
        memory.theta[_LMS, j] += lms_step * direction[j]
        memory.theta[_PROJECTION, j] += projection_step * direction[j]
    if not abs(lms_step) < _DIVERGED:  # Only LMS can diverge, at a gain above 8 / terms.
        memory.counters[RESTARTS] += 1
        for j in range(len(phi)):
            memory.theta[_LMS, j] = memory.start[j]


@_helper
def _update_rls(memory: Memory, phi: Floats, error: float, forgetting: float, floor: float) -> None:
    factor, theta = memory.factor, memory.theta[_RLS]
    residuals, gains, terms = memory.residuals, memory.gains, len(phi)
    weight = 1.0
    for j in range(terms):
        residuals[j] = phi[j]
    for i in range(terms):
        pivot = residuals[i]
        kept = max(forgetting * factor[i, i], (floor * memory.peaks[i]) ** 2)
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
def detect_motion(displacement: Floats, band: float, rest_samples: int, memory: Floats) -> Int32s:
    """Non-zero until a second after the last travel beyond `band`. `memory` carries the state."""
    anchor, until_rest = memory[0], int(memory[1])
    moving = np.empty(len(displacement), dtype=np.int32)
    for sample in range(len(displacement)):
        if np.isnan(anchor):
            anchor = displacement[sample]
        if abs(displacement[sample] - anchor) > band:
            anchor, until_rest = displacement[sample], rest_samples
        elif until_rest:
            until_rest -= 1
        moving[sample] = until_rest
    memory[0], memory[1] = anchor, until_rest
    return moving

"""The estimators in float64, compiled. They follow `mrdamper_core`'s rules, and share no code."""

import numba
import numpy as np

from mrdamper.arrays import Floats, Int32s

_FADE = 1 - 2.0**-11

# Places in `counters`.
STARTED, WAS_MOVING, UNTIL_HANDOVER, HANDED_OVER, RESTARTS = range(5)


@numba.njit(cache=True, nogil=True)
def run_float(
    regressors: Floats,
    targets: Floats,
    moving: Int32s,
    gains: tuple[float, float, float, float],
    floors: Floats,
    rest_factor: float,
    handover_samples: int,
    frozen: bool,
    smallest_peaks: Floats,
    start: Floats,
    peaks: Floats,
    handover_peaks: Floats,
    theta: Floats,
    factors: Floats,
    counters: Int32s,
    long_forgetting: float,
    predictions: Floats,
) -> None:
    """`theta` has a row for RLS, LMS, Projection and the long RLS; each factor is U with D on its diagonal."""
    forgetting, lms_gain, projection_gain, alpha = gains
    terms = len(peaks)
    work = np.empty((2, terms))
    for sample in range(len(targets)):
        phi = regressors[sample]
        fading = moving[sample] != 0 and not frozen
        norm = 0.0
        for j in range(terms):
            peaks[j] = max(peaks[j] * (_FADE if fading else 1.0), smallest_peaks[j], abs(phi[j]))
            norm += (phi[j] / (2 * peaks[j])) ** 2
            if abs(phi[j]) > 2 * handover_peaks[j] and not counters[UNTIL_HANDOVER]:
                counters[UNTIL_HANDOVER] = handover_samples
        if not counters[STARTED] or (moving[sample] and not counters[WAS_MOVING] and not counters[HANDED_OVER]):
            counters[STARTED] = 1
            counters[HANDED_OVER] = not handover_samples
            factors[:] = 0
            for j in range(terms):
                theta[:, j] = start[j]
                factors[0, j, j] = (rest_factor * floors[0] * peaks[j]) ** 2
                factors[1, j, j] = (rest_factor * floors[1] * peaks[j]) ** 2
        if moving[sample] and not counters[WAS_MOVING]:
            counters[UNTIL_HANDOVER] = handover_samples
        counters[WAS_MOVING] = moving[sample] != 0
        for estimator in range(3):
            predictions[sample, estimator] = _dot(theta[estimator], phi)
        if frozen:
            continue
        floor = floors[0] * (1.0 if moving[sample] else rest_factor)
        _update_rls(theta[0], factors[0], phi, targets[sample], forgetting, floor, peaks, work)
        lms_step = lms_gain * (targets[sample] - predictions[sample, 1])
        projection_step = (
            projection_gain * (targets[sample] - predictions[sample, 2]) / (alpha + norm)
        )
        for j in range(terms if counters[HANDED_OVER] else 0):
            direction = phi[j] / (2 * peaks[j]) ** 2
            theta[1, j] += lms_step * direction
            theta[2, j] += projection_step * direction
        if not abs(lms_step) < 1e100:  # Only LMS can diverge, at a gain above 8 / terms.
            counters[RESTARTS] += 1
            for j in range(terms):
                theta[1, j] = start[j]
        if moving[sample] and long_forgetting:
            _update_rls(
                theta[3], factors[1], phi, targets[sample], long_forgetting, floors[1], peaks, work
            )
        if moving[sample] and counters[UNTIL_HANDOVER]:
            counters[UNTIL_HANDOVER] -= 1
            if counters[UNTIL_HANDOVER] == 0:
                counters[HANDED_OVER] = 1
                for j in range(terms):
                    handover_peaks[j] = peaks[j]
                    theta[1, j] = theta[2, j] = theta[0, j]


@numba.njit(cache=True, nogil=True)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _update_rls(
    theta: Floats,
    factor: Floats,
    phi: Floats,
    target: float,
    forgetting: float,
    floor: float,
    peaks: Floats,
    work: Floats,
) -> None:
    terms = len(theta)
    error = target - _dot(theta, phi)
    weight = 1.0
    for j in range(terms):
        work[0, j] = phi[j]
    for i in range(terms):
        pivot = work[0, i]
        kept = max(forgetting * factor[i, i], (floor * peaks[i]) ** 2)
        factor[i, i] = kept + weight * pivot * pivot
        gain = work[1, i] = weight * pivot / factor[i, i]
        weight *= kept / factor[i, i]
        for j in range(i + 1, terms):
            work[0, j] -= factor[i, j] * pivot
            factor[i, j] += gain * work[0, j]
    for i in range(terms - 1, -1, -1):
        for j in range(i + 1, terms):
            work[1, i] -= factor[i, j] * work[1, j]
        theta[i] += work[1, i] * error


@numba.njit(cache=True, nogil=True)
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

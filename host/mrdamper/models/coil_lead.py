"""The drive that makes up for the coil's lag, where the future of the wanted force is known.

The coil can move only so far in a sample. Dynamic programming over its one state, from the end of
the record back, finds where it should be at each sample for the least squared error in force. So
it sets off early for a step, and gives way where the force hardly depends on it. That takes the
force as a straight line in the coil's level, so it is repeated about the model's true force.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.drive import COIL_LAGS, drive_law
from mrdamper.models.simulator import Simulator
from mrdamper.toolchain.jit import njit

_COIL_POINTS, _DRIVE_POINTS = 201, 9
_MOST_ROUNDS = 12
#: A round must take this share off the squared error for another to follow.
_LEAST_GAIN = 0.01
#: Where the drive has less than this share of its usual effect, a round leaves the coil alone.
_SLIGHT_AUTHORITY = 0.1


def leading_drive(
    model: DamperModel,
    miss_n: Callable[[Floats], Floats],
    drive: Floats,
    limits: Interval,
    dt_s: float,
) -> Floats:
    """An improvement on `drive`, or itself. `miss_n` gives a drive's force less the wanted one."""
    coils, drives = np.linspace(*limits, _COIL_POINTS), np.linspace(*limits, _DRIVE_POINTS)
    p: Any = SimpleNamespace(**model.parameters)
    levels = np.array([drive_law(p, coil / p.full_drive) for coil in coils])
    shares = (levels - levels[0]) / (levels[-1] - levels[0])
    authority_n = miss_n(np.full(len(drive), limits[1])) - miss_n(np.full(len(drive), limits[0]))
    weights = authority_n**2 + _SLIGHT_AUTHORITY**2 * np.mean(authority_n**2) + 1e-30
    # The compiled loops take a drive or a coil as its place among `coils`.
    places = (_COIL_POINTS - 1) / (limits[1] - limits[0])
    moves = (_coil_after(model, coils, drives, dt_s) - limits[0]) * places
    missed_n = miss_n(drive)
    for _ in range(_MOST_ROUNDS):
        path = _coil_path((drive - limits[0]) * places, moves)
        best_shares = np.interp(path, np.arange(_COIL_POINTS), shares)
        best_shares -= missed_n * authority_n / weights
        held = _steering(_best_path(best_shares, weights, shares, moves), moves)
        aimed = np.clip(limits[0] + _at_samples(held, model, dt_s) / places, *limits)
        trials = [drive + step * (aimed - drive) for step in (1.0, 0.5, 0.2)]
        trial, trial_n = min(((u, miss_n(u)) for u in trials), key=lambda it: it[1] @ it[1])
        before, after = missed_n @ missed_n, trial_n @ trial_n
        if after < before:
            drive, missed_n = trial, trial_n
        if after >= (1 - _LEAST_GAIN) * before:
            break
    return drive


def _at_samples(held: Floats, model: DamperModel, dt_s: float) -> Floats:
    """A model's drive ramps between samples, so each is the mean of the two steps that meet there.

    But the first sets the coil, and a coil that is faster than a sample follows the drive at once.
    """
    ahead = min(max(model.parameters[name] for name in COIL_LAGS) / dt_s, 0.5)
    return np.append(held[0], (held + ahead * np.diff(held, append=held[-1]))[1:])


def _coil_after(model: DamperModel, coils: Floats, drives: Floats, dt_s: float) -> Floats:
    """One sample after each of `coils`, under each of `drives`: read off the model's own step."""
    damper, full = Simulator(model), model.parameters["full_drive"]
    started, coil, last_u = map(model.equations.states.index, ("started", "coil", "last_u"))
    after = np.empty((len(coils), len(drives)))
    for row, column in np.ndindex(after.shape):
        drive = float(drives[column])
        damper.reset()
        damper.state[[started, coil, last_u]] = 1.0, coils[row] / full, drive / full
        damper.kernel(damper.parameters.ctypes, damper.state.ctypes, 0.0, 0.0, drive, dt_s)
        after[row, column] = damper.state[coil] * full
    return after


@njit(nogil=True)
def _best_path(best_shares: Floats, weights: Floats, shares: Floats, moves: Floats) -> Floats:
    """For each sample, the coil from which the squared error still to come is least."""
    points = len(shares)
    aims, to_come, before = np.empty(len(weights)), np.zeros(points), np.zeros(points)
    aim = 0.0
    for at in range(len(weights) - 1, -1, -1):
        best = 0
        for coil in range(points):
            reached = min(max(aim, moves[coil, 0]), moves[coil, -1])
            miss = shares[coil] - best_shares[at]
            before[coil] = weights[at] * miss * miss + _between(to_come, reached)
            if before[coil] < before[best]:
                best = coil
        aim = float(best)
        if 0 < best < points - 1:
            left, right = before[best - 1] - before[best], before[best + 1] - before[best]
            aim += 0.5 * (left - right) / (left + right)
        aims[at] = aim
        for coil in range(points):
            to_come[coil] = before[coil] - before[best]
    return aims


@njit(nogil=True)
def _steering(aims: Floats, moves: Floats) -> Floats:
    """The drive to hold up to each sample, which brings the coil as near its aim as it can get."""
    held, coil = aims.copy(), aims[0]
    last = moves.shape[1] - 1
    for at in range(1, len(aims)):
        drive, low = 0, _between(moves[:, 0], coil)
        high = _between(moves[:, 1], coil)
        while high < aims[at] and drive + 1 < last:
            drive += 1
            low, high = high, _between(moves[:, drive + 1], coil)
        part = min(max((aims[at] - low) / max(high - low, 1e-300), 0.0), 1.0)
        held[at] = (drive + part) * (len(moves) - 1) / last
        coil = low + part * (high - low)
    return held


@njit(nogil=True)
def _coil_path(drive: Floats, moves: Floats) -> Floats:
    path, last = drive.copy(), moves.shape[1] - 1
    for at in range(1, len(drive)):
        place = 0.5 * (drive[at - 1] + drive[at]) * last / (len(moves) - 1)
        column = min(max(int(place), 0), last - 1)
        low = _between(moves[:, column], path[at - 1])
        path[at] = low + (place - column) * (_between(moves[:, column + 1], path[at - 1]) - low)
    return path


@njit()
def _between(table: Floats, place: float) -> float:
    below = min(max(int(place), 0), len(table) - 2)
    return float(table[below] + (place - below) * (table[below + 1] - table[below]))

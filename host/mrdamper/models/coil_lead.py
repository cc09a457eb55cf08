"""The drive that makes up for the coil's lag, where the future of the wanted force is known.

The coil can move only so far in a sample. Dynamic programming over its one state, from the end of
the record back, finds where it should be at each sample for the least squared error in force. So
it sets off early for a step, and gives way where the force hardly depends on it.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.compiling import njit
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.drive import COIL_LAGS, drive_law
from mrdamper.models.simulator import Simulator

_COIL_POINTS, _DRIVE_POINTS = 201, 9


def leading_drive(
    model: DamperModel,
    in_effect: Floats,
    miss_n: Floats,
    authority_n: Floats,
    limits: Interval,
    dt_s: float,
) -> Floats:
    """With no lag, `in_effect` misses the wanted force by `miss_n`.

    `authority_n` is what the highest drive adds at each sample to the force of the lowest.
    """
    coils, drives = np.linspace(*limits, _COIL_POINTS), np.linspace(*limits, _DRIVE_POINTS)
    p: Any = SimpleNamespace(**model.parameters)
    levels = np.array([drive_law(p, coil / p.full_drive) for coil in coils])
    shares = (levels - levels[0]) / (levels[-1] - levels[0])
    lowest_miss_n = miss_n - authority_n * np.interp(in_effect, coils, shares)
    # From here on, a drive or a coil is a place among `coils`.
    place = (_COIL_POINTS - 1) / (limits[1] - limits[0])
    moves = (_coil_after(model, coils, drives, dt_s) - limits[0]) * place
    aims = _best_path(lowest_miss_n, authority_n, shares, moves)
    lag = max(model.parameters[name] for name in COIL_LAGS) / dt_s
    held = _steering(aims, moves)
    # A model's drive ramps from one sample to the next, so each is the mean of the two steps that
    # meet there. A coil that is faster than a sample follows the drive at that instant.
    ahead = 0.5 * min(2 * lag, 1.0)
    drive = held + ahead * np.diff(held, append=held[-1])
    drive[0] = aims[0]
    return np.clip(limits[0] + drive / place, *limits)


def _coil_after(model: DamperModel, coils: Floats, drives: Floats, dt_s: float) -> Floats:
    """One sample after each of `coils`, under each of `drives`: read off the model's own step."""
    damper, full = Simulator(model), model.parameters["full_drive"]
    started, coil, last_u = map(model.equations.states.index, ("started", "coil", "last_u"))
    after = np.empty((len(coils), len(drives)))
    for row, column in np.ndindex(after.shape):
        damper.reset()
        damper.state[[started, coil, last_u]] = 1.0, coils[row] / full, drives[column] / full
        damper.kernel(damper.parameters.ctypes, damper.state.ctypes, 0, 0, drives[column], dt_s)
        after[row, column] = damper.state[coil] * full
    return after


@njit(nogil=True)
def _best_path(lowest_miss: Floats, authority: Floats, shares: Floats, moves: Floats) -> Floats:
    """For each sample, the coil from which the squared error still to come is least."""
    points = len(shares)
    aims, to_come, before = np.empty(len(authority)), np.zeros(points), np.zeros(points)
    aim = 0.0
    for at in range(len(authority) - 1, -1, -1):
        best = 0
        for coil in range(points):
            reached = min(max(aim, moves[coil, 0]), moves[coil, -1])
            miss = lowest_miss[at] + authority[at] * shares[coil]
            before[coil] = miss * miss + _between(to_come, reached)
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


@njit()
def _between(table: Floats, place: float) -> float:
    below = min(max(int(place), 0), len(table) - 2)
    return float(table[below] + (place - below) * (table[below + 1] - table[below]))

"""Finds end stops: a spring that joins in beyond some position, at either end of the stroke."""

import math

import numpy as np

from mrdamper.analysis.fitting.effects import with_filters
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.search import linearised, polish
from mrdamper.arrays import Floats
from mrdamper.models.damper import Interval
from mrdamper.records.scales import amplitude

NO_STOPS = (-math.inf, math.inf)

#: Where a stop may begin, as shares of the way from the centre of the motion to its end.
_ONSETS = np.linspace(0.4, 0.99, 60)
_MARGIN = 0.02
#: A stop's force must peak at this share of the damper's, and at so many times what is left over.
_LEAST_FORCE, _LEAST_CONTRAST = 0.1, 5
#: A spring that only hardens is not this many times stiffer than it is nearer the centre.
_LEAST_STIFFENING = 2
_EVEN_ROWS, _OUTER_ROWS = 3000, 300


def find_end_stops(problem: Problem, point: Floats) -> Interval:
    """The free stroke, from the reference position. `point` is a fit that knew of no stops."""
    samples = problem.samples
    x_mm = samples.inputs.position_mm[samples.scored]
    stops = _best_hinges(problem, point, x_mm, _LEAST_CONTRAST / 2)
    if stops == NO_STOPS:
        return stops
    # The stops have biased that fit. One made between them shows where they begin.
    between = problem.on(samples.times((stops[0] < x_mm) & (x_mm < stops[1])))
    stops = _best_hinges(problem, polish(between, point, 5e-3).point, x_mm, _LEAST_CONTRAST)
    if stops == NO_STOPS:
        return stops
    # A filter on the force can leave as much at each reversal.
    filtered, start = with_filters(problem, problem.values_at(point))
    left = _best_hinges(filtered, polish(filtered, start, 5e-3).point, x_mm, _LEAST_CONTRAST / 2)
    return NO_STOPS if left == NO_STOPS else stops


def _best_hinges(problem: Problem, point: Floats, x_mm: Floats, contrast: float) -> Interval:
    """Regresses the residual on a hinge at each end, while the model's parameters may move too."""
    order = np.argsort(x_mm)
    even = order[:: len(order) // _EVEN_ROWS + 1]
    rows = np.unique(np.r_[even, order[:_OUTER_ROWS], order[-_OUTER_ROWS:]])
    residual_n, slopes = linearised(problem, point)
    basis = np.linalg.qr(slopes[:, rows].T)[0]
    ends_mm = np.array([x_mm.min(), x_mm.max()])
    depths = np.maximum(x_mm[rows] / ends_mm[:, None, None] - _ONSETS[:, None], 0)
    hinges = depths * np.sign(ends_mm)[:, None, None]
    hinges -= hinges @ basis @ basis.T
    excess_n = basis @ (basis.T @ residual_n[rows]) - residual_n[rows]

    # Each pair of onsets is a least-squares problem in two stiffnesses.
    squares, pulls = np.sum(hinges**2, axis=2) + 1e-12, hinges @ excess_n
    a, b, c = squares[0, :, None], hinges[0] @ hinges[1].T, squares[1]
    rates_n = np.array([c * pulls[0, :, None] - b * pulls[1], a * pulls[1] - b * pulls[0, :, None]])
    rates_n /= np.maximum(a * c - b * b, 1e-300)
    gains = rates_n[0] * pulls[0, :, None] + rates_n[1] * pulls[1]
    best = np.unravel_index(np.argmax(gains), gains.shape)
    left_n = excess_n - sum(rates_n[end][best] * hinges[end, at] for end, at in enumerate(best))

    stops = list(NO_STOPS)
    is_free = depths[0, best[0]] + depths[1, best[1]] == 0
    if np.count_nonzero(is_free) < len(rows) / 10:
        return NO_STOPS
    force_n = problem.samples.measured_n[rows][is_free]
    stiffness_n_mm = _stiffness_n_mm(problem.values_at(point), float(np.ptp(ends_mm)) / 4)
    for end, at in enumerate(best):
        peak_n = rates_n[end][best] * (1 - _ONSETS[at])
        scatter_n = max(left_n.std(), left_n[depths[end, at] > 0].std() / 2)
        is_stiff = rates_n[end][best] > _LEAST_STIFFENING * stiffness_n_mm * abs(ends_mm[end])
        if is_stiff and peak_n > max(_LEAST_FORCE * amplitude(force_n), contrast * scatter_n):
            stops[end] = float((_ONSETS[at] - _MARGIN) * ends_mm[end])
    return stops[0], stops[1]


def _stiffness_n_mm(dahl: dict[str, float], travel_mm: float) -> float:
    """The slope of Dahl's loop, so far from where its force was zero."""
    unyielded = math.exp(-dahl["rho"] * travel_mm)
    return abs(dahl["stiffness"]) + dahl["yield_force"] * dahl["rho"] * unyielded

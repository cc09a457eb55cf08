"""Clipped-optimal control (Dyke, Spencer, Sain and Carlson, 1996), from stroke and force alone.

A Kalman filter follows the structure from the stroke, with the measured force as a known input and
the shaking as white noise. The wanted force is the linear-quadratic regulator's, on that estimate.
"""

import itertools
from dataclasses import replace

import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats
from mrdamper.control.law import MOST_STATES
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.state_space import StateSpace, first_order_hold
from mrdamper.structures.laws.ideal_loop import LinearLaw, growing_rates, ideal_loop
from mrdamper.structures.laws.weights import weighted_outputs, weights_of_forces, with_comfort
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.law_table import ClippedOptimal, LawTable
from mrdamper.structures.system.structure import Structure

#: A filter for perfect sensors has no solution, so it assumes at least this noise.
_LEAST_STROKE_NOISE_M, _LEAST_FORCE_NOISE_N = 1e-7, 0.01
#: A road's velocity is white above this. With a `shaking_rms` of 1, it is about class C at 20 m/s.
_ROAD_CORNER_HZ = 0.2

#: A law that is cut short, or blind to other dampers, may do better by trusting its stroke less, or
#: by pushing less. These multiples of the noise and of the force's weight are tried.
_NOISE_MULTIPLES = (1, 10, 100, 1e3, 1e4, 1e5)
_WEIGHT_MULTIPLES = (1, 4, 16, 64, 1e3, 1e5)


def optimal_filters(
    table: LawTable, structure: Structure, space: StateSpace, whole: StateSpace
) -> list[LinearLaw]:
    """One for each damper, designed on the modes of `space`, and stable on the `whole`."""
    weights, rate_hz = table.clipped_optimal, table.rate_hz
    assert weights
    weighted = weighted_outputs(weights, structure, space)
    force_weights = weights_of_forces(weights, structure, space)
    is_whole = space.states == whole.states
    if weights.comfort:
        space, weighted = with_comfort(space, weighted, weights.comfort)
    space = _with_corner(space, weights, structure)
    is_exact = space.states < MOST_STATES and len(structure.dampers) == 1
    tried = 1 if is_exact or not weights.refine else None
    places = range(len(structure.dampers))
    try:
        regulators = [
            _regulator(space, weighted, force_weights * m) for m in _WEIGHT_MULTIPLES[:tried]
        ]
        estimators = [
            [_filter(table, space, place, multiple) for place in places]
            for multiple in _NOISE_MULTIPLES[:tried]
        ]
    except ValueError:  # scipy's, when a Riccati equation has no stable solution
        regulators, estimators = [], []
    designs = []
    for gains, filters in itertools.product(regulators, estimators):
        laws = [LinearLaw(*filters[place], np.append(gains[place], 0)) for place in places]
        if space.states >= MOST_STATES:
            laws = _truncated(laws, space, rate_hz)
        covariance = _covariance(space, laws, rate_hz)
        if covariance is not None:
            kept = slice(weighted.shape[1])
            cost = np.trace(weighted @ covariance[kept, kept] @ weighted.T)
            cost += force_weights @ np.diag(covariance)[space.states : kept.stop]
            designs.append((cost, laws))
    for _, laws in sorted(designs, key=lambda design: design[0]):
        if is_whole or not len(growing_rates(whole, laws, rate_hz)):
            return laws
    raise InputError(
        "the design is unstable: some mode has no damping, and the damper can neither see nor "
        "reach it; or the weights are too far apart. Add damping, or weigh the force more."
    )


def _with_corner(space: StateSpace, weights: ClippedOptimal, structure: Structure) -> StateSpace:
    """Above the corner, the shaking's integral is white too: for the ground, its velocity.

    No regulator can follow that part, so the state is taken without it.
    """
    corner_hz = weights.shaking_corner_hz
    if corner_hz is None and structure.is_quarter_car and weights.force_weight is None:
        corner_hz = _ROAD_CORNER_HZ
    if corner_hz is None:
        return space
    above = space.a @ space.b[:, : space.inputs] / (2 * np.pi * corner_hz)
    return replace(space, b=np.hstack([above, space.b]), inputs=2 * space.inputs)


def _regulator(space: StateSpace, weighted: Floats, force_weights: Floats) -> Floats:
    """Each damper's force is its row times the state."""
    (c, d), b = np.hsplit(weighted, [space.states]), space.b[:, space.inputs :]
    r = np.diag(force_weights) + d.T @ d
    cost = linalg.solve_continuous_are(space.a, b, c.T @ c, r, s=c.T @ d)
    return -np.linalg.solve(r, b.T @ cost + d.T @ c)


def _filter(
    table: LawTable, space: StateSpace, place: int, noise_multiple: float
) -> tuple[Floats, Floats]:
    """The transition and inputs of the estimate, and of a state that keeps the last force."""
    assert table.clipped_optimal
    decay, early, late = first_order_hold(space.a, space.b, 1 / table.rate_hz)
    own, shaking = space.inputs + place, table.clipped_optimal.shaking_rms
    # Another damper's force is unknown here, and moves the structure about as the shaking does.
    effects = np.linalg.norm(space.b, axis=0)
    spreads = shaking * effects[: space.inputs].max() / effects
    spreads[: space.inputs] = shaking
    spreads[own] = max(table.force_noise_n, _LEAST_FORCE_NOISE_N)
    pushes = (early + late) * spreads
    # In units of the stroke's noise, whose variance is then 1.
    noise_mm = noise_multiple * MM_IN_M * max(table.stroke_noise_m, _LEAST_STROKE_NOISE_M)
    sense = space.stroke_mm[place, None, : space.states] / noise_mm
    covariance = linalg.solve_discrete_are(decay.T, sense.T, pushes @ pushes.T, np.eye(1))
    correction = covariance @ sense.T / (sense @ covariance @ sense.T + 1)
    kept = np.eye(space.states) - correction @ sense
    return (
        np.vstack([kept @ np.column_stack([decay, early[:, own]]), np.zeros(space.states + 1)]),
        np.vstack([np.column_stack([correction / noise_mm, kept @ late[:, own]]), [0, 1]]),
    )


def _covariance(space: StateSpace, laws: list[LinearLaw], rate_hz: float) -> Floats | None:
    """Of the ideal loop under white shaking. None unless it and each filter are stable."""
    loop, pushes = ideal_loop(space, laws, rate_hz)
    if any(np.abs(linalg.eigvals(a)).max() >= 1 for a in (loop, *(law.transition for law in laws))):
        return None
    return _gramian(loop, pushes)


def _truncated(filters: list[LinearLaw], space: StateSpace, rate_hz: float) -> list[LinearLaw]:
    """Balanced truncation to what the board runs, weighted as Enns (1984) does.

    Stroke and force are far from independent, so the states are ranked by how they move in the
    closed loop.
    """
    covariance = _covariance(space, filters, rate_hz)
    if covariance is None:
        return filters
    reduced, start = [], space.states + len(filters)
    for each in filters:
        own = slice(start, start := start + len(each.outputs))
        controllability = _square_root(covariance[own, own])
        observability = _square_root(_gramian(each.transition.T, each.outputs[:, None]))
        u, hankel_values, vt = np.linalg.svd(observability.T @ controllability)
        order = min(MOST_STATES, int(np.sum(hankel_values > 1e-6 * hankel_values[0])))
        # The projections onto the balanced states that are kept.
        left = (observability @ u[:, :order] / np.sqrt(hankel_values[:order])).T
        right = controllability @ vt[:order].T / np.sqrt(hankel_values[:order])
        reduced.append(
            LinearLaw(left @ each.transition @ right, left @ each.inputs, each.outputs @ right)
        )
    return reduced


def _gramian(transition: Floats, inputs: Floats) -> Floats:
    return np.asarray(linalg.solve_discrete_lyapunov(transition, inputs @ inputs.T, "bilinear"))


def _square_root(gramian: Floats) -> Floats:
    values, vectors = np.linalg.eigh(gramian)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))

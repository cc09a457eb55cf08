"""The linear loop in which every damper exerts just what its law asks for, with no delay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.state_space import StateSpace, first_order_hold

#: A damping ratio this far below 0 is within what any real damper adds with its coil off.
_LEAST_DAMPING_RATIO = -0.005


class LinearLaw(NamedTuple):
    """A `Law` with no friction, and of any size."""

    transition: Floats
    inputs: Floats
    outputs: Floats
    damping_n_s_mm: float = 0.0
    stiffness_n_mm: float = 0.0


def growing_rates(space: StateSpace, laws: Sequence[LinearLaw], rate_hz: float) -> Floats:
    """The loop's unstable poles, as complex rates in 1/s."""
    poles = linalg.eigvals(ideal_loop(space, laws, rate_hz)[0])
    rates = np.log(poles[np.abs(poles) > 1 + 1e-9]) * rate_hz
    return np.asarray(rates[rates.real > -_LEAST_DAMPING_RATIO * np.abs(rates)])


def ideal_loop(
    space: StateSpace, laws: Sequence[LinearLaw], rate_hz: float
) -> tuple[Floats, Floats]:
    """y′ = transition·y + inputs·loading, over one sample.

    y is the structure's state, then each damper's force, then each law's states.
    """
    decay, early, late = first_order_hold(space.a, space.b, 1 / rate_hz)
    states, loads = space.states, space.inputs
    z, forces = slice(states), slice(states, states + len(laws))
    # Each row is one equation: after·y′ = before·y + pushes·loading.
    before = linalg.block_diag(decay, np.zeros((len(laws),) * 2), *(w.transition for w in laws))
    after, pushes = np.eye(len(before)), np.zeros((len(before), loads))
    before[z, forces], after[z, forces] = early[:, loads:], -late[:, loads:]
    pushes[z] = (early + late)[:, :loads]
    own = slice(forces.stop, forces.stop)
    for place, law in enumerate(laws):
        force, own = states + place, slice(own.stop, own.stop + len(law.outputs))
        stroke, velocity = space.stroke_mm[place, z], space.velocity_mm_s[place, z]
        after[force, z] = -law.stiffness_n_mm * stroke - law.damping_n_s_mm * velocity
        after[force, own] = -law.outputs
        after[own, z] = -np.outer(law.inputs[:, 0], stroke)
        after[own, force] = -law.inputs[:, 1]
    return np.asarray(np.linalg.solve(after, before)), np.asarray(np.linalg.solve(after, pushes))

"""The linear part of a system, in its modes: ż = Az + Bw, with the dampers' forces among w."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.modes import lowest_modes
from mrdamper.structures.system.structure import Structure

MOST_MODES = 200

#: A shape with no mass is given just enough to have this circular frequency.
_HIGHEST_RAD_S = 1e6


@dataclass(frozen=True, eq=False, kw_only=True)
class StateSpace:
    """z is each mode's displacement times its frequency, then its velocity: the energy is ½|z|².

    w is the loading's `inputs`, then the force in N of one damper of each mounting. Each output
    is a matrix on z and w together. Accelerations are absolute.
    """

    a: Floats
    b: Floats
    inputs: int
    stroke_mm: Floats
    velocity_mm_s: Floats
    displacement_m: Floats
    velocity_m_s: Floats
    acceleration_m_s2: Floats

    @property
    def states(self) -> int:
        return len(self.a)


def state_space(structure: Structure, factors: Floats | None = None) -> StateSpace:
    if structure.modes > MOST_MODES:
        raise InputError(
            f"{structure.origin} keeps {structure.modes} modes, and up to {MOST_MODES} can be "
            "stepped in time. Lower `modes`."
        )
    strokes = np.reshape([d.stroke for d in structure.dampers], (-1, structure.mass.shape[0]))
    omegas, shapes, ratios = _modes(structure, structure.factors_or_ones(factors), strokes)
    damping = np.diag(2 * ratios * omegas)
    if structure.dashpots is not None:
        damping += shapes.T @ (structure.dashpots @ shapes)
    loads = structure.loads
    pushes = np.hstack([loads, -strokes.T * [damper.count for damper in structure.dampers]])
    modes, inputs = len(omegas), loads.shape[1]
    a = np.block([[np.zeros_like(damping), np.diag(omegas)], [-np.diag(omegas), -damping]])
    b = np.vstack([np.zeros((modes, pushes.shape[1])), shapes.T @ pushes])

    whole = np.eye(2 * modes, 2 * modes + b.shape[1])
    displacement, velocity = whole[:modes] / omegas[:, None], whole[modes:]
    rows = list(structure.points.values())
    acceleration = shapes[rows] @ np.hstack([a, b])[modes:]
    if structure.influence is not None:
        acceleration[:, 2 * modes] += structure.influence[rows]
    return StateSpace(
        a=a,
        b=b,
        inputs=inputs,
        stroke_mm=MM_IN_M * strokes @ shapes @ displacement,
        velocity_mm_s=MM_IN_M * strokes @ shapes @ velocity,
        displacement_m=shapes[rows] @ displacement,
        velocity_m_s=shapes[rows] @ velocity,
        acceleration_m_s2=acceleration,
    )


def first_order_hold(a: Floats, b: Floats, step_s: float) -> tuple[Floats, Floats, Floats]:
    """z′ = transition·z + early·w + late·w′, exactly, where w goes to w′ in a straight line."""
    states, inputs = b.shape
    joint = np.zeros((states + 2 * inputs,) * 2)
    joint[:states, : states + inputs] = np.hstack([a, b]) * step_s
    joint[states : states + inputs, states + inputs :] = np.eye(inputs)
    with np.errstate(all="ignore"):
        stepped = linalg.expm(joint)[:states]
    if not np.abs(stepped).max() < 1e30:
        raise InputError(
            "The masses, stiffnesses and damping are too far apart. Check their units."
        )
    transition, held, late = np.hsplit(stepped, [states, states + inputs])
    return transition, held - late, late


def _modes(structure: Structure, factors: Floats, strokes: Floats) -> tuple[Floats, Floats, Floats]:
    """Frequencies, shapes and damping ratios: of the modes that are kept, then of residual vectors.

    A damper pushes at two points, and bends the structure round them in a way that the lowest
    modes cannot. Without that flexibility, a brace would be rigid and the damper too effective.
    """
    omegas, shapes = lowest_modes(structure, factors, structure.modes)
    if not len(strokes) or structure.modes == len(shapes):
        return omegas, shapes, structure.damping
    stiffness = structure.stiffness_at(factors)
    static = splu(csc_array(stiffness)).solve(strokes.T)
    left = static - shapes @ (shapes.T @ strokes.T / omegas[:, None] ** 2)
    energies, mixes = np.linalg.eigh(left.T @ (stiffness @ left))
    kept = energies > 1e-9 * np.trace(strokes @ static)
    left = left @ mixes[:, kept] / np.sqrt(energies[kept])
    masses, mixes = np.linalg.eigh(left.T @ (structure.mass @ left))
    higher = 1 / np.sqrt(np.maximum(masses, _HIGHEST_RAD_S**-2))
    # Damping in proportion to stiffness, so that a shape with no mass does not ring.
    lag_s = max(structure.damping[-1] / omegas[-1], 1 / _HIGHEST_RAD_S)
    return (
        np.concatenate([omegas, higher]),
        np.hstack([shapes, left @ mixes * higher]),
        np.concatenate([structure.damping, np.minimum(lag_s * higher, 1)]),
    )

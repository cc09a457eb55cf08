"""The linear part of a system, in its modes: ż = Az + Bw, with the dampers' forces among w."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.modes import stacked_modes
from mrdamper.structures.system.structure import Structure

MOST_MODES = 200

#: A shape with no mass is given just enough to have this circular frequency.
_HIGHEST_RAD_S = 1e6
_MOST_COUPLINGS = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class StateSpace:
    """z is each mode's displacement times its frequency, then its velocity: the energy is ½|z|².

    w is the loading's `inputs`, then the force in N of one damper of each mounting. Each output
    is a matrix on z and w together. Accelerations are absolute. A structure that sways in no one
    direction has no row of `base_shear_n`. Several systems may be stacked along a first axis.
    """

    a: Floats
    b: Floats
    inputs: int
    stroke_mm: Floats
    velocity_mm_s: Floats
    displacement_m: Floats
    velocity_m_s: Floats
    acceleration_m_s2: Floats
    base_shear_n: Floats

    @property
    def states(self) -> int:
        return int(self.a.shape[-1])

    def of(self, place: int) -> "StateSpace":
        """One of a stack."""
        matrices = {key: value[place] for key, value in vars(self).items() if key != "inputs"}
        return StateSpace(inputs=self.inputs, **matrices)


def state_space(structure: Structure, factors: Floats | None = None) -> StateSpace:
    """With several rows of `factors`, a stack."""
    factors = structure.factors_or_ones(factors)
    if factors.ndim == 1:
        return state_space(structure, factors[None]).of(0)
    if structure.modes > MOST_MODES:
        raise InputError(
            f"{structure.origin} keeps {structure.modes} modes, and up to {MOST_MODES} can be "
            "stepped in time. Lower `modes`."
        )
    strokes = np.reshape([d.stroke for d in structure.dampers], (-1, structure.mass.shape[0]))
    omegas, shapes, ratios = _modes(structure, factors, strokes)
    to_modes, modes, loads = shapes.mT, omegas.shape[1], structure.loads
    pushes = np.hstack([loads, -strokes.T * [damper.count for damper in structure.dampers]])
    both = np.zeros((len(factors), 2 * modes, 2 * modes + pushes.shape[1]))
    a, b, own = both[..., : 2 * modes], both[..., 2 * modes :], np.arange(modes)
    a[:, own, modes + own], a[:, modes + own, own] = omegas, -omegas
    a[:, modes + own, modes + own] = -2 * ratios * omegas
    if structure.dashpots is not None:
        a[:, modes:, modes:] -= to_modes @ np.array([structure.dashpots @ it for it in shapes])
    b[:, modes:] = to_modes @ pushes

    whole, accelerations = np.eye(*both.shape[1:]), both[:, modes:]
    displacement, velocity = whole[:modes] / omegas[..., None], whole[modes:]
    rows, inputs = list(structure.points.values()), loads.shape[1]
    acceleration = shapes[:, rows] @ accelerations
    if structure.influence is not None:
        acceleration[..., 2 * modes] += structure.influence[rows]
    # What the loads do not spend on the masses' motion goes into the ground.
    sway = np.reshape(structure.sway, (-1, len(loads)))
    base_shear = -(structure.mass @ sway.T).T @ shapes @ accelerations
    base_shear[..., 2 * modes : 2 * modes + inputs] += sway @ loads
    return StateSpace(
        a=a,
        b=b,
        inputs=inputs,
        stroke_mm=MM_IN_M * strokes @ shapes @ displacement,
        velocity_mm_s=MM_IN_M * strokes @ shapes @ velocity,
        displacement_m=shapes[:, rows] @ displacement,
        velocity_m_s=shapes[:, rows] @ velocity,
        acceleration_m_s2=acceleration,
        base_shear_n=base_shear,
    )


def decoupling_basis(a: Floats) -> Floats | None:
    """For a stack of large systems whose damping couples their modes: the complex modes, as reals.

    In that basis a step costs in proportion to the modes, and not to their square. None if there
    is nothing to gain, or if two modes are too nearly the same.
    """
    rates = a[:, a.shape[1] // 2 :, a.shape[1] // 2 :]
    couplings = np.abs(np.triu(rates, 1)) > 1e-12 * np.abs(rates).max()
    if couplings[0].sum() < _MOST_COUPLINGS:
        return None
    basis: Floats = linalg.cdf2rdf(*np.linalg.eig(a))[1]
    return basis if np.linalg.cond(basis).max() < 1e4 else None


def first_order_hold(a: Floats, b: Floats, step_s: float) -> tuple[Floats, Floats, Floats]:
    """z′ = transition·z + early·w + late·w′, exactly, where w goes to w′ in a straight line."""
    *stack, states, inputs = b.shape
    joint = np.zeros((*stack, states + 2 * inputs, states + 2 * inputs))
    joint[..., :states, : states + inputs] = np.concatenate([a, b], axis=-1) * step_s
    joint[..., states : states + inputs, states + inputs :] = np.eye(inputs)
    with np.errstate(all="ignore"):
        stepped = linalg.expm(joint)[..., :states, :]
    if not np.abs(stepped).max() < 1e30:
        raise InputError(
            "The masses, stiffnesses and damping are too far apart. Check their units."
        )
    transition, held, late = np.split(stepped, [states, states + inputs], axis=-1)
    return transition, held - late, late


def _modes(structure: Structure, factors: Floats, strokes: Floats) -> tuple[Floats, Floats, Floats]:
    """Frequencies, shapes and damping ratios, for each row of `factors`."""
    omegas, shapes = stacked_modes(structure, factors, structure.modes)
    if not len(strokes) or structure.modes == shapes.shape[1]:
        return omegas, shapes, structure.damping
    rows = zip(factors, omegas, shapes, strict=True)
    higher, residuals = zip(
        *(_residual_vectors(structure, strokes, *row) for row in rows), strict=True
    )
    kept = min(map(len, higher))
    added = np.array([each[len(each) - kept :] for each in higher])
    # Damping in proportion to stiffness, so that a shape with no mass does not ring.
    lag_s = np.maximum(structure.damping[-1] / omegas[:, -1:], 1 / _HIGHEST_RAD_S)
    return (
        np.hstack([omegas, added]),
        np.dstack([shapes, [each[:, each.shape[1] - kept :] for each in residuals]]),
        np.hstack([np.broadcast_to(structure.damping, omegas.shape), np.minimum(lag_s * added, 1)]),
    )


def _residual_vectors(
    structure: Structure, strokes: Floats, factors: Floats, omegas: Floats, shapes: Floats
) -> tuple[Floats, Floats]:
    """Their frequencies, falling, and their shapes.

    A damper pushes at two points, and bends the structure round them in a way that the lowest
    modes cannot. Without that flexibility, a brace would be rigid and the damper too effective.
    """
    stiffness = structure.stiffness_at(factors)
    static = splu(csc_array(stiffness)).solve(strokes.T)
    left = static - shapes @ (shapes.T @ strokes.T / omegas[:, None] ** 2)
    energies, mixes = np.linalg.eigh(left.T @ (stiffness @ left))
    kept = energies > 1e-9 * np.trace(strokes @ static)
    left = left @ mixes[:, kept] / np.sqrt(energies[kept])
    masses, mixes = np.linalg.eigh(left.T @ (structure.mass @ left))
    higher = 1 / np.sqrt(np.maximum(masses, _HIGHEST_RAD_S**-2))
    return higher, left @ mixes * higher

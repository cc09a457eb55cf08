"""The lowest modes of the whole structure."""

import numpy as np
from scipy import linalg
from scipy.sparse import csc_array, csr_array, diags_array, eye_array
from scipy.sparse.linalg import eigsh, splu

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.system.structure import Structure

_MOST_DENSE_ROWS, _MOST_STACKED_ROWS = 600, 50
_LEAST_PIVOT = 1e-11


def lowest_modes(structure: Structure, factors: Floats, count: int) -> tuple[Floats, Floats]:
    """Circular frequencies, rising, and shapes of unit modal mass, one in each column."""
    stiffness = structure.stiffness_at(factors)
    size = stiffness.shape[0]
    if size <= _MOST_DENSE_ROWS or 2 * count >= size:
        # Solved for 1/ω², because rotations may have no mass.
        flexibilities, shapes = linalg.eigh(
            structure.mass.toarray(), stiffness.toarray(), subset_by_index=(size - count, size - 1)
        )
        omegas = 1 / np.sqrt(np.maximum(flexibilities[::-1], 1e-300))
        return omegas, shapes[:, ::-1] * omegas
    start = np.random.default_rng(0).standard_normal(size)
    squares, shapes = eigsh(csc_array(stiffness), count, structure.mass, sigma=0, v0=start)
    order = np.argsort(squares)
    return np.sqrt(squares[order]), shapes[:, order]


def stacked_modes(structure: Structure, factors: Floats, count: int) -> tuple[Floats, Floats]:
    """`lowest_modes` for each row of `factors`. A small structure has all solved in one call."""
    if len(factors) == 1 or structure.mass.shape[0] > _MOST_STACKED_ROWS:
        omegas, shapes = zip(*(lowest_modes(structure, row, count) for row in factors), strict=True)
        return np.array(omegas), np.array(shapes)
    mass, whole, *parts = structure.dense_matrices
    stiffnesses = whole + np.tensordot(factors - 1, np.reshape(parts, (-1, *whole.shape)), 1)
    roots = np.linalg.inv(np.linalg.cholesky(stiffnesses))
    flexibilities, vectors = np.linalg.eigh(roots @ mass @ roots.mT)
    omegas = 1 / np.sqrt(np.maximum(flexibilities[:, ::-1][:, :count], 1e-300))
    return omegas, roots.mT @ vectors[..., ::-1][..., :count] * omegas[:, None]


def natural_frequencies_hz(structure: Structure, factors: Floats | None = None) -> Floats:
    """Work out a structure's natural frequencies, without its dampers.

    Args:
        structure: From `load_structure`.
        factors: A multiplier for each of the file's `[factors]`, in order. By default all are 1.

    Returns:
        The frequency of each mode that the structure keeps, in Hz, lowest first.

    Example:
        >>> building = mrdamper.load_structure("examples/shear-building.toml")
        >>> mrdamper.natural_frequencies_hz(building).round(2)
        array([3.11, 8.14])
    """
    factors = structure.factors_or_ones(factors)
    return lowest_modes(structure, factors, structure.modes)[0] / (2 * np.pi)


def check_stable(structure: Structure) -> None:
    # A little on the diagonal lets rows with no mass pass, as rotations often are.
    spare = 1e-9 * structure.mass.diagonal().max() * eye_array(structure.mass.shape[0])
    if not _is_positive_definite(structure.mass + spare):
        raise InputError("the mass matrix gives some motion a negative mass. Check its entries.")
    if structure.dashpots is not None and structure.dashpots.count_nonzero():
        spare = 1e-6 * abs(structure.dashpots).max() * eye_array(structure.mass.shape[0])
        if not _is_positive_definite(structure.dashpots + spare):
            raise InputError("damping_matrix would feed energy to some motion. Check its entries.")
    if not _is_positive_definite(structure.stiffness_at(structure.factors_or_ones(None))):
        raise InputError(
            "the structure is a mechanism: some part can move with no stiffness to resist it. "
            "Check the supports, that every node is joined, and that no stiffness is 0."
        )
    softest = np.array([factor.lowest for factor in structure.factors.values()])
    if not _is_positive_definite(structure.stiffness_at(softest)):
        raise InputError(
            "the structure is a mechanism at the low end of the priors. Raise them, and check "
            "that the whole stiffness includes each substructure."
        )


def _is_positive_definite(matrix: csr_array) -> bool:
    """With no row swaps, all its pivots are above 0."""
    if not (matrix.diagonal() > 0).all():
        return False
    scale = diags_array(1 / np.sqrt(matrix.diagonal()))
    try:
        factored = splu(
            csc_array(scale @ matrix @ scale),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except RuntimeError:
        return False
    return bool(factored.U.diagonal().min() > _LEAST_PIVOT)

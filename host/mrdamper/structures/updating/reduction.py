"""A reduced-order model of a large structure, accurate across the whole prior.

Mode shapes from draws of the prior span a few dozen directions. The matrices are projected onto
the fewest of those that reproduce the whole structure's response at other draws, to a small part
of the noise. An evaluation then costs one small eigenproblem.
"""

from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.bayes.prior import independent_prior
from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.response import Superposition, structure_response
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.modes import lowest_modes
from mrdamper.structures.system.structure import Structure

_ALWAYS_WHOLE_ROWS = 24
_SPARE_MODES = 2  # a mode just above the last one kept may cross it
_CHECKS = 10


@dataclass(frozen=True, eq=False)
class Reduced:
    """In a basis where the mass is `mass_root` times its transpose."""

    constant_stiffness: Floats
    substructures: Floats
    mass_root: Floats
    at_sensors: Floats
    loads: Floats
    superposition: Superposition

    @property
    def size(self) -> int:
        return len(self.constant_stiffness)

    def responses(self, factors: Floats) -> Floats:
        """Accelerations for each row of `factors`, with the axes [row, sample, sensor]."""
        totals = np.repeat(self.superposition.carried[None], len(factors), axis=0)
        for total, *modes in zip(totals, *self._modes(factors), strict=True):
            self.superposition.add(modes[0], modes[1], modes[2], total)
        return totals.transpose(0, 2, 1)

    def squared_residuals(self, unexplained: Floats, factors: Floats) -> Floats:
        """`unexplained` is the ground's share less the measurements, as [sensor, sample]."""
        each = zip(*self._modes(factors), strict=True)
        return np.array([self.superposition.add(a, b, c, unexplained.copy()) for a, b, c in each])

    def _modes(self, factors: Floats) -> tuple[Floats, Floats, Floats]:
        stiffness = self.constant_stiffness + np.tensordot(factors, self.substructures, 1)
        deflections = np.linalg.solve(stiffness, self.mass_root[None])
        flexibilities, vectors = np.linalg.eigh(self.mass_root.T @ deflections)
        kept = slice(None, -len(self.superposition.damping) - 1, -1)
        flexibilities = flexibilities[:, kept]
        shapes = (deflections @ vectors[:, :, kept]).transpose(0, 2, 1) / flexibilities[..., None]
        return 1 / np.sqrt(flexibilities), shapes @ self.at_sensors, shapes @ self.loads


def reduce_structure(structure: Structure, loading: Loading, tolerance_m_s2: float) -> Reduced:
    """`tolerance_m_s2` bounds the root of the summed squared error, over samples and sensors."""
    superposition = Superposition.of(structure, loading)
    rows = structure.mass.shape[0]
    if rows <= _ALWAYS_WHOLE_ROWS:
        return _project(structure, superposition, np.eye(rows))
    # The basis belongs to the structure, so it does not change with the sampler's seed.
    draws = independent_prior(structure.priors).draw(
        np.random.default_rng(0), _CHECKS + 10 + 4 * len(structure.priors)
    )
    basis = _directions(structure, draws[_CHECKS:])
    wanted = np.array([structure_response(structure, loading, row) for row in draws[:_CHECKS]])
    size = structure.modes
    while True:
        reduced = _project(structure, superposition, basis[:, :size])
        errors = np.linalg.norm(reduced.responses(draws[:_CHECKS]) - wanted, axis=(1, 2))
        if errors.max() <= tolerance_m_s2 or size >= basis.shape[1]:
            return reduced
        size += max(2, size // 12)


def _directions(structure: Structure, draws: Floats) -> Floats:
    """The principal directions of the mode shapes, by strain energy, the greatest first."""
    count = min(structure.modes + _SPARE_MODES, int(np.count_nonzero(structure.mass.diagonal())))
    snapshots = []
    for factors in draws:
        omegas, shapes = lowest_modes(structure, factors, count)
        # A mode that the sensors hardly feel need only keep its place in the order.
        felt = np.linalg.norm(shapes[structure.sensor_rows], axis=0)
        felt *= np.linalg.norm(shapes.T @ structure.loads, axis=1)
        snapshots.append(shapes / omegas * (0.01 + np.sqrt(felt / (felt.max() or 1))))
    stacked = np.hstack(snapshots)
    energies, mixes = np.linalg.eigh(stacked.T @ (structure.stiffness @ stacked))
    kept = energies > 1e-14 * energies[-1]
    return np.asarray(stacked @ mixes[:, kept] / np.sqrt(energies[kept]))[:, ::-1]


def _project(structure: Structure, superposition: Superposition, basis: Floats) -> Reduced:
    parts = np.array([basis.T @ (part @ basis) for part in structure.substructures])
    masses, directions = np.linalg.eigh(basis.T @ (structure.mass @ basis))
    return Reduced(
        constant_stiffness=basis.T @ (structure.stiffness @ basis) - parts.sum(axis=0),
        substructures=parts,
        mass_root=directions * np.sqrt(np.maximum(masses, 0)),
        at_sensors=basis[structure.sensor_rows].T,
        loads=basis.T @ structure.loads,
        superposition=superposition,
    )

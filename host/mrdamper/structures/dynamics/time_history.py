"""The response at the sensors of a structure with dampers or a damping matrix, stepped in time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.convergence import choose_substeps
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.dynamics.plant import SteadyRun, Variant, run_steadily
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True, eq=False)
class TimeHistory:
    """Each damper holds its steady `drive`. `correction` is added to every response."""

    structure: Structure
    loading: Loading
    substeps: int
    correction: Floats | float = 0.0

    @classmethod
    def accurate(cls, structure: Structure, loading: Loading, factors: Floats) -> Self:
        structure = replace(structure, points=structure.sensors)
        found = choose_substeps(
            structure, loading, _runs(structure, factors[None]), loading.rate_hz
        )
        return cls(structure, loading, found.substeps)

    def histories(self, factors: Floats) -> Iterator[History]:
        """For each row of `factors`, at the loading's samples."""
        step_s, runs = 1 / self.loading.rate_hz / self.substeps, _runs(self.structure, factors)
        return run_steadily(self.structure, self.loading, step_s, runs, self.substeps)

    def response(self, factors: Floats) -> Floats:
        return np.asarray(self.responses(factors[None])[0])

    def responses(self, factors: Floats) -> Floats:
        """Accelerations for each row of `factors`, with the axes [row, sample, sensor]."""
        return (
            np.array([each.acceleration_m_s2 for each in self.histories(factors)]) + self.correction
        )

    def squared_residuals(self, measured: Floats, factors: Floats) -> Floats:
        wanted = np.asfortranarray(measured - self.correction)
        each = self.histories(factors)
        return np.array([np.sum((history.acceleration_m_s2 - wanted) ** 2) for history in each])


def _runs(structure: Structure, factors: Floats) -> list[SteadyRun]:
    drives = np.array([damper.drive for damper in structure.dampers])
    return [SteadyRun(drives, Variant(row)) for row in factors]

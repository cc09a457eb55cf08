"""A structure's absolute accelerations at its sensors."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.superposition import add_modes
from mrdamper.structures.dynamics.time_history import TimeHistory
from mrdamper.structures.system.excitation import Loading, loading_of, loading_rows
from mrdamper.structures.system.modes import lowest_modes
from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True, eq=False)
class Superposition:
    """What does not change with the factors. `carried` is the ground's own share at each sensor."""

    damping: Floats
    inputs: Floats
    step_s: float
    carried: Floats

    @classmethod
    def of(cls, structure: Structure, loading: Loading) -> "Superposition":
        inputs = loading_rows(structure, loading)
        return cls(structure.damping, inputs, 1 / loading.rate_hz, structure.carried @ inputs)

    def add(self, omegas: Floats, shapes: Floats, participations: Floats, total: Floats) -> float:
        """See `add_modes`."""
        omegas, shapes, participations = map(np.ascontiguousarray, (omegas, shapes, participations))
        return float(
            add_modes(omegas, self.damping, shapes, participations, self.inputs, self.step_s, total)
        )


def structure_response(
    structure: Structure, loading: Loading, factors: Floats | None = None
) -> Floats:
    """Work out the accelerations at a structure's sensors, when it is shaken from rest.

    Args:
        structure: From `load_structure`.
        loading: What shakes it: a `GroundMotion`, or `AppliedForces`.
        factors: A multiplier for each of the file's `[factors]`, in order. By default all are 1.

    Returns:
        The absolute accelerations in m/s², with a row for each sample and a column for each sensor.

    Example:
        >>> building = mrdamper.load_structure("examples/shear-building.toml")
        >>> mrdamper.structure_response(building, mrdamper.el_centro()).shape
        (1560, 2)
    """
    factors = structure.factors_or_ones(factors)
    loading = loading_of(structure, loading)
    if not structure.has_real_modes:
        return TimeHistory.accurate(structure, loading, factors).response(factors)
    superposition = Superposition.of(structure, loading)
    omegas, shapes = lowest_modes(structure, factors, structure.modes)
    total = superposition.carried.copy()
    superposition.add(omegas, shapes[structure.sensor_rows].T, shapes.T @ structure.loads, total)
    return total.T

"""A structure's absolute accelerations at its sensors."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, GroundMotion
from mrdamper.structures.columns import match_columns
from mrdamper.structures.modes import lowest_modes
from mrdamper.structures.structure import Structure
from mrdamper.structures.superposition import add_modes

Loading = GroundMotion | AppliedForces


@dataclass(frozen=True, eq=False)
class Shaking:
    """What does not change with the factors. `carried` is the ground's own share at each sensor."""

    damping: Floats
    inputs: Floats
    step_s: float
    carried: Floats

    @classmethod
    def of(cls, structure: Structure, loading: Loading) -> "Shaking":
        inputs = _inputs(structure, loading)
        if not (np.isfinite(inputs).all() and inputs.any() and loading.rate_hz > 0):
            raise InputError(f"{loading.origin} must be finite and not all 0, at a rate above 0.")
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
    """From rest, in m/s²: one row for each sample, and one column for each sensor."""
    factors = np.ones(len(structure.priors)) if factors is None else np.asarray(factors, float)
    shaking = Shaking.of(structure, loading)
    omegas, shapes = lowest_modes(structure, factors, structure.modes)
    total = shaking.carried.copy()
    shaking.add(omegas, shapes[structure.sensor_rows].T, shapes.T @ structure.loads, total)
    return total.T


def _inputs(structure: Structure, loading: Loading) -> Floats:
    if isinstance(loading, GroundMotion):
        if structure.influence is None:
            raise InputError(f"{structure.origin} is shaken by forces. Give those (--forces).")
        return np.array([loading.acceleration_m_s2], dtype=np.float64)
    if structure.influence is not None:
        raise InputError(f"{structure.origin} is shaken by the ground. Give a motion (--motion).")
    inputs = np.array(np.atleast_2d(np.transpose(loading.force_n)), dtype=np.float64, order="C")
    wanted = list(structure.loaded)
    columns = match_columns(loading.names or ("",) * len(inputs), wanted)
    if columns is None or not len(inputs) == len(columns) == len(wanted):
        raise InputError(
            f"{loading.origin} has {len(inputs)} forces ({', '.join(loading.names)}). "
            f"Give one column for each of these, by name or in order: {', '.join(wanted)}."
        )
    return inputs[[columns.index(name) for name in wanted]]

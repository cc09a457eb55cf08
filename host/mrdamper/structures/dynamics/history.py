"""What a structure and its dampers did in one run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.state_space import StateSpace

HISTORIES = ("displacement_m", "acceleration_m_s2", "stroke_mm", "velocity_mm_s", "force_n")


@dataclass(frozen=True, eq=False)
class History:
    """A row for each instant, `step_s` apart, and a column for each point or each damper.

    Displacements and velocities are relative to the ground, and accelerations absolute. Stroke and
    force are those of one damper, as its own sensors see them.
    """

    space: StateSpace
    rows: Floats
    step_s: float

    @property
    def inputs(self) -> Floats:
        """The ground's acceleration, or each applied force."""
        return self.rows[:, self.space.states : self.space.states + self.space.inputs]

    @cached_property
    def force_n(self) -> Floats:
        return np.asfortranarray(self.rows[:, self.space.states + self.space.inputs :])

    @cached_property
    def stroke_mm(self) -> Floats:
        return self._output(self.space.stroke_mm)

    @cached_property
    def velocity_mm_s(self) -> Floats:
        return self._output(self.space.velocity_mm_s)

    @cached_property
    def displacement_m(self) -> Floats:
        return self._output(self.space.displacement_m)

    @cached_property
    def drift_m(self) -> Floats:
        """Of each point from the one before it, and of the first from the ground."""
        return np.diff(self.displacement_m.T, axis=0, prepend=0).T

    @cached_property
    def velocity_m_s(self) -> Floats:
        return self._output(self.space.velocity_m_s)

    @cached_property
    def acceleration_m_s2(self) -> Floats:
        return self._output(self.space.acceleration_m_s2)

    @cached_property
    def base_shear_n(self) -> Floats:
        return self._output(self.space.base_shear_n)

    @cached_property
    def energy_j(self) -> Floats:
        """The structure's own, kinetic and elastic."""
        z = self.rows[:, : self.space.states]
        return np.asarray(np.einsum("ti,ti->t", z, z) / 2)

    def peaks(self, name: str) -> Floats:
        """Of each column of one of the histories."""
        values = getattr(self, name)
        return np.asarray(np.maximum(values.max(axis=0), -values.min(axis=0)) + 0.0)

    def rms(self, name: str) -> Floats:
        values = getattr(self, name)
        return np.asarray(np.sqrt(np.einsum("ti,ti->i", values, values) / len(values)))

    def _output(self, matrix: Floats) -> Floats:
        """Each column is contiguous, since it is by columns that they are read."""
        return (matrix @ self.rows.T).T

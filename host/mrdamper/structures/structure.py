"""A linear structure whose stiffness has an uncertain factor on each substructure. All in SI."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class Assembly:
    """What each kind of description builds. `stiffness` is the whole, and includes every part.

    `locate` turns a user's name for a degree of freedom into its row. `influence` gives each
    row's movement when the ground moves by 1, in the direction that the user named.
    """

    mass: csr_array
    stiffness: csr_array
    parts: Mapping[str, csr_array]
    locate: Callable[[Any], int]
    influence: Callable[[Any], Floats]


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure:
    """K(θ) = `stiffness` + Σ (θᵢ − 1) `substructures`[i], in the order of `priors`.

    `damping` has a ratio for each mode that is kept. `sensors` are the measured rows. The
    structure is shaken by the ground, through `influence`, or else by forces on the `loaded` rows.
    """

    mass: csr_array
    stiffness: csr_array
    substructures: tuple[csr_array, ...]
    priors: Mapping[str, Any]
    damping: Floats
    sensors: Mapping[str, int]
    influence: Floats | None
    loaded: Mapping[str, int]
    origin: str = "the structure"

    @property
    def modes(self) -> int:
        return len(self.damping)

    @property
    def sensor_rows(self) -> Indices:
        return np.array(list(self.sensors.values()))

    @property
    def loads(self) -> Floats:
        """The force on each row, for a unit of each input."""
        if self.influence is not None:
            return np.asarray(-(self.mass @ self.influence))[:, None]
        rows = np.arange(self.mass.shape[0])[:, None]
        return np.asarray(rows == list(self.loaded.values()), dtype=np.float64)

    @property
    def carried(self) -> Floats:
        """What each input adds straight to each sensor: the ground carries a sensor along."""
        if self.influence is not None:
            return self.influence[self.sensor_rows, None]
        return np.zeros((len(self.sensors), len(self.loaded)))

    def stiffness_at(self, factors: Floats) -> csr_array:
        if np.shape(factors) != (len(self.substructures),):
            raise InputError(f"Give one factor for each of: {', '.join(self.priors)}.")
        changes = zip(factors, self.substructures, strict=True)
        return sum(((factor - 1) * part for factor, part in changes), self.stiffness)


def numbered_row(place: Any, rows: int, noun: str) -> int:
    if type(place) is not int or not 1 <= place <= rows:
        raise InputError(f"there is no {noun} {place!r}. Give a whole number from 1 to {rows}.")
    return place - 1

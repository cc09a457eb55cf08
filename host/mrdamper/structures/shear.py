"""A shear building: one mass and one spring for each storey, counted from the ground."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.structure import Assembly, numbered_row
from mrdamper.structures.table import Table

KEYS = ("masses_kg", "stiffnesses_n_m")


def assemble_shear(table: Table) -> Assembly:
    masses = table.amounts("masses_kg")
    storeys = len(masses)
    drifts = np.eye(storeys) - np.eye(storeys, k=-1)
    springs = [
        csr_array(stiffness * np.outer(drift, drift))
        for stiffness, drift in zip(table.amounts("stiffnesses_n_m", storeys), drifts, strict=True)
    ]

    def influence(direction: Any) -> Floats:
        if direction != "x":
            raise InputError('a shear building moves along x alone. Write ground = "x".')
        return np.ones(storeys)

    return Assembly(
        mass=csr_array(diags_array(masses)),
        stiffness=sum(springs[1:], springs[0]),
        parts={str(storey): spring for storey, spring in enumerate(springs, start=1)},
        locate=lambda storey: numbered_row(storey, storeys, "storey"),
        influence=influence,
    )

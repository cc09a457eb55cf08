"""A shear building: one mass and one spring for each storey, counted from the ground."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.structure import Assembly, numbered_row
from mrdamper.structures.table import Amount, Table, listed


class _Shear(Table):
    remedy = "Give masses_kg and stiffnesses_n_m as lists of finite numbers, unquoted, from 0 up."

    masses_kg: Amount | list[Amount]
    stiffnesses_n_m: Amount | list[Amount]


def assemble_shear(values: object) -> Assembly:
    table = _Shear.of(values, "shear")
    masses, stiffnesses = listed(table.masses_kg), listed(table.stiffnesses_n_m)
    storeys = len(masses)
    if not masses or len(stiffnesses) != storeys:
        raise InputError(
            f"shear.stiffnesses_n_m has {len(stiffnesses)} numbers. Give {storeys or 1}, "
            "one for each of masses_kg."
        )
    drifts = np.eye(storeys) - np.eye(storeys, k=-1)
    springs = [
        csr_array(stiffness * np.outer(drift, drift))
        for stiffness, drift in zip(stiffnesses, drifts, strict=True)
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

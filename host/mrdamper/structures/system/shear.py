"""Chains of masses and springs, counted from the ground: a shear building, and a quarter car."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.system.structure import Assembly, numbered_row
from mrdamper.structures.system.table import Amount, Positive, TomlTable, listed, look_up

MOST_STOREYS = 5000


class _Shear(TomlTable):
    remedy = "Give masses_kg and stiffnesses_n_m as lists of finite numbers, unquoted, from 0 up."

    masses_kg: Amount | list[Amount]
    stiffnesses_n_m: Amount | list[Amount]
    dashpots_n_s_m: Amount | list[Amount] | None = None


class _QuarterCar(TomlTable):
    remedy = "Give body_kg, wheel_kg, spring_n_m and tyre_n_m as numbers above 0."

    body_kg: Positive
    wheel_kg: Positive
    spring_n_m: Positive
    tyre_n_m: Positive
    dashpot_n_s_m: Amount = 0.0
    tyre_dashpot_n_s_m: Amount = 0.0


def assemble_shear(values: object) -> Assembly:
    table = _Shear.of(values, "shear")
    masses, springs = listed(table.masses_kg), listed(table.stiffnesses_n_m)
    storeys = len(masses)
    if storeys > MOST_STOREYS:
        raise InputError(
            f"[shear] has {storeys} storeys, and takes up to {MOST_STOREYS}. "
            "Give a larger structure as sparse [matrices]."
        )
    dashpots = [0.0] * storeys if table.dashpots_n_s_m is None else listed(table.dashpots_n_s_m)
    for key, given in (("stiffnesses_n_m", springs), ("dashpots_n_s_m", dashpots)):
        if not masses or len(given) != storeys:
            raise InputError(
                f"shear.{key} has {len(given)} numbers. Give {storeys or 1}, "
                "one for each of masses_kg."
            )
    return _chain(
        masses,
        {str(storey): spring for storey, spring in enumerate(springs, start=1)},
        dashpots,
        points={f"floor {row + 1}": row for row in range(storeys)},
        locate=lambda storey: numbered_row(storey, storeys, "storey"),
        direction="x",
    )


def assemble_quarter_car(values: object) -> Assembly:
    car = _QuarterCar.of(values, "quarter_car")
    points = {"wheel": 0, "body": 1}
    return _chain(
        [car.wheel_kg, car.body_kg],
        {"tyre": car.tyre_n_m, "spring": car.spring_n_m},
        [car.tyre_dashpot_n_s_m, car.dashpot_n_s_m],
        points=points,
        locate=lambda name: look_up(points, name, "point"),
        direction="z",
    )


def _chain(
    masses: Sequence[float],
    springs: dict[str, float],
    dashpots: Sequence[float],
    *,
    points: dict[str, int],
    locate: Callable[[Any], int],
    direction: str,
) -> Assembly:
    size = len(masses)
    drifts = diags_array([1.0, -1.0], offsets=[0, -1], shape=(size, size))

    def joined(links: Sequence[float]) -> csr_array:
        return csr_array(drifts.T @ diags_array(np.array(links)) @ drifts)

    def influence(given: Any) -> Floats:
        if given != direction:
            raise InputError(f'it moves along {direction} alone. Write ground = "{direction}".')
        return np.ones(size)

    return Assembly(
        mass=csr_array(diags_array(np.array(masses))),
        stiffness=joined(list(springs.values())),
        dashpots=joined(dashpots) if any(dashpots) else None,
        parts={name: _spring(row, springs[name], size) for row, name in enumerate(springs)},
        points=points,
        locate=locate,
        influence=influence,
    )


def _spring(row: int, stiffness: float, size: int) -> coo_array:
    """Between a row and the one below. In this format it takes the same room in any building."""
    kept = 4 if row else 1
    values = stiffness * np.array([1.0, -1.0, -1.0, 1.0])
    rows, columns = [row, row, row - 1, row - 1], [row, row - 1, row, row - 1]
    return coo_array((values[:kept], (rows[:kept], columns[:kept])), shape=(size, size))

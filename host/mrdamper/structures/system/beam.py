"""One Euler-Bernoulli beam in space, with the rows x, y, z, rx, ry, rz at each end."""

import math

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.system.table import Amount, TomlTable


class _Material(TomlTable):
    remedy = (
        "Give young_pa, shear_pa and density_kg_m3, and either a tube's diameter_m and wall_m "
        "or area_m2, iy_m4, iz_m4 and j_m4, as finite numbers from 0 up."
    )

    young_pa: Amount
    shear_pa: Amount
    density_kg_m3: Amount


class Section(_Material):
    area_m2: Amount
    iy_m4: Amount
    iz_m4: Amount
    j_m4: Amount


class _Tube(_Material):
    diameter_m: Amount
    wall_m: Amount


def read_section(values: object, place: str) -> Section:
    if not (isinstance(values, dict) and values.keys() & {"diameter_m", "wall_m"}):
        return Section.of(values, place)
    tube = _Tube.of(values, place)
    outer, inner = tube.diameter_m, tube.diameter_m - 2 * tube.wall_m
    if inner < 0:
        raise InputError(f"{place}.wall_m is more than half the diameter. Check its unit.")
    inertia = math.pi * (outer**4 - inner**4) / 64
    area = math.pi * (outer**2 - inner**2) / 4
    material = tube.young_pa, tube.shear_pa, tube.density_kg_m3
    return Section(*material, area, inertia, inertia, 2 * inertia)


def beam_stiffness(section: Section, span: Floats, z_axis: Floats | None) -> tuple[Floats, Floats]:
    """In global axes: the part that is proportional to Young's modulus, and the torsion."""
    length = float(np.linalg.norm(span))
    spring = np.array([[1, -1], [-1, 1]]) / length
    elastic, torsion = np.zeros((2, 12, 12))
    elastic[np.ix_([0, 6], [0, 6])] = section.young_pa * section.area_m2 * spring
    torsion[np.ix_([3, 9], [3, 9])] = section.shear_pa * section.j_m4 * spring
    # A positive turn about z raises y along the beam; one about y lowers z.
    for rows, inertia, arm in (
        ([1, 5, 7, 11], section.iz_m4, length),
        ([2, 4, 8, 10], section.iy_m4, -length),
    ):
        shape = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
        arms = np.array([1, arm, 1, arm])
        bending = section.young_pa * inertia / length**3
        elastic[np.ix_(rows, rows)] = bending * shape * np.outer(arms, arms)
    turn = np.kron(np.eye(4), _local_axes(span / length, z_axis))
    return turn.T @ elastic @ turn, turn.T @ torsion @ turn


def _local_axes(along: Floats, z_axis: Floats | None) -> Floats:
    if z_axis is None:
        z_axis = np.eye(3)[0 if abs(along[2]) > 0.999 else 2]
    across = np.cross(z_axis, along)
    if np.linalg.norm(across) <= 1e-6 * np.linalg.norm(z_axis):
        raise InputError("a member lies along its z_axis. Give a z_axis that points across it.")
    across /= np.linalg.norm(across)
    return np.array([along, across, np.cross(along, across)])

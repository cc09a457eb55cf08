"""Reads a structure from its TOML file (docs/structures.md)."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.sparse import csr_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.schema import check_version, read_toml
from mrdamper.structures.frame import assemble_frame
from mrdamper.structures.matrices import assemble_matrices
from mrdamper.structures.modes import check_stable
from mrdamper.structures.shear import assemble_shear
from mrdamper.structures.structure import Assembly, Structure
from mrdamper.structures.table import Amount, Name, Number, Table, listed, look_up

VERSION = 1


class _Description(Table):
    remedy = "Correct that key: docs/structures.md lists them all."

    modes: int
    damping: Amount | list[Amount]
    sensors: dict[str, Name]
    factors: dict[str, Any]
    version: int = VERSION
    ground: str | list[Number] | None = None
    forces: dict[str, Name] | None = None
    shear: Any = None
    frame: Any = None
    matrices: Any = None


class _Factor(Table):
    remedy = (
        "Name the parts that it scales, and give one prior, such as uniform = [0.5, 1.5], "
        "loguniform = [0.1, 10] or lognormal = [mu, sigma]."
    )

    scales: Name | list[Name]
    uniform: tuple[Number, Number] | None = None
    loguniform: tuple[Number, Number] | None = None
    lognormal: tuple[Number, Number] | None = None


def load_structure(path: str | Path) -> Structure:
    path = Path(path)
    document = read_toml(path)
    check_version(document, VERSION, str(path), default=1)
    description = _Description.of(document, str(path))
    try:
        return _build(description, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _build(table: _Description, path: Path) -> Structure:
    assembly = _assemble(table, path.parent)
    if (table.ground is None) == (table.forces is None):
        raise InputError('say what shakes it: either ground = "x", or a [forces] table.')
    factors = {name: _Factor.of(each, f"factors.{name}") for name, each in table.factors.items()}
    structure = Structure(
        mass=assembly.mass,
        stiffness=assembly.stiffness,
        substructures=_substructures(factors, assembly),
        priors={name: _prior(name, factor) for name, factor in factors.items()},
        damping=_damping(table, int(np.count_nonzero(assembly.mass.diagonal()))),
        sensors=_rows(table.sensors, "sensors", assembly),
        influence=None if table.ground is None else assembly.influence(table.ground),
        loaded={} if table.forces is None else _rows(table.forces, "forces", assembly),
        origin=str(path),
    )
    check_stable(structure)
    return structure


def _assemble(table: _Description, folder: Path) -> Assembly:
    if sum(kind is not None for kind in (table.shear, table.frame, table.matrices)) != 1:
        raise InputError("give exactly one of the tables [shear], [frame] and [matrices].")
    if table.shear is not None:
        return assemble_shear(table.shear)
    if table.frame is not None:
        return assemble_frame(table.frame)
    return assemble_matrices(table.matrices, folder)


def _substructures(factors: dict[str, _Factor], assembly: Assembly) -> tuple[csr_array, ...]:
    if not factors:
        raise InputError("[factors] is empty. Give at least one factor to infer.")
    taken: set[str] = set()
    substructures = []
    for factor in factors.values():
        parts = []
        for name in listed(factor.scales) or [""]:
            parts.append(look_up(assembly.parts, name, "part"))
            if str(name) in taken:
                raise InputError(f"the part {name!r} is scaled twice. Give it to one factor.")
            taken.add(str(name))
        substructures.append(sum(parts[1:], parts[0]))
    return tuple(substructures)


def _prior(name: str, factor: _Factor) -> Any:
    given = [pair for pair in (factor.uniform, factor.loguniform, factor.lognormal) if pair]
    if len(given) != 1:
        raise InputError(f"factors.{name} has {len(given)} priors. {factor.remedy}")
    first, second = given[0]
    if factor.lognormal:
        if second <= 0:
            raise InputError(f"factors.{name}.lognormal is [mu, sigma]. Give a sigma above 0.")
        return stats.lognorm(second, scale=np.exp(first))
    if not 0 < first < second:
        raise InputError(
            f"the prior of {name} is [{first:g}, {second:g}]. Give 0 < low < high: "
            "at a factor of 0, the structure could be a mechanism."
        )
    if factor.uniform:
        return stats.uniform(first, second - first)
    return stats.loguniform(first, second)


def _damping(table: _Description, most_modes: int) -> Floats:
    if not 1 <= table.modes <= most_modes:
        raise InputError(
            f"modes is {table.modes}, and {most_modes} degrees of freedom have mass. "
            "Give a whole number from 1 up to that."
        )
    ratios = np.array(table.damping)
    if ratios.ndim and len(ratios) != table.modes:
        raise InputError(f"damping has {len(ratios)} numbers. Give {table.modes}.")
    if (ratios >= 1).any():
        raise InputError("damping is a ratio below 1. For 2%, write 0.02.")
    return np.resize(ratios, table.modes)


def _rows(places: dict[str, Name], key: str, assembly: Assembly) -> dict[str, int]:
    if not places:
        raise InputError(f"[{key}] is empty. Name at least one degree of freedom.")
    return {name: assembly.locate(place) for name, place in places.items()}

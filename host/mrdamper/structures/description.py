"""Reads a structure from its TOML file (docs/structures.md)."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.sparse import csr_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures import frame, matrices, shear
from mrdamper.structures.modes import check_stable
from mrdamper.structures.structure import Assembly, Structure
from mrdamper.structures.table import Table, look_up

VERSION = 1

_KINDS = ("shear", "frame", "matrices")
_KEYS = ("version", "modes", "damping", "ground", "forces", "sensors", "factors", *_KINDS)
_PRIORS = ("uniform", "loguniform", "lognormal")


def load_structure(path: str | Path) -> Structure:
    path = Path(path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Mend or resave it.") from error
    try:
        return _build(document, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _build(document: dict[str, Any], path: Path) -> Structure:
    if document.get("version", VERSION) != VERSION:
        raise InputError(
            f"it is version {document['version']!r}, and this mrdamper reads version {VERSION}. "
            "Upgrade mrdamper."
        )
    table = Table(document, "", _KEYS)
    assembly = _assemble(table, path.parent)
    if ("ground" in table) == ("forces" in table):
        raise InputError('say what shakes it: either ground = "x", or a [forces] table.')
    listed = table.table("factors")
    factors = {name: listed.table(name, ("scales", *_PRIORS)) for name in listed.values}
    structure = Structure(
        mass=assembly.mass,
        stiffness=assembly.stiffness,
        substructures=_substructures(factors, assembly),
        priors={name: _prior(factor) for name, factor in factors.items()},
        damping=_damping(table, int(np.count_nonzero(assembly.mass.diagonal()))),
        sensors=_rows(table, "sensors", assembly),
        influence=assembly.influence(table["ground"]) if "ground" in table else None,
        loaded=_rows(table, "forces", assembly) if "forces" in table else {},
        origin=str(path),
    )
    check_stable(structure)
    return structure


def _assemble(table: Table, folder: Path) -> Assembly:
    if sum(kind in table for kind in _KINDS) != 1:
        raise InputError("give exactly one of the tables [shear], [frame] and [matrices].")
    if "shear" in table:
        return shear.assemble_shear(table.table("shear", shear.KEYS))
    if "frame" in table:
        return frame.assemble_frame(table.table("frame", frame.KEYS))
    return matrices.assemble_matrices(table.table("matrices", matrices.KEYS), folder)


def _substructures(factors: dict[str, Table], assembly: Assembly) -> tuple[csr_array, ...]:
    if not factors:
        raise InputError("[factors] is empty. Give at least one factor to infer.")
    taken: set[str] = set()
    substructures = []
    for factor in factors.values():
        parts = []
        for name in factor.entries("scales") or [""]:
            parts.append(look_up(assembly.parts, name, "part"))
            if str(name) in taken:
                raise InputError(f"the part {name!r} is scaled twice. Give it to one factor.")
            taken.add(str(name))
        substructures.append(sum(parts[1:], parts[0]))
    return tuple(substructures)


def _prior(factor: Table) -> Any:
    given = [kind for kind in _PRIORS if kind in factor]
    if len(given) != 1:
        raise InputError(
            f"{factor.name('uniform')}: give one prior, such as uniform = [0.5, 1.5], "
            "loguniform = [0.1, 10] or lognormal = [mu, sigma]."
        )
    kind = given[0]
    first, second = factor.numbers(kind, 2)
    if kind == "lognormal":
        if second <= 0:
            raise InputError(f"{factor.name(kind)} is [mu, sigma]. Give a sigma above 0.")
        return stats.lognorm(second, scale=np.exp(first))
    if not 0 < first < second:
        raise InputError(
            f"{factor.name(kind)} is [{first:g}, {second:g}]. Give 0 < low < high: "
            "at a factor of 0, the structure could be a mechanism."
        )
    if kind == "uniform":
        return stats.uniform(first, second - first)
    return stats.loguniform(first, second)


def _damping(table: Table, most_modes: int) -> Floats:
    modes = table["modes"]
    if type(modes) is not int or not 1 <= modes <= most_modes:
        raise InputError(
            f"modes is {modes!r}, and {most_modes} degrees of freedom have mass. "
            "Give a whole number from 1 up to that."
        )
    ratios = table.amounts("damping", modes if isinstance(table["damping"], list) else 1)
    if (ratios >= 1).any():
        raise InputError("damping is a ratio below 1. For 2%, write 0.02.")
    return np.resize(ratios, modes)


def _rows(table: Table, key: str, assembly: Assembly) -> dict[str, int]:
    places = table.table(key).values
    if not places:
        raise InputError(f"[{key}] is empty. Name at least one degree of freedom.")
    return {name: assembly.locate(place) for name, place in places.items()}

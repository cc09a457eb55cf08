"""Reads a structure, or a system with dampers, from its TOML file (docs/structures.md)."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy.sparse import coo_array, csr_array

from mrdamper.arrays import Floats
from mrdamper.errors import InputError, concerning
from mrdamper.schema import check_version, read_toml
from mrdamper.structures.system.dampers import DamperLike, DamperTable, MountedDamper, mount_damper
from mrdamper.structures.system.excitation import MotionTable
from mrdamper.structures.system.factors import Factor
from mrdamper.structures.system.frame import assemble_frame
from mrdamper.structures.system.matrices import Matrix, assemble_matrices, symmetric_matrix
from mrdamper.structures.system.modes import check_stable
from mrdamper.structures.system.roads import Road
from mrdamper.structures.system.shear import assemble_quarter_car, assemble_shear
from mrdamper.structures.system.structure import Assembly, Structure
from mrdamper.structures.system.table import Amount, Name, Number, TomlTable, listed, look_up

#: Version 2 has more keys, and reads those of version 1 as they were.
VERSION = 2
#: Dyke's frame with its damper, under clipped-optimal control: the demo's.
THREE_STOREY = Path(__file__).with_name("three-storey.toml")

_MOST_FLOORS_SHOWN = _MOST_MODES_UNASKED = 100


class _Description(TomlTable):
    remedy = "Correct that key: docs/structures.md lists them all."

    version: int = VERSION
    modes: int | None = None
    damping: Amount | list[Amount] | None = None
    damping_matrix: Matrix | None = None
    sensors: dict[str, Name] | None = None
    factors: dict[str, Any] = msgspec.field(default_factory=dict)
    ground: str | list[Number] | None = None
    forces: dict[str, Name] | None = None
    shear: Any = None
    frame: Any = None
    matrices: Any = None
    quarter_car: Any = None
    dampers: dict[str, Any] = msgspec.field(default_factory=dict)
    motion: Any = None
    road: Any = None
    law: dict[str, Any] | None = None


def load_structure(path: str | Path, damper: "DamperLike | None" = None) -> Structure:
    """Read a structure, with any dampers and law, from its TOML file (docs/structures.md).

    Args:
        path: The file.
        damper: A model, a posterior or the file of one, in place of the models that the file names.

    Returns:
        The structure, in SI units.

    Example:
        >>> list(mrdamper.load_structure("examples/shear-building.toml").sensors)
        ['storey 1', 'storey 2']
    """
    path = Path(path)
    document = read_toml(path)
    check_version(document, VERSION, str(path), default=1)
    description = _Description.of(document, str(path))
    with concerning(path):
        return _build(description, path, damper)


def _build(table: _Description, path: Path, damper: "DamperLike | None") -> Structure:
    assembly = _assemble(table, path.parent)
    is_car = table.quarter_car is not None
    ground = "z" if is_car and table.ground is None and table.forces is None else table.ground
    if (ground is None) == (table.forces is None):
        raise InputError('say what shakes it: either ground = "x", or a [forces] table.')
    if table.road is not None and (table.motion is not None or ground is None):
        raise InputError("[road] is what shakes it. Leave out [motion] and [forces].")
    factors = {name: Factor.of(each, f"factors.{name}") for name, each in table.factors.items()}
    owners = _owners(factors, assembly, table.dampers)
    for name, factor in factors.items():
        factor.check(name)
    dashpots = _dashpots(table, assembly, path.parent)
    if table.damping is None and dashpots is None and not table.dampers:
        raise InputError("it has no damping. Give a ratio, as in damping = 0.02, or a matrix.")
    sensors = _sensors(table, assembly)
    influence = None if ground is None else assembly.influence(ground)
    structure = Structure(
        mass=assembly.mass,
        stiffness=assembly.stiffness,
        substructures=tuple(_substructure(factor, assembly) for factor in factors.values()),
        factors=factors,
        damping=_damping(table, int(np.count_nonzero(assembly.mass.diagonal()))),
        sensors=sensors,
        influence=influence,
        sway=np.ones(len(assembly.points)) if influence is None else influence,
        loaded={} if table.forces is None else _rows(table.forces, "forces", assembly),
        origin=str(path),
        path=path,
        dashpots=dashpots,
        dampers=tuple(_dampers(table, assembly, path.parent, damper, owners)),
        points=assembly.points if 0 < len(assembly.points) <= _MOST_FLOORS_SHOWN else sensors,
        motion=None
        if table.motion is None
        else MotionTable.with_file(table.motion, "motion", path.parent),
        road=None if table.road is None else Road.with_file(table.road, "road", path.parent),
        law=table.law,
        is_quarter_car=is_car,
    )
    check_stable(structure)
    return structure


def _assemble(table: _Description, folder: Path) -> Assembly:
    kinds = (table.shear, table.frame, table.matrices, table.quarter_car)
    if sum(kind is not None for kind in kinds) != 1:
        raise InputError(
            "give exactly one of the tables [shear], [frame], [matrices] and [quarter_car]."
        )
    if table.shear is not None:
        return assemble_shear(table.shear)
    if table.frame is not None:
        return assemble_frame(table.frame)
    if table.quarter_car is not None:
        return assemble_quarter_car(table.quarter_car)
    return assemble_matrices(table.matrices, folder)


def _dashpots(table: _Description, assembly: Assembly, folder: Path) -> csr_array | None:
    if table.damping_matrix is None:
        return assembly.dashpots
    size = assembly.mass.shape[0]
    matrix = symmetric_matrix("damping_matrix", table.damping_matrix, folder, size)
    return matrix if assembly.dashpots is None else matrix + assembly.dashpots


def _dampers(
    table: _Description,
    assembly: Assembly,
    folder: Path,
    instead: "DamperLike | None",
    owners: dict[str, int],
) -> Iterator[MountedDamper]:
    tables = {name: DamperTable.of(each, f"dampers.{name}") for name, each in table.dampers.items()}
    if instead is not None and all(each.dashpot_n_s_m is not None for each in tables.values()):
        raise InputError(
            'it has no place for a damper. Add a table [dampers.main] with between = ["ground", 1].'
        )
    for name, each in tables.items():
        with concerning(f"dampers.{name}"):
            mounted = mount_damper(name, each, assembly.span(*each.between), folder, instead)
        yield replace(mounted, factor=None if name in assembly.parts else owners.get(name))


def _owners(
    factors: dict[str, Factor], assembly: Assembly, dampers: dict[str, Any]
) -> dict[str, int]:
    """The place of the factor that scales each part or damper."""
    known = {**assembly.parts, **dampers}
    owners: dict[str, int] = {}
    for place, factor in enumerate(factors.values()):
        for name in listed(factor.scales) or [""]:
            look_up(known, name, "part")
            if str(name) in owners:
                raise InputError(f"the part {name!r} is scaled twice. Give it to one factor.")
            owners[str(name)] = place
    return owners


def _substructure(factor: Factor, assembly: Assembly) -> csr_array:
    names = map(str, listed(factor.scales))
    parts = [coo_array(assembly.parts[name]) for name in names if name in assembly.parts]
    if not parts:
        return csr_array(assembly.mass.shape)
    # All entries at once: adding the parts in turn would take the square of their number.
    values, rows, columns = np.hstack([(part.data, *part.coords) for part in parts])
    return csr_array((values, (rows.astype(int), columns.astype(int))), shape=assembly.mass.shape)


def _damping(table: _Description, most_modes: int) -> Floats:
    if table.modes is None and most_modes > _MOST_MODES_UNASKED:
        raise InputError(f"it has {most_modes} modes. Say how many to keep, as in modes = 10.")
    modes = most_modes if table.modes is None else table.modes
    if not 1 <= modes <= most_modes:
        raise InputError(
            f"modes is {modes}, and {most_modes} degrees of freedom have mass. "
            "Give a whole number from 1 up to that."
        )
    ratios = np.array(0.0 if table.damping is None else table.damping)
    if ratios.ndim and len(ratios) != modes:
        raise InputError(f"damping has {len(ratios)} numbers. Give {modes}.")
    if (ratios >= 1).any():
        raise InputError("damping is a ratio below 1. For 2%, write 0.02.")
    return np.resize(ratios, modes)


def _sensors(table: _Description, assembly: Assembly) -> dict[str, int]:
    if table.sensors is not None:
        return _rows(table.sensors, "sensors", assembly)
    size = assembly.mass.shape[0]
    if table.frame is not None or size > _MOST_FLOORS_SHOWN:
        raise InputError("it has no [sensors]. Name the degrees of freedom to report.")
    return dict(assembly.points) or {f"row {row + 1}": row for row in range(size)}


def _rows(places: dict[str, Name], key: str, assembly: Assembly) -> dict[str, int]:
    if not places:
        raise InputError(f"[{key}] is empty. Name at least one degree of freedom.")
    return {name: assembly.locate(place) for name, place in places.items()}

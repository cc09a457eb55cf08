"""A rigidly jointed frame in space. Half of each member's mass sits at each end, in translation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError
from mrdamper.structures.beam import SECTION_KEYS, Section, beam_stiffness, read_section
from mrdamper.structures.structure import Assembly
from mrdamper.structures.table import Table, look_up

KEYS = ("nodes", "sections", "members", "fixed", "pinned", "added_mass_kg")

_DIRECTIONS = {name: row for row, name in enumerate(("x", "y", "z", "rx", "ry", "rz"))}
_TRANSLATIONS = dict(list(_DIRECTIONS.items())[:3])


def assemble_frame(table: Table) -> Assembly:
    nodes = table.table("nodes")
    places = {name: nodes.numbers(name, 3) for name in nodes.values}
    rows = {name: 6 * number + np.arange(6) for number, name in enumerate(places)}
    free = _free_rows(table, rows)
    masses = np.zeros(6 * len(rows))
    if "added_mass_kg" in table:
        added = table.table("added_mass_kg")
        for name in added.values:
            masses[look_up(rows, name, "node")[:3]] += added.amount(name)

    groups: defaultdict[str, list[tuple[Indices, Floats]]] = defaultdict(list)
    whole = []
    for group, section, z_axis, ends in _members(table):
        first, second = (look_up(places, end, "node") for end in ends)
        length = np.linalg.norm(second - first)
        if length == 0:
            raise InputError(f"the member {ends} has no length. Check its nodes' coordinates.")
        both = np.array([rows[str(end)] for end in ends])
        masses[both[:, :3]] += section.density_kg_m3 * section.area_m2 * length / 2
        elastic, torsion = beam_stiffness(section, second - first, z_axis)
        groups[group].append((both.ravel(), elastic))
        whole.append((both.ravel(), elastic + torsion))

    def locate(place: Any) -> int:
        node, colon, direction = str(place).rpartition(":")
        if not colon:
            raise InputError(f'{place!r} has no direction. Write it as "{place}:x".')
        row = look_up(rows, node, "node")[look_up(_DIRECTIONS, direction, "direction")]
        if row not in free:
            raise InputError(f"{place} is held by a support. Choose a node that can move.")
        return int(np.searchsorted(free, row))

    def influence(direction: Any) -> Floats:
        return np.asarray(free % 6 == look_up(_TRANSLATIONS, direction, "direction"), np.float64)

    return Assembly(
        mass=csr_array(diags_array(masses[free])),
        stiffness=_scatter(whole, len(masses), free),
        parts={name: _scatter(blocks, len(masses), free) for name, blocks in groups.items()},
        locate=locate,
        influence=influence,
    )


def _members(table: Table) -> Iterator[tuple[str, Section, Floats | None, list[Any]]]:
    listed = table.table("sections")
    sections = {name: read_section(listed.table(name, SECTION_KEYS)) for name in listed.values}
    groups = table.table("members")
    if not groups.values:
        raise InputError("frame.members is empty. Add a group of members.")
    for name in groups.values:
        group = groups.table(name, ("section", "ends", "z_axis"))
        section = look_up(sections, group["section"], "section")
        z_axis = group.numbers("z_axis", 3) if "z_axis" in group else None
        for ends in group.entries("ends") or [[]]:
            if not isinstance(ends, list) or len(ends) != 2:
                raise InputError(f'{group.name("ends")} holds {ends!r}. Give pairs: [["A", "B"]].')
            yield name, section, z_axis, ends


def _free_rows(table: Table, rows: dict[str, Indices]) -> Indices:
    free = np.ones(6 * len(rows), dtype=bool)
    for support, held in (("fixed", 6), ("pinned", 3)):
        for name in table.entries(support) if support in table else ():
            free[look_up(rows, name, "node")[:held]] = False
    return np.flatnonzero(free)


def _scatter(blocks: list[tuple[Indices, Floats]], size: int, free: Indices) -> csr_array:
    rows = np.concatenate([np.repeat(at, 12) for at, _ in blocks])
    columns = np.concatenate([np.tile(at, 12) for at, _ in blocks])
    values = np.concatenate([block.ravel() for _, block in blocks])
    return coo_array((values, (rows, columns)), shape=(size, size)).tocsr()[free][:, free]

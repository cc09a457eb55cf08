"""A rigidly jointed frame in space. Half of each member's mass sits at each end, in translation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array

from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError
from mrdamper.structures.system.beam import Section, beam_stiffness, read_section
from mrdamper.structures.system.structure import Assembly
from mrdamper.structures.system.table import Amount, Name, Number, TomlTable, listed, look_up

_DIRECTIONS = {name: row for row, name in enumerate(("x", "y", "z", "rx", "ry", "rz"))}
_TRANSLATIONS = dict(list(_DIRECTIONS.items())[:3])

_Vector = tuple[Number, Number, Number]


class _Frame(TomlTable):
    remedy = "Give nodes as [x, y, z] in finite numbers, sections, and a group of members."

    nodes: dict[str, _Vector]
    sections: dict[str, Any]
    members: Annotated[dict[str, Any], msgspec.Meta(min_length=1)]
    fixed: Name | list[Name] = msgspec.field(default_factory=list)
    pinned: Name | list[Name] = msgspec.field(default_factory=list)
    added_mass_kg: dict[str, Amount] = msgspec.field(default_factory=dict)


class _Members(TomlTable):
    remedy = 'Name a section, and give the ends in pairs: [["A", "B"]].'

    section: Name
    ends: Annotated[list[tuple[Name, Name]], msgspec.Meta(min_length=1)]
    z_axis: _Vector | None = None


def assemble_frame(values: object) -> Assembly:
    table = _Frame.of(values, "frame")
    places = {name: np.array(place) for name, place in table.nodes.items()}
    rows = {name: 6 * number + np.arange(6) for number, name in enumerate(places)}
    free = _free_rows(table, rows)
    masses = np.zeros(6 * len(rows))
    for name, added_kg in table.added_mass_kg.items():
        masses[look_up(rows, name, "node")[:3]] += added_kg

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

    def along(first: Any, second: Any) -> Floats:
        line = look_up(places, second, "node") - look_up(places, first, "node")
        span = np.zeros(len(masses))
        for node, sign in ((first, -1), (second, 1)):
            span[rows[str(node)][:3]] += sign * line / (np.linalg.norm(line) or 1)
        return span[free]

    return Assembly(
        mass=csr_array(diags_array(masses[free])),
        stiffness=_scatter(whole, len(masses), free),
        parts={name: _scatter(blocks, len(masses), free) for name, blocks in groups.items()},
        locate=locate,
        influence=influence,
        along=along,
    )


def _members(table: _Frame) -> Iterator[tuple[str, Section, Floats | None, tuple[Name, Name]]]:
    sections = {
        name: read_section(values, f"frame.sections.{name}")
        for name, values in table.sections.items()
    }
    for name, values in table.members.items():
        group = _Members.of(values, f"frame.members.{name}")
        section = look_up(sections, group.section, "section")
        for ends in group.ends:
            yield name, section, np.array(group.z_axis) if group.z_axis else None, ends


def _free_rows(table: _Frame, rows: dict[str, Indices]) -> Indices:
    free = np.ones(6 * len(rows), dtype=bool)
    for supports, held in ((table.fixed, 6), (table.pinned, 3)):
        for name in listed(supports):
            free[look_up(rows, name, "node")[:held]] = False
    return np.flatnonzero(free)


def _scatter(blocks: list[tuple[Indices, Floats]], size: int, free: Indices) -> csr_array:
    rows = np.concatenate([np.repeat(at, 12) for at, _ in blocks])
    columns = np.concatenate([np.tile(at, 12) for at, _ in blocks])
    values = np.concatenate([block.ravel() for _, block in blocks])
    return coo_array((values, (rows, columns)), shape=(size, size)).tocsr()[free][:, free]

"""The tower of examples/tower.toml, built afresh in OpenSees from its dimensions."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np
import openseespy.opensees as ops

from mrdamper.arrays import Floats

MODES = 10

_WIDTHS_M = (0.50, 0.44, 0.38, 0.32, 0.26, 0.20, 0.20, 0.20, 0.20)
_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))
_LEG, _EDGE, _BRACE = (0.016, 0.002), (0.010, 0.001), (0.008, 0.001)


def opensees_modes(factors: Sequence[float]) -> tuple[Floats, float]:
    """The frequencies in Hz, and the mass that is free to move in kg."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 6)
    places = {
        _node(level, corner): (x * width / 2, y * 1.25 * width / 2, 0.35 * level)
        for level, width in enumerate(_WIDTHS_M)
        for corner, (x, y) in enumerate(_CORNERS)
    }
    for node, place in places.items():
        ops.node(node, *place)
    ops.geomTransf("Linear", 1, 0.3, 0.7, 0.11)  # along no member; a tube has no strong axis
    masses_kg = {node: 1.25 * (node >= _node(8, 0)) for node in places}
    for tag, (ends, (outer, wall), factor) in zip(count(1), _members(factors)):
        area = math.pi * (outer**2 - (outer - 2 * wall) ** 2) / 4
        inertia = math.pi * (outer**4 - (outer - 2 * wall) ** 4) / 64
        section = area, 200e9 * factor, 77e9, 2 * inertia, inertia, inertia
        ops.element("elasticBeamColumn", tag, *ends, *section, 1)
        for end in ends:
            masses_kg[end] += 7850 * area * math.dist(*map(places.__getitem__, ends)) / 2
    for corner in range(4):
        ops.fix(_node(0, corner), 1, 1, 1, 1, 1, 1)
        del masses_kg[_node(0, corner)]
    for node, mass in masses_kg.items():
        ops.mass(node, mass, mass, mass, 0, 0, 0)
    return np.sqrt(ops.eigen(MODES)) / (2 * np.pi), sum(masses_kg.values())


def _node(level: int, corner: int) -> int:
    return 1 + 4 * level + corner % 4


def _members(factors: Sequence[float]) -> list[tuple[tuple[int, int], tuple[float, float], float]]:
    members = []
    for top in range(1, 9):
        for corner in range(4):
            above, next_above = _node(top, corner), _node(top, corner + 1)
            members += [
                ((_node(top - 1, corner), above), _LEG, factors[min(top, 6) - 1]),
                ((_node(top - 1, corner), next_above), _BRACE, 1.0),
                ((_node(top - 1, corner + 1), above), _BRACE, 1.0),
                ((above, next_above), _EDGE, 1.0),
            ]
        members += [((_node(top, at), _node(top, at + 2)), _BRACE, 1.0) for at in (0, 1)]
    return members

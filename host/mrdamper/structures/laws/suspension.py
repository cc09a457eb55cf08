"""Skyhook, groundhook and SH-ADD: the laws for a body that is carried at its damper alone.

The body's acceleration is −(kx + cẋ + F) / m, and its velocity v is a leaky integral of that. The
damper's other end, the wheel, then moves at v − ẋ.

SH-ADD (Savaresi and Spelta, 2007) damps hard while ẋ has the sign of whichever is the larger: αv,
or the acceleration. That is the sign of their sum, so the damper is on exactly while its force
falls short of the one that makes the acceleration −αv. That force is linear, and is asked for.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.state_space import first_order_hold
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.structures.system.law_table import LawTable
from mrdamper.structures.system.structure import Structure


class Suspension(NamedTuple):
    """Its spring and dashpot are by the damper's stroke, of which the body's rise gives `lever`."""

    mass_kg: float
    spring_n_m: float
    dashpot_n_s_m: float
    lever: float


def suspension_of(
    structure: Structure, factors: Floats, damper: MountedDamper
) -> Suspension | None:
    stiffness = structure.stiffness_at(factors)
    dashpots = 0 * stiffness if structure.dashpots is None else structure.dashpots
    for row in np.flatnonzero(damper.stroke):
        links = np.vstack([matrix[[row]].toarray() for matrix in (stiffness, dashpots)])
        rates = links[:, row] / damper.stroke[row]
        alone = sum(bool(other.stroke[row]) for other in structure.dampers) == 1
        mass_kg = structure.mass[row, row]
        if alone and mass_kg and np.allclose(links, np.outer(rates, damper.stroke)):
            return Suspension(mass_kg, rates[0], rates[1], damper.stroke[row])
    return None


def suspension_law(
    plain: Law, table: LawTable, body: Suspension | None, damper: MountedDamper
) -> Law:
    """`plain`, with the force of each of the three laws that the table has."""
    if body is None:
        raise InputError(
            f"skyhook, groundhook and SH-ADD need a body that is carried at the damper "
            f"{damper.name!r} and nowhere else, as a quarter car's is. Use [law.clipped_optimal]."
        )
    # The force that the body is to feel, for a unit of its velocity, the stroke's, and the stroke.
    by_body = by_velocity = by_stroke = 0.0
    names = []
    if sky := table.skyhook:
        by_body += sky.damping_n_s_m
        names.append(f"skyhook {sky.damping_n_s_m:.4g} N s/m")
    if ground := table.groundhook:
        by_body -= ground.damping_n_s_m
        by_velocity += ground.damping_n_s_m / body.lever
        names.append(f"groundhook {ground.damping_n_s_m:.4g} N s/m")
    if mix := table.sh_add:
        by_body += mix.share * body.mass_kg * 2 * np.pi * mix.crossover_hz
        by_velocity -= mix.share * body.dashpot_n_s_m
        by_stroke -= mix.share * body.spring_n_m
        names.append(f"SH-ADD at {mix.crossover_hz:.3g} Hz")
    leak = 2 * np.pi * max(each.leak_hz for each in (sky, ground, mix) if each)
    per_n = damper.count * body.lever
    # Integrating v + cx/m, in place of v, needs no ẋ.
    pushes = -np.array([[(body.spring_n_m - leak * body.dashpot_n_s_m) / MM_IN_M, per_n]])
    decay, early, late = first_order_hold(
        np.array([[-leak]]), pushes / body.mass_kg, 1 / plain.rate_hz
    )
    return replace(
        plain,
        name=", ".join(names),
        damping_n_s_mm=plain.damping_n_s_mm + by_velocity / per_n / MM_IN_M,
        stiffness_n_mm=plain.stiffness_n_mm + by_stroke / per_n / MM_IN_M,
        # The second state keeps this sample's share of the next step, and the third is cx/m.
        transition=np.array([[decay[0, 0], 1, 0], [0, 0, 0], [0, 0, 0]]),
        inputs=np.vstack([late, early, [body.dashpot_n_s_m / body.mass_kg / MM_IN_M, 0]]),
        outputs=by_body / per_n * np.array([1, 0, -1]),
    )

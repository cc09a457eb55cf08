"""Designs the law that a system file asks for, and refuses one that would be unstable."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.errors import InputError, concerning
from mrdamper.structures.dynamics.state_space import StateSpace, first_order_hold, state_space
from mrdamper.structures.laws.ideal_loop import LinearLaw, ideal_loop
from mrdamper.structures.laws.optimal import optimal_laws
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.structures.system.law_table import Skyhook, law_table
from mrdamper.structures.system.structure import Structure

#: A damping ratio this far below 0 is within what any real damper adds with its coil off.
_LEAST_DAMPING_RATIO = -0.005


def design_laws(
    structure: Structure, rate_hz: float | None = None, factors: Floats | None = None
) -> tuple[Law, ...]:
    """A law for each damper, which reads that damper's stroke and force alone."""
    if structure.law is None or not structure.dampers:
        missing = "[law]" if structure.dampers else "[dampers]"
        raise InputError(f"{structure.origin} has no {missing}. Add one: see docs/systems.md.")
    table = law_table(structure)
    plain = Law(
        rate_hz=rate_hz or table.rate_hz,
        damping_n_s_mm=table.damping_n_s_m / MM_IN_M,
        stiffness_n_mm=table.stiffness_n_m / MM_IN_M,
        friction_n=table.friction_n,
        friction_velocity_mm_s=table.friction_velocity_m_s * MM_IN_M,
    )
    factors = structure.factors_or_ones(factors)
    space = state_space(structure, factors)
    with concerning(structure.origin):
        if table.skyhook and table.clipped_optimal:
            raise InputError("give [law.skyhook] or [law.clipped_optimal], not both.")
        if table.skyhook:
            laws = [
                _skyhook(plain, table.skyhook, structure, factors, d) for d in structure.dampers
            ]
        elif table.clipped_optimal:
            laws = optimal_laws(plain, table, structure, space)
        else:
            laws = [plain] * len(structure.dampers)
        laws = [_in_modal_form(law) for law in laws]
        check_stable(space, laws)
    return tuple(laws)


def check_stable(space: StateSpace, laws: Sequence[Law]) -> None:
    """A damper cannot drive a structure, but it cannot follow a law that would, either."""
    if any(law.friction_n < 0 for law in laws):
        raise InputError(
            "the design is unstable: negative friction drives motion. Make it above 0."
        )
    linear = [LinearLaw(*(getattr(law, key) for key in LinearLaw._fields)) for law in laws]
    poles = linalg.eigvals(ideal_loop(space, linear, laws[0].rate_hz)[0])
    rates = np.log(poles[np.abs(poles) > 1 + 1e-9]) * laws[0].rate_hz
    rates = rates[rates.real > -_LEAST_DAMPING_RATIO * np.abs(rates)]
    if len(rates):
        worst = rates[np.argmax(rates.real)]
        if worst.imag:
            motion = f"a vibration at {abs(worst.imag) / (2 * np.pi):.3g} Hz"
            remedy = "Make the damping positive, or raise force_weight"
        else:
            motion, remedy = "a drift", "Make the stiffness and the damping less negative"
        raise InputError(
            f"the design is unstable: with the force that the law asks for, {motion} would double "
            f"every {np.log(2) / worst.real:.2g} s. {remedy}."
        )


def _skyhook(
    plain: Law, table: Skyhook, structure: Structure, factors: Floats, damper: MountedDamper
) -> Law:
    """The body's acceleration is −(kx + cẋ + F) / m, and its velocity a leaky integral of that."""
    row, spring, dashpot = _suspension(structure, factors, damper)
    mass_kg, lever = structure.mass[row, row], damper.count * damper.stroke[row]
    leak = 2 * np.pi * table.leak_hz
    # Integrating v + cx/m, in place of v, needs no ẋ.
    pushes = -np.array([[(spring - leak * dashpot) / MM_IN_M, lever]]) / mass_kg
    decay, early, late = first_order_hold(np.array([[-leak]]), pushes, 1 / plain.rate_hz)
    gain = table.damping_n_s_m / lever
    return replace(
        plain,
        name=f"skyhook {table.damping_n_s_m:.4g} N s/m",
        # The second state keeps this sample's share of the next step, and the third is cx/m.
        transition=np.array([[decay[0, 0], 1, 0], [0, 0, 0], [0, 0, 0]]),
        inputs=np.vstack([late, early, [dashpot / mass_kg / MM_IN_M, 0]]),
        outputs=np.array([gain, 0, -gain]),
    )


def _suspension(
    structure: Structure, factors: Floats, damper: MountedDamper
) -> tuple[int, float, float]:
    """The row that hangs from the damper's other end alone; its spring and dashpot, by stroke."""
    stiffness = structure.stiffness_at(factors)
    dashpots = 0 * stiffness if structure.dashpots is None else structure.dashpots
    for row in np.flatnonzero(damper.stroke):
        links = np.vstack([matrix[[row]].toarray() for matrix in (stiffness, dashpots)])
        rates = links[:, row] / damper.stroke[row]
        alone = sum(bool(other.stroke[row]) for other in structure.dampers) == 1
        if (
            alone
            and structure.mass[row, row]
            and np.allclose(links, np.outer(rates, damper.stroke))
        ):
            return int(row), rates[0], rates[1]
    raise InputError(
        f"skyhook needs a body that is carried at the damper {damper.name!r} and nowhere else, "
        "as a quarter car's is. Use [law.clipped_optimal]."
    )


def _in_modal_form(law: Law) -> Law:
    """Each state, or pair of them, on its own: the form that rounding harms least."""
    if not len(law.outputs):
        return law
    transition, basis = linalg.cdf2rdf(*np.linalg.eig(law.transition))
    inputs = np.linalg.solve(basis, law.inputs)
    return replace(law, transition=transition, inputs=inputs, outputs=law.outputs @ basis)

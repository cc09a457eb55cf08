"""Designs the law that a system file asks for, and refuses one that would be unstable."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy import linalg

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.errors import InputError, concerning
from mrdamper.records.units import NUMBER
from mrdamper.structures.dynamics.state_space import StateSpace, state_space
from mrdamper.structures.laws.ideal_loop import LinearLaw, growing_rates
from mrdamper.structures.laws.optimal import optimal_filters
from mrdamper.structures.laws.suspension import suspension_law, suspension_of
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper, drive_of
from mrdamper.structures.system.law_table import LawTable, law_table
from mrdamper.structures.system.structure import Structure

#: The board's eight states hold three or four modes. A design takes the cube of their number.
_MOST_DESIGN_MODES = 12


def design_laws(
    structure: Structure, rate_hz: float | None = None, factors: Floats | None = None
) -> tuple[Law, ...]:
    """A law for each damper, which reads that damper's stroke and force alone."""
    if structure.law is None or not structure.dampers:
        missing = "[law]" if structure.dampers else "[dampers]"
        raise InputError(f"{structure.origin} has no {missing}. Add one: see docs/systems.md.")
    table = law_table(structure)
    if rate_hz:
        table = msgspec.structs.replace(table, rate_hz=rate_hz)
    with concerning(structure.origin):
        return Designer(structure, factors).laws(table)


class Designer:
    """Keeps what the designs of many laws for one structure share."""

    def __init__(self, structure: Structure, factors: Floats | None = None) -> None:
        factors = structure.factors_or_ones(factors)
        self.structure, self.space = structure, state_space(structure, factors)
        self.suspensions = [suspension_of(structure, factors, it) for it in structure.dampers]
        self._few_modes = self.space
        if structure.modes > _MOST_DESIGN_MODES:
            self._few_modes = state_space(structure.with_modes(_MOST_DESIGN_MODES), factors)

    def laws(self, table: LawTable) -> tuple[Law, ...]:
        dampers = self.structure.dampers
        laws = [
            Law(
                rate_hz=table.rate_hz,
                damping_n_s_mm=table.damping_n_s_m / MM_IN_M,
                stiffness_n_mm=table.stiffness_n_m / MM_IN_M,
                friction_n=table.friction_n,
                friction_velocity_mm_s=table.friction_velocity_m_s * MM_IN_M,
                least_drive=_least_drive(table.least_drive, damper),
            )
            for damper in dampers
        ]
        if table.skyhook or table.groundhook or table.sh_add:
            if table.clipped_optimal:
                raise InputError("give [law.clipped_optimal] or a suspension's laws, not both.")
            each = zip(laws, self.suspensions, dampers, strict=True)
            laws = [suspension_law(law, table, body, damper) for law, body, damper in each]
        elif table.clipped_optimal:
            filters = optimal_filters(table, self.structure, self._few_modes, self.space)
            laws = [
                replace(law, name="clipped-optimal", transition=a, inputs=b, outputs=c)
                for law, (a, b, c, *_) in zip(laws, filters, strict=True)
            ]
        laws = [_in_modal_form(law) for law in laws]
        check_stable(self.space, laws)
        return tuple(laws)


def check_stable(space: StateSpace, laws: Sequence[Law]) -> None:
    """A damper cannot drive a structure, but it cannot follow a law that would, either."""
    if any(law.friction_n < 0 for law in laws):
        raise InputError(
            "the design is unstable: negative friction drives motion. Make it above 0."
        )
    linear = [LinearLaw(*(getattr(law, key) for key in LinearLaw._fields)) for law in laws]
    rates = growing_rates(space, linear, laws[0].rate_hz)
    if len(rates):
        worst = rates[np.argmax(rates.real)]
        if worst.imag:
            motion = f"a vibration at {abs(worst.imag) / (2 * np.pi):.3g} Hz"
            remedy = "Make the damping positive, or weigh the force more"
        else:
            motion, remedy = "a drift", "Make the stiffness and the damping less negative"
        raise InputError(
            f"the design is unstable: with the force that the law asks for, {motion} would double "
            f"every {np.log(2) / worst.real:.2g} s. {remedy}."
        )


def _least_drive(text: str | None, damper: MountedDamper) -> float:
    if text is None or not damper.max_drive:
        return 0.0
    if share := re.fullmatch(rf"\s*({NUMBER})\s*%\s*", text):
        drive = float(share[1]) / 100 * damper.max_drive
    else:
        drive = drive_of(text, "least_drive", damper.model)
    if not 0 <= drive <= damper.max_drive:
        raise InputError(
            f"least_drive is {text}, and the damper {damper.name!r} takes from 0 to "
            f"{damper.max_drive:g} {damper.model.drive_unit}. Lower it, or raise max_drive."
        )
    return drive


def _in_modal_form(law: Law) -> Law:
    """Each state, or pair of them, on its own: the form that rounding harms least."""
    if not len(law.outputs):
        return law
    transition, basis = linalg.cdf2rdf(*np.linalg.eig(law.transition))
    inputs = np.linalg.solve(basis, law.inputs)
    return replace(law, transition=transition, inputs=inputs, outputs=law.outputs @ basis)

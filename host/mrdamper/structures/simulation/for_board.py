"""From a system file to what one board needs to control its damper."""

import math
from dataclasses import dataclass

import msgspec

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.control.law import Law
from mrdamper.control.tracker_model import Motion
from mrdamper.errors import InputError
from mrdamper.structures.laws.design import design_laws
from mrdamper.structures.simulation.scenario import Scenario
from mrdamper.structures.system.dampers import MountedDamper
from mrdamper.structures.system.excitation import loadings_of
from mrdamper.structures.system.law_table import law_table
from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True)
class BoardLaw:
    law: Law
    damper: MountedDamper
    #: What the structure does to the damper, for which its tracker is set up.
    motion: Motion
    has_load_cell: bool

    def max_drive(self, coil: CoilCalibration, asked: float | None = None) -> float:
        """That `asked`, or else the file's, if it is in this coil's unit and below its maximum."""
        is_comparable = self.damper.model.drive_unit == coil.unit
        if self.law.least_drive and not is_comparable:
            raise InputError(
                f"The law's least drive is in {self.damper.model.drive_unit}, and this board's "
                f"coil is calibrated in {coil.unit}. Tune the system with a model in {coil.unit}."
            )
        if asked is not None:
            return asked
        return min((is_comparable and self.damper.max_drive) or math.inf, coil.maximum)


def board_law(
    structure: Structure, rate_hz: float | None = None, damper_name: str | None = None
) -> BoardLaw:
    """Designed for `rate_hz`, or else for the file's own rate. Each damper has its own board."""
    place = structure.controlled_damper(damper_name)
    law, damper = design_laws(structure, rate_hz)[place], structure.dampers[place]
    board = msgspec.structs.replace(law_table(structure), rate_hz=law.rate_hz)
    scenarios = (Scenario(structure, loading, board) for loading in loadings_of(structure))
    strongest = max((it.expected[place] for it in scenarios), key=lambda it: it.peak_stroke_mm)
    if not strongest.peak_stroke_mm:
        raise InputError(
            f"The motion of {structure.origin} does not move its damper {damper.name!r}. Mount it "
            "elsewhere."
        )
    return BoardLaw(law, damper, strongest.motion, board.load_cell)

"""From a system file to what one board needs to control its damper."""

import math
from dataclasses import dataclass

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.structures.laws.design import design_laws
from mrdamper.structures.system.dampers import MountedDamper
from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True)
class BoardLaw:
    law: Law
    damper: MountedDamper

    def max_drive(self, coil: CoilCalibration) -> float:
        """The file's highest drive, if it is in this coil's unit and below its maximum."""
        is_comparable = self.damper.model.drive_unit == coil.unit
        return min((is_comparable and self.damper.max_drive) or math.inf, coil.maximum)


def board_law(structure: Structure, rate_hz: float | None = None) -> BoardLaw:
    """Designed for `rate_hz`, or else for the file's own rate."""
    law, *others = design_laws(structure, rate_hz)
    if others:
        raise InputError(
            f"{structure.origin} has {1 + len(others)} dampers, and a board controls one. "
            "Keep only that one."
        )
    return BoardLaw(law, structure.dampers[0])

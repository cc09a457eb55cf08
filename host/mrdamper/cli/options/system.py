"""The flags that `simulate` and `update` share: the damper, and what shakes the structure."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli.options.reading import ShakingFlags
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper.structures.system.excitation import Loading
    from mrdamper.structures.system.structure import Structure


@dataclass(frozen=True)
class SystemFlags(ShakingFlags):
    motion: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ground acceleration.")
    ] = None
    forces: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Applied forces, instead of a motion.")
    ] = None
    damper: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="From fit --out or bayes --out, instead of the file's."),
    ] = None
    time_scale: Annotated[
        float | None,
        typer.Option(metavar="X", help="Multiplies the motion's times, instead of the file's."),
    ] = None

    def load(self, description: Path) -> "Structure":
        from mrdamper.structures.system.description import load_structure

        return load_structure(description, self.damper)

    def loading(self, structure: "Structure") -> "Loading":
        from mrdamper.structures.system.excitation import loading_of

        given: Loading | None = None
        if self.motion and self.forces:
            raise InputError("Say what shook the structure: either --motion FILE or --forces FILE.")
        if self.motion:
            given = self.read_motion(
                self.motion, structure.motion.unit if structure.motion else None
            )
        elif self.forces:
            given = self.read_forces(self.forces)
        return loading_of(structure, given, time_scale=self.time_scale)

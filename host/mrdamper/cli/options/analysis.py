"""What the commands that analyse files have in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mrdamper.cli.options.flags import Range, flag
from mrdamper.estimators import settings

Arithmetic = Annotated[
    settings.Arithmetic, flag("Use float64, or the board's 32-bit integers.", panel="Estimators")
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file from fit --out or bayes --out.")
]
Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Recordings or test files, or one CAMPAIGN.toml."),
]


@dataclass(frozen=True)
class CurveFlags:
    overlay: Annotated[
        Literal["file", "day", "damper"] | None,
        flag("Draw curves for each file, day or damper, one over another.", show_default="damper"),
    ] = None
    remove_gas: Annotated[bool, flag("Take the measured gas force off curves and loops.")] = False
    gas_force_n: Annotated[
        float | None,
        flag("Take off this gas force, in place of the measured one.", "N", Range(-1e9, 1e9, "N")),
    ] = None

    def arguments(self) -> dict[str, Any]:
        measured = self.remove_gas and self.gas_force_n is None
        return {
            "overlay": self.overlay,
            "remove_gas": "measured" if measured else self.gas_force_n,
        }

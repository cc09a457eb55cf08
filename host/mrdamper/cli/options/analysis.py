"""What the commands that analyse files have in common."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Overlay(StrEnum):
    file = "file"
    day = "day"
    damper = "damper"


class ArithmeticChoice(StrEnum):
    float = "float"
    fixed = "fixed"


Arithmetic = Annotated[
    ArithmeticChoice,
    typer.Option(help="float64, or the board's 32-bit integers.", rich_help_panel="Estimators"),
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
        Overlay | None,
        typer.Option(help="Give each its own curves, laid over each other.", show_default="damper"),
    ] = None
    remove_gas: Annotated[
        bool, typer.Option("--remove-gas", help="Take the measured gas force off curves and loops.")
    ] = False
    gas_force_n: Annotated[
        float | None, typer.Option("--gas-force", metavar="N", help="Take this one off instead.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        measured = self.remove_gas and self.gas_force_n is None
        return {
            "overlay": self.overlay and self.overlay.value,
            "remove_gas": "measured" if measured else self.gas_force_n,
        }

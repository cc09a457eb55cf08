"""What the commands that analyse files have in common."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from mrdamper.cli.console import output
from mrdamper.errors import InputError
from mrdamper.files import check_writable
from mrdamper.report.table import Table


class ArithmeticChoice(StrEnum):
    float = "float"
    fixed = "fixed"


Arithmetic = Annotated[
    ArithmeticChoice,
    typer.Option(help="float64, or the board's 32-bit integers.", rich_help_panel="Estimators"),
]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings or test files.")]


def check_outputs(inputs: Sequence[Path], *outputs: Path | None) -> None:
    """Refuse, before the work, a path that cannot be written or that would replace the data."""
    paths = list(filter(None, outputs))
    for path in paths:
        check_writable(path)
        if sum(path.resolve() == other.resolve() for other in paths) > 1:
            raise InputError(f"{path} is named for two results. Give each a file of its own.")
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"{path} is one of the files to read. Choose another name to write.")
        if path.suffix.lower() == ".mrd":
            raise InputError(f"{path} is the name of a recording. Choose another name to write.")


def show_tables(*tables: Table) -> list[RenderableType]:
    """Those that have rows, each after an empty line and its title."""
    parts: list[RenderableType] = []
    for table in filter(lambda table: table.rows, tables):
        for place, piece in enumerate(table.pieces(output.stdout.width)):
            heading = "" if place else f"\n{table.title}"
            parts += [heading, output.table(piece.stacked_columns, piece.text_rows)]
    return parts

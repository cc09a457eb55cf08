"""Single flags that mean the same in every command that has them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from mrdamper.file_kinds import FIGURE
from mrdamper.files import Kind


@dataclass(frozen=True)
class Writes:
    """Marks a flag that names an output. With no `kind`, its writer checks what is there."""

    kind: Kind | None


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace any file but an input, even a record.")
]
Holdout = Annotated[
    float,
    typer.Option(metavar="H", help="Learn on the first 1 - H of each record; score the rest."),
]
CommonZeros = Annotated[
    bool, typer.Option("--centre", help="Bring every file to the first one's sensor zeros.")
]
AllowUntrusted = Annotated[
    bool, typer.Option("--allow-untrusted", help="Use a model even if it is not trusted.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Plot = Annotated[
    Path | None,
    typer.Option(metavar="FIGURE", help="Save a figure as .png, .svg or .pdf."),
    Writes(FIGURE),
]
Port = Annotated[
    str | None,
    typer.Option(metavar="P", help="Serial port or socket://HOST:PORT. Found if left out."),
]

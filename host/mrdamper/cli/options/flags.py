"""Single flags that mean the same in every command that has them."""

from pathlib import Path
from typing import Annotated

import typer

from mrdamper.files import check_figure_path


def _figure(path: Path | None) -> Path | None:
    if path:
        check_figure_path(path)
    return path


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing recording.")]
Holdout = Annotated[
    float,
    typer.Option(metavar="H", help="Learn on the first 1 - H of each record; score the rest."),
]
CommonZeros = Annotated[
    bool, typer.Option("--centre", help="Bring every file to the first one's sensor zeros.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same result.")]
Plot = Annotated[
    Path | None,
    typer.Option(metavar="FIGURE", callback=_figure, help="Save a figure as .png, .svg or .pdf."),
]
Port = Annotated[
    str | None,
    typer.Option(metavar="P", help="Serial port or socket://HOST:PORT. Found if left out."),
]

"""One look for every figure, and saving it. Nothing here needs a display or pyplot's state."""

from pathlib import Path

from matplotlib.figure import Figure

from mrdamper.errors import InputError
from mrdamper.files import replacing

FORMATS = (".png", ".svg", ".pdf")


def new_figure(width_in: float = 10, height_in: float = 6) -> Figure:
    return Figure(figsize=(width_in, height_in), dpi=120, layout="constrained")


def literal(text: str) -> str:
    """A user's text, safe from matplotlib's reading of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot save a figure as {path.name}. End it in {', '.join(FORMATS)}.")
    with replacing(path) as scratch:
        figure.savefig(scratch)

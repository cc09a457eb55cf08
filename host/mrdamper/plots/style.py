"""One look for every figure, and saving it. Nothing here needs a display or pyplot's state."""

from pathlib import Path

from matplotlib.figure import Figure

from mrdamper.files import check_figure_path, replacing


def new_figure(width_in: float = 10, height_in: float = 6) -> Figure:
    return Figure(figsize=(width_in, height_in), dpi=120, layout="constrained")


def literal(text: str) -> str:
    """A user's text, safe from matplotlib's reading of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> None:
    check_figure_path(path)
    with replacing(path) as scratch:
        figure.savefig(scratch)

"""One look for every figure, and saving it. Nothing here needs a display or pyplot's state."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from mrdamper.file_kinds import FIGURE
from mrdamper.files import replacing, without_folders


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure that pyplot does not know of only if it has this."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def new_figure(width_in: float = 10, height_in: float = 6) -> Figure:
    return _ShownFigure(figsize=(width_in, height_in), dpi=120, layout="constrained")


def literal(text: str) -> str:
    """A user's text, with no folders, and safe from matplotlib's reading of $ as mathematics."""
    return without_folders(text).replace("$", r"\$")


def save_figure(figure: Figure, path: Path, overwrite: bool = False) -> None:
    with replacing(path, FIGURE, overwrite) as scratch:
        figure.savefig(scratch)

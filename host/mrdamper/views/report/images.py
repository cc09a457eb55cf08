"""Figures for the page. SVG prints sharply, and as an image it can run and fetch nothing."""

import base64
import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mrdamper.views.plots.panels import Panel, Plate, draw

# Margins are fixed, in inches: working them out takes longer than drawing.
_SIZES_IN = {2: (4.2, 2.9), 3: (3.0, 2.55)}
_RIGHT_IN, _BOTTOM_IN, _TOP_IN = 0.12, 0.46, 0.24
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "mrdamper",
    "axes.labelpad": 2,
    "axes.titlepad": 5,
    "axes.formatter.useoffset": False,
}


def panel_address(panel: Panel, plate: Plate) -> str:
    width, height = _SIZES_IN[plate.columns]
    height *= plate.stretch
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        figure = Figure((width, height))
        left, bottom = plate.labels_in / width, _BOTTOM_IN / height
        box = left, bottom, 1 - left - _RIGHT_IN / width, 1 - bottom - _TOP_IN / height
        axes = figure.add_axes(box)
        axes.locator_params(nbins=6)
        axes.locator_params("y", nbins=8)
        # Placed by hand, the labels spare matplotlib from measuring every tick's text.
        axes.xaxis.set_label_coords(0.5, -0.27 / height / box[3])
        axes.yaxis.set_label_coords((0.17 - plate.labels_in) / width / box[2], 0.5)
        draw(panel, axes)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        figure.savefig(drawing := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"

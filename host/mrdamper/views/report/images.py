"""Figures for the page. SVG prints sharply, and as an image it can run and fetch nothing.

matplotlib draws what is inside the axes. Their scales are written here: its own ticks, which it
builds and measures one by one, would take twice as long as all the rest.
"""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from mrdamper.views.plots.panels import Panel, Plate

# Margins are fixed, in inches: working them out takes longer than drawing.
_SIZES_IN = {2: (4.2, 2.9), 3: (3.0, 2.55)}
_RIGHT_IN, _BOTTOM_IN, _TOP_IN = 0.16, 0.46, 0.24
_POINTS_IN_AN_INCH = 72
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "mrdamper",
    "axes.titlepad": 5,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
}
_TEXT_STYLE = "font: 9px 'DejaVu Sans', Verdana, sans-serif"


def panel_address(panel: Panel, plate: Plate) -> str:
    width, height = _SIZES_IN[plate.columns]
    height *= plate.stretch
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        figure = Figure((width, height), dpi=_POINTS_IN_AN_INCH, frameon=False)
        left, bottom = plate.labels_in / width, _BOTTOM_IN / height
        box = left, bottom, 1 - left - _RIGHT_IN / width, 1 - bottom - _TOP_IN / height
        axes = figure.add_axes(box)
        axes.locator_params(nbins=6)
        axes.locator_params("y", nbins=8)
        panel(axes)
        axes.set_axis_off()
        scales = "".join(_scales(axes, height * _POINTS_IN_AN_INCH))
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        figure.savefig(drawing := io.StringIO(), format="svg", metadata={"Date": None})
    first = '<g id="figure_1">'
    text = drawing.getvalue().replace(first, f'<g style="{_TEXT_STYLE}">{scales}</g>{first}', 1)
    return f"data:image/svg+xml;base64,{base64.b64encode(text.encode(errors='replace')).decode()}"


def _scales(axes: Axes, height: float) -> Iterator[str]:
    """The grid, the two axes and their labels. SVG counts its points down from the top."""
    left, right = axes.bbox.intervalx
    bottom, top = height - axes.bbox.intervaly
    grid, ticks = [], [f"M{left:.1f} {top:.1f}V{bottom:.1f}H{right:.1f}"]
    for share, label in _ticks(axes.xaxis):
        x = left + share * (right - left)
        grid.append(f"M{x:.1f} {top:.1f}V{bottom:.1f}")
        ticks.append(f"M{x:.1f} {bottom:.1f}v3.5")
        yield _text(label, x, bottom + 14, "middle")
    for share, label in _ticks(axes.yaxis):
        y = bottom + share * (top - bottom)
        grid.append(f"M{left:.1f} {y:.1f}H{right:.1f}")
        ticks.append(f"M{left:.1f} {y:.1f}h-3.5")
        yield _text(label, left - 6, y + 3.3, "end")
    for path, colour in ((grid, "#e7e7e7"), (ticks, "black")):
        yield f'<path d="{"".join(path)}" fill="none" stroke="{colour}" stroke-width="0.8"/>'
    yield _text(axes.get_xlabel(), (left + right) / 2, bottom + 27, "middle")
    upright = _text(axes.get_ylabel(), -(top + bottom) / 2, 9, "middle")
    yield f'<g transform="rotate(-90)">{upright}</g>'


def _ticks(axis: Axis) -> Iterator[tuple[float, str]]:
    """Each as a share of the axis's length, with its label."""
    places = list(axis.get_majorticklocs())
    labels = axis.get_major_formatter().format_ticks(places)
    start, end, *scaled = axis.get_transform().transform([*axis.get_view_interval(), *places])
    for place, label in zip(scaled, labels, strict=True):
        if -1e-9 <= (share := (place - start) / (end - start)) <= 1 + 1e-9:
            yield share, label


def _text(words: str, x: float, y: float, anchor: str) -> str:
    plain = escape(words.replace(r"\$", "$"))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{plain}</text>'

"""Figures as separate panels, which stand in a row on paper and in a column on a phone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mrdamper.views.plots.colours import BAND, MEASURED
from mrdamper.views.plots.excerpts import legend_text
from mrdamper.views.plots.style import literal, new_figure

Panel = Callable[[Axes], object]
Line = Literal["-", "--", ":", "-.", ""]

AXIS_LABELS = {
    "time_s": "time (s)",
    "displacement_mm": "displacement (mm)",
    "velocity_mm_s": "velocity (mm/s)",
}
_ROW_IN, _LEGEND_ROW_IN, _LEGEND_COLUMNS = 3.0, 0.25, 4


class Key(NamedTuple):
    """An entry of a legend. `line` and `marker` are matplotlib's."""

    label: str
    colour: str
    line: Line = "-"
    marker: str = ""


BAND_KEY = Key("90% band", BAND, "", "s")
MEASURED_KEY = Key("measured", MEASURED)


@dataclass(frozen=True)
class Plate:
    """Panels that share a legend. `stretch` makes them taller, and `labels_in` is their margin.

    They stand two or three to a row, unless `per_row` says how many.
    """

    panels: Sequence[Panel]
    legend: Sequence[Key] = ()
    stretch: float = 1.0
    labels_in: float = 0.68
    per_row: int | None = None

    @property
    def columns(self) -> int:
        return self.per_row or (2 if len(self.panels) in (1, 2, 4) else 3)


def figure_of(*plates: Plate, title: str = "") -> Figure:
    """One plate under another."""
    plates = tuple(plate for plate in plates if plate.panels)
    rows = [math.ceil(len(plate.panels) / plate.columns) for plate in plates]
    heights = [
        _ROW_IN * plate.stretch * count
        + _LEGEND_ROW_IN * math.ceil(len(plate.legend) / _LEGEND_COLUMNS)
        for plate, count in zip(plates, rows, strict=True)
    ]
    figure = new_figure(10, sum(heights))
    if title:
        figure.suptitle(literal(title))
    parts = figure.subfigures(len(plates), 1, height_ratios=heights, squeeze=False).flat
    for part, plate, count in zip(parts, plates, rows, strict=True):
        for place, panel in enumerate(plate.panels, 1):
            _draw(panel, part.add_subplot(count, min(plate.columns, len(plate.panels)), place))
        if keys := plate.legend:
            part.legend(
                [Line2D([], [], color=k.colour, linestyle=k.line, marker=k.marker) for k in keys],
                [legend_text(key.label) for key in keys],
                loc="outside upper center",
                ncols=len(keys) if sum(len(k.label) + 8 for k in keys) < 110 else _LEGEND_COLUMNS,
                frameon=False,
            )
    return figure


def _draw(panel: Panel, axes: Axes) -> None:
    axes.grid(alpha=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    panel(axes)


def set_title(axes: Axes, text: str) -> None:
    axes.set_title(legend_text(text), loc="left", fontsize="medium", y=1)

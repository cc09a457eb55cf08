"""A record as it was read: each channel against time, and the loop."""

from pathlib import PurePath

import numpy as np
from matplotlib.figure import Figure

from mrdamper.records.record import Record
from mrdamper.views.plots.colours import MEASURED
from mrdamper.views.plots.excerpts import legend_text
from mrdamper.views.plots.style import new_figure


def record_figure(record: Record) -> Figure:
    breaks = [gap.index for gap in record.gaps]
    columns = {k: np.insert(values, breaks, np.nan) for k, values in record.columns().items()}
    time_s = columns.pop("time (s)")
    figure = new_figure(10, 1.2 + 1.6 * len(columns))
    panels = figure.subplot_mosaic(
        [[heading, heading, *["loop"] * record.has_force] for heading in columns]
    )
    for heading, values in columns.items():
        panels[heading].plot(time_s, values, color=MEASURED, linewidth=0.7)
        panels[heading].set_ylabel(heading)
    panels[heading].set_xlabel("time (s)")
    if record.has_force:
        loop = columns["displacement (mm)"], columns["force (N)"]
        panels["loop"].plot(*loop, color=MEASURED, linewidth=0.5)
        panels["loop"].set(xlabel="displacement (mm)", ylabel="force (N)")
    figure.suptitle(legend_text(PurePath(record.origin).name))
    return figure

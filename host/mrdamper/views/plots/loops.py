"""Loops of force against displacement or velocity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from mrdamper.analysis.cycles.phases import MeanLoop
from mrdamper.arrays import Floats
from mrdamper.tables import values_of
from mrdamper.views.plots.panels import Key, set_title

AXES = {"displacement_mm": "displacement from centre (mm)", "velocity_mm_s": "velocity (mm/s)"}
MEASURES = {
    "peak_force_n": "peak force (N)",
    "energy_j": "energy per cycle (J)",
    "damping_n_s_mm": "equivalent damping (N·s/mm)",
}


@dataclass(frozen=True)
class Trace:
    key: Key
    displacement_mm: Floats
    velocity_mm_s: Floats
    force_n: Floats
    force_sd_n: Floats | None = None


def mean_trace(loop: MeanLoop, key: Key) -> Trace:
    closed = {name: np.append(values, values[0]) for name, values in values_of(loop).items()}
    x = closed.pop("displacement_mm")
    return Trace(key, x - (x.max() + x.min()) / 2, **closed)


def draw_traces(traces: Sequence[Trace], across: str, title: str, axes: Axes) -> None:
    for place, trace in enumerate(traces):
        x, colour = getattr(trace, across), trace.key.colour
        # A low drive's small loops lie inside the others, so they go on top.
        order = 2 + 1 / (place + 1)
        axes.plot(x, trace.force_n, color=colour, linestyle=trace.key.line, lw=0.9, zorder=order)
        if trace.force_sd_n is not None and not math.isnan(trace.force_sd_n[0]):
            edges = trace.force_n + trace.force_sd_n, (trace.force_n - trace.force_sd_n)[::-1]
            outline = np.column_stack([np.append(x, x[::-1]), np.append(*edges)])
            axes.add_collection(PolyCollection([outline], color=colour, alpha=0.25, lw=0))
    axes.set(xlabel=AXES[across], ylabel="force (N)")
    set_title(axes, title)

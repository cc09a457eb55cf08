"""A structure's measured and predicted accelerations."""

import numpy as np
from matplotlib.figure import Figure

from mrdamper.plots.colours import CYCLE, MEASURED
from mrdamper.plots.excerpts import evenly
from mrdamper.plots.style import literal, new_figure
from mrdamper.structures.updating import StructureUpdate

_SHOWN_SAMPLES = 150
_MOST_SENSORS = 4


def response_figure(update: StructureUpdate) -> Figure:
    """Around the strongest shaking: the ensemble on the left, and what it leaves on the right."""
    measured = update.measured.acceleration_m_s2
    sensors = evenly(range(measured.shape[1]), _MOST_SENSORS)
    start = max(int(np.argmax(np.abs(measured).max(axis=1))) - _SHOWN_SAMPLES // 3, 0)
    shown = slice(start, start + _SHOWN_SAMPLES)
    time_s = update.measured.time_s[shown]
    figure = new_figure(11, 0.9 + 2 * len(sensors))
    grid = figure.subplots(len(sensors), 2, sharex=True, squeeze=False)
    for (whole, left_over), sensor in zip(grid, sensors, strict=True):
        ensemble = update.ensemble_m_s2[shown, sensor]
        low, high = (edge[shown, sensor] for edge in update.band_m_s2)
        for axes, base in ((whole, 0 * ensemble), (left_over, ensemble)):
            axes.fill_between(
                time_s, low - base, high - base, color=CYCLE[0], alpha=0.2, lw=0, label="90% band"
            )
            axes.plot(time_s, ensemble - base, color=CYCLE[0], lw=1.2, label="ensemble")
            single = update.single_m_s2[shown, sensor] - base
            axes.plot(time_s, single, "--", color=CYCLE[1], lw=1, label="one sample")
            values = measured[shown, sensor] - base
            axes.plot(time_s, values, ".", color=MEASURED, ms=2.5, label="measured")
        whole.set_ylabel(f"{literal(update.measured.names[sensor])}\nacceleration (m/s²)")
        left_over.set_ylabel("less the ensemble (m/s²)")
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure

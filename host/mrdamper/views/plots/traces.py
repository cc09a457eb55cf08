"""A panel of predicted forces beside the measured one."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.views.plots.colours import MEASURED
from mrdamper.views.plots.panels import Key, Panel, set_title

MEASURED_KEY = Key("measured", MEASURED)
_LABELS = {
    "time_s": "time (s)",
    "displacement_mm": "displacement (mm)",
    "velocity_mm_s": "velocity (mm/s)",
}


def force_panel(
    record: Record, forces_n: Mapping[Key, Floats], shown: slice, across: str, title: str = ""
) -> Panel:
    """`across` names a channel of the record. A force that has run away leaves the panel."""
    cut = {key: force_n[shown] for key, force_n in forces_n.items()}
    return partial(_draw, record.cut(shown.start, shown.stop), cut, across, title)


def _draw(
    record: Record, forces_n: Mapping[Key, Floats], across: str, title: str, axes: Axes
) -> None:
    x, measured_n = getattr(record, across), record.force_n
    axes.plot(x, measured_n, color=MEASURED, linewidth=1.6)
    for key, force_n in forces_n.items():
        axes.plot(x, force_n, color=key.colour, linewidth=0.9)
    margin_n = 0.15 * np.ptp(measured_n) or 1.0
    axes.set(xlabel=_LABELS[across], ylabel="force (N)")
    axes.set_ylim(measured_n.min() - margin_n, measured_n.max() + margin_n)
    axes.locator_params("x", nbins=4)
    set_title(axes, title)

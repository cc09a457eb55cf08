"""An endurance test: force, energy and temperature against cycles, and its first and last loops."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from mrdamper.analysis.endurance.result import Endurance
from mrdamper.errors import InputError
from mrdamper.files import printable
from mrdamper.views.plots.colours import BAND, CYCLE, MEASURED, PERSISTENCE
from mrdamper.views.plots.loops import MEASURES, draw_traces, mean_trace
from mrdamper.views.plots.panels import Key, Panel, Plate, figure_of

_MOST_POINTS = 400
_LABELS = MEASURES | {"temperature_c": "temperature (°C)", "force_offset_n": "gas force (N)"}
_CHANGE_KEY = Key("a change is named", PERSISTENCE, ":")


def endurance_figure(test: Endurance, title: str | None = None) -> Figure:
    if not test.cycles:
        raise InputError(f"{test.recording} holds no counted cycle, so there is nothing to draw.")
    return figure_of(endurance_plate(test), title=printable(title or test.recording.name))


def endurance_plate(test: Endurance) -> Plate:
    if not test.first:
        return Plate([])
    ends = test.ends()
    keys = [
        Key(f"cycles {end.first:,} to {end.last:,}", colour)
        for end, colour in zip(ends, CYCLE, strict=False)
    ]
    traces = [mean_trace(end.loop, key) for end, key in zip(ends, keys, strict=True)]
    against_cycles = partial(partial, _draw_measure, test)
    panels: list[Panel] = [against_cycles("peak_force_n"), against_cycles("energy_j")]
    panels.append(partial(draw_traces, traces, "displacement_mm", ""))
    panels.append(against_cycles("force_offset_n"))
    if not math.isnan(test.first.temperature_c):
        panels.append(against_cycles("temperature_c"))
    return Plate(panels, [*keys, *[_CHANGE_KEY] * bool(test.changes)])


def _draw_measure(test: Endurance, measure: str, axes: Axes) -> None:
    """Each point is the median of its cycles, and the band is their whole range."""
    parts = min(len(test.rows), _MOST_POINTS)
    cycles = [np.mean(part) for part in np.array_split(test.rows["number"], parts)]
    values = np.array_split(test.rows[measure], parts)
    low, middle, high = ([of(part) for part in values] for of in (np.min, np.median, np.max))
    axes.fill_between(cycles, low, high, color=BAND, lw=0)
    axes.plot(cycles, middle, color=MEASURED, lw=1)
    for change in test.changes:
        axes.axvline(change.cycle, color=_CHANGE_KEY.colour, linestyle=_CHANGE_KEY.line, lw=1)
    axes.set(xlabel="cycles", ylabel=_LABELS[measure])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if measure in MEASURES:
        axes.set_ylim(0, 1.08 * max(high))

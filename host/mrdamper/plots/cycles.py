"""Loops, their measures against drive, frequency or time, and the response to a drive step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from mrdamper.arrays import Floats
from mrdamper.cycles.characteristics import (
    Characteristics,
    Level,
    group_by_motion,
    motion_text,
    same_motion,
)
from mrdamper.cycles.measures import Loop
from mrdamper.plots.colours import CYCLE
from mrdamper.plots.excerpts import evenly, legend_text, liveliest, longest
from mrdamper.plots.style import new_figure
from mrdamper.records.drive_levels import find_holds
from mrdamper.records.labels import drive_text, record_names
from mrdamper.records.record import Record

_MOST_CURVES = 11
_CYCLES_DRAWN = 3
_MEASURES = {
    "peak_force_n": "peak force (N)",
    "energy_j": "energy per cycle (J)",
    "damping_n_s_mm": "equivalent damping (N·s/mm)",
}


@dataclass(frozen=True)
class _Curve:
    label: str
    displacement_mm: Floats
    velocity_mm_s: Floats
    force_n: Floats


def cycles_figure(records: Sequence[Record], found: Characteristics) -> Figure:
    """The loops above their measures, and the step responses if there are any."""
    heights = [3.8, 2.8, 2.8] if found.responses else [3.8, 2.8]
    figure = new_figure(10, sum(heights))
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    draw_loops(parts[0], records, found)
    draw_measures(parts[1], records, found)
    if found.responses:
        draw_responses(parts[2], found)
    return figure


def draw_loops(figure: FigureBase, records: Sequence[Record], found: Characteristics) -> None:
    """Force against displacement and velocity, one colour for each drive level."""
    by_displacement, by_velocity = figure.subplots(1, 2, sharey=True, squeeze=False)[0]
    curves = list(_level_curves(records, found))
    for number, name in enumerate(record_names(records)):
        if all(level.record != number for level in found.levels):
            curves += _irregular_curves(records[number], name if len(records) > 1 else "", found)
    curves = evenly(curves, _MOST_CURVES)
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(curves)))
    for place, (curve, shade) in enumerate(zip(curves, shades, strict=True)):
        # A low drive's small loops lie inside the others, so they go on top.
        style = {"color": shade, "linewidth": 0.9, "zorder": 2 + 1 / (place + 1)}
        by_displacement.plot(curve.displacement_mm, curve.force_n, **style)
        by_velocity.plot(curve.velocity_mm_s, curve.force_n, **style)
    by_displacement.set(xlabel="displacement from centre (mm)", ylabel="force (N)")
    by_velocity.set(xlabel="velocity (mm/s)")
    if any(curve.label for curve in curves):
        _legend(by_velocity, [curve.label for curve in curves])
    for axes in (by_displacement, by_velocity):
        axes.grid(alpha=0.3)


def _legend(axes: Axes, labels: Sequence[str]) -> None:
    short = list(map(legend_text, labels))
    axes.legend(axes.lines, short, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _level_curves(records: Sequence[Record], found: Characteristics) -> Iterator[_Curve]:
    levels = sorted(found.levels, key=_drive_then_speed)
    one_motion = all(same_motion(level, levels[0]) for level in levels)
    for level in evenly(levels, _MOST_CURVES if one_motion else 6):
        middle = max((len(level.cycles) - _CYCLES_DRAWN) // 2, 0)
        shown = level.cycles[middle : middle + _CYCLES_DRAWN]
        spans = [slice(cycle.start, cycle.stop + 1) for cycle in shown]
        parts = [drive_text(level.drive, found.drive_unit)]
        if not parts[0] and len(records) > 1:
            parts = [record_names(records)[level.record]]
        if not one_motion:
            parts.append(motion_text(level))
        yield _curve(", ".join(filter(None, parts)), records[level.record], spans)


def _drive_then_speed(level: Level) -> tuple[float, float]:
    return round(float(np.nan_to_num(level.drive)), 2), round(level.peak_velocity_mm_s, -1)


def _irregular_curves(record: Record, name: str, found: Characteristics) -> Iterator[_Curve]:
    """With no steady cycles, a stretch of each level's holds, less the time taken to settle."""
    holds = find_holds(record)
    if not holds:
        yield _curve(
            name, record, [liveliest(record, longest(record.segment_spans()), reversals=60)]
        )
    for level in sorted({hold.level for hold in holds}):
        settling_ms = [step.time_to_95_ms for step in found.responses if step.to_drive == level]
        settling = round(max(settling_ms, default=0) * record.rate_hz / 1000)
        spans = [slice(hold.start + settling, hold.stop) for hold in holds if hold.level == level]
        spans = sorted(spans, key=lambda span: span.start - span.stop)[:60]
        spans = [liveliest(record, span, 60) for span in spans if span.stop - span.start > 2]
        label = ", ".join(filter(None, [name, drive_text(level, record.drive_unit)]))
        if spans:
            yield _curve(label, record, spans)


def _curve(label: str, record: Record, spans: Sequence[slice]) -> _Curve:
    def joined(channel: Floats) -> Floats:
        """NaN between the spans lifts the pen."""
        return np.concatenate([np.append(channel[span], np.nan) for span in spans])

    x = joined(record.displacement_mm)
    centre_mm = (np.nanmax(x) + np.nanmin(x)) / 2
    return _Curve(label, x - centre_mm, joined(record.velocity_mm_s), joined(record.force_n))


def draw_measures(figure: FigureBase, records: Sequence[Record], found: Characteristics) -> None:
    """Against the drive where that was varied; else every cycle, against what did vary."""
    row = figure.subplots(1, len(_MEASURES), squeeze=False)[0]
    groups = [group for group in group_by_motion(found.levels) if group[-1].drive > group[0].drive]
    series: dict[str, Sequence[Loop]]
    style: dict[str, Any]
    if found.dynamic_ranges and groups:
        series = {motion_text(group[0]): group for group in groups[: len(CYCLE)]}
        across, label, style = "drive", f"drive ({found.drive_unit})", {"marker": "o"}
    else:
        named = zip(record_names(records), found.cycles, strict=True)
        series = {name: evenly(cycles, 1500) for name, cycles in evenly(list(named), len(CYCLE))}
        across, label = _what_varied(found)
        style = {"marker": ".", "linestyle": "", "markersize": 4}
    for axes, (measure, measure_label) in zip(row, _MEASURES.items(), strict=True):
        for loops, colour in zip(series.values(), CYCLE, strict=False):
            points = ([getattr(loop, name) for loop in loops] for name in (across, measure))
            axes.plot(*points, color=colour, **style)
        axes.update_datalim([(0, 0)], updatex=False)
        axes.autoscale_view()
        axes.set(xlabel=label, ylabel=measure_label)
        axes.grid(alpha=0.3)
    if len(series) > 1:
        _legend(row[-1], list(series))


def _what_varied(found: Characteristics) -> tuple[str, str]:
    if not found.levels:
        return "peak_velocity_mm_s", "peak velocity (mm/s)"
    frequencies_hz = [level.frequency_hz for level in found.levels]
    if max(frequencies_hz) > 1.5 * min(frequencies_hz):
        return "frequency_hz", "frequency (Hz)"
    return "start_s", "time (s)"


def draw_responses(figure: FigureBase, found: Characteristics) -> None:
    axes = figure.add_subplot()
    shown = evenly(found.responses, len(CYCLE))
    for step, colour in zip(shown, CYCLE, strict=False):
        axes.plot(step.transition.time_ms, 100 * step.transition.fitted, color=colour)
    _legend(axes, [found.change_text(step.from_drive, step.to_drive) for step in shown])
    for step, colour in zip(shown, CYCLE, strict=False):
        axes.plot(step.transition.time_ms, 100 * step.transition.measured, ".", color=colour)
    axes.set(xlabel="time since the step (ms)", ylabel="change of force done (%)", ylim=(-10, 120))
    axes.grid(alpha=0.3)

"""A dyno's curves and loops, their measures against drive or time, and the response to a step."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.dyno import Curve, group_by_drive
from mrdamper.analysis.cycles.holds import find_holds
from mrdamper.analysis.cycles.levels import WAYS, Level, typical
from mrdamper.analysis.cycles.measures import Loop
from mrdamper.analysis.cycles.motions import group_by_motion, motion_text
from mrdamper.analysis.cycles.response import Response
from mrdamper.arrays import Floats
from mrdamper.records.labels import drive_text, joined, record_names
from mrdamper.records.record import Record
from mrdamper.views.plots.colours import CYCLE, MEASURED, PERSISTENCE
from mrdamper.views.plots.excerpts import evenly, longest, most_active
from mrdamper.views.plots.fading import fading_plate
from mrdamper.views.plots.loops import AXES, MEASURES, Trace, draw_traces, mean_trace
from mrdamper.views.plots.panels import Key, Line, Panel, Plate, figure_of, set_title

_MOST_CURVES = 11
_MOST_MOTIONS = 6
_LINES: tuple[Line, ...] = ("-", "--", ":", "-.")


def campaign_figure(campaign: Campaign) -> Figure:
    return cycles_figure(campaign.characterise())


def cycles_figure(found: Characteristics) -> Figure:
    """The curves and loops above their measures, and the step responses if there are any."""
    plates = dyno_plate(found), excerpts_plate(found), measures_plate(found), response_plate(found)
    return figure_of(fading_plate(found.fades, found.drive_unit), *plates)


def dyno_plate(found: Characteristics) -> Plate:
    """Force against peak velocity, and the mean loops of one motion; of each, if it is passive."""
    if not found.curves:
        return Plate([])
    keys, legend = _curve_keys(found)
    title, levels = _levels_to_loop(found)
    source = "Model: " * bool(found.model)
    traces = [mean_trace(level.loop, keys[id(level)]) for level in levels if id(level) in keys]
    drawn = [
        (curve, keys[id(curve.levels[0])]) for curve in found.curves if id(curve.levels[0]) in keys
    ]
    is_one_motion = len(found.matrix) == 1 and len(found.curves) > 1
    across = f"drive ({found.drive_unit})" if is_one_motion else None
    panels: list[Panel] = [partial(_draw_curves, drawn, source, across)]
    return Plate(
        panels + [partial(draw_traces, traces, name, source + title) for name in AXES], legend, 1.15
    )


def loops_plate(found: Characteristics) -> Plate:
    """The mean loops of each motion, where the dyno's plate has room for one alone."""
    motions = group_by_motion(found.levels, found.same_drive)
    if len(motions) < 2 or len(found.curves) < 2:
        return Plate([])
    keys, legend = _curve_keys(found)
    panels = [
        partial(draw_traces, traces, "displacement_mm", _motion_title(alike))
        for alike in evenly(motions, _MOST_MOTIONS)
        for traces in [[mean_trace(x.loop, keys[id(x)]) for x in alike if id(x) in keys]]
    ]
    return Plate(panels, legend)


def _curve_keys(found: Characteristics) -> tuple[dict[int, Key], list[Key]]:
    """By the identity of each level that is drawn: its drive's colour, and its group's line."""
    drives = evenly(group_by_drive(found.levels, found.same_drive), _MOST_CURVES)
    groups = evenly(list(dict.fromkeys(curve.group for curve in found.curves)), len(CYCLE))
    labels = [drive_text(alike[len(alike) // 2].drive, found.drive_unit) for alike in drives]
    by_drive = list(map(Key, labels, _shades(len(drives))))
    colours = CYCLE if len(drives) == 1 else [MEASURED] * len(groups)
    of_groups = dict(zip(groups, map(Key, groups, colours, cycle(_LINES)), strict=False))
    keys = {
        id(level): of_group if len(drives) == 1 else of_drive._replace(line=of_group.line)
        for alike, of_drive in zip(drives, by_drive, strict=True)
        for level in alike
        if (of_group := of_groups.get(level.group))
    }
    return keys, [
        *by_drive[: len(drives) * (len(drives) > 1)],
        *(of_groups.values() if groups[1:] else ()),
    ]


def _shades(count: int) -> list[str]:
    return [to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 0.85, count))]


def _levels_to_loop(found: Characteristics) -> tuple[str, list[Level]]:
    motions = group_by_motion(found.levels, found.same_drive)
    if len(motions) > 1 and len(found.curves) == 1:
        return "Mean loops", evenly(found.curves[0].levels, _MOST_CURVES)
    fullest = max(motions, key=lambda alike: (len(alike), alike[0].peak_velocity_mm_s))
    return _motion_title(fullest), evenly(fullest, 4 * _MOST_CURVES)


def _motion_title(alike: Sequence[Level]) -> str:
    return motion_text(typical(alike))


def _draw_curves(
    curves: Sequence[tuple[Curve, Key]], source: str, drive_label: str | None, axes: Axes
) -> None:
    """Against the peak speed, or with its label against the drive."""
    bars: list[tuple[float, float, float]] = []
    colours: list[str] = []
    for way in WAYS:
        if drive_label:
            middles_n = [np.median(curve.points(way)[f"{way}_force_n"]) for curve, _ in curves]
            axes.plot([curve.drive for curve, _ in curves], middles_n, color=PERSISTENCE, lw=0.8)
        for curve, key in curves:
            velocity, force, scatter = curve.points(way).values()
            across = np.full(len(force), curve.drive) if drive_label else np.abs(velocity)
            style: dict[str, Any] = {"color": key.colour, "linestyle": key.line, "linewidth": 1.1}
            axes.plot(across, force, marker="o", markersize=3, **style)
            bars += zip(across, np.subtract(force, scatter), np.add(force, scatter), strict=True)
            colours += [key.colour] * len(force)
    places, lows, highs = np.transpose(bars)
    axes.vlines(places, lows, highs, colours)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set(xlabel=drive_label or "peak speed (mm/s)", ylabel="force (N)")
    set_title(axes, f"{source}rebound +, compression −".capitalize())


def excerpts_plate(found: Characteristics) -> Plate:
    """Of the records in which no cycle repeats."""
    steady = {level.record for level in found.levels}
    named = [
        pair
        for at, pair in enumerate(zip(found.records, record_names(found.records), strict=True))
        if at not in steady
    ]
    excerpts = [
        excerpt
        for record, name in evenly(named, _MOST_CURVES)
        for excerpt in _excerpts(record, name if len(found.records) > 1 else "", found)
    ]
    excerpts = evenly(excerpts, _MOST_CURVES)
    traces = [
        _excerpt_trace(Key(label, shade), record, spans)
        for (label, record, spans), shade in zip(excerpts, _shades(len(excerpts)), strict=True)
    ]
    panels = [partial(draw_traces, traces, name, "") for name in AXES if traces]
    return Plate(panels, [trace.key for trace in traces if trace.key.label])


def _excerpts(
    record: Record, name: str, found: Characteristics
) -> Iterator[tuple[str, Record, list[slice]]]:
    """A stretch of each level's holds, less the time taken to settle."""
    holds = find_holds(record)
    if not holds:
        yield name, record, [most_active(record, longest(record.segment_spans()), reversals=60)]
    for level in sorted({hold.level for hold in holds}):
        settling_ms = [step.time_to_95_ms for step in found.responses if step.to_drive == level]
        settling = round(max(settling_ms, default=0) * record.rate_hz / 1000)
        spans = [slice(hold.start + settling, hold.stop) for hold in holds if hold.level == level]
        spans = sorted(spans, key=lambda span: span.start - span.stop)[:60]
        spans = [most_active(record, span, 60) for span in spans if span.stop - span.start > 2]
        label = joined(name, drive_text(level, record.drive_unit))
        if spans:
            yield label, record, spans


def _excerpt_trace(key: Key, record: Record, spans: Sequence[slice]) -> Trace:
    def strung(channel: Floats) -> Floats:
        """NaN between the spans lifts the pen."""
        return np.concatenate([np.append(channel[span], np.nan) for span in spans])

    x = strung(record.displacement_mm)
    centre_mm = (np.nanmax(x) + np.nanmin(x)) / 2
    return Trace(key, x - centre_mm, strung(record.velocity_mm_s), strung(record.force_n))


def measures_plate(found: Characteristics) -> Plate:
    """Against the drive where that was varied; else every cycle, against what did vary."""
    series: dict[str, Sequence[Loop]] = {
        joined(row[0].group, motion_text(row[0])): row for row in found.matrix if row[1:]
    }
    line: Line
    if found.dynamic_ranges and series:
        across, label, line, marker = "drive", f"drive ({found.drive_unit})", "-", "o"
    else:
        named = zip(record_names(found.records), found.cycles, strict=True)
        series = {
            name: evenly([c for c in each if c.periodic] or each, 1500) for name, each in named
        }
        (across, label), line, marker = _what_varied(found), "", "."
    shown = evenly(list(series), len(CYCLE))
    keys = [Key(name, colour, line, marker) for name, colour in zip(shown, CYCLE, strict=False)]

    def draw(measure: str, axes: Axes) -> None:
        for key in keys:
            points = ([getattr(x, name) for x in series[key.label]] for name in (across, measure))
            axes.plot(*points, color=key.colour, linestyle=line, marker=marker, markersize=4)
        axes.update_datalim([(0, 0)], updatex=False)
        axes.autoscale_view()
        axes.set(xlabel=label, ylabel=MEASURES[measure])

    return Plate([partial(draw, measure) for measure in MEASURES], keys if keys[1:] else ())


def _what_varied(found: Characteristics) -> tuple[str, str]:
    if not found.levels:
        return "peak_velocity_mm_s", "peak velocity (mm/s)"
    frequencies_hz = [level.frequency_hz for level in found.levels]
    if max(frequencies_hz) > 1.5 * min(frequencies_hz):
        return "frequency_hz", "frequency (Hz)"
    return "start_s", "time (s)"


def response_plate(found: Characteristics) -> Plate:
    shown = evenly(found.responses, len(CYCLE))
    labels = [found.change_text(step.from_drive, step.to_drive) for step in shown]
    return Plate([partial(_draw_responses, shown)] if shown else [], list(map(Key, labels, CYCLE)))


def _draw_responses(steps: Sequence[Response], axes: Axes) -> None:
    for step, colour in zip(steps, CYCLE, strict=False):
        axes.plot(step.transition.time_ms, 100 * step.transition.fitted, color=colour)
        axes.plot(step.transition.time_ms, 100 * step.transition.measured, ".", color=colour)
    axes.set(xlabel="time since the step (ms)", ylabel="change of force done (%)", ylim=(-10, 120))

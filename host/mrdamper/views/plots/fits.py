"""A model's force beside the measured one, and the drive that an inverse asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from mrdamper.analysis.fitting.fit import Fit
from mrdamper.analysis.inverse import DriveCommand
from mrdamper.analysis.prediction import Prediction
from mrdamper.arrays import Floats
from mrdamper.records.faults import Fault, mask_of, spans_of
from mrdamper.records.record import Record
from mrdamper.views.plots.colours import CYCLE, MEASURED, PERSISTENCE
from mrdamper.views.plots.excerpts import evenly, liveliest, longest
from mrdamper.views.plots.style import literal, new_figure

_MOST_ROWS, _MOST_FAULTY = 6, 3
_ROW_IN = 2.7
_MOST_POINTS = 4000


def fit_figure(found: Fit) -> Figure:
    """Records with faults come first, whole. Then a few blocks, the worst among them.

    Each block is drawn from its last quarter, which a holdout has kept back.
    """
    order = range(len(found.blocks))
    worst = max(order, key=lambda at: np.nan_to_num(found.blocks[at].misfit_percent))
    shown = evenly(order, _MOST_ROWS)
    shown[int(np.argmin(np.abs(np.subtract(shown, worst))))] = worst
    faulty = evenly([at for at, faults in enumerate(found.record_faults) if faults], _MOST_FAULTY)
    figure = new_figure(11, 0.4 + _ROW_IN * (len(faulty) + len(shown)))
    grid = figure.add_gridspec(len(faulty) + len(shown), 3, width_ratios=[2, 1, 1])
    for line, at in enumerate(faulty):
        whole, loops = figure.add_subplot(grid[line, :2]), figure.add_subplot(grid[line, 2])
        _draw_faults(
            whole, loops, found.records[at], found.predicted_n[at], found.record_faults[at]
        )
    for line, place in enumerate(shown, len(faulty)):
        score = found.blocks[place]
        at, span = score.record, score.span
        record, first = found.records[at], figure.add_subplot(grid[line, 0])
        row = [first, *(figure.add_subplot(grid[line, column], sharey=first) for column in (1, 2))]
        end = _last_sound_quarter(record, span, found.record_faults[at])
        _draw_row(row, record, {found.model.name: found.predicted_n[at]}, liveliest(record, end, 5))
        drive = "" if score.drive is None else f", mean drive {score.drive:.3g} {record.drive_unit}"
        title = f"{PurePath(score.origin).name}{drive}: error {score.error_percent:.3g}%"
        first.set_title(literal(f"{title}, {score.verdict}"), loc="left", fontsize="medium")
    _legend(figure, first)
    return figure


def _last_sound_quarter(record: Record, span: slice, faults: Sequence[Fault]) -> slice:
    stuck = [fault.spans for fault in faults if fault.kind == "stuck"]
    sound = (
        spans_of(~mask_of([span for spans in stuck for span in spans], len(record))[span])
        + span.start
    )
    start, stop = max(sound.tolist(), key=np.ptp, default=(span.start, span.stop))
    return slice((start + 3 * stop) // 4, stop)


def _draw_faults(
    whole: Axes, loops: Axes, record: Record, predicted_n: Floats, faults: Sequence[Fault]
) -> None:
    """The whole record, with the samples that were left out marked."""
    _draw_envelope(whole, record, record.force_n, MEASURED, "_measured")
    _draw_envelope(whole, record, predicted_n, CYCLE[0], "_predicted")
    thinned = slice(None, None, len(record) // (4 * _MOST_POINTS) + 1)
    loops.plot(record.displacement_mm[thinned], record.force_n[thinned], ".", color=MEASURED, ms=1)
    for fault, colour in zip(faults, cycle(CYCLE[1:]), strict=False):
        rows = np.flatnonzero(mask_of(fault.spans, len(record)))
        rows = rows[:: len(rows) // _MOST_POINTS + 1]
        label = f"left out: {fault.name} ({fault.samples} samples)"
        whole.plot(record.time_s[rows], record.force_n[rows], ".", color=colour, ms=3, label=label)
        loops.plot(record.displacement_mm[rows], record.force_n[rows], ".", color=colour, ms=3)
    whole.set(xlabel="time (s)", ylabel="force (N)")
    whole.set_title(literal(PurePath(record.origin).name), loc="left", fontsize="medium")
    whole.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    loops.set(xlabel="displacement (mm)")


def prediction_figure(record: Record, found: Prediction) -> Figure:
    figure = new_figure(11, 2 * _ROW_IN + 0.4)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.15, 1]).flat
    draw_force(top, record, {found.model.name: found.predicted_n}, band_n=found.band_n)
    whole = bottom.subplots()
    _draw_envelope(whole, record, found.predicted_n, CYCLE[0], "predicted")
    if record.has_force:
        _draw_envelope(whole, record, record.force_n - found.predicted_n, CYCLE[1], "residual")
    whole.set(xlabel="time (s)", ylabel="force (N)")
    whole.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return figure


def inverse_figure(record: Record, found: DriveCommand, drive_unit: str | None) -> Figure:
    shown = _default_span(record, found.wanted_n, reversals=8)
    time_s = record.time_s[shown]
    figure = new_figure(11, 2 * _ROW_IN)
    force, drive = figure.subplots(2, 1, sharex=True, squeeze=False).flat
    force.plot(time_s, found.wanted_n[shown], color=MEASURED, linewidth=2, label="wanted")
    force.plot(time_s, found.force_n[shown], color=CYCLE[0], linewidth=1, label="reached")
    drive.plot(time_s, found.drive[shown], color=CYCLE[0], drawstyle="steps-mid")
    for axes in (force, drive):
        axes.fill_between(
            time_s,
            0,
            found.clipped[shown],
            transform=axes.get_xaxis_transform(),
            step="mid",
            color=PERSISTENCE,
            alpha=0.25,
            linewidth=0,
            label="out of reach",
        )
    force.set(ylabel="force (N)")
    drive.set(xlabel="time (s)", ylabel=f"drive ({drive_unit})")
    _legend(figure, force)
    return figure


def draw_force(
    figure: FigureBase,
    record: Record,
    predictions_n: Mapping[str, Floats],
    shown: slice | None = None,
    band_n: tuple[Floats, Floats] | None = None,
) -> None:
    """Force against time, displacement and velocity; by default where the damper works most."""
    shown = shown or _default_span(record, next(iter(predictions_n.values())), reversals=5)
    row = list(figure.subplots(1, 3, squeeze=False, width_ratios=[2, 1, 1], sharey=True).flat)
    _draw_row(row, record, predictions_n, shown)
    if band_n:
        low_n, high_n = (edge[shown] for edge in band_n)
        style = {"color": CYCLE[0], "alpha": 0.25, "linewidth": 0, "label": "90% band"}
        row[0].fill_between(record.time_s[shown], low_n, high_n, **style)
    _legend(figure, row[0])


def _default_span(record: Record, force_n: Floats, reversals: int) -> slice:
    if not record.has_force:
        record = replace(record, force_n=force_n)
    return liveliest(record, longest(record.segment_spans()), reversals)


def _draw_row(
    row: list[Axes], record: Record, predictions_n: Mapping[str, Floats], shown: slice
) -> None:
    channels = {
        "time (s)": record.time_s,
        "displacement (mm)": record.displacement_mm,
        "velocity (mm/s)": record.velocity_mm_s,
    }
    for axes, (label, channel) in zip(row, channels.items(), strict=True):
        if record.has_force:
            measured = channel[shown], record.force_n[shown]
            axes.plot(*measured, color=MEASURED, linewidth=1.6, label="measured")
        for (name, force_n), colour in zip(predictions_n.items(), cycle(CYCLE), strict=False):
            axes.plot(channel[shown], force_n[shown], color=colour, linewidth=1, label=name)
        axes.set_xlabel(label)
    row[0].set_ylabel("force (N)")


def _draw_envelope(axes: Axes, record: Record, force_n: Floats, colour: str, label: str) -> None:
    """Each stretch's lowest and highest value, so that thinning a long record hides no peak."""
    stride, time_s = len(record) // _MOST_POINTS + 1, record.time_s
    times, forces = [], []
    for span in record.segment_spans():
        starts = np.arange(0, span.stop - span.start, stride)
        ends = [extreme.reduceat(force_n[span], starts) for extreme in (np.minimum, np.maximum)]
        times.append(np.append(time_s[span][starts].repeat(2), np.nan))
        forces.append(np.append(np.column_stack(ends), np.nan))
    axes.plot(np.concatenate(times), np.concatenate(forces), color=colour, lw=0.6, label=label)


def _legend(figure: FigureBase, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False)

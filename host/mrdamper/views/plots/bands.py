"""An ensemble's prediction and its band, beside the measurements and a single model."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.bayes.damper_posterior import DamperPosterior
from mrdamper.arrays import Floats
from mrdamper.records.holdout import scored_splits
from mrdamper.structures.updating.update import StructureUpdate
from mrdamper.views.plots.colours import CYCLE, MEASURED
from mrdamper.views.plots.excerpts import evenly, liveliest
from mrdamper.views.plots.style import literal, new_figure

_MOST_ROWS = 5
_MOST_SAMPLES = 800
_MOST_SENSORS = 4
_SHAKING_SAMPLES = 150


def band_figure(found: DamperPosterior) -> Figure:
    """A row for each of a few blocks, from the held-out part if there is one."""
    blocks = [
        (place, slice(at, span.stop) if found.holdout else span)
        for place, record in enumerate(found.records)
        for span, at in scored_splits(record, found.holdout)
    ]
    shown = evenly(blocks, _MOST_ROWS)
    figure = new_figure(11, 0.7 + 2.4 * len(shown))
    rows = figure.subplots(len(shown), 2, squeeze=False)
    for (whole, left_over), (place, span) in zip(rows, shown, strict=True):
        record = found.records[place]
        within = liveliest(record, span, 4, _MOST_SAMPLES)
        prediction = found.predictions[place]
        assert prediction.band_n is not None
        curves = (prediction.predicted_n, *prediction.band_n, found.model.simulate(record))
        shown_curves = [curve[within] for curve in (*curves, record.force_n)]
        _draw_band(whole, left_over, record.time_s[within], shown_curves, "best fit")
        whole.set(xlabel="time (s)", ylabel="force (N)")
        left_over.set(xlabel="time (s)", ylabel="less the ensemble (N)")
        title = PurePath(record.origin).name + ", held out" * bool(found.holdout)
        whole.set_title(literal(title), loc="left", fontsize="medium")
    return _with_legend(figure)


def response_figure(update: StructureUpdate) -> Figure:
    """A row for each of a few of a structure's sensors, around the strongest shaking."""
    measured = update.measured.acceleration_m_s2
    sensors = evenly(range(measured.shape[1]), _MOST_SENSORS)
    start = max(int(np.argmax(np.abs(measured).max(axis=1))) - _SHAKING_SAMPLES // 3, 0)
    within = slice(start, start + _SHAKING_SAMPLES)
    curves = (update.ensemble_m_s2, *update.band_m_s2, update.single_m_s2, measured)
    figure = new_figure(11, 0.9 + 2 * len(sensors))
    rows = figure.subplots(len(sensors), 2, sharex=True, squeeze=False)
    for (whole, left_over), sensor in zip(rows, sensors, strict=True):
        shown_curves = [curve[within, sensor] for curve in curves]
        _draw_band(whole, left_over, update.measured.time_s[within], shown_curves, "one sample")
        whole.set_ylabel(f"{literal(update.measured.names[sensor])}\nacceleration (m/s²)")
        left_over.set_ylabel("less the ensemble (m/s²)")
    for axes in rows[-1]:
        axes.set_xlabel("time (s)")
    return _with_legend(figure)


def _draw_band(
    whole: Axes, left_over: Axes, time_s: Floats, curves: Sequence[Floats], single_label: str
) -> None:
    """The curves as they are on the left, and less the ensemble on the right."""
    for axes, base in ((whole, 0), (left_over, curves[0])):
        ensemble, low, high, single, measured = (curve - base for curve in curves)
        axes.fill_between(time_s, low, high, color=CYCLE[0], alpha=0.2, lw=0, label="90% band")
        axes.plot(time_s, ensemble, color=CYCLE[0], lw=1.2, label="ensemble")
        axes.plot(time_s, single, "--", color=CYCLE[1], lw=1, label=single_label)
        axes.plot(time_s, measured, ".", color=MEASURED, ms=2.5, label="measured")


def _with_legend(figure: Figure) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure

"""An ensemble's prediction and its band, beside the measurements and a single model."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.bayes.damper_posterior import DamperPosterior
from mrdamper.arrays import Floats
from mrdamper.records.holdout import scored_splits
from mrdamper.structures.updating.update import StructureUpdate
from mrdamper.views.plots.colours import BAND, CYCLE, MEASURED
from mrdamper.views.plots.excerpts import evenly, most_active
from mrdamper.views.plots.panels import BAND_KEY, Key, Plate, figure_of, set_title

_MOST_ROWS = 5
_MOST_SAMPLES = 800
_MOST_SENSORS = 4
_SHAKING_SAMPLES = 150

#: A title, the times, and five curves: the ensemble, its band's edges, one model, and the measured.
_Row = tuple[str, Floats, Sequence[Floats]]


def band_figure(found: DamperPosterior) -> Figure:
    return figure_of(band_plate(found))


def band_plate(found: DamperPosterior) -> Plate:
    """A row for each of a few blocks, from the held-out part if there is one."""
    blocks = [
        (record, prediction, slice(at, span.stop) if found.holdout else span)
        for record, prediction in zip(found.records, found.predictions, strict=True)
        for span, at in scored_splits(record, found.holdout)
    ]
    rows = []
    for record, prediction, span in evenly(blocks, _MOST_ROWS):
        within, best_n = most_active(record, span, 4, _MOST_SAMPLES), found.model.simulate(record)
        curves = prediction.predicted_n, *(prediction.band_n or ()), best_n, record.force_n
        title = PurePath(record.origin).name + ", held out" * bool(found.holdout)
        rows.append((title, record.time_s[within], [curve[within] for curve in curves]))
    return _plate(rows, "force", "N", "best fit")


def response_figure(update: StructureUpdate) -> Figure:
    """A row for each of a few of a structure's sensors, around the strongest shaking."""
    measured = update.measured.acceleration_m_s2
    start = max(int(np.argmax(np.abs(measured).max(axis=1))) - _SHAKING_SAMPLES // 3, 0)
    within = slice(start, start + _SHAKING_SAMPLES)
    curves = update.ensemble_m_s2, *update.band_m_s2, update.single_m_s2, measured
    rows = [
        (name, update.measured.time_s[within], [curve[within, at] for curve in curves])
        for at, name in evenly(list(enumerate(update.measured.names)), _MOST_SENSORS)
    ]
    return figure_of(_plate(rows, "acceleration", "m/s²", "one sample"))


def _plate(rows: Sequence[_Row], quantity: str, unit: str, single_label: str) -> Plate:
    """The curves as they are on the left, and less the ensemble on the right."""
    panels = []
    for title, time_s, curves in rows:
        less = [curve - curves[0] for curve in curves]
        panels += [
            partial(_draw, title, f"{quantity} ({unit})", time_s, curves),
            partial(_draw, "", f"less the ensemble ({unit})", time_s, less),
        ]
    keys = [Key("ensemble", CYCLE[0]), BAND_KEY, Key(single_label, CYCLE[1], "--")]
    return Plate(panels, [*keys, Key("measured", MEASURED, "", ".")], stretch=0.85, per_row=2)


def _draw(title: str, label: str, time_s: Floats, curves: Sequence[Floats], axes: Axes) -> None:
    ensemble, low, high, single, measured = curves
    axes.fill_between(time_s, low, high, color=BAND, lw=0)
    axes.plot(time_s, ensemble, color=CYCLE[0], lw=1.2)
    axes.plot(time_s, single, "--", color=CYCLE[1], lw=1)
    axes.plot(time_s, measured, ".", color=MEASURED, ms=2.5)
    axes.set(xlabel="time (s)", ylabel=label)
    set_title(axes, title)

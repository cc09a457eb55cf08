"""Each validation run: the measured force beside the model's, and where the error lies."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.campaign.validation import Validation
from mrdamper.errors import InputError
from mrdamper.models.adaptation import RunScore, validate_run
from mrdamper.plots.colours import CYCLE, MEASURED
from mrdamper.plots.excerpts import evenly, liveliest, longest
from mrdamper.plots.panels import Key, Plate, figure_of, set_title
from mrdamper.records.labels import record_names
from mrdamper.records.record import Record

_MOST_RUNS = 4
_STRETCHES = 40
_LEGEND = (
    Key("measured", MEASURED),
    Key("model", CYCLE[0]),
    Key("model times the run's strength", CYCLE[1]),
)


def validation_figure(found: Validation) -> Figure:
    if not found:
        raise InputError('There is no validation run to plot. Give a run the `role` "validate".')
    return figure_of(validation_plate(found))


def validation_plate(found: Validation) -> Plate:
    """A row for each run; of many, for a few from the best to the worst."""
    names = record_names([run.record for run in found.runs])
    by_error = np.argsort([run.error_percent for run in found.runs]).tolist()
    panels = []
    for at in sorted(evenly(by_error, _MOST_RUNS)):
        record = found.runs[at].record
        score = validate_run(found.model, record)
        shown = liveliest(record, longest(record.segment_spans()), reversals=5)
        panels += [
            partial(_draw_forces, names[at], record, score, shown, "time (s)"),
            partial(_draw_forces, "", record, score, shown, "velocity (mm/s)"),
            partial(_draw_errors, record, score),
        ]
    return Plate(panels, _LEGEND)


def _draw_forces(
    title: str, record: Record, score: RunScore, shown: slice, label: str, axes: Axes
) -> None:
    across = (record.time_s if label == "time (s)" else record.velocity_mm_s)[shown]
    for force_n, key in zip(
        (record.force_n, score.predicted_n, score.shaped_n), _LEGEND, strict=True
    ):
        axes.plot(across, force_n[shown], color=key.colour, lw=1.6 if key is _LEGEND[0] else 0.8)
    axes.set(xlabel=label, ylabel="force (N)")
    axes.locator_params("x", nbins=5)
    set_title(axes, title)


def _draw_errors(record: Record, score: RunScore, axes: Axes) -> None:
    starts = np.unique(np.linspace(0, len(record), _STRETCHES, endpoint=False).astype(int))
    counts = np.diff(starts, append=len(record))
    time_s = record.time_s[starts + counts // 2]
    for force_n, key in zip((score.predicted_n, score.shaped_n), _LEGEND[1:], strict=True):
        squares = np.add.reduceat((force_n - record.force_n) ** 2, starts) / counts
        axes.plot(time_s, np.sqrt(squares), color=key.colour)
    axes.set(xlabel="time (s)", ylabel="RMS error (N)", ylim=(0, None))

"""Each validation run: the measured force beside the model's, and where the error lies."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.campaign.validation import Validation
from mrdamper.analysis.prediction import centred
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.records.labels import record_names
from mrdamper.records.record import Record
from mrdamper.views.plots.colours import CYCLE
from mrdamper.views.plots.excerpts import evenly, longest, most_active
from mrdamper.views.plots.panels import MEASURED_KEY, Key, Panel, Plate, figure_of
from mrdamper.views.plots.traces import force_panel

_MOST_RUNS = 4
_STRETCHES = 40
_MODEL, _SCALED = Key("model", CYCLE[0]), Key("model times the run's strength", CYCLE[1])


def validation_figure(found: Validation) -> Figure:
    if not found:
        raise InputError('There is no validation run to plot. Give a run the `role` "validate".')
    return figure_of(validation_plate(found))


def validation_plate(found: Validation) -> Plate:
    """A row for each run; of many, for a few from the best to the worst."""
    names = record_names(found.records)
    by_error = np.argsort([run.error_percent for run in found.runs]).tolist()
    panels: list[Panel] = []
    for at in sorted(evenly(by_error, _MOST_RUNS)):
        record, score = found.records[at], found.runs[at]
        model_n = centred(found.model, record).predicted_n
        shown = most_active(record, longest(record.segment_spans()), reversals=5)
        forces_n = {_MODEL: model_n, _SCALED: score.strength * model_n + score.offset_n}
        panels += [
            force_panel(record, forces_n, shown, "time_s", names[at]),
            force_panel(record, forces_n, shown, "velocity_mm_s"),
            partial(_draw_errors, record, forces_n),
        ]
    return Plate(panels, [MEASURED_KEY, _MODEL, _SCALED])


def _draw_errors(record: Record, forces_n: Mapping[Key, Floats], axes: Axes) -> None:
    starts = np.unique(np.linspace(0, len(record), _STRETCHES, endpoint=False).astype(int))
    counts = np.diff(starts, append=len(record))
    time_s = record.time_s[starts + counts // 2]
    for key, force_n in forces_n.items():
        squares = np.add.reduceat((force_n - record.force_n) ** 2, starts) / counts
        axes.plot(time_s, np.sqrt(squares), color=key.colour)
    axes.set(xlabel="time (s)", ylabel="RMS error (N)", ylim=(0, None))

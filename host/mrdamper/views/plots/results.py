"""A run's scores, a diagnosis and a self-test."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from mrdamper.board.stream.running_scores import LABELS
from mrdamper.views.plots.colours import CYCLE
from mrdamper.views.plots.panels import Plate, figure_of
from mrdamper.views.plots.style import new_figure
from mrdamper.views.plots.traces import draw_bars

if TYPE_CHECKING:
    from mrdamper.board.diagnosis.diagnose import Diagnosis
    from mrdamper.board.diagnosis.selftest import SelfTest
    from mrdamper.board.stream.run_summary import RunSummary


def summary_figure(run: "RunSummary") -> Figure:
    panels = [
        partial(draw_bars, [(LABELS[n], CYCLE[0], rmse_n[n]) for n in LABELS], label, np.inf)
        for label, rmse_n in (
            ("one-step RMSE (N)", run.rmse_n),
            ("last second (N)", run.recent_rmse_n),
        )
    ]
    return figure_of(Plate(panels), title=run.summary())


def diagnosis_figure(diagnosis: "Diagnosis") -> Figure:
    used = [(it.name, CYCLE[0], 100 * it.range_used) for it in diagnosis.channels]
    bits = [(it.name, CYCLE[0], it.effective_bits) for it in diagnosis.channels]
    bars = {"range used (%)": used, "resolution above the noise (bits)": bits}
    return figure_of(Plate([partial(draw_bars, bars[label], label, np.inf) for label in bars]))


def selftest_figure(tested: "SelfTest") -> Figure:
    figure = new_figure(6, 3.5)
    axes = figure.subplots()
    axes.plot(tested.intervals_us, ".", color=CYCLE[0], markersize=3)
    axes.set(xlabel="sample", ylabel="time since the one before (µs)", title=tested.summary())
    return figure

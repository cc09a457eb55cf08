"""A run's scores, a diagnosis and a self-test."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from mrdamper.board.stream.running_scores import LABELS
from mrdamper.views.plots.colours import CYCLE, PERSISTENCE
from mrdamper.views.plots.style import new_figure

if TYPE_CHECKING:
    from mrdamper.board.diagnosis.diagnose import Diagnosis
    from mrdamper.board.diagnosis.selftest import SelfTest
    from mrdamper.board.stream.run_summary import RunSummary


def summary_figure(run: "RunSummary") -> Figure:
    figure = new_figure(6, 3.5)
    axes, places = figure.subplots(), np.arange(len(LABELS))
    for shift, rmse_n, colour, label in (
        (-0.2, run.rmse_n, CYCLE[0], "whole run"),
        (0.2, run.recent_rmse_n, PERSISTENCE, "last second"),
    ):
        axes.bar(places + shift, [rmse_n[name] for name in LABELS], 0.4, color=colour, label=label)
    axes.set_xticks(places, LABELS.values())
    axes.set(ylabel="one-step RMSE (N)", title=run.summary())
    axes.legend()
    return figure


def diagnosis_figure(diagnosis: "Diagnosis") -> Figure:
    figure = new_figure(8, 2.5)
    used, bits = figure.subplots(1, 2, sharey=True, squeeze=False)[0]
    names = [channel.name for channel in diagnosis.channels]
    used.barh(names, [100 * it.range_used for it in diagnosis.channels], color=CYCLE[0])
    used.set(xlabel="range used (%)", xlim=(0, 100))
    bits.barh(names, [it.effective_bits for it in diagnosis.channels], color=CYCLE[0])
    bits.set(xlabel="resolution above the noise (bits)", xlim=(0, 24))
    bits.invert_yaxis()
    return figure


def selftest_figure(tested: "SelfTest") -> Figure:
    figure = new_figure(6, 3.5)
    axes = figure.subplots()
    axes.plot(tested.intervals_us, ".", color=CYCLE[0], markersize=3)
    axes.set(xlabel="sample", ylabel="time since the one before (µs)", title=tested.summary())
    return figure

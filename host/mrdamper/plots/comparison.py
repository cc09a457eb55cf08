"""Methods side by side: their three scores, and their free runs beside the measured force."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from mrdamper.comparison.compare import Comparison, MethodScore
from mrdamper.plots.colours import CYCLE, PERSISTENCE
from mrdamper.plots.excerpts import legend_text, liveliest
from mrdamper.plots.fits import draw_force
from mrdamper.plots.style import new_figure
from mrdamper.records.holdout import scored_splits
from mrdamper.records.labels import number_text, record_names

FREE_RUN_ROW_IN = 2.5
_KIND_COLOURS = dict(zip(("paper", "physical", "fit", "saved", "posterior"), CYCLE, strict=False))
#: An error of this size is that of guessing the mean. Longer bars would hide the useful ones.
_LONGEST_BAR_PERCENT = 100
_LABEL_STYLE: dict[str, Any] = {"padding": 2, "fontsize": "small"}


def comparison_figure(found: Comparison, shown: Sequence[MethodScore]) -> Figure:
    heights = [scores_height_in(found), FREE_RUN_ROW_IN * max(len(shown), 1)]
    figure = new_figure(10, sum(heights))
    scores, free_runs = figure.subfigures(2, 1, height_ratios=heights, squeeze=False).flat
    draw_scores(scores, found)
    if shown:
        draw_free_runs(free_runs, found, shown)
    return figure


def scores_height_in(found: Comparison) -> float:
    return 1.1 + 0.21 * len(found.methods)


def draw_scores(figure: FigureBase, found: Comparison) -> None:
    """A panel for each score, because none of the three can be read against another."""
    one_step, free, seconds = figure.subplots(1, 3, sharey=True, squeeze=False)[0]
    methods = found.methods
    if found.persistence_rmse_n:
        bar = one_step.barh(-1, found.persistence_rmse_n, color=PERSISTENCE)
        one_step.bar_label(bar, [number_text(found.persistence_rmse_n)], **_LABEL_STYLE)
    _bars(one_step, methods, [method.one_step_rmse_n for method in methods])
    _bars(free, methods, [m.holdout_error_percent for m in methods], _LONGEST_BAR_PERCENT)
    seconds.set_xscale("log")
    _bars(seconds, methods, [method.seconds for method in methods])
    for place, method in enumerate(methods):
        if method.holdout_error_percent is None:
            free.text(0, place, " diverged", va="center", fontsize="small")
    titles = ["persistence", *(legend_text(method.title) for method in methods)]
    one_step.set_yticks(range(-1, len(methods)), titles)
    one_step.set(xlabel="one-step RMSE (N)", ylim=(len(methods) - 0.4, -1.6))
    free.set_xlabel("held-out free-run error (%)")
    seconds.set_xlabel("time to learn (s)")


def _bars(
    axes: Axes,
    methods: Sequence[MethodScore],
    values: Sequence[float | None],
    longest: float = np.inf,
) -> None:
    lengths = np.array(values, dtype=np.float64)
    places = np.flatnonzero(lengths > 0)
    colours = [_KIND_COLOURS[methods[place].kind] for place in places.tolist()]
    bars = axes.barh(places, np.minimum(lengths[places], longest), color=colours)
    labels = [number_text(length) for length in lengths[places]]
    axes.bar_label(bars, labels, **_LABEL_STYLE)
    axes.margins(x=0.25)


def draw_free_runs(figure: FigureBase, found: Comparison, shown: Sequence[MethodScore]) -> None:
    """A row for each method, on the held-out part of the block with the largest forces."""
    held_out = [
        (number, slice(at, span.stop))
        for number, record in enumerate(found.records)
        for span, at in scored_splits(record, found.holdout)
        if at < span.stop
    ]
    number, span = max(held_out, key=lambda part: found.records[part[0]].force_n[part[1]].std())
    record = found.records[number]
    window = liveliest(record, span, reversals=5)
    measured_n = record.force_n[window]
    margin_n = 0.2 * np.ptp(measured_n) or 1.0
    rows = figure.subfigures(len(shown), 1, squeeze=False).flat
    for row, method in zip(rows, shown, strict=True):
        draw_force(row, record, {legend_text(method.title): method.free_run_n[number]}, window)
        row.axes[0].set_ylim(measured_n.min() - margin_n, measured_n.max() + margin_n)
        row.axes[0].locator_params("x", nbins=6)
        if len(found.records) > 1:
            name = legend_text(record_names(found.records)[number])
            row.axes[0].set_title(name, loc="left", fontsize="small")

"""Predictions, θ histories, residual checks, and the course of a term selection."""

import math

import numpy as np
from matplotlib.figure import Figure, FigureBase

from mrdamper.identification.identify import Identification
from mrdamper.identification.selection import Selection
from mrdamper.plots.colours import CYCLE, ESTIMATORS, MEASURED, PERSISTENCE
from mrdamper.plots.excerpts import liveliest, longest
from mrdamper.plots.style import new_figure
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.records.record import Record

_THETA_COLUMNS = 4
_THETA_ROW_IN = 1.55


def identification_figure(record: Record, found: Identification) -> Figure:
    heights = [3.0, _theta_height_in(found), 2.6]
    figure = new_figure(10, sum(heights))
    predictions, theta, residuals = figure.subfigures(
        3, 1, height_ratios=heights, squeeze=False
    ).flat
    _draw_predictions(predictions, record, found)
    _draw_theta(theta, found)
    _draw_residuals(residuals, found)
    return figure


def theta_figure(found: Identification) -> Figure:
    heights = [_theta_height_in(found), 2.3]
    figure = new_figure(10, sum(heights))
    theta, residuals = figure.subfigures(2, 1, height_ratios=heights, squeeze=False).flat
    _draw_theta(theta, found)
    _draw_residuals(residuals, found)
    return figure


def _draw_predictions(figure: FigureBase, record: Record, found: Identification) -> None:
    """Near the end of a block, which a holdout has kept back."""
    block = longest(record.block_spans())
    shown = liveliest(record, slice((block.start + 3 * block.stop) // 4, block.stop), 5)
    time_s, measured_n = record.time_s[shown], record.force_n[shown]
    free = found.methods["bls"].free_run_n is not None
    force, misses = figure.subplots(1, 2, squeeze=False)[0]
    force.plot(time_s, measured_n, color=MEASURED, linewidth=2, label="measured")
    for name, method in found.methods.items():
        style = {"color": ESTIMATORS[name], "linewidth": 0.8}
        predicted_n = method.predicted_n if method.free_run_n is None else method.free_run_n
        force.plot(time_s, predicted_n[shown], label=METHOD_TITLES[name], **style)
        misses.plot(time_s, measured_n - method.predicted_n[shown], **style)
    margin_n = 0.2 * np.ptp(measured_n) or 1.0
    force.set_ylim(measured_n.min() - margin_n, measured_n.max() + margin_n)
    force.set(xlabel="time (s)", ylabel=f"force, {'run free' if free else 'one step ahead'} (N)")
    misses.set(xlabel="time (s)", ylabel="one-step residual (N)")
    for axes in (force, misses):
        axes.locator_params("x", nbins=5)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)


def _theta_height_in(found: Identification) -> float:
    return 0.7 + _THETA_ROW_IN * math.ceil(len(found.terms) / _THETA_COLUMNS)


def _draw_theta(figure: FigureBase, found: Identification) -> None:
    """One panel for each term, scaled to leave out the wildest fiftieth of the estimates."""
    rows = math.ceil(len(found.terms) / _THETA_COLUMNS)
    panels = figure.subplots(rows, _THETA_COLUMNS, sharex=True, squeeze=False).ravel()
    for column, (term, unit) in enumerate(zip(found.terms, found.theta_units, strict=True)):
        axes = panels[column]
        for name, method in found.methods.items():
            style = {"color": ESTIMATORS[name], "label": METHOD_TITLES[name], "linewidth": 0.9}
            if method.theta_history is None:
                axes.plot(found.history_s[[0, -1]], method.theta[[column] * 2], "--", **style)
            else:
                axes.plot(found.history_s, method.theta_history[:, column], **style)
        limits = np.array([np.percentile(line.get_ydata(), [1, 99]) for line in axes.lines])
        margin = 0.1 * np.ptp(limits) or 1.0
        axes.set_ylim(limits.min() - margin, limits.max() + margin)
        axes.set_title(term, fontsize="medium")
        axes.set_ylabel(f"θ ({unit})")
        if column >= len(found.terms) - _THETA_COLUMNS:
            axes.set_xlabel("time (s)")
            axes.tick_params(labelbottom=True)
    for axes in panels[len(found.terms) :]:
        axes.remove()
    figure.legend(handles=list(panels[0].lines), loc="outside upper center", ncols=4, frameon=False)


def _draw_residuals(figure: FigureBase, found: Identification) -> None:
    correlation, normal = figure.subplots(1, 2, squeeze=False)[0]
    for place, (name, check) in enumerate(found.residuals.items()):
        label = f"{METHOD_TITLES[name]}: Durbin-Watson {check.durbin_watson:.2f}"
        lags = np.arange(1, len(check.autocorrelation) + 1) + 0.4 * place - 0.2
        correlation.bar(lags, check.autocorrelation, 0.4, color=ESTIMATORS[name], label=label)
        points = check.normal_quantiles, check.ordered_residuals_n
        normal.plot(*points, ".", markersize=3, color=ESTIMATORS[name])
    chance = 1.96 / math.sqrt(check.samples)
    correlation.axhspan(-chance, chance, color=PERSISTENCE, alpha=0.4, label="95% of white noise")
    correlation.set(xlabel="lag (samples)", ylabel="autocorrelation (1)", xticks=[1, 5, 10, 15, 20])
    quartiles = np.array([-0.6745, 0.6745])
    low, high = np.interp(quartiles, *points)
    if high > low:
        normal.axline((quartiles[0], low), (quartiles[1], high), color=MEASURED, linewidth=0.8)
    normal.set(xlabel="normal quantile (standard deviations)", ylabel="residual (N)")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)


def selection_figure(chosen: Selection, found: Identification, fisher_threshold: float) -> Figure:
    heights = [1 + 0.22 * len(chosen.steps), 2.6]
    figure = new_figure(10, sum(heights))
    steps, residuals = figure.subfigures(2, 1, height_ratios=heights, squeeze=False).flat
    error, fisher = steps.subplots(1, 2, sharey=True, squeeze=False)[0]
    places = np.arange(len(chosen.steps))
    error.plot([step.mse_n2 for step in chosen.steps], places, "o-", color=CYCLE[0])
    fisher.plot([step.fisher for step in chosen.steps], places, "o", color=CYCLE[0])
    fisher.axvline(fisher_threshold, color=CYCLE[1], linestyle="--")
    error.set_yticks(places, [f"{'+' if s.added else '−'} {s.term}" for s in chosen.steps])
    error.set(xscale="log", xlabel="mean square error (N²)", ylim=(len(places), -1))
    fisher.set(xscale="log", xlabel="Fisher statistic (1), and its threshold")
    _draw_residuals(residuals, found)
    return figure

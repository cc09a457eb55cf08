"""Predictions, θ histories, residual checks, and the course of a term selection."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.identification.identify import Identification
from mrdamper.analysis.identification.selection import Selection
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.views.plots.colours import CYCLE, ESTIMATORS, MEASURED, PERSISTENCE
from mrdamper.views.plots.excerpts import longest, most_active
from mrdamper.views.plots.panels import MEASURED_KEY, Key, Plate, figure_of, set_title
from mrdamper.views.plots.traces import force_panel

_KEYS = {name: Key(title, ESTIMATORS[name]) for name, title in METHOD_TITLES.items()}


def identification_figure(found: Identification) -> Figure:
    return figure_of(_predictions_plate(found), *theta_plates(found))


def theta_plates(found: Identification) -> list[Plate]:
    panels = [partial(_draw_theta, found, term) for term in range(len(found.terms))]
    keys = [_KEYS[name] for name in found.methods]
    return [Plate(panels, keys, stretch=0.65, labels_in=0.8), _residuals_plate(found)]


def _predictions_plate(found: Identification) -> Plate:
    """Near the end of a block, which a holdout has kept back."""
    record = found.record
    block = longest(record.block_spans())
    shown = most_active(record, slice((block.start + 3 * block.stop) // 4, block.stop), 5)
    forces_n = {
        _KEYS[name]: method.predicted_n if method.free_run_n is None else method.free_run_n
        for name, method in found.methods.items()
    }
    title = "One step ahead" if found.methods["bls"].free_run_n is None else "Run free"

    def draw_misses(axes: Axes) -> None:
        for name, method in found.methods.items():
            misses_n = (record.force_n - method.predicted_n)[shown]
            axes.plot(record.time_s[shown], misses_n, color=ESTIMATORS[name], linewidth=0.8)
        axes.set(xlabel="time (s)", ylabel="one-step residual (N)")
        axes.locator_params("x", nbins=5)

    panels = [force_panel(record, forces_n, shown, "time_s", title), draw_misses]
    return Plate(panels, [MEASURED_KEY, *forces_n])


def _draw_theta(found: Identification, term: int, axes: Axes) -> None:
    """Scaled to leave out the wildest fiftieth of the estimates."""
    for name, method in found.methods.items():
        style: dict[str, Any] = {"color": ESTIMATORS[name], "linewidth": 0.9}
        if method.theta_history is None:
            axes.plot(found.history_s[[0, -1]], method.theta[[term] * 2], "--", **style)
        else:
            axes.plot(found.history_s, method.theta_history[:, term], **style)
    limits = np.array([np.percentile(np.asarray(line.get_ydata()), [1, 99]) for line in axes.lines])
    margin = 0.1 * np.ptp(limits) or 1.0
    axes.set_ylim(limits.min() - margin, limits.max() + margin)
    axes.set(xlabel="time (s)", ylabel=f"θ ({found.theta_units[term]})")
    axes.locator_params(nbins=4)
    set_title(axes, found.terms[term])


def _residuals_plate(found: Identification) -> Plate:
    keys = [
        Key(f"{METHOD_TITLES[name]}: Durbin-Watson {check.durbin_watson:.2f}", ESTIMATORS[name])
        for name, check in found.residuals.items()
    ]
    panels = [partial(_draw_correlation, found), partial(_draw_normal, found)]
    return Plate(panels, [*keys, Key("95% of white noise", PERSISTENCE)], stretch=0.8)


def _draw_correlation(found: Identification, axes: Axes) -> None:
    for place, (name, check) in enumerate(found.residuals.items()):
        lags = np.arange(1, len(check.autocorrelation) + 1) + 0.4 * place - 0.2
        axes.vlines(lags, 0, check.autocorrelation, ESTIMATORS[name], linewidth=3.5)
    chance = 1.96 / math.sqrt(check.samples)
    axes.axhspan(-chance, chance, color=PERSISTENCE, alpha=0.4)
    axes.set(xlabel="lag (samples)", ylabel="autocorrelation (1)", xticks=[1, 5, 10, 15, 20])


def _draw_normal(found: Identification, axes: Axes) -> None:
    for name, check in found.residuals.items():
        points = check.normal_quantiles, check.ordered_residuals_n
        axes.plot(*points, ".", markersize=3, color=ESTIMATORS[name])
    quartiles = np.array([-0.6745, 0.6745])
    low, high = np.interp(quartiles, *points)
    if high > low:
        axes.axline((quartiles[0], low), (quartiles[1], high), color=MEASURED, linewidth=0.8)
    axes.set(xlabel="normal quantile (standard deviations)", ylabel="residual (N)")


def selection_figure(chosen: Selection) -> Figure:
    places = np.arange(len(chosen.steps))

    def draw_errors(axes: Axes) -> None:
        axes.plot([step.mse_n2 for step in chosen.steps], places, "o-", color=CYCLE[0])
        axes.set_yticks(places, [f"{'+' if s.added else '−'} {s.term}" for s in chosen.steps])
        axes.set(xscale="log", xlabel="mean square error (N²)", ylim=(len(places), -1))

    def draw_fisher(axes: Axes) -> None:
        axes.plot([step.fisher for step in chosen.steps], places, "o", color=CYCLE[0])
        axes.axvline(chosen.fisher_threshold, color=CYCLE[1], linestyle="--")
        axes.set_yticks(places, [""] * len(places))
        axes.set(xscale="log", ylim=(len(places), -1))
        axes.set_xlabel("Fisher statistic (1), and its threshold")

    steps = Plate([draw_errors, draw_fisher], stretch=0.35 + 0.075 * len(places))
    return figure_of(steps, _residuals_plate(chosen.runs["selected"]))

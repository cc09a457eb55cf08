"""A live run at a glance: its loops, how well each estimator predicted, and their parameters."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, FigureBase

from mrdamper.device.block import Block
from mrdamper.device.joining import join_blocks
from mrdamper.device.running_scores import SCORED, RunningScores
from mrdamper.plots import colours
from mrdamper.plots.excerpts import evenly
from mrdamper.plots.style import literal, new_figure
from mrdamper.recursive.choice import regressor_for
from mrdamper.recursive.settings import METHODS

_MOST_LOOP_SAMPLES = 12_000
_MOST_MOMENTS = 1000
_THETA_COLUMNS = 4
_COLOURS = colours.ESTIMATORS | {"persistence": colours.PERSISTENCE}


def run_figure(blocks: Sequence[Block], title: str) -> Figure:
    """If the regressor was changed during the run, θ is shown for the last one."""
    blocks = [block for block in blocks if len(block)]
    last = blocks[-1]
    assert last.front_end
    regressor = regressor_for(last.settings, last.front_end)
    terms = list(zip(regressor.names, regressor.theta_units, strict=True))
    theta_rows = math.ceil(len(terms) / _THETA_COLUMNS)
    figure = new_figure(12, 3.8 + 1.9 * theta_rows)
    figure.suptitle(literal(title))
    above, below = figure.subfigures(2, 1, height_ratios=[3.6, 1.9 * theta_rows], squeeze=False)[
        :, 0
    ]
    by_displacement, by_velocity, errors = above.subplots(1, 3, squeeze=False)[0]
    _draw_loops(above, by_displacement, by_velocity, blocks)
    _draw_errors(errors, blocks)
    alike = [block for block in blocks if block.settings.regressor == last.settings.regressor]
    _draw_theta(below, alike, terms)
    return figure


def _draw_loops(
    figure: FigureBase, by_displacement: Axes, by_velocity: Axes, blocks: list[Block]
) -> None:
    pieces = [piece for piece in _excerpts(blocks) if len(piece) > 2]
    if not pieces:
        return
    drives = [piece.drive[1:] for piece in pieces if piece.drive is not None]
    is_driven = len(drives) == len(pieces) and np.ptp(np.concatenate(drives)) > 0
    shades = np.concatenate(drives if is_driven else [piece.time_s[1:] for piece in pieces])
    displacements = [piece.displacement_mm for piece in pieces]
    velocities = [np.gradient(x) * pieces[0].rate_hz for x in displacements]
    for axes, motions, label in (
        (by_displacement, displacements, "displacement (mm)"),
        (by_velocity, velocities, "velocity (mm/s)"),
    ):
        paths = [np.column_stack([x, p.force_n]) for x, p in zip(motions, pieces, strict=True)]
        steps = np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
        lines = LineCollection(list(steps), array=shades, linewidths=0.6, rasterized=True)
        axes.add_collection(lines)
        axes.autoscale_view()
        axes.set(xlabel=label, ylabel="force (N)")
    figure.colorbar(lines, label=f"drive ({pieces[0].drive_unit})" if is_driven else "time (s)")


def _excerpts(blocks: list[Block]) -> list[Block]:
    """Unbroken pieces of about a second, evenly through the run, and few enough to draw."""
    runs = [blocks[:1]]
    for block in blocks[1:]:
        first, last = runs[-1][0], runs[-1][-1]
        if block.first == last.first + len(last) and block.first - first.first < block.rate_hz:
            runs[-1].append(block)
        else:
            runs.append([block])
    return [join_blocks(run) for run in evenly(runs, int(_MOST_LOOP_SAMPLES / blocks[0].rate_hz))]


def _draw_errors(axes: Axes, blocks: list[Block]) -> None:
    running, history = RunningScores(), []
    for block in blocks:
        running.add(block)
        history.append((block.time_s[-1], running.scores().recent_rmse_n))
    history = evenly(history, _MOST_MOMENTS)
    for name in SCORED:
        rmse_n = [recent[name] or np.nan for _, recent in history]
        axes.plot([time_s for time_s, _ in history], rmse_n, color=_COLOURS[name], label=name)
    if any(recent["persistence"] > 0 for _, recent in history):
        axes.set_yscale("log")
    axes.set(xlabel="time (s)", ylabel="one-step RMSE over a second (N)")
    axes.legend(fontsize="small")


def _draw_theta(figure: FigureBase, blocks: list[Block], terms: Sequence[tuple[str, str]]) -> None:
    moments = evenly([block for block in blocks if block.report is not None], _MOST_MOMENTS)
    time_s = [block.report_sample / block.rate_hz for block in moments]
    thetas = [theta for block in moments if (theta := block.theta)]
    rows = math.ceil(len(terms) / _THETA_COLUMNS)
    grid = figure.subplots(rows, _THETA_COLUMNS, sharex=True, squeeze=False)
    for place, (axes, (name, unit)) in enumerate(zip(grid.flat, terms, strict=False)):
        # RLS is the liveliest, so it goes behind.
        for method in METHODS:
            history = [theta[method][place] for theta in thetas]
            axes.plot(time_s, history, color=_COLOURS[method], linewidth=0.9)
        axes.set_title(literal(name), fontsize="medium")
        axes.set_ylabel(f"θ{place + 1}" + (f" ({unit})" if unit != "1" else ""))
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    for axes in grid.flat[len(terms) :]:
        axes.set_visible(False)

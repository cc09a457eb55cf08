"""A live run at a glance: its loops, how well each estimator predicted, and what they learnt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, FigureBase

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.running_scores import LABELS, RunningScores
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.settings import METHODS
from mrdamper.records.drive_levels import drive_varies
from mrdamper.views.plots import colours
from mrdamper.views.plots.excerpts import evenly
from mrdamper.views.plots.style import literal, new_figure

_MOST_LOOP_POINTS = 15_000
_POINTS_PER_CYCLE = 100
_EXCERPTS = 30
_MOST_MOMENTS = 600
_COLUMNS = 4
_TRACKING_S = 2.0
_COLOURS = colours.ESTIMATORS | {"persistence": colours.PERSISTENCE}


@dataclass(frozen=True)
class _Path:
    displacement_mm: Floats
    velocity_mm_s: Floats
    force_n: Floats
    shade: Floats


def run_figure(blocks: Sequence[Block], title: str) -> Figure:
    """Below the loops is θ, or the physical regressor's quantities, for the last regressor used."""
    blocks = [block for block in blocks if len(block)]
    last = blocks[-1]
    assert last.front_end
    regressor = regressor_for(last.settings, last.front_end)
    terms = list(zip(regressor.names, regressor.theta_units, strict=True))
    alike = [
        block
        for block in blocks
        if block.front_end and block.settings.regressor == last.settings.regressor
    ]
    panels = len(_estimated(last) or terms)
    heights_in = [3.7, 0.3 + 1.8 * math.ceil(panels / _COLUMNS)]
    figure = new_figure(12, sum(heights_in))
    figure.suptitle(literal(title))
    above, below = figure.subfigures(2, 1, height_ratios=heights_in, squeeze=False)[:, 0]
    by_displacement, by_velocity, errors = above.subplots(1, 3, squeeze=False)[0]
    _draw_loops(above, by_displacement, by_velocity, blocks)
    if controlled := [block for block in blocks if block.control_counts is not None]:
        _draw_tracking(errors, list(unbroken_runs(controlled))[-1])
    else:
        _draw_errors(errors, blocks)
    if _estimated(last):
        _draw_quantities(below, alike)
    else:
        _draw_theta(below, alike, terms)
    return figure


def _draw_loops(
    figure: FigureBase, by_displacement: Axes, by_velocity: Axes, blocks: list[Block]
) -> None:
    runs = [run for run in unbroken_runs(blocks) if len(run) > 3]
    if not runs:
        return
    drives = [run.drive for run in runs if run.drive is not None]
    is_driven = len(drives) == len(runs) and drive_varies(np.concatenate(drives))
    share = min(_MOST_LOOP_POINTS / sum(map(len, runs)), 1.0)
    paths = [path for run in runs for path in _paths(run, is_driven, share)]
    shades = np.concatenate([path.shade[1:] for path in paths])
    for axes, motion, label in (
        (by_displacement, "displacement_mm", "displacement (mm)"),
        (by_velocity, "velocity_mm_s", "velocity (mm/s)"),
    ):
        points = [np.column_stack([getattr(path, motion), path.force_n]) for path in paths]
        steps = np.concatenate([np.stack([each[:-1], each[1:]], axis=1) for each in points])
        lines = LineCollection(list(steps), array=shades, linewidths=0.5, rasterized=True)
        axes.add_collection(lines)
        axes.autoscale_view()
        axes.set(xlabel=label, ylabel="force (N)")
    figure.colorbar(lines, label=f"drive ({runs[0].drive_unit})" if is_driven else "time (s)")


def _paths(run: Block, is_driven: bool, share: float) -> Iterator[_Path]:
    """About `share` of a run's samples: slow cycles are thinned first, then whole ones left out."""
    x = run.displacement_mm
    # For a sine, the spread of x over that of its steps is the samples in one radian.
    cycle = 2 * np.pi * float(np.std(x) / (np.std(np.diff(x)) or np.inf))
    stride = max(min(int(cycle / _POINTS_PER_CYCLE), math.ceil(1 / share)), 1)
    shade = run.drive if is_driven and run.drive is not None else run.time_s
    velocity = np.gradient(x[::stride])[1:-1] * run.rate_hz / stride
    columns = [each[::stride][1:-1] for each in (x, run.force_n, shade)]
    wanted = max(round(share * len(run)), 2)
    length = max(wanted // _EXCERPTS, round(1.5 * cycle / stride), 2)
    if len(velocity) <= max(wanted, length):
        length = wanted = len(velocity)
    for start in np.linspace(0, len(velocity) - length, max(wanted // length, 1)).astype(int):
        x_mm, force_n, shades = (each[start : start + length] for each in columns)
        yield _Path(x_mm, velocity[start : start + length], force_n, shades)


def _draw_tracking(axes: Axes, run: Block) -> None:
    end = run.first + len(run)
    shown = run.cut(end - round(_TRACKING_S * run.rate_hz), end)
    for label, force_n, colour, style in (
        ("wanted", shown.wanted_force_n, colours.PERSISTENCE, "--"),
        ("reachable", shown.reachable_force_n, colours.CYCLE[1], "-"),
        ("measured", shown.force_n, colours.MEASURED, "-"),
    ):
        axes.plot(shown.time_s, np.asarray(force_n), style, color=colour, lw=1, label=label)
    axes.set(xlabel="time (s)", ylabel="force under control (N)")
    axes.legend(fontsize="small", ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


def _draw_errors(axes: Axes, blocks: list[Block]) -> None:
    running, history = RunningScores(), []
    for block in blocks:
        running.add(block)
        history.append((block.time_s[-1], running.scores().recent_rmse_n))
    history = evenly(history, _MOST_MOMENTS)
    for name, label in LABELS.items():
        rmse_n = [recent[name] for _, recent in history]
        axes.plot([time_s for time_s, _ in history], rmse_n, color=_COLOURS[name], label=label)
    axes.set_ylim(bottom=0)
    axes.set(xlabel="time (s)", ylabel="one-step RMSE over a second (N)")
    axes.legend(fontsize="small")


def _draw_theta(figure: FigureBase, blocks: list[Block], terms: Sequence[tuple[str, str]]) -> None:
    moments = evenly([block for block in blocks if block.report is not None], _MOST_MOMENTS)
    time_s = [block.report_sample / block.rate_hz for block in moments]
    thetas = [theta for block in moments if (theta := block.theta)]
    for place, axes in enumerate(_grid(figure, len(terms))):
        name, unit = terms[place]
        # RLS is the liveliest, so it goes behind. LMS and Projection often coincide.
        for method, width in zip(METHODS, (0.8, 2.0, 1.0), strict=True):
            history = [theta[method][place] for theta in thetas]
            axes.plot(time_s, history, color=_COLOURS[method], linewidth=width)
        axes.set_title(literal(name), fontsize="medium")
        axes.set_ylabel(f"θ{place + 1}" + (f" ({unit})" if unit != "1" else ""))


def _estimated(block: Block) -> list[str]:
    """Quantities with no uncertainty only state the cycle that the others refer to."""
    return [each.name for each in block.quantities if each.standard_error != 0]


def _draw_quantities(figure: FigureBase, blocks: list[Block]) -> None:
    figure.suptitle(
        "RLS, with two standard errors either side. Grey: the motion does not determine it.",
        fontsize="medium",
    )
    by_sample = {block.snapshot.sample: block for block in blocks if block.snapshot}
    moments = evenly(list(by_sample.items()), _MOST_MOMENTS)
    names = _estimated(blocks[-1])
    for name, axes in zip(names, _grid(figure, len(names)), strict=True):
        history = [
            (sample / block.rate_hz, each)
            for sample, block in moments
            for each in block.quantities
            if each.name == name
        ]
        time_s, value, error, determined = np.array(
            [(at_s, it.value, it.standard_error, it.determined) for at_s, it in history]
        ).T
        known = np.where(determined, value, np.nan)
        axes.plot(time_s, value, color=colours.PERSISTENCE, linewidth=0.8)
        axes.plot(time_s, known, ".-", color=_COLOURS["rls"], markersize=2)
        axes.fill_between(
            time_s, known - 2 * error, known + 2 * error, color=_COLOURS["rls"], alpha=0.25, lw=0
        )
        axes.set_title(history[-1][1].label, fontsize="medium")
        axes.set_ylabel(history[-1][1].unit)


def _grid(figure: FigureBase, count: int) -> list[Axes]:
    columns = math.ceil(count / math.ceil(count / _COLUMNS))
    grid = list(figure.subplots(math.ceil(count / columns), columns, squeeze=False).flat)
    for axes in grid[1:]:
        axes.sharex(grid[0])
    for axes in grid[count - columns : count]:
        axes.set_xlabel("time (s)")
    for axes in grid[count:]:
        axes.set_visible(False)
    return grid[:count]

"""A live run at a glance: its loops, how well each estimator predicted, and what they learnt."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.recording import Recording
from mrdamper.board.stream.running_scores import LABELS, RunningScores
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.quantities import Quantity
from mrdamper.estimators.settings import METHODS
from mrdamper.files import printable
from mrdamper.records.drive_levels import drive_varies
from mrdamper.views.plots import colours
from mrdamper.views.plots.excerpts import cycle_samples, evenly
from mrdamper.views.plots.panels import (
    AXIS_LABELS,
    BAND_KEY,
    Key,
    Panel,
    Plate,
    figure_of,
    set_title,
)
from mrdamper.views.plots.tracking import error_panel, last_spell, tracking_plate

_MOST_LOOP_POINTS = 15_000
_POINTS_PER_CYCLE = 100
_EXCERPTS = 30
_MOST_MOMENTS = 600
_COLOURS = colours.ESTIMATORS | {"persistence": colours.PERSISTENCE}


@dataclass(frozen=True)
class _Path:
    displacement_mm: Floats
    velocity_mm_s: Floats
    force_n: Floats
    shade: Floats


def run_figure(recording: Recording, title: str | None = None) -> Figure:
    """Any control comes first. The estimators come last, unless control filled most of the run."""
    every = list(recording.blocks())
    blocks, spell = [block for block in every if len(block)], last_spell(every)
    title = printable(title or recording.path.name)
    plates = []
    if spell:
        title += f"\n{tracking_of(spell).summary()}"
        plates += [tracking_plate(spell), Plate([error_panel(spell), *_loop_panels(spell)])]
    if 2 * sum(map(len, spell)) < recording.samples:
        plates += _estimators_plates(blocks)
    return figure_of(*plates, title=title)


def _estimators_plates(blocks: list[Block]) -> list[Plate]:
    """Below the loops is θ, or the physical regressor's quantities, for the last regressor used."""
    regressor = blocks[-1].settings.regressor
    alike = [block for block in blocks if block.front_end and block.settings.regressor == regressor]
    below = _quantities_plate(alike) if blocks[-1].quantities else _theta_plate(alike)
    return [Plate([*_loop_panels(blocks), partial(_draw_errors, blocks)], stretch=1.1), below]


def _loop_panels(blocks: list[Block]) -> list[Panel]:
    runs = [run for run in unbroken_runs(blocks) if len(run) > 3]
    if not runs:
        return []
    drives = [run.drive for run in runs if run.drive is not None]
    is_driven = len(drives) == len(runs) and drive_varies(np.concatenate(drives))
    share = min(_MOST_LOOP_POINTS / sum(map(len, runs)), 1.0)
    paths = [path for run in runs for path in _paths(run, is_driven, share)]
    shades = np.concatenate([path.shade[1:] for path in paths])

    def draw(motion: str, axes: Axes) -> None:
        points = [np.column_stack([getattr(path, motion), path.force_n]) for path in paths]
        steps = np.concatenate([np.stack([each[:-1], each[1:]], axis=1) for each in points])
        lines = LineCollection(list(steps), array=shades, linewidths=0.5, rasterized=True)
        axes.add_collection(lines)
        axes.autoscale_view()
        axes.set(xlabel=AXIS_LABELS[motion], ylabel="force (N)")
        axes.locator_params("x", nbins=4)
        if motion == "velocity_mm_s":
            shade = f"drive ({runs[0].drive_unit})" if is_driven else "time (s)"
            axes.figure.colorbar(lines, label=shade)

    return [partial(draw, "displacement_mm"), partial(draw, "velocity_mm_s")]


def _paths(run: Block, is_driven: bool, share: float) -> Iterator[_Path]:
    """About `share` of a run's samples: slow cycles are thinned first, then whole ones left out."""
    x = run.displacement_mm
    cycle = cycle_samples(x)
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


def _draw_errors(blocks: list[Block], axes: Axes) -> None:
    running, history = RunningScores(), []
    for block in blocks:
        running.add(block)
        history.append((block.time_s[-1], running.scores().recent_rmse_n))
    history = evenly(history, _MOST_MOMENTS)
    for name, label in LABELS.items():
        rmse_n = [recent[name] for _, recent in history]
        axes.plot([time_s for time_s, _ in history], rmse_n, color=_COLOURS[name], label=label)
    axes.set(xlabel="time (s)", ylabel="one-step RMSE over a second (N)", ylim=(0, None))
    axes.legend(fontsize="small")


def _theta_plate(blocks: list[Block]) -> Plate:
    assert blocks[-1].front_end
    regressor = regressor_for(blocks[-1].settings, blocks[-1].front_end)
    moments = evenly([block for block in blocks if block.report is not None], _MOST_MOMENTS)
    time_s = [block.report_sample / block.rate_hz for block in moments]
    thetas = [theta for block in moments if (theta := block.theta)]

    def draw(term: int, axes: Axes) -> None:
        # RLS varies most, so it goes behind. LMS and Projection often coincide.
        for method, width in zip(METHODS, (0.8, 2.0, 1.0), strict=True):
            history = [theta[method][term] for theta in thetas]
            axes.plot(time_s, history, color=_COLOURS[method], linewidth=width)
        axes.set(xlabel="time (s)", ylabel=f"θ{term + 1} ({regressor.theta_units[term]})")
        set_title(axes, regressor.names[term])

    panels = [partial(draw, term) for term in range(len(regressor.names))]
    return Plate(panels, stretch=0.65, per_row=4)


def _quantities_plate(blocks: list[Block]) -> Plate:
    by_time = {it.snapshot.sample / it.rate_hz: it for it in blocks if it.snapshot}
    moments = [(at_s, by_time[at_s].quantities) for at_s in evenly(list(by_time), _MOST_MOMENTS)]

    def draw(last: Quantity, axes: Axes) -> None:
        time_s, value, error, determined = np.transpose(
            [
                (at_s, each.value, each.standard_error, each.determined)
                for at_s, quantities in moments
                for each in quantities
                if each.name == last.name
            ]
        )
        known = np.where(determined, value, np.nan)
        axes.fill_between(time_s, known - 2 * error, known + 2 * error, color=colours.BAND, lw=0)
        axes.plot(time_s, value, color=colours.PERSISTENCE, linewidth=0.8)
        axes.plot(time_s, known, ".-", color=_COLOURS["rls"], markersize=2)
        axes.set(xlabel="time (s)", ylabel=last.unit)
        set_title(axes, last.label)

    # Quantities with no uncertainty only state the cycle that the others refer to.
    panels = [partial(draw, each) for each in blocks[-1].quantities if each.standard_error != 0]
    keys = [Key("RLS", _COLOURS["rls"]), BAND_KEY._replace(label="two standard errors")]
    return Plate(panels, [*keys, Key("not determined", colours.PERSISTENCE)], stretch=0.65)

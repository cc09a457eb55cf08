"""A spell of force control: the wanted and the measured force, the drive, and the error."""

from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import ControlStarted
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.views.plots import colours
from mrdamper.views.plots.excerpts import cycle_samples
from mrdamper.views.plots.panels import Key, Panel, Plate, set_title
from mrdamper.views.plots.traces import MOST_POINTS, envelope

#: By the block's channel, in the order in which they are drawn, each with its line's width.
_FORCES = {
    "reachable_force_n": (Key("reachable", colours.REACHABLE), 3.0),
    "wanted_force_n": (Key("wanted", colours.WANTED), 1.0),
    "force_n": (Key("measured", colours.MEASURED), 1.0),
}
_CLOSE_CYCLES, _FEWEST_SAMPLES = 3, 100
_SHORTEST_SCORED_S, _MOST_SCORES = 1.0, 200


def last_spell(blocks: list[Block]) -> list[Block]:
    """The unbroken runs of samples under control, since it last started."""
    events = (event for block in blocks for event in block.events)
    starts = [event.sample for event in events if isinstance(event, ControlStarted)]
    spell: list[Block] = []
    for run in unbroken_runs(block for block in blocks if block.control_counts is not None):
        numbers = run.first + np.flatnonzero(np.isfinite(_channel(run, "wanted_force_n")))
        if len(numbers):
            start = max((at for at in starts if at <= numbers[-1]), default=0)
            spell = [each for each in spell if each.first >= start]
            spell.append(run.cut(max(start, numbers[0]), numbers[-1] + 1))
    return spell


def tracking_plate(spell: list[Block]) -> Plate:
    """The cycles with most force, beside the whole spell."""
    close = [_strongest(spell)]
    panels = [
        partial(_draw_forces, close, "The strongest cycles"),
        partial(_draw_forces, spell, "All the time under control"),
        partial(_draw_drive, close),
        partial(_draw_drive, spell),
    ]
    return Plate(panels, [key for key, _ in _FORCES.values()], stretch=0.75)


def error_panel(spell: list[Block]) -> Panel:
    length = max(round(_SHORTEST_SCORED_S * spell[0].rate_hz), sum(map(len, spell)) // _MOST_SCORES)

    def draw(axes: Axes) -> None:
        for run in spell:
            edges = np.linspace(run.first, run.end_sample, max(len(run) // length, 1) + 1).round()
            errors_n = [tracking_of([run.cut(*map(int, it))]).rmse_n for it in pairwise(edges)]
            axes.stairs(errors_n, edges / run.rate_hz, baseline=None, color=colours.MEASURED)
        axes.set(xlabel="time (s)", ylabel="RMS tracking error (N)")
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])

    return draw


def _strongest(spell: list[Block]) -> Block:
    run = max(spell, key=len)
    cycles = round(_CLOSE_CYCLES * cycle_samples(run.displacement_mm))
    length = min(max(cycles, _FEWEST_SAMPLES), len(run))
    sums = np.cumsum(np.r_[0, run.force_n**2])
    start = run.first + int(np.argmax(sums[length:] - sums[:-length]))
    return run.cut(start, start + length)


def _draw_forces(runs: list[Block], title: str, axes: Axes) -> None:
    is_crowded = sum(map(len, runs)) > _CLOSE_CYCLES**2 * cycle_samples(runs[0].displacement_mm)
    for channel, (key, width) in _FORCES.items():
        line = _line(runs, channel)
        axes.plot(*line, color=key.colour, lw=width / 2 if is_crowded else width, label=key.label)
    axes.set(xlabel="time (s)", ylabel="force (N)")
    set_title(axes, title)


def _draw_drive(runs: list[Block], axes: Axes) -> None:
    axes.plot(*_line(runs, "drive"), color=colours.CYCLE[-1], lw=0.8)
    axes.set(xlabel="time (s)", ylabel=f"drive ({runs[0].drive_unit})")


def _line(runs: list[Block], channel: str) -> tuple[Floats, Floats]:
    stride = sum(map(len, runs)) // MOST_POINTS + 1
    return envelope([(run.time_s, _channel(run, channel)) for run in runs], stride)


def _channel(run: Block, name: str) -> Floats:
    return np.asarray(getattr(run, name), dtype=np.float64)

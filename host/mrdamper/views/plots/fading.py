"""A damper's force and energy through a long test, and its first loops over its last."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from mrdamper.analysis.cycles.fading import Fade
from mrdamper.analysis.cycles.motions import motion_text
from mrdamper.records.labels import drive_text, joined
from mrdamper.views.plots.colours import CYCLE
from mrdamper.views.plots.excerpts import evenly
from mrdamper.views.plots.loops import MEASURES, draw_traces, mean_trace
from mrdamper.views.plots.panels import Key, Plate

_MOST_POINTS = 400


def fading_plate(fades: Sequence[Fade], drive_unit: str | None) -> Plate:
    if not (fades := evenly(fades, len(CYCLE))):
        return Plate([])
    keys = [
        Key(joined(drive_text(fade.first.drive, drive_unit), motion_text(fade.first)), colour)
        for fade, colour in zip(fades, CYCLE, strict=False)
    ]

    def draw(measure: str, axes: Axes) -> None:
        for fade, key in zip(fades, keys, strict=True):
            cycles = evenly(fade.cycles, _MOST_POINTS)
            values = [getattr(cycle, measure) for cycle in cycles]
            axes.plot(
                [cycle.start_s for cycle in cycles], values, ".", color=key.colour, markersize=2.5
            )
        axes.set(xlabel="time (s)", ylabel=MEASURES[measure])
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])

    loops = [
        trace
        for fade, key in zip(fades, keys, strict=True)
        for trace in (
            mean_trace(fade.first.loop, key),
            mean_trace(fade.last.loop, key._replace(line="--")),
        )
    ]
    panels = [partial(draw, "peak_force_n"), partial(draw, "energy_j")]
    ends = partial(draw_traces, loops, "displacement_mm", "First loop, and last (dashed)")
    return Plate([*panels, ends], keys, 1.15)

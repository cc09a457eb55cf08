"""Methods side by side: their three scores, and their free runs beside the measured force."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from mrdamper.analysis.comparison.result import Comparison, MethodScore
from mrdamper.analysis.fitting.result import Fit
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.holdout import scored_splits
from mrdamper.records.labels import drive_text, record_names
from mrdamper.views.plots.colours import CYCLE, PERSISTENCE
from mrdamper.views.plots.excerpts import evenly, most_active
from mrdamper.views.plots.panels import MEASURED_KEY, Key, Plate, figure_of
from mrdamper.views.plots.traces import Bar, draw_bars, force_panel

_KIND_COLOURS = dict(zip(("paper", "physical", "fit", "saved", "posterior"), CYCLE, strict=False))
#: An error of this size is that of guessing the mean. Longer bars would hide the useful ones.
_LONGEST_BAR_PERCENT = 100
_MOST_FREE_RUNS = 6
_BLOCKS_SHOWN = 3


def comparison_figure(found: Comparison) -> Figure:
    return figure_of(scores_plate(found), free_runs_plate(found))


def scores_plate(found: Comparison) -> Plate:
    """A panel for each score, because none of the three can be read against another."""

    def bars(score: str, methods: Sequence[MethodScore]) -> list[Bar]:
        return [(m.title, _KIND_COLOURS[m.kind], getattr(m, score)) for m in methods]

    one_step = bars("one_step_rmse_n", [m for m in found.methods if m.one_step_rmse_n is not None])
    if found.persistence_rmse_n:
        one_step.insert(0, ("persistence", PERSISTENCE, found.persistence_rmse_n))
    free = bars("holdout_error_percent", found.methods)
    seconds = bars("seconds", [method for method in found.methods if method.seconds])
    panels = [
        partial(draw_bars, one_step, "one-step RMSE (N)", np.inf),
        partial(draw_bars, free, "held-out error (%)", _LONGEST_BAR_PERCENT),
        partial(draw_bars, seconds, "time to learn (s)", np.inf),
    ]
    stretch = max(0.35 + 0.06 * len(found.methods), 0.8)
    return Plate([panel for panel in panels if panel.args[0]], stretch=stretch, labels_in=1.35)


def free_runs_plate(found: Comparison) -> Plate:
    """A panel for each method, on the held-out part of the block with the largest forces."""
    held_out = [
        (number, slice(at, span.stop))
        for number in found.detailed
        for span, at in scored_splits(found.records[number], found.holdout)
        if at < span.stop
    ]
    number, span = max(held_out, key=lambda part: found.records[part[0]].force_n[part[1]].std())
    record, key = found.records[number], Key("run free", CYCLE[0])
    shown = most_active(record, span, reversals=5)
    panels = [
        force_panel(record, {key: method.free_run_n[number]}, shown, "velocity_mm_s", method.title)
        for method in found.headline_methods()[:_MOST_FREE_RUNS]
    ]
    name = record_names(found.records)[number]
    return Plate(panels, [MEASURED_KEY._replace(label=f"measured, {name}"), key])


def model_plate(found: Fit) -> Plate:
    """A weak, a middling and a strong block, against displacement and then against velocity."""
    judged = [block for block in found.blocks if block.verdict != "not judged"] or [*found.blocks]
    judged.sort(key=lambda block: found.records[block.record].force_n[block.span].std())
    key, names = Key(found.model.name, CYCLE[0]), record_names(found.records)
    excerpts = []
    for block in evenly(judged, _BLOCKS_SHOWN):
        at, span, record = block.record, block.span, found.records[block.record]
        drive = ""
        if record.drive is not None and not drive_varies(record.drive[span]):
            drive = f", {drive_text(block.drive or 0.0, record.drive_unit)}"
        shown = most_active(record, span, reversals=5)
        excerpts.append((record, {key: found.predicted_n[at]}, shown, names[at][-20:] + drive))
    channels = ["time_s"] * (len(excerpts) == 1) + ["displacement_mm", "velocity_mm_s"]
    panels = [force_panel(*each[:3], across, each[3]) for across in channels for each in excerpts]
    return Plate(panels, [MEASURED_KEY, key])

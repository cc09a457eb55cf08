"""A fit's force beside the measured one, and the samples that it left out."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.fitting.result import Fit
from mrdamper.records.faults import Fault, mask_of, spans_of
from mrdamper.records.record import Record
from mrdamper.tables import number_text
from mrdamper.views.plots.colours import CYCLE, MEASURED
from mrdamper.views.plots.excerpts import evenly, most_active
from mrdamper.views.plots.panels import AXIS_LABELS, MEASURED_KEY, Key, Plate, figure_of, set_title
from mrdamper.views.plots.traces import MOST_POINTS, draw_envelopes, force_panel

_MOST_ROWS, _MOST_FAULTY = 6, 3


def fit_figure(found: Fit) -> Figure:
    """Records with faults come first, whole. Then a few blocks, the worst among them.

    Each block is drawn from its last quarter, which a holdout has kept back.
    """
    order, key = range(len(found.blocks)), Key(found.model.name, CYCLE[0])
    worst = max(order, key=lambda at: np.nan_to_num(found.blocks[at].misfit_percent))
    shown = evenly(order, _MOST_ROWS)
    shown[int(np.argmin(np.abs(np.subtract(shown, worst))))] = worst
    panels = []
    for block in (found.blocks[place] for place in shown):
        at, record = block.record, found.records[block.record]
        span = most_active(
            record, _last_sound_quarter(record, block.span, found.record_faults[at]), 5
        )
        drive = "" if block.drive is None else f"mean drive {block.drive:.3g} {record.drive_unit}"
        verdict = f"misfit {number_text(block.misfit_percent)}%, {block.verdict}"
        for across, title in zip(
            AXIS_LABELS, (PurePath(block.origin).name, drive, verdict), strict=True
        ):
            panels.append(force_panel(record, {key: found.predicted_n[at]}, span, across, title))
    faulty = evenly([at for at, faults in enumerate(found.record_faults) if faults], _MOST_FAULTY)
    blocks = Plate(panels, [MEASURED_KEY, key], stretch=0.9)
    return figure_of(*(_faults_plate(found, at, key) for at in faulty), blocks)


def _last_sound_quarter(record: Record, span: slice, faults: Sequence[Fault]) -> slice:
    stuck = [each for fault in faults if fault.kind == "stuck" for each in fault.spans]
    sound = spans_of(~mask_of(stuck, len(record))[span]) + span.start
    start, stop = max(sound.tolist(), key=np.ptp, default=(span.start, span.stop))
    return slice((start + 3 * stop) // 4, stop)


def _faults_plate(found: Fit, at: int, model_key: Key) -> Plate:
    """The whole record, with the samples that were left out marked."""
    record = found.records[at]
    marked = {
        Key(f"left out: {fault.name} ({fault.samples} samples)", colour, "", "."): fault
        for fault, colour in zip(found.record_faults[at], cycle(CYCLE[1:]), strict=False)
    }

    def draw(across: str, axes: Axes) -> None:
        x, force_n = getattr(record, across), record.force_n
        if across == "time_s":
            draw_envelopes(record, {MEASURED_KEY: force_n, model_key: found.predicted_n[at]}, axes)
            set_title(axes, PurePath(record.origin).name)
        else:
            stride = len(record) // (4 * MOST_POINTS) + 1
            axes.plot(x[::stride], force_n[::stride], ".", color=MEASURED, ms=1)
            axes.set(xlabel=AXIS_LABELS[across])
        for key, fault in marked.items():
            rows = np.flatnonzero(mask_of(fault.spans, len(record)))
            rows = rows[:: len(rows) // MOST_POINTS + 1]
            axes.plot(x[rows], force_n[rows], ".", color=key.colour, ms=3, label=key.label)

    return Plate([partial(draw, "time_s"), partial(draw, "displacement_mm")], list(marked))

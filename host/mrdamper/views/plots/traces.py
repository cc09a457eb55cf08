"""Panels that several figures share: forces beside the measured one, and bars."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedFormatter, FixedLocator

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.tables import number_text
from mrdamper.views.plots.colours import MEASURED
from mrdamper.views.plots.excerpts import legend_text
from mrdamper.views.plots.panels import AXIS_LABELS, Key, Panel, set_title

MOST_POINTS = 4000
#: A force that swings this many times as far as the measured one has run away.
_RUNAWAY = 3

#: A title, a colour, and a length, which is None where a free run diverged.
Bar = tuple[str, str, float | None]


def force_panel(
    record: Record, forces_n: Mapping[Key, Floats], shown: slice, across: str, title: str = ""
) -> Panel:
    """`across` names a channel of the record. A force that has run away leaves the panel."""

    def draw(axes: Axes) -> None:
        excerpt = record.cut(shown.start, shown.stop)
        x, measured_n = getattr(excerpt, across), excerpt.force_n
        axes.plot(x, measured_n, color=MEASURED, linewidth=1.6)
        for key, force_n in forces_n.items():
            axes.plot(x, force_n[shown], color=key.colour, linewidth=0.9)
        if most_n := record.has_force and _RUNAWAY * np.ptp(measured_n):
            seen_n = [f[shown] for f in (record.force_n, *forces_n.values())]
            seen_n = [force_n for force_n in seen_n if np.ptp(force_n) < most_n]
            margin_n = 0.1 * np.ptp(seen_n)
            axes.set_ylim(np.min(seen_n) - margin_n, np.max(seen_n) + margin_n)
        axes.set(xlabel=AXIS_LABELS[across], ylabel="force (N)")
        axes.locator_params("x", nbins=4)
        set_title(axes, title)

    return draw


def draw_envelopes(record: Record, forces_n: Mapping[Key, Floats], axes: Axes) -> None:
    stride, time_s = len(record) // MOST_POINTS + 1, record.time_s
    for key, force_n in forces_n.items():
        segments = [(time_s[span], force_n[span]) for span in record.segment_spans()]
        axes.plot(*envelope(segments, stride), color=key.colour, lw=0.6)
    axes.set(xlabel="time (s)", ylabel="force (N)")


def envelope(segments: Sequence[tuple[Floats, Floats]], stride: int) -> tuple[Floats, Floats]:
    """One line through the lowest and highest value of each `stride`, so that no peak is hidden.

    It breaks between `segments`, which are each a pair of times and values.
    """
    times, values = [], []
    for time_s, segment in segments:
        starts = np.arange(0, len(segment), stride)
        ends = [end.reduceat(segment, starts) for end in (np.minimum, np.maximum)]
        times.append(np.append(time_s[starts].repeat(2), np.nan))
        values.append(np.append(np.column_stack(ends), np.nan))
    return np.concatenate(times), np.concatenate(values)


def draw_bars(bars: Sequence[Bar], label: str, longest: float, axes: Axes) -> None:
    titles, colours, values = zip(*bars, strict=True)
    lengths = np.minimum(np.nan_to_num(np.array(values, dtype=np.float64)), longest)
    drawn = axes.barh(range(len(bars)), lengths, color=colours)
    texts = ["diverged" if value is None else number_text(value) for value in values]
    axes.bar_label(drawn, texts, padding=2, fontsize="small")
    axes.yaxis.set_major_locator(FixedLocator(range(len(bars))))
    axes.yaxis.set_major_formatter(FixedFormatter([legend_text(title[:20]) for title in titles]))
    axes.set(xlabel=label, xlim=(0, 1.4 * lengths.max() or 1), ylim=(len(bars) - 0.4, -0.6))
    axes.locator_params("x", nbins=3)

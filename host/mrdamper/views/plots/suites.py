"""The trade-off between a structure's two scores: under a suite, and across a search for a law."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from mrdamper.structures.simulation.case import RATIOS
from mrdamper.structures.simulation.outcome import SuiteRun
from mrdamper.structures.simulation.scores import score_names
from mrdamper.views.plots.colours import CYCLE, MEASURED, PERSISTENCE
from mrdamper.views.plots.style import literal, new_figure
from mrdamper.views.plots.systems import case_style

if TYPE_CHECKING:
    from mrdamper.structures.tuning.result import Tuning

_MOST_NAMED_MOTIONS = 30


def suite_figure(suite: SuiteRun) -> Figure:
    """Each case's two ratios under each motion, and their means."""
    runs = suite.motions
    figure = new_figure(10, 2.5 + 0.3 * min(len(runs), _MOST_NAMED_MOTIONS))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, key, score in zip(panels, RATIOS, score_names(runs[0].structure), strict=True):
        for name, means in suite.ratios.items():
            label, colour = case_style(name)
            ratios = [run.cases[name].measures[key] for run in runs]
            axes.plot(ratios, range(len(runs)), "o", color=colour, ms=5, label=label)
            axes.plot(means[key], len(runs), "D", color=colour, ms=7)
        axes.set(xlabel=f"{score}, ratio to no damper", xlim=(0, None))
        axes.axhline(len(runs) - 0.5, color=PERSISTENCE, lw=0.5)
        axes.grid(axis="y", alpha=0.3)
    named = range(0, len(runs), 1 + len(runs) // _MOST_NAMED_MOTIONS)
    panels[0].set_yticks([*named, len(runs)], [*(literal(runs[it].name) for it in named), "mean"])
    panels[0].invert_yaxis()
    handles = panels[0].get_legend_handles_labels()[0]
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    return figure


def tuning_figure(tuning: "Tuning") -> Figure:
    """The steady drives' curve, and the best that each kind of law reached."""
    figure = new_figure(8, 5.5)
    axes = figure.add_subplot()
    curve = tuning.steady_curve
    axes.plot(*curve.T, color=MEASURED, lw=1.5, label="steady drives")
    for end, label in ((0, "off"), (-1, "on")):
        axes.annotate(label, curve[end], xytext=(5, 3), textcoords="offset points")
    for contender, colour in zip(tuning.contenders, CYCLE, strict=False):
        front = contender.front[np.isfinite(contender.front).all(axis=1)]
        front = front[np.argsort(front[:, 0])]
        is_best = front[:, 1] <= np.minimum.accumulate(front[:, 1])
        axes.plot(*front[is_best].T, "o-", color=colour, lw=1, ms=4, label=contender.name)
    label = f"a steady {tuning.steady_drive}"
    axes.plot(*tuning.steady_point, "s", color=MEASURED, ms=7, label=label)
    axes.plot(*tuning.point, "*", color=CYCLE[4], mec=MEASURED, ms=16, label="recommended")
    if tuning.limit is not None:
        axes.axvline(tuning.limit, color=PERSISTENCE, ls="--", lw=1, label="limit")
    labels = zip(tuning.score_names, tuning.score_units, strict=True)
    across, up = (f"{name} ({unit})" for name, unit in labels)
    axes.set(xlabel=across, ylabel=up)
    axes.legend(frameon=False)
    figure.suptitle(literal(tuning.summary()), x=0.01, ha="left", fontsize="medium", wrap=True)
    return figure

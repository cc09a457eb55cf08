"""A posterior's marginals, pairs and levels."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from mrdamper.analysis.bayes.kernel_density import KernelDensity
from mrdamper.analysis.bayes.marginals import Marginal
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.arrays import Floats
from mrdamper.views.plots.colours import CYCLE, PERSISTENCE
from mrdamper.views.plots.style import literal, new_figure

_MOST_PAIRED = 7


def marginals_figure(posterior: Posterior) -> Figure:
    """Each parameter's kernel density and 90% interval, over its prior."""
    count = len(posterior.names)
    columns = min(count, 3 if count <= 9 else 4)
    rows = math.ceil(count / columns)
    figure = new_figure(10, 0.6 + 2.2 * rows)
    for place, marginal in enumerate(posterior.parameters):
        axes = figure.add_subplot(rows, columns, place + 1)
        _draw_marginal(axes, posterior, place)
        verdict = "determined" if marginal.identifiable else "poorly determined"
        axes.set_title("separate peaks" if marginal.separate_peaks else verdict, fontsize="medium")
        per_unit = f", per {literal(marginal.unit)}" if marginal.unit not in ("", "1") else ""
        axes.set(xlabel=_label(marginal), ylabel=f"density{per_unit}")
    handles = dict(zip(*figure.axes[0].get_legend_handles_labels()[::-1], strict=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=4, frameon=False)
    return _with_verdict(figure, posterior)


def pairs_figure(posterior: Posterior) -> Figure:
    """The samples, two parameters at a time. Of many, those most entangled with another."""
    shown = _most_entangled(posterior.samples)
    if len(shown) == 1:
        return marginals_figure(posterior)
    side = len(shown) - 1
    figure = new_figure(max(6, 1.8 * side), max(5, 1.7 * side))
    grid = figure.subplots(side, side, sharex="col", sharey="row", squeeze=False)
    points = posterior.samples[posterior.thinned_rows(1500)]
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        across, up = shown[column], shown[row + 1]
        axes.plot(
            points[:, across], points[:, up], ".", color=CYCLE[0], ms=2, alpha=0.4, rasterized=True
        )
        axes.set_xlabel(_label(posterior.parameters[across], "\n"))
        axes.set_ylabel(_label(posterior.parameters[up], "\n"))
        axes.locator_params(nbins=3)
        axes.ticklabel_format(useOffset=False)
        axes.label_outer()
    return _with_verdict(figure, posterior)


def levels_figure(posterior: Posterior) -> Figure:
    """How the sampler came down: each level's variance, acceptance and cost."""
    figure = new_figure(10, 3)
    numbers = np.arange(1, len(posterior.levels) + 1)
    curves = {
        "variance / the noise's": [level.variance_ratio for level in posterior.levels],
        "accepted moves (%)": [100 * level.acceptance for level in posterior.levels],
        "evaluations": [level.evaluations for level in posterior.levels],
    }
    for axes, (label, values) in zip(figure.subplots(1, 3), curves.items(), strict=True):
        axes.plot(numbers, values, "o-", color=CYCLE[0], ms=3)
        axes.set(xlabel="level", ylabel=label)
        axes.locator_params("x", integer=True, min_n_ticks=1)
    figure.axes[0].set_yscale("log")
    return _with_verdict(figure, posterior)


def _draw_marginal(axes: Axes, posterior: Posterior, place: int) -> None:
    samples, marginal = posterior.samples[:, place], posterior.parameters[place]
    prior = posterior.prior_samples[:, place]
    low, high = np.quantile(samples, [0.001, 0.999])
    margin = 0.15 * (high - low) or 1e-9 * abs(low) or 1e-9
    edges = np.linspace(
        max(low - margin, min(low, prior.min())), min(high + margin, max(high, prior.max())), 241
    )
    grid, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    density = _smoothed(samples, edges)
    colour = CYCLE[0] if marginal.identifiable else CYCLE[1]
    inside = (grid >= marginal.q05) & (grid <= marginal.q95)
    axes.plot(grid, density, color=colour, label="posterior")
    axes.fill_between(grid, density, where=inside, color=colour, alpha=0.25, lw=0, label="90%")
    knots = np.linspace(0, 1, 21)
    prior_density = np.diff(np.interp(edges, np.quantile(prior, knots), knots)) / width
    axes.plot(grid, gaussian_filter1d(prior_density, 12), "--", color=PERSISTENCE, label="prior")
    if posterior.sampler == "paper":
        printed = KernelDensity(samples[:, None], posterior.paper_weights)
        values = np.exp(printed.log_density(grid[:, None]))
        axes.plot(grid, values, ":", color=CYCLE[2], label="equation 17")
    axes.set_ylim(bottom=0)
    axes.locator_params(nbins=3)
    axes.ticklabel_format(axis="x", useOffset=False)


def _smoothed(samples: Floats, edges: Floats) -> Floats:
    """A kernel density, reflected at the ends so that a bound stays sharp."""
    width = edges[1] - edges[0]
    counts = np.histogram(samples, edges)[0] / (len(samples) * width)
    # The width of the densest tenth sets the kernel's, or two thin peaks would melt together.
    tenths = np.diff(np.quantile(samples, np.linspace(0, 1, 11)))
    return np.asarray(gaussian_filter1d(counts, max(0.9 * tenths.min() / width, 0.5)))


def _most_entangled(samples: Floats) -> list[int]:
    if samples.shape[1] <= _MOST_PAIRED:
        return list(range(samples.shape[1]))
    with np.errstate(all="ignore"):
        ties = np.abs(np.nan_to_num(np.corrcoef(samples.T)) - np.eye(samples.shape[1])).max(axis=0)
    return sorted(np.argsort(ties)[-_MOST_PAIRED:].tolist())


def _label(marginal: Marginal, gap: str = " ") -> str:
    return literal(
        f"{marginal.name}{gap}({marginal.unit if marginal.unit not in ('', '1') else '-'})"
    )


def _with_verdict(figure: Figure, posterior: Posterior) -> Figure:
    if not posterior.trusted:
        figure.suptitle("These samples cannot be trusted: see the warnings", color=CYCLE[1])
    return figure

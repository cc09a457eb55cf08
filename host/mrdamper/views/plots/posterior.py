"""A posterior's marginals, pairs and levels."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from mrdamper.analysis.bayes.kernel_density import KernelDensity
from mrdamper.analysis.bayes.marginals import Marginal
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.arrays import Floats
from mrdamper.views.plots.colours import BAND, CYCLE, PERSISTENCE
from mrdamper.views.plots.panels import Key, Plate, figure_of, set_title
from mrdamper.views.plots.style import literal, new_figure

_MOST_PAIRED = 7


def marginals_figure(posterior: Posterior) -> Figure:
    return figure_of(marginals_plate(posterior), title=_verdict(posterior))


def marginals_plate(posterior: Posterior) -> Plate:
    """Each parameter's kernel density and 90% interval, over its prior."""
    panels = [partial(_draw_marginal, posterior, place) for place in range(len(posterior.names))]
    keys = [Key("posterior", CYCLE[0]), Key("90%", BAND, "", "s"), Key("prior", PERSISTENCE, "--")]
    keys += [Key("equation 17", CYCLE[2], ":")] * (posterior.sampler == "paper")
    return Plate(panels, keys, stretch=0.75)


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
    figure.suptitle(_verdict(posterior))
    return figure


def levels_figure(posterior: Posterior) -> Figure:
    """How the sampler came down: each level's variance, acceptance and cost."""

    def draw(label: str, values: list[float], scale: str, axes: Axes) -> None:
        axes.plot(range(1, len(values) + 1), values, "o-", color=CYCLE[0], ms=3)
        axes.set(xlabel="level", ylabel=label, yscale=scale)
        axes.locator_params("x", integer=True, min_n_ticks=1)

    levels = posterior.levels
    panels = [
        partial(draw, "variance / the noise's", [it.variance_ratio for it in levels], "log"),
        partial(draw, "accepted moves (%)", [100 * it.acceptance for it in levels], "linear"),
        partial(draw, "evaluations", [it.evaluations for it in levels], "linear"),
    ]
    return figure_of(Plate(panels), title=_verdict(posterior))


def _draw_marginal(posterior: Posterior, place: int, axes: Axes) -> None:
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
    axes.plot(grid, density, color=colour)
    axes.fill_between(grid, density, where=inside, color=colour, alpha=0.25, lw=0)
    knots = np.linspace(0, 1, 21)
    prior_density = np.diff(np.interp(edges, np.quantile(prior, knots), knots)) / width
    axes.plot(grid, gaussian_filter1d(prior_density, 12), "--", color=PERSISTENCE)
    if posterior.sampler == "paper":
        printed = KernelDensity(samples[:, None], posterior.paper_weights)
        values = np.exp(printed.log_density(grid[:, None]))
        axes.plot(grid, values, ":", color=CYCLE[2])
    per_unit = f", per {literal(marginal.unit)}" if marginal.unit not in ("", "1") else ""
    axes.set(xlabel=_label(marginal), ylabel=f"density{per_unit}", ylim=(0, None))
    verdict = "determined" if marginal.identifiable else "poorly determined"
    set_title(axes, "separate peaks" if marginal.separate_peaks else verdict)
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


def _verdict(posterior: Posterior) -> str:
    return "" if posterior.trusted else "These samples cannot be trusted: see the warnings"

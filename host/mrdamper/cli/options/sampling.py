"""The flags and the output that `bayes` and `update` share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.file_kinds import FIGURE, POSTERIOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure


sampling_flag = partial(flag, panel="Sampling")
_figure = partial(flag, metavar="FIGURE", panel="Figures (.png, .svg, .pdf)")


@dataclass(frozen=True)
class SamplingFlags:
    """How long to sample, and where."""

    effective_samples: Annotated[
        int,
        sampling_flag("Stop when the samples count as N independent ones.", "N", Range(1, 10**7)),
    ] = 1000
    max_evaluations: Annotated[
        int, sampling_flag("Give up after N model runs.", "N", Range(1, 10**12))
    ] = 150_000
    chains: Annotated[
        int | None, sampling_flag("How many chains. More find smaller peaks.", "N", Range(1, 10**6))
    ] = None
    workers: Annotated[
        int | None,
        sampling_flag("How many threads. By default, one for each core.", "N", Range(1, 1024)),
    ] = None
    checkpoint: Annotated[
        Path | None,
        sampling_flag(
            "The file that an interrupted run resumes from. By default, beside --out.", "FILE"
        ),
        flags.Writes(None),
    ] = None

    def sampler(self) -> "mrdamper.AdaptiveSampler":
        return mrdamper.AdaptiveSampler(
            effective_samples=self.effective_samples,
            chains=self.chains,
            max_evaluations=self.max_evaluations,
        )

    def execution(self, out: Path | None) -> "mrdamper.Execution":
        checkpoint = self.checkpoint or (out.with_name(f"{out.name}.checkpoint") if out else None)
        if checkpoint is not None and checkpoint.exists():
            output.tell(f"Resuming from {checkpoint}, if it is this run's.")
        return mrdamper.Execution(workers=self.workers, checkpoint=checkpoint)


@dataclass(frozen=True)
class PosteriorFiles:
    """What to save."""

    out: Annotated[
        Path | None,
        flag("Save the samples, as netCDF (.nc).", "POSTERIOR"),
        flags.Writes(POSTERIOR),
    ] = None
    plot: Annotated[
        Path | None, _figure("Each parameter's distribution."), flags.Writes(FIGURE)
    ] = None
    plot_pairs: Annotated[
        Path | None, _figure("The samples, two parameters at a time."), flags.Writes(FIGURE)
    ] = None
    plot_prediction: Annotated[
        Path | None, _figure("The prediction and its band."), flags.Writes(FIGURE)
    ] = None
    plot_levels: Annotated[
        Path | None, _figure("How the sampler fared at each level."), flags.Writes(FIGURE)
    ] = None

    def save_samples(self, posterior: "mrdamper.Posterior", remark: str = "") -> None:
        if self.out:
            mrdamper.save_posterior(posterior, self.out)
            output.tell(f"Saved {self.out}{remark}.")

    def save_figures(
        self, posterior: "mrdamper.Posterior", prediction: Callable[[], "Figure"]
    ) -> None:
        output.save_plot(posterior.plot, self.plot)
        output.save_plot(prediction, self.plot_prediction)
        if self.plot_pairs or self.plot_levels:
            from mrdamper.views.plots.posterior import levels_figure, pairs_figure

            output.save_plot(partial(pairs_figure, posterior), self.plot_pairs)
            output.save_plot(partial(levels_figure, posterior), self.plot_levels)


def posterior_summary(posterior: "mrdamper.Posterior") -> list[output.Part]:
    return [
        posterior.table(),
        f"Log evidence {posterior.log_evidence:.2f} +/- {posterior.log_evidence_error:.2f}; "
        f"{posterior.effective_samples:,.0f} effective samples from {posterior.evaluations:,} "
        f"evaluations in {len(posterior.levels)} levels.",
        "The samples can be trusted." if posterior.trusted else "The samples CANNOT be trusted.",
    ]

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.sampling import (
    PosteriorFiles,
    SamplingFlags,
    posterior_summary,
    sampling_flag,
)
from mrdamper.cli.options.system import MeasuredFlags, SystemFlags
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.sampling import Sampler
    from mrdamper.arrays import Floats


def command(
    description: Annotated[Path, typer.Argument(metavar="STRUCTURE.toml", help="The structure.")],
    system: SystemFlags,
    reading: MeasuredFlags,
    sampling: SamplingFlags,
    files: PosteriorFiles,
    measured: Annotated[
        Path | None, flag("The absolute accelerations that were measured.", "FILE")
    ] = None,
    simulate: Annotated[
        bool,
        flag("Try it on simulated measurements, with 3% noise. By default El Centro shakes it."),
    ] = False,
    factors: Annotated[
        str | None, flag("The true factors for --simulate. By default, all 1.", "1,0.7,1")
    ] = None,
    noise: Annotated[
        float | None,
        flag("The sensors' RMS noise, in m/s2. Inferred if left out.", "SD", Range(0, 1e6)),
    ] = None,
    sampler: Annotated[
        str, sampling_flag("paper is the MCMC paper's, as printed.", "adaptive|paper")
    ] = "adaptive",
    level_samples: Annotated[
        int, sampling_flag("For --sampler paper: the samples in each level.", "N", Range(1, 10**7))
    ] = 3000,
    divisor: Annotated[
        float,
        sampling_flag(
            "For --sampler paper: divides the variance at each level.", "B", Range(0, 1e6)
        ),
    ] = 4.0,
    allow_untrusted: flags.AllowUntrusted = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Infer a structure's stiffness factors from its measured response."""
    if simulate == (measured is not None):
        raise InputError("Give either --measured FILE, or --simulate to try the structure out.")
    if factors and not simulate:
        raise InputError("--factors is for --simulate. Leave it out.")
    samplers: dict[str, Sampler] = {
        "adaptive": sampling.sampler(),
        "paper": mrdamper.PaperSampler(samples=level_samples, divisor=divisor),
    }
    structure = system.load(description)
    named = system.motion or system.forces or (structure.motion and structure.motion.file)
    if not (simulate or named or structure.road):
        raise InputError("Say what shook the structure: either --motion FILE or --forces FILE.")
    loading, *others = system.loadings(structure)
    if others:
        raise InputError("The measurements are of one motion. Name it with --motion, once.")
    if measured is None:
        channels = mrdamper.simulate_measurements(structure, loading, _numbers(factors), seed=seed)
        output.tell(
            f"The measurements are simulated: {loading.origin}, factors of {factors or 1}, "
            "3% noise."
        )
    else:
        channels = reading.read(measured, system.decimal)
    with output.progress() as progress:
        update = mrdamper.update_structure(
            structure,
            loading,
            channels,
            noise_m_s2=noise,
            sampler=samplers.get(sampler, sampler),
            seed=seed,
            execution=sampling.execution(files.out),
            progress=progress,
            allow_untrusted=allow_untrusted,
        )
    files.save_samples(update.posterior)
    files.save_figures(update.posterior, update.plot)
    found = update.as_dict()
    output.finish(
        {**found, "simulated": simulate},
        *posterior_summary(update.posterior),
        f"RMSE in m/s2: ensemble {found['ensemble_rmse_m_s2']:.5g}, one sample "
        f"{found['single_rmse_m_s2']:.5g}; noise {found['noise_sd_m_s2']:.5g}.",
        "Frequencies of the best sample, Hz: "
        + ", ".join(f"{f:.5g}" for f in update.frequencies_hz),
        warnings=update.warnings,
        as_json=as_json,
    )


def _numbers(text: str | None) -> "Floats | None":
    import numpy as np

    try:
        return None if text is None else np.array(text.split(","), dtype=float)
    except ValueError:
        raise InputError(f"--factors {text} is no list of numbers. Write it as 1,0.7,1.") from None

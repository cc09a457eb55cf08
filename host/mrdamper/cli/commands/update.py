from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.reading import ShakingFlags
from mrdamper.cli.options.sampling import (
    PosteriorFiles,
    SamplingFlags,
    posterior_summary,
    sampling_flag,
)
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mrdamper.bayes.sampling import Sampler
    from mrdamper.structures.response import Loading


def command(
    description: Annotated[Path, typer.Argument(metavar="STRUCTURE.toml", help="The structure.")],
    reading: ShakingFlags,
    sampling: SamplingFlags,
    files: PosteriorFiles,
    motion: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ground acceleration.")
    ] = None,
    forces: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Applied forces, instead of a motion.")
    ] = None,
    measured: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The sensors' absolute accelerations.")
    ] = None,
    simulate: Annotated[
        bool,
        typer.Option(
            "--simulate",
            help="Simulate the measurements: factors of 1, 3% noise, El Centro unless --motion.",
        ),
    ] = False,
    noise: Annotated[
        float | None, typer.Option(metavar="SD", help="The noise in m/s2. Inferred if left out.")
    ] = None,
    sampler: Annotated[str, sampling_flag("adaptive|paper", "Ours, or as printed.")] = "adaptive",
    level_samples: Annotated[int, sampling_flag("N", "The paper's samples in each level.")] = 3000,
    divisor: Annotated[float, sampling_flag("B", "The paper's b, between levels.")] = 4.0,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Infer a structure's stiffness factors from its measured response."""
    from mrdamper.bayes.paper import PaperSampler
    from mrdamper.scores import rmse
    from mrdamper.structures.description import load_structure
    from mrdamper.structures.measurements import simulate_measurements
    from mrdamper.structures.modes import natural_frequencies_hz
    from mrdamper.structures.updating import update_structure

    if simulate == (measured is not None):
        raise InputError("Give either --measured FILE, or --simulate to try the structure out.")
    samplers: dict[str, Sampler] = {
        "adaptive": sampling.sampler(),
        "paper": PaperSampler(samples=level_samples, divisor=divisor),
    }
    structure = load_structure(description)
    loading = _loading(reading, motion, forces, simulate)
    if measured is None:
        channels = simulate_measurements(structure, loading, seed=seed)
        output.tell(f"The measurements are simulated: {loading.origin}, factors of 1, 3% noise.")
    else:
        channels = reading.read_measured(measured)
    with output.progress() as progress:
        update = update_structure(
            structure,
            loading,
            channels,
            noise_m_s2=noise,
            sampler=samplers.get(sampler, sampler),
            seed=seed,
            execution=sampling.execution(files.out),
            progress=progress,
        )
    posterior = update.posterior

    def prediction_figure() -> "Figure":
        from mrdamper.plots.bands import response_figure

        return response_figure(update)

    files.save_samples(posterior)
    files.save_figures(posterior, prediction_figure)
    frequencies = natural_frequencies_hz(structure, posterior.best)
    ensemble = rmse(update.ensemble_m_s2, channels.acceleration_m_s2)
    single = rmse(update.single_m_s2, channels.acceleration_m_s2)
    noise_sd = float(posterior.noise["sd"].mean())
    output.finish(
        {
            **posterior.as_dict(),
            "noise_sd_m_s2": noise_sd,
            "ensemble_rmse_m_s2": ensemble,
            "single_rmse_m_s2": single,
            "frequencies_hz": frequencies,
            "simulated": simulate,
        },
        *posterior_summary(posterior),
        f"RMSE in m/s2: ensemble {ensemble:.5g}, one sample {single:.5g}; noise {noise_sd:.5g}.",
        f"Frequencies of the best sample, Hz: {', '.join(f'{f:.5g}' for f in frequencies)}",
        warnings=update.warnings,
        as_json=as_json,
    )


def _loading(
    reading: ShakingFlags, motion: Path | None, forces: Path | None, simulate: bool
) -> "Loading":
    from mrdamper.structures.elcentro import el_centro

    if motion and not forces:
        return reading.read_motion(motion)
    if forces and not motion:
        return reading.read_forces(forces)
    if motion or not simulate:
        raise InputError("Say what shook the structure: either --motion FILE or --forces FILE.")
    return el_centro()

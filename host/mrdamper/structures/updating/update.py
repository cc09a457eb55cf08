"""A structure's posterior, from the accelerations measured while it was shaken."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.special import ndtri

from mrdamper.analysis.bayes.evaluation import Execution
from mrdamper.analysis.bayes.marginals import crowded_bound
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.analysis.bayes.sampling import Sampler, sample_posterior
from mrdamper.analysis.bayes.white_noise import WhiteNoise
from mrdamper.arrays import Floats
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.channels import Channels
from mrdamper.progress import Progress
from mrdamper.scores import rmse
from mrdamper.structures.dynamics.damper_limits import Demand, limit_findings
from mrdamper.structures.dynamics.response import structure_response
from mrdamper.structures.dynamics.time_history import TimeHistory
from mrdamper.structures.system.excitation import Loading, loading_of
from mrdamper.structures.system.modes import natural_frequencies_hz
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.updating.measurements import at_rate_of, match_measurements, without_ground
from mrdamper.structures.updating.reduction import Reduced, reduce_structure
from mrdamper.structures.updating.surrogate import Surrogate
from mrdamper.tables import values_of
from mrdamper.warning import CodedWarning

#: The reduced model's whole error, as a share of one sample's noise. It moves a mean by about
#: this many standard deviations at most.
_REDUCTION_TOLERANCE = 0.05
_ASSUMED_NOISE = 0.005  # of the measurements' spread, while the noise is unknown
_ROWS_AT_ONCE = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class StructureUpdate(Displayed):
    """Accelerations have a row for each sample and a column for each of `measured.names`.

    `ensemble_m_s2` is equation 18's weighted sum. 90% of new measurements should fall within
    `band_m_s2`. `single_m_s2` comes from one arbitrary sample, as in the MCMC paper's figure 8.
    `frequencies_hz` are those of the best sample, with no damper.
    """

    _figure, _index = "bands.response_figure", ("name",)

    posterior: Posterior = field(repr=False)
    measured: Channels = field(repr=False)
    ensemble_m_s2: Floats = field(repr=False)
    band_m_s2: tuple[Floats, Floats] = field(repr=False)
    single_m_s2: Floats = field(repr=False)
    frequencies_hz: Floats

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.posterior.warnings

    def summary(self) -> str:
        factors = (
            f"{p.name} {p.rounded(p.mean)} ± {p.rounded(p.sd)}" for p in self.posterior.parameters
        )
        return ", ".join(factors) + ("" if self.posterior.trusted else "; not to be trusted")

    def columns(self) -> dict[str, Any]:
        return self.posterior.columns()

    def _computed(self) -> dict[str, Any]:
        return {
            **values_of(self.posterior),
            "noise_sd_m_s2": float(self.posterior.noise["sd"].mean()),
            "ensemble_rmse_m_s2": rmse(self.ensemble_m_s2, self.measured.acceleration_m_s2),
            "single_rmse_m_s2": rmse(self.single_m_s2, self.measured.acceleration_m_s2),
        }


@one_blas_thread()
def update_structure(
    structure: Structure,
    loading: Loading,
    measured: Channels,
    *,
    noise_m_s2: float | None = None,
    sampler: Sampler | str = "adaptive",
    seed: int = 0,
    execution: Execution | None = None,
    progress: Progress | None = None,
    allow_untrusted: bool = False,
) -> StructureUpdate:
    """Infer a structure's stiffness factors, from the accelerations measured as it was shaken.

    Args:
        structure: From `load_structure`. Its `[factors]` are what is inferred.
        loading: What shook it from rest: a `GroundMotion`, or `AppliedForces`.
        measured: The absolute accelerations at its sensors, from `read_channels`.
        noise_m_s2: The standard deviation of the sensors' noise, in m/s². By default it is
            inferred.
        sampler: An `AdaptiveSampler` or a `PaperSampler`, or "adaptive" or "paper" for its
            defaults.
        seed: The same seed gives the same result.
        execution: Where the misfit is evaluated, and any checkpoint file.
        progress: Called with the stage in words, and the share that is done or None.
        allow_untrusted: Use a damper's model even if it is not trusted.

    Returns:
        A `StructureUpdate`, with the factors' `posterior`, and the response with its 90% band.

    Example:
        >>> building = mrdamper.load_structure("examples/shear-building.toml")
        >>> measured = mrdamper.read_channels("floors.csv")
        >>> found = mrdamper.update_structure(building, mrdamper.el_centro(), measured)
        >>> found.posterior.best.round(1)
        array([0.8, 1.1])
    """
    if not structure.priors:
        raise InputError(f"{structure.origin} has no [factors]. Give at least one to infer.")
    structure.check_trusted(allow_untrusted)
    loading = at_rate_of(loading_of(structure, loading), measured)
    measured = without_ground(structure, loading, measured)
    structure, warnings = match_measurements(structure, loading, measured)
    values = measured.acceleration_m_s2
    noise = WhiteNoise(values.size, float(np.std(values)), noise_m_s2)
    model: Reduced | Surrogate
    misfit: Callable[[Floats], Floats]
    whole: Callable[[Floats], Floats]
    if structure.has_real_modes:
        tolerance = _REDUCTION_TOLERANCE * (noise_m_s2 or _ASSUMED_NOISE * noise.signal_sd)
        model = reduce_structure(structure, loading, tolerance)
        misfit = partial(
            model.squared_residuals, np.ascontiguousarray(model.superposition.carried - values.T)
        )
        whole = partial(structure_response, structure, loading)
    else:
        accurate = TimeHistory.accurate(structure, loading, structure.factors_or_ones(None))
        model = Surrogate.of(accurate, values)
        misfit = model.squared_residuals
        whole = accurate.response
    posterior = sample_posterior(
        structure.priors,
        misfit,
        noise=noise,
        sampler=sampler,
        seed=seed,
        execution=execution,
        progress=progress,
    )
    ensemble, band = _predictions(model, posterior)
    posterior = posterior.with_warnings(
        [
            *_residual_warnings(ensemble - values, noise),
            *_reduction_warnings(whole, misfit, posterior, values),
            *warnings,
            *_damper_warnings(model, posterior),
            *_bound_warnings(structure, posterior),
        ]
    )
    subject = {"kind": "structure", "origin": structure.origin, "measured": measured.origin}
    return StructureUpdate(
        posterior=replace(posterior, subject=subject),
        measured=measured,
        ensemble_m_s2=ensemble,
        band_m_s2=band,
        single_m_s2=model.responses(posterior.samples[-1:])[0],
        frequencies_hz=natural_frequencies_hz(structure, posterior.best),
    )


def _predictions(
    model: Reduced | Surrogate, posterior: Posterior
) -> tuple[Floats, tuple[Floats, Floats]]:
    points, which, counts = np.unique(
        posterior.samples, axis=0, return_inverse=True, return_counts=True
    )
    weights = np.bincount(which.ravel(), posterior.paper_weights)
    shares = counts / counts.sum()

    def sums(start: int) -> Floats:
        rows = slice(start, start + _ROWS_AT_ONCE)
        responses = model.responses(points[rows])
        means = np.tensordot([weights[rows], shares[rows]], responses, 1)
        return np.array([*means, np.tensordot(shares[rows], responses**2, 1)])

    ensemble, mean, square = reduce(np.add, mapped(sums, range(0, len(points), _ROWS_AT_ONCE)))
    variance = np.maximum(square - mean**2, 0) + np.mean(posterior.noise["sd"] ** 2)
    reach = ndtri(0.95) * np.sqrt(variance)
    return ensemble, (mean - reach, mean + reach)


def _residual_warnings(residuals: Floats, noise: WhiteNoise) -> Iterator[CodedWarning]:
    """The intervals hold only if what is left over is the white noise that was assumed."""
    left = float(np.sqrt(np.mean(residuals**2)))
    chance = 4 / np.sqrt(noise.count)
    if left > 0.7 * noise.signal_sd:
        yield CodedWarning(
            "poor-fit",
            f"The model leaves {left / noise.signal_sd:.0%} of the measurements' spread "
            "unexplained. Check the units, signs and order of the columns, that they are absolute "
            "accelerations, and that the priors can reach the measured frequencies.",
            withdraws_trust=True,
        )
        return
    if noise.sd is not None and left > noise.sd * (1.25 + chance):
        yield CodedWarning(
            "noise-understated",
            f"The residuals ({left:.3g} m/s2) are {left / noise.sd:.3g} times the stated noise, so "
            "the intervals are too narrow, or the model is wrong. Leave the noise to be inferred.",
            withdraws_trust=True,
        )
        return
    if noise.sd is not None and left < noise.sd / (1.25 + chance):
        yield CodedWarning(
            "noise-overstated",
            f"The residuals ({left:.3g} m/s2) are well below the stated noise, so the intervals "
            "are wider than they need be.",
        )
    lagged = [np.sum(residuals[lag:] * residuals[:-lag]) for lag in range(1, 11)]
    if np.max(np.abs(lagged)) > (0.3 + chance) * np.sum(residuals**2):
        yield CodedWarning(
            "correlated-residuals",
            "The residuals are correlated in time, and the error model takes them to be "
            "independent, so the intervals are too narrow. Check the damping, masses and modes.",
        )


def _reduction_warnings(
    whole: Callable[[Floats], Floats],
    misfit: Callable[[Floats], Floats],
    posterior: Posterior,
    values: Floats,
) -> Iterator[CodedWarning]:
    """Weigh some samples again by the whole structure. Only differences between them matter."""
    points = posterior.samples[posterior.thinned_rows(8)]
    change = np.array([np.sum((whole(point) - values) ** 2) for point in points]) - misfit(points)
    if np.std(change) / (2 * np.mean(posterior.noise["sd"] ** 2)) >= 0.5:
        yield CodedWarning(
            "coarse-reduction",
            "The reduced model that was sampled is too coarse for measurements this clean. "
            "State the noise, or narrow the priors.",
            withdraws_trust=True,
        )


def _damper_warnings(model: Reduced | Surrogate, posterior: Posterior) -> Iterator[CodedWarning]:
    if isinstance(model, Surrogate):
        (history,) = model.coarse.histories(posterior.best[None])
        for place, damper in enumerate(model.coarse.structure.dampers):
            demand = Demand.of(history, place, damper.count, (damper.drive, damper.drive))
            yield from (it.warning for it in limit_findings(damper, {"in the best sample": demand}))


def _bound_warnings(structure: Structure, posterior: Posterior) -> Iterator[CodedWarning]:
    for (name, law), samples in zip(structure.priors.items(), posterior.samples.T, strict=True):
        share = crowded_bound(law.cdf(samples), 0, 1)
        if share is not None:
            end = "upper" if share else "lower"
            yield CodedWarning(
                "at-bound", f"{name} presses against the {end} end of its prior. Widen the prior."
            )

"""A damper model's posterior, from one record or several."""

import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.bayes.bands import central_model, predict_own_run
from mrdamper.analysis.bayes.damper_likelihood import DamperMisfit, prepare_misfit
from mrdamper.analysis.bayes.evaluation import Execution
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.analysis.bayes.sampling import sample_posterior
from mrdamper.analysis.bayes.within_run_noise import bridged_records, noise_within_runs
from mrdamper.analysis.fitting.fit import fit
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.fitting.uncertainty import estimate_of
from mrdamper.analysis.fitting.verdict import held_back
from mrdamper.analysis.prediction import Prediction
from mrdamper.arrays import Mask
from mrdamper.cores import mapped
from mrdamper.display import Displayed
from mrdamper.io.read import RecordsLike
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model_file import to_document
from mrdamper.progress import Progress
from mrdamper.records.holdout import pooled_errors, scored_samples, split_scores
from mrdamper.records.record import Record
from mrdamper.tables import values_of
from mrdamper.warning import CodedWarning

#: Longer training parts are sampled on excerpts of this many samples.
_MOST_SAMPLES = 20_000
_FEWEST_INDEPENDENT = 15
#: How far a sample's log-likelihood may pass the best fit's before that fit is called false.
_BETTER_PEAK = 10.0
_FAIR_COVERAGE = (0.8, 0.98)


@dataclass(frozen=True, eq=False, kw_only=True)
class DamperPosterior(Displayed):
    """The samples, and the ensemble's prediction of each of `records`, with its band.

    `error_percent` scores the part that was learnt from. The `holdout_` scores are None where
    nothing was held out.
    """

    posterior: Posterior = field(repr=False)
    records: tuple[Record, ...] = field(repr=False)
    predictions: tuple[Prediction, ...] = field(repr=False)
    holdout: float = field(repr=False)
    error_percent: float
    holdout_error_percent: float | None
    holdout_coverage_90: float | None
    seconds: float
    warnings: tuple[str, ...]

    _figure, _index = "bands.band_figure", ("name",)

    @property
    def model(self) -> DamperModel:
        """The best fit, with the posterior's standard deviations."""
        return central_model(self.posterior)

    @property
    def intervals_cover(self) -> str:
        if scatter := self.model.scatter:
            return (
                f"The intervals are for these runs' average. {scatter.in_words()} "
                "The band for a new run includes that."
            )
        return (
            "The intervals and the band are for the damper as it was in these records, and not for "
            "another day, on which its strength may differ by 10 to 20%."
        )

    def _computed(self) -> dict[str, Any]:
        return values_of(self.posterior) | {
            "model": self.model.name,
            "noise_floor_n": self.posterior.noise["floor_n"].mean(),
            "noise_share": self.posterior.noise["share"].mean(),
            "scatter": self.model.scatter,
            "intervals_cover": self.intervals_cover,
        }

    def summary(self) -> str:
        held_out = ""
        if self.holdout_coverage_90 is not None:
            held_out = (
                f" On the held-out part it is {self.holdout_error_percent:.3g}%, and the 90% band "
                f"holds {self.holdout_coverage_90:.1%} of the samples."
            )
        return (
            f"The {self.model.name} ensemble's free-run error is {self.error_percent:.3g}% where "
            f"it learnt.{held_out}{'' if self.posterior.trusted else ' It is not trusted.'}"
        )

    def columns(self) -> dict[str, Any]:
        return self.posterior.columns()


def sample_damper(
    records: RecordsLike,
    model: str,
    *,
    holdout: float = 0.0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    centre: bool = False,
    days: Sequence[Hashable] | None = None,
    from_prior: bool = False,
    sampler: AdaptiveSampler | None = None,
    seed: int = 0,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> DamperPosterior:
    """Fit a damper's model, and then sample the posterior of its parameters.

    The prior is flat over the range that `fit` searches.

    Args:
        records: One `Record`, file or DataFrame, or several.
        model: The model's name, such as "dahl", or "auto" to have `fit` choose.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on.
        fixed: Parameters to hold, by name, in the units that `DamperModel.units` gives.
        bounds: The lowest and highest value of parameters, by name, in the same units.
        centre: Give each record its own sensor zeros, and bring all to the first one's.
        days: A label for each record. Those of one day share their sensor zeros.
        from_prior: Start from the whole prior, and not around the best fit. That takes several
            times as long, and can find peaks far from that fit.
        sampler: Says how long to sample.
        seed: The same seed gives the same result.
        execution: Where the misfit is evaluated, and any checkpoint file.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `DamperPosterior`. It has the `posterior`, the best `model`, and `predictions` of the
        records with their 90% bands.

    Example:
        >>> found = mrdamper.sample_damper("logs/chirp.csv", "dahl")
        >>> low_n, high_n = found.predictions[0].band_n
    """
    fitted = fit(
        records,
        model,
        holdout=holdout,
        fixed=fixed,
        bounds=bounds,
        centre=centre,
        days=days,
        progress=progress,
    )
    return sample_around(
        fitted,
        holdout=holdout,
        from_prior=from_prior,
        sampler=sampler,
        seed=seed,
        execution=execution,
        progress=progress,
    )


def sample_around(
    fitted: Fit,
    *,
    holdout: float = 0.0,
    from_prior: bool = False,
    sampler: AdaptiveSampler | None = None,
    seed: int = 0,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> DamperPosterior:
    """As `sample_damper`, from a fit that was made with the same `holdout`."""
    started_s = time.perf_counter()
    misfit, guide = prepare_misfit(fitted.problem.shortened(_MOST_SAMPLES), fitted.best)
    sampled = sample_posterior(
        misfit.space.prior,
        misfit,
        guide=None if from_prior else guide,
        sampler=sampler or AdaptiveSampler(),
        seed=seed,
        execution=execution,
        progress=progress,
    )
    level = noise_within_runs(fitted, holdout)
    noise = level.draw(np.random.default_rng([seed, 1]), len(sampled.samples))
    posterior = _in_units(replace(sampled, noise=noise), misfit, fitted)
    records, usable = zip(*bridged_records(fitted), strict=True)
    predictions = tuple(mapped(partial(predict_own_run, posterior), records))
    learnt, held_out, covered = _scores(predictions, usable, holdout)
    warnings = [*(w for record in fitted.records for w in record.warnings), *posterior.warnings]
    if covered is not None and not _FAIR_COVERAGE[0] <= covered <= _FAIR_COVERAGE[1]:
        warnings.append(
            CodedWarning(
                "unfair-coverage",
                f"The 90% band holds {covered:.0%} of the held-out samples: the model's error "
                "there is unlike its error where it learnt. The motion, drive or temperature "
                "differs.",
            )
        )
    return DamperPosterior(
        posterior=posterior,
        records=fitted.records,
        predictions=predictions,
        holdout=holdout,
        error_percent=learnt,
        holdout_error_percent=held_out,
        holdout_coverage_90=covered,
        seconds=time.perf_counter() - started_s,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _in_units(sampled: Posterior, misfit: DamperMisfit, fitted: Fit) -> Posterior:
    """Out of the sampler's space, and with all that `predict_posterior` needs."""
    free, values = misfit.problem.free, misfit.space.values(sampled.samples)
    estimates = map(estimate_of, free, values.mean(axis=0), values.var(axis=0))
    posterior = replace(
        sampled,
        units=tuple(parameter.unit for parameter in free),
        samples=values,
        log_prior=misfit.space.log_prior(values),
        prior_samples=misfit.space.values(sampled.prior_samples),
        vague=tuple(each.name for each in estimates if each.status == "not determined"),
    )
    posterior = posterior.with_warnings(
        [*fitted.model.warnings, *_warnings(posterior, misfit, fitted)]
    )
    posterior = replace(posterior, trusted=posterior.trusted and fitted.trusted)
    model = replace(
        fitted.model,
        standard_errors={marginal.name: marginal.sd for marginal in posterior.parameters},
        warnings=fitted.model.warnings if posterior.trusted else posterior.warnings,
    )
    return replace(posterior, subject={"kind": "damper", "model": to_document(model)})


def _warnings(posterior: Posterior, misfit: DamperMisfit, fitted: Fit) -> Iterator[CodedWarning]:
    if posterior.log_likelihood.max() >= misfit.log_height + _BETTER_PEAK:
        yield CodedWarning(
            "better-peak",
            "The samples found a far better fit than the one that the noise was judged by, so the "
            "intervals are too wide. Bound the parameters near these values, and run it again.",
            withdraws_trust=True,
        )
    if misfit.noise.independent < _FEWEST_INDEPENDENT:
        yield CodedWarning(
            "slow-residuals",
            f"The residuals wander so slowly that they are worth fewer than {_FEWEST_INDEPENDENT} "
            "independent ones, so the intervals are rough. Look for drift, or record for longer.",
        )
    if misfit.problem is not fitted.problem:
        yield CodedWarning(
            "excerpts",
            f"The posterior rests on excerpts, {len(misfit.problem.samples.scored):,} samples of "
            f"{len(fitted.problem.samples.scored):,}, so its intervals are wider than they need "
            "be.",
        )
    if pinned := held_back(fitted.problem.model, fitted.parameters):
        yield CodedWarning(
            "at-bound", f"At an end of the prior: {', '.join(pinned)}. {option('bound')} moves it."
        )


def _scores(
    predictions: Sequence[Prediction], usable: Sequence[Mask], holdout: float
) -> tuple[float, float | None, float | None]:
    """The error where the model learnt; then the error and the coverage where it did not."""
    pairs = list(zip(predictions, usable, strict=True))
    learnt, held_out = pooled_errors(
        split_scores(each.record, each.predicted_n, holdout, valid) for each, valid in pairs
    )
    within = [
        each.within_band[scored_samples(each.record, holdout) & usable] for each, usable in pairs
    ]
    return learnt, held_out, None if held_out is None else float(np.concatenate(within).mean())

"""The way in to both samplers, for any prior and any misfit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.bayes.evaluation import Execution, Misfit, evaluating
from mrdamper.analysis.bayes.paper import PaperSampler
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.analysis.bayes.prior import Prior, checked_draws, independent_prior
from mrdamper.analysis.bayes.target import Target
from mrdamper.analysis.bayes.white_noise import WhiteNoise
from mrdamper.errors import InputError
from mrdamper.progress import Progress, no_progress

Sampler = AdaptiveSampler | PaperSampler

_PRIOR_SAMPLES = 4000


def sample_posterior(
    prior: Prior | Mapping[str, Any],
    misfit: Misfit,
    *,
    noise: WhiteNoise | None = None,
    guide: Prior | None = None,
    sampler: Sampler | str = "adaptive",
    seed: int = 0,
    execution: Execution | None = None,
    progress: Progress | None = None,
) -> Posterior:
    """Sample the posterior of any model of your own.

    Args:
        prior: For each parameter's name, `(low, high)` or a scipy.stats distribution. Give a
            `Prior` for a joint one.
        misfit: Takes points in rows, and returns minus the log-likelihood of each. With `noise`, it
            returns each one's sum of squared residuals. NaN marks a point as impossible.
        noise: The error model, if the misfit is a sum of squares.
        guide: A rough idea of the posterior, with heavy tails, to start from in place of the prior.
            That is much faster, but finds no peak that the guide leaves out.
        sampler: An `AdaptiveSampler` or a `PaperSampler`, or "adaptive" or "paper" for its
            defaults.
        seed: The same seed gives the same result.
        execution: Where the misfit is evaluated, and any checkpoint file.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Posterior`, with the `samples`, the `log_evidence`, and whether it is `trusted`.

    Example:
        >>> def misfit(points):
        ...     return ((points[:, 0] - 2) / 0.1) ** 2 / 2
        >>> posterior = mrdamper.sample_posterior({"a": (0, 9)}, misfit)
        >>> print(f"{posterior.samples.mean():.1f} +/- {posterior.samples.std():.1f}")
        2.0 +/- 0.1
    """
    prior = prior if isinstance(prior, Prior) else independent_prior(prior)
    sampler = _sampler_named(sampler) if isinstance(sampler, str) else sampler
    generator = np.random.default_rng(seed)
    # Weights are meant to underflow, whatever the caller has asked of numpy.
    with np.errstate(all="ignore"), evaluating(misfit, execution or Execution()) as evaluate:
        target = Target(prior, evaluate, noise, guide)
        outcome = sampler.run(target, generator, progress or no_progress)
    samples = outcome.samples
    posterior = Posterior(
        names=tuple(prior.names),
        units=("",) * len(prior.names),
        samples=samples.points,
        log_likelihood=samples.log_likelihood,
        log_prior=samples.log_prior,
        prior_samples=checked_draws(prior, generator, _PRIOR_SAMPLES),
        log_evidence=outcome.log_evidence,
        log_evidence_error=outcome.log_evidence_error,
        effective_samples=outcome.effective_samples,
        levels=outcome.levels,
        sampler="paper" if isinstance(sampler, PaperSampler) else "adaptive",
        seed=seed,
        trusted=True,
        noise={"sd": noise.draw_sd(samples.misfit, generator)} if noise else {},
    )
    return posterior.with_warnings(outcome.warnings)


def _sampler_named(name: str) -> Sampler:
    if name not in ("adaptive", "paper"):
        raise InputError(f"There is no sampler {name!r}. Choose adaptive or paper.")
    return AdaptiveSampler() if name == "adaptive" else PaperSampler()

"""The multi-level sampler of the MCMC paper, as printed (its section 2.2.2).

Each level is one chain whose candidates do not depend on its state, so a level is one batch of
evaluations. The paper leaves three things open. Here the levels stop at the noise variance, each
chain starts where the last one ended, and the first level's uniform proposal is the prior.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mrdamper.analysis.bayes.evidence import importance_evidence
from mrdamper.analysis.bayes.kernel_density import KernelDensity
from mrdamper.analysis.bayes.mixing import effective_samples_of_one
from mrdamper.analysis.bayes.outcome import Level, Outcome, describe_level
from mrdamper.analysis.bayes.target import Population, Target, joined
from mrdamper.analysis.bayes.transport_map import principal_axes
from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError
from mrdamper.progress import Progress
from mrdamper.warning import CodedWarning

_MOST_LEVELS = 60
_TRUSTED_ESS = 100
_THIN_LEVEL = 50
_SETTLED_VARIANCE = 2.0


@dataclass(frozen=True, kw_only=True)
class PaperSampler:
    """The multi-level sampler as the MCMC paper prints it. `AdaptiveSampler` is more reliable.

    Args:
        samples: How many each level has. At least 100.
        divisor: That paper's b. Each level's variance is the last one's divided by this.

    Example:
        >>> sampler = mrdamper.PaperSampler(samples=1000, divisor=4)
        >>> mrdamper.sample_posterior({"a": (0, 9)}, lambda a: a[:, 0], sampler=sampler).sampler
        'paper'
    """

    samples: int = 3000
    divisor: float = 4.0

    def __post_init__(self) -> None:
        if self.samples < 100 or not 1 < self.divisor < math.inf:
            raise InputError("Give at least 100 samples for each level, and a divisor above 1.")

    def run(self, target: Target, generator: np.random.Generator, progress: Progress) -> Outcome:
        if target.guide is not None:
            raise InputError("The published sampler starts from the prior. Give it no guide.")
        progress("Level 1", 0.0)
        candidates = target.first_level(generator, self.samples)
        chain = candidates[np.isfinite(candidates.misfit)][:1]
        proposal: KernelDensity | None = None
        variance = _first_variance(target, candidates)
        levels: list[Level] = []
        while True:
            visited = joined([chain[-1:], candidates])
            noise_variance = target.noise.variance(visited.misfit) if target.noise else 1.0
            last = variance <= noise_variance
            log_fit = visited.log_likelihood if last else _log_bridge(target, visited, variance)
            ratios = log_fit
            if proposal is not None:
                ratios = log_fit + visited.log_prior - proposal.log_density(visited.points)
            path = _metropolis_hastings(ratios, generator)
            earlier, chain = chain, visited[path]
            spent = target.evaluations - sum(level.evaluations for level in levels)
            acceptance = float(np.mean(np.diff(path, prepend=0) != 0))
            ratio = max(variance / noise_variance, 1.0)
            levels.append(describe_level(ratio, spent, acceptance, chain))
            if last or len(levels) == _MOST_LEVELS:
                return _judge(earlier, chain, ratios[1:], tuple(levels))

            to_come = math.log(ratio) / math.log(self.divisor)
            progress(f"Level {len(levels) + 1}", len(levels) / (len(levels) + to_come + 1))
            proposal = KernelDensity(chain.points, softmax(log_fit[path] + chain.log_prior))
            candidates = target.evaluate(proposal.draw(generator, self.samples))
            variance /= self.divisor  # equation 15


def _first_variance(target: Target, drawn: Population) -> float:
    """The measurements' variance, or else one that leaves a tenth of the prior in play."""
    if target.noise is not None:
        return target.noise.signal_sd**2
    misfits = drawn.misfit[np.isfinite(drawn.misfit)]
    return max(float(np.quantile(misfits, 0.1) - misfits.min()), 1.0)


def _log_bridge(target: Target, population: Population, variance: float) -> Floats:
    """Equation 14. A misfit with no noise model is already half a sum of squares."""
    return -population.misfit / (2 * variance if target.noise else variance)


def _metropolis_hastings(log_ratios: Floats, generator: np.random.Generator) -> Indices:
    """Equation 16: the chain's place after each candidate, starting from place 0."""
    ratios = log_ratios.tolist()
    path, place = [], 0
    for candidate, slack in enumerate(generator.exponential(size=len(ratios) - 1), start=1):
        if ratios[candidate] + slack > ratios[place]:
            place = candidate
        path.append(place)
    return np.array(path)


def _has_settled(earlier: Population, chain: Population) -> bool:
    """The paper's step 4. A level should lie within the one before, or it is still on its way."""
    if len(earlier) == 1:
        return True
    centre, to_axes = principal_axes(earlier.points, np.full(len(earlier), 1 / len(earlier)))
    along = (chain.points - centre) @ to_axes
    return bool(np.linalg.eigvalsh(along.T @ along / len(along)).max() < _SETTLED_VARIANCE)


def _judge(
    earlier: Population, chain: Population, fresh_ratios: Floats, levels: tuple[Level, ...]
) -> Outcome:
    distinct = levels[-1].distinct_samples
    ess = effective_samples_of_one(chain)
    log_evidence, error = importance_evidence(fresh_ratios)
    thinnest = min(level.distinct_samples for level in levels)
    remedy = "Use the adaptive sampler."
    warnings = []
    if levels[-1].variance_ratio > 1:
        warnings.append(
            CodedWarning(
                "not-converged",
                f"{len(levels)} levels did not reach the noise variance. {remedy}",
                withdraws_trust=True,
            )
        )
        log_evidence = error = math.nan
    elif ess < _TRUSTED_ESS:
        warnings.append(
            CodedWarning(
                "not-converged",
                f"The published sampler failed: its last level has {distinct} distinct samples of "
                f"{len(chain)}, worth {ess:.0f} independent ones, so its spreads are likely too "
                f"small and its means will change with the seed. {remedy}",
                withdraws_trust=True,
            )
        )
    elif not _has_settled(earlier, chain):
        warnings.append(
            CodedWarning(
                "not-converged",
                "The published sampler failed: its samples were still drifting at the last level, "
                f"so they are not yet on the posterior. {remedy}",
                withdraws_trust=True,
            )
        )
    elif thinnest < _THIN_LEVEL:
        warnings.append(
            CodedWarning(
                "thin-level",
                f"One level had only {thinnest} distinct samples, so a second peak could have been "
                "missed. The adaptive sampler would show it.",
            )
        )
    return Outcome(chain, ess, log_evidence, error, levels, tuple(warnings))

"""The default sampler: the MCMC paper's levels, for thin, curved and many-peaked posteriors.

Each level's variance is chosen so that reweighting keeps half of the effective sample size (ESS).
Chains start from a resampling of the level before, and step until they are decorrelated from it.
At the last level they run on, with a fixed proposal, until they have the ESS that was asked.
"""

import math
from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.bayes import mixing
from mrdamper.analysis.bayes.chains import Chains, StepSizes
from mrdamper.analysis.bayes.evidence import bridge_evidence, importance_evidence
from mrdamper.analysis.bayes.outcome import Level, Outcome, describe_level
from mrdamper.analysis.bayes.pool import Pool
from mrdamper.analysis.bayes.target import Population, Target, joined
from mrdamper.errors import InputError
from mrdamper.progress import Progress
from mrdamper.warning import CodedWarning

_DECORRELATED = 0.4
_MOST_STEPS = 60
_FIRST_TRIAL_STEPS = 10
_STORED_SAMPLES = 4000
_LEAST_FRESH_DRAWS = 500
_TRUSTED_ESS = 400
_MOST_DRIFT = 5.0


@dataclass(frozen=True, kw_only=True)
class AdaptiveSampler:
    """The default sampler. It runs until its samples are worth enough independent ones.

    Args:
        effective_samples: How many independent samples they must be worth. At least 100.
        chains: How many chains run side by side. More find smaller peaks. By default there are 200,
            and 16 more for each parameter.
        max_evaluations: Give up after this many evaluations of the misfit.

    Example:
        >>> sampler = mrdamper.AdaptiveSampler(effective_samples=500)
        >>> mrdamper.sample_posterior({"a": (0, 9)}, lambda a: a[:, 0], sampler=sampler).trusted
        True
    """

    effective_samples: int = 1000
    chains: int | None = None
    max_evaluations: int = 150_000

    def __post_init__(self) -> None:
        if self.effective_samples < 100 or (self.chains is not None and self.chains < 50):
            raise InputError("Ask for at least 100 effective samples, and at least 50 chains.")

    def run(self, target: Target, generator: np.random.Generator, progress: Progress) -> Outcome:
        return _Run(self, target, generator, progress).finish()


class _Run:
    def __init__(
        self,
        settings: AdaptiveSampler,
        target: Target,
        generator: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._settings = settings
        self._target = target
        self._generator = generator
        self._progress = progress
        self._count = settings.chains or 200 + 16 * len(target.prior.names)
        self._positive = np.isin(target.prior.names, target.prior.positive)
        self._sizes = StepSizes()
        self._lost_directions = 0.0
        self._levels: list[Level] = []
        if settings.max_evaluations < 20 * self._count:
            raise InputError(f"Allow at least {20 * self._count} evaluations, or use fewer chains.")

    def finish(self) -> Outcome:
        chains = self._next_level(
            Pool.of_draws(self._target.first_level(self._generator, 4 * self._count))
        )
        while chains.power < 1 and self._steps_left() > 4:
            self._record(chains)
            chains = self._next_level(Pool.of_chains(chains))
        chains = self._sample_last_level(chains)
        self._record(chains)

        log_evidence, error = self._evidence(chains) if chains.power == 1 else (math.nan, math.nan)
        states = self._stored(chains)
        # Each chain's states stay together, so that other tools see their correlation.
        by_chain = np.arange(len(states) * self._count).reshape(len(states), -1).T.ravel()
        samples, warnings = joined(states)[by_chain], self._warnings(chains, error)
        return Outcome(
            samples, self._ess(chains), log_evidence, error, tuple(self._levels), warnings
        )

    def _next_level(self, above: Pool) -> Chains:
        pool = above.at(above.next_power())
        # The variance ratio falls about geometrically, which makes its logarithm a fair gauge.
        first = self._levels[0].variance_ratio if self._levels else 1 / pool.power
        done = 1 + math.log(pool.power) / math.log(first) if first > 1 else 1
        self._progress(f"Level {len(self._levels) + 1}", 0.9 * done)

        start = pool.resample(self._count, self._generator)
        chains = self._new_chains(pool, start)
        for _ in range(self._allowed_steps(above.power, pool.power)):
            chains.step(self._generator)
            self._sizes.retune()
            if mixing.autocorrelation(start, chains.states[-1]) < _DECORRELATED:
                break
        return chains

    def _sample_last_level(self, chains: Chains) -> Chains:
        """Chains that mix slowly or drift are a burn-in, and go on with a new proposal."""
        trial = _FIRST_TRIAL_STEPS
        while True:
            chains = self._new_chains(Pool.of_chains(chains), chains.states[-1])
            done = self._run_on(chains, trial)
            if not done and self._ess(chains) > 2 * self._count:
                wanted = self._settings.effective_samples
                done = self._run_on(chains, 2 * trial * wanted / self._ess(chains))
            if self._steps_left() < 4 * trial:
                self._run_on(chains, math.inf)
                break
            if done and not self._drifts(chains):
                break
            self._sizes.retune()
            trial = math.ceil(1.5 * trial)
        while sum(map(len, chains.fresh)) < _LEAST_FRESH_DRAWS and self._steps_left() > 0:
            chains.step(self._generator, fresh=True)
        return chains

    def _run_on(self, chains: Chains, most_steps: float) -> bool:
        """Returns whether the chains now have the ESS that was asked."""
        wanted = self._settings.effective_samples
        next_look = max(wanted / self._count, chains.steps)
        while chains.steps == 0 or (chains.steps < most_steps and self._steps_left() > 2):
            if chains.steps >= next_look:
                share = self._ess(chains) / wanted
                self._progress("Sampling the last level", 0.9 + 0.1 * min(share, 1))
                if share >= 1.05:
                    return True
                next_look = 1.08 * chains.steps
            chains.step(self._generator)
        return False

    def _evidence(self, chains: Chains) -> tuple[float, float]:
        """Either estimate can only be biased low, so the draws' own wins if clearly higher.

        Theirs is low if the proposal misses a corner. The bridge's is low if the chains remember
        their starts, to which the proposal was fitted.
        """
        fresh, later = (
            np.concatenate(chains.fresh_ratios),
            chains.log_ratios[1 + chains.steps // 2 :],
        )
        ess = self._ess(chains) * len(later) / chains.steps
        bridged = bridge_evidence(fresh, np.concatenate(later), ess)
        drawn, error = importance_evidence(fresh)
        return (drawn, error) if drawn - 2 * error > bridged[0] else bridged

    def _new_chains(self, pool: Pool, start: Population) -> Chains:
        # Too few points to span the parameters give a flat proposal, on which chains seem to mix.
        # Its heavy tails win back a direction or more at each later level.
        unspanned = len(self._positive) + 1 - pool.distinct.ess
        self._lost_directions = max(self._lost_directions - 1, unspanned)
        return Chains(self._target, start, pool.power, pool.proposal(self._positive), self._sizes)

    def _stored(self, chains: Chains) -> list[Population]:
        most = max(_STORED_SAMPLES, 4 * self._settings.effective_samples) // self._count
        return [chains.states[step] for step in chains.spread_steps(most)]

    def _ess(self, chains: Chains) -> float:
        return mixing.effective_samples(self._stored(chains))

    def _drifts(self, chains: Chains) -> bool:
        return mixing.drift(self._stored(chains)) > _MOST_DRIFT

    def _record(self, chains: Chains) -> None:
        spent = self._target.evaluations - sum(level.evaluations for level in self._levels)
        samples = joined(self._stored(chains))
        self._levels.append(describe_level(1 / chains.power, spent, chains.acceptance, samples))

    def _steps_left(self) -> int:
        return (self._settings.max_evaluations - self._target.evaluations) // self._count

    def _allowed_steps(self, above: float, power: float) -> int:
        """Share what is left among the levels to come, and keep a part for the last."""
        growth = power / max(above, power / 10)
        levels_left = 1 + math.log(1 / power) / math.log(max(growth, 1.3))
        return int(np.clip(self._steps_left() / (levels_left + 4), 1, _MOST_STEPS))

    def _warnings(self, chains: Chains, evidence_error: float) -> tuple[str, ...]:
        ess, wanted = self._ess(chains), self._settings.effective_samples
        if chains.power < 1:
            cause = (
                f"The evaluations ran out with the variance still {1 / chains.power:.3g} times "
                "the noise's, so the samples are spread too wide."
            )
        elif self._lost_directions > 0:
            cause = "The chains fell onto a handful of points at one level, and lost the rest."
        elif ess < min(wanted, max(_TRUSTED_ESS, 1.5 * self._count)):
            cause = (
                f"The {self._count} chains hardly mixed: their effective sample size is "
                f"only {ess:.0f}."
            )
        elif self._drifts(chains):
            cause = "The chains were still drifting when the evaluations ran out."
        elif not evidence_error < 0.5:
            cause = "The proposal does not fit the posterior, so the evidence is unsure."
        else:
            return ()
        remedy = "Allow more evaluations, narrow the prior, or try a simpler model."
        return (CodedWarning("not-converged", f"{cause} {remedy}", withdraws_trust=True),)

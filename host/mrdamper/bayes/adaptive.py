"""The default sampler: the paper's levels, made to follow thin, curved and many-peaked posteriors.

Each level's variance is chosen so that reweighting keeps half of the samples' worth (Jasra et al.
2011). Chains start from a resampling of the level before, and step until they have forgotten that
start. Every state that they visit informs the next level (Dau and Chopin 2022), so few chains are
needed. At the last level they run on, with a fixed proposal, until they are worth what was asked.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mrdamper.arrays import Floats, Indices
from mrdamper.bayes import mixing
from mrdamper.bayes.chains import Chains, StepSizes
from mrdamper.bayes.evidence import bridge_evidence
from mrdamper.bayes.outcome import Level, Outcome, Progress, describe_level
from mrdamper.bayes.proposal import fit_proposal
from mrdamper.bayes.target import Population, Target, joined
from mrdamper.errors import InputError

_KEPT_WORTH = 0.5
_FORGOTTEN = 0.4
_MOST_STEPS = 60
_POOLED_STEPS = 6
_STORED_SAMPLES = 4000
_LEAST_FRESH_DRAWS = 500
_TRUSTED_WORTH = 400


@dataclass(frozen=True, kw_only=True)
class AdaptiveSampler:
    """Runs until it has `effective_samples`, or has spent `max_evaluations`.

    More `chains` (by default 200, and 16 for each parameter) find smaller peaks.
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
        self._levels: list[Level] = []
        self._power = 0.0
        if settings.max_evaluations < 20 * self._count:
            raise InputError(f"Allow at least {20 * self._count} evaluations, or use fewer chains.")
        self._pool = target.first_level(generator, 4 * self._count)
        self._pool_worth = float(len(self._pool))

    def finish(self) -> Outcome:
        while self._power < 1 and self._steps_left() > 4:
            self._descend()
        chains, worth = self._sample_last_level()
        log_evidence, error = bridge_evidence(
            np.concatenate(chains.fresh_ratios), np.concatenate(chains.log_ratios[1:]), worth
        )
        if self._power < 1:
            log_evidence = error = math.nan
        stored = max(_STORED_SAMPLES, 4 * self._settings.effective_samples) // self._count
        states = _spread(chains.states[1:], stored)
        # Each chain's states stay together, so that other tools see their correlation.
        by_chain = np.arange(len(states) * self._count).reshape(len(states), -1).T.ravel()
        worth = mixing.effective_samples(states)
        failures = self._failures(worth, log_evidence, error)
        samples = joined(states)[by_chain]
        return Outcome(samples, worth, log_evidence, error, tuple(self._levels), failures)

    def _descend(self) -> None:
        rise = _next_rise(self._pool.log_pull, 1 - self._power)
        self._power = 1.0 if rise == 1 - self._power else self._power + rise
        weights = softmax(rise * self._pool.log_pull)
        # The variance ratio falls about geometrically, which makes its logarithm a fair gauge.
        first = self._levels[0].variance_ratio if self._levels else 1 / self._power
        done = 1 + math.log(self._power) / math.log(first) if first > 1 else 1
        self._progress(f"Level {len(self._levels) + 1}", 0.9 * done)

        start = self._pool[_resample(weights, self._count, self._generator)]
        chains = self._new_chains(start, weights)
        allowed = self._allowed_steps(rise)
        while chains.steps < allowed:
            chains.step(self._generator)
            self._sizes.retune()
            if mixing.memory(start, chains.states[-1]) < _FORGOTTEN:
                break
        self._gather(chains)
        self._record(chains)

    def _sample_last_level(self) -> tuple[Chains, float]:
        wanted = self._settings.effective_samples
        weights = np.full(len(self._pool), 1 / len(self._pool))
        chains = self._new_chains(self._pool[-self._count :], weights)
        worth, next_look = 0.0, math.ceil(wanted / self._count)
        while worth < 1.05 * wanted and self._steps_left() > 2:
            chains.step(self._generator)
            if chains.steps >= next_look:
                worth = mixing.effective_samples(_spread(chains.states[1:], 50))
                next_look = 1.08 * chains.steps
                self._progress("Sampling the last level", 0.9 + 0.1 * min(worth / wanted, 1))
        while sum(map(len, chains.fresh_ratios)) < _LEAST_FRESH_DRAWS and self._steps_left() > 0:
            chains.step(self._generator, fresh=True)
        self._levels.pop()
        self._record(chains)
        return chains, mixing.effective_samples(_spread(chains.states[1:], 50))

    def _new_chains(self, start: Population, weights: Floats) -> Chains:
        points, which = np.unique(self._pool.points, axis=0, return_inverse=True)
        merged = np.bincount(which.ravel(), weights)
        worth = min(1 / np.sum(merged**2), self._pool_worth / (len(weights) * np.sum(weights**2)))
        kept = merged > 1e-4 / len(merged)
        proposal = fit_proposal(
            points[kept], merged[kept] / merged[kept].sum(), self._positive, float(worth)
        )
        return Chains(self._target, start, self._power, proposal, self._sizes)

    def _gather(self, chains: Chains) -> None:
        states = _spread(chains.states[1:], _POOLED_STEPS)
        self._pool = joined(states)
        # The worst-mixed direction understates what the pool says of the others.
        self._pool_worth = math.sqrt(mixing.effective_samples(states) * len(self._pool))

    def _record(self, chains: Chains) -> None:
        spent = self._target.evaluations - sum(level.evaluations for level in self._levels)
        samples = joined(_spread(chains.states[1:], _POOLED_STEPS))
        self._levels.append(describe_level(1 / self._power, spent, chains.acceptance, samples))

    def _steps_left(self) -> int:
        return (self._settings.max_evaluations - self._target.evaluations) // self._count

    def _allowed_steps(self, rise: float) -> int:
        """Share what is left among the levels to come, and keep a part for the last."""
        growth = self._power / max(self._power - rise, self._power / 10)
        levels_left = 1 + math.log(1 / self._power) / math.log(max(growth, 1.3))
        return int(np.clip(self._steps_left() / (levels_left + 4), 1, _MOST_STEPS))

    def _failures(self, worth: float, log_evidence: float, error: float) -> tuple[str, ...]:
        remedy = "Allow more evaluations, narrow the prior, or try a simpler model."
        if self._power < 1:
            return (
                f"The evaluations ran out with the variance still {1 / self._power:.3g} times "
                f"the noise's, so the samples are spread too wide. {remedy}",
            )
        if worth < min(self._settings.effective_samples, max(_TRUSTED_WORTH, 1.5 * self._count)):
            return (
                f"The {self._count} chains hardly mixed: their samples are worth only "
                f"{worth:.0f} independent ones. {remedy}",
            )
        if not error < 0.5:
            return (
                f"The proposal does not fit the posterior, so the evidence is unsure. {remedy}",
            )
        return ()


def _next_rise(log_pull: Floats, most: float) -> float:
    """How far the likelihood's power may rise, and keep `_KEPT_WORTH` of the points' worth."""
    possible = log_pull[np.isfinite(log_pull)]
    below_best = possible - possible.max()

    def keeps_enough(rise: float) -> bool:
        weights = np.exp(rise * below_best)
        return bool(weights.sum() ** 2 >= _KEPT_WORTH * len(weights) * np.sum(weights**2))

    if keeps_enough(most):
        return most
    low, high = math.log(1e-300), math.log(most)
    for _ in range(25):
        middle = (low + high) / 2
        low, high = (middle, high) if keeps_enough(math.exp(middle)) else (low, middle)
    return math.exp(low)


def _resample(weights: Floats, count: int, generator: np.random.Generator) -> Indices:
    """Systematic resampling, which adds the least noise."""
    edges = np.cumsum(weights)
    return np.searchsorted(edges / edges[-1], (np.arange(count) + 1 - generator.random()) / count)


def _spread(states: list[Population], most: int) -> list[Population]:
    """At most `most` of the states, evenly spaced and ending with the last."""
    places = np.linspace(len(states) - 1, 0, min(max(most, 1), len(states)))
    return [states[round(place)] for place in places[::-1]]

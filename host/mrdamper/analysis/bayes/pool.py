"""All that one level has learnt, as weighted points from which the next level starts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from mrdamper.analysis.bayes import mixing
from mrdamper.analysis.bayes.chains import Chains
from mrdamper.analysis.bayes.evidence import bridge_evidence
from mrdamper.analysis.bayes.proposal import Proposal, fit_proposal
from mrdamper.analysis.bayes.target import Population, joined
from mrdamper.arrays import Floats, Mask

_KEPT_ESS_SHARE = 0.5
_POOLED_STEPS = 6


@dataclass(frozen=True, eq=False)
class Pool:
    """Possible points on the bridge of `power`. Their `weights` sum to 1."""

    members: Population
    weights: Floats
    power: float
    ess: float

    @classmethod
    def of_draws(cls, drawn: Population) -> "Pool":
        possible = drawn[np.isfinite(drawn.misfit)]
        return cls(possible, np.full(len(possible), 1 / len(possible)), 0.0, len(possible))

    @classmethod
    def of_chains(cls, chains: Chains) -> "Pool":
        """The states visited (Dau and Chopin 2022), and the fresh draws, accepted or not.

        The draws keep a small peak in view even when no chain is on it. Both kinds are weighted as
        samples of their mixture (Veach and Guibas 1995), so that no weight can be large.
        """
        steps = chains.spread_steps(_POOLED_STEPS)
        states = [chains.states[step] for step in steps]
        visited = np.concatenate([chains.log_ratios[step] for step in steps])
        drawn = np.concatenate([chains.fresh_ratios[step - 1] for step in steps])
        # The worst-mixed direction understates what the pool says of the others.
        ess = math.sqrt(mixing.effective_samples(states) * len(visited))
        log_evidence, _ = bridge_evidence(drawn, visited, ess)
        ratios = np.concatenate([visited, drawn])
        kept = np.isfinite(ratios)
        members = joined([*states, *(chains.fresh[step - 1] for step in steps)])[kept]
        if math.isnan(log_evidence):
            return cls(members, np.full(len(members), 1 / len(members)), chains.power, ess)
        odds = math.log(len(drawn) / len(visited)) + log_evidence - ratios[kept]
        return cls(members, softmax(-np.logaddexp(0, odds)), chains.power, ess)

    def next_power(self) -> float:
        """The highest, up to 1, that keeps half the effective sample size (Jasra et al. 2011)."""
        below_best = self.members.log_target_over_start - self.members.log_target_over_start.max()

        def keeps_enough(rise: float) -> bool:
            gains = np.exp(rise * below_best)
            return bool((self.weights @ gains) ** 2 >= _KEPT_ESS_SHARE * (self.weights @ gains**2))

        if keeps_enough(1 - self.power):
            return 1.0
        low, high = math.log(1e-300), math.log(1 - self.power)
        for _ in range(25):
            middle = (low + high) / 2
            low, high = (middle, high) if keeps_enough(math.exp(middle)) else (low, middle)
        return self.power + math.exp(low)

    def at(self, power: float) -> "Pool":
        with np.errstate(divide="ignore"):
            weights = softmax(
                np.log(self.weights) + (power - self.power) * self.members.log_target_over_start
            )
        ess = self.ess * float(np.sum(self.weights**2) / np.sum(weights**2))
        return replace(self, weights=weights, power=power, ess=ess)

    def resample(self, count: int, generator: np.random.Generator) -> Population:
        """Systematically, which adds the least noise."""
        edges = np.cumsum(self.weights)
        places = (np.arange(count) + 1 - generator.random()) / count
        return self.members[np.searchsorted(edges / edges[-1], places)]

    @cached_property
    def distinct(self) -> "Pool":
        """Each point once, with the weight of all its copies, and an ESS that counts it once."""
        _, rows, which = np.unique(
            self.members.points, axis=0, return_index=True, return_inverse=True
        )
        merged = np.bincount(which.ravel(), self.weights)
        kept = merged > 1e-4 / len(merged)
        weights = merged[kept] / merged[kept].sum()
        ess = min(self.ess, 1 / float(np.sum(weights**2)))
        return Pool(self.members[rows[kept]], weights, self.power, ess)

    def proposal(self, positive: Mask) -> Proposal:
        pool = self.distinct
        log_bridge = pool.members.log_bridge(self.power)
        return fit_proposal(pool.members.points, pool.weights, log_bridge, positive, pool.ess)

"""Many Metropolis-Hastings chains that step together, so that each step is one batch."""

import numpy as np

from mrdamper.analysis.bayes.proposal import Proposal
from mrdamper.analysis.bayes.target import Population, Target, joined
from mrdamper.arrays import Floats

_SIZES = np.array([1.0, 0.85, 0.6, 0.35, 0.15, 0.05])
_FORGETTING = 1 - np.sqrt(1 - _SIZES**2)
_EXPLORING_SHARE = 0.12


class StepSizes:
    """Learns which step sizes forget the start fastest, for the evaluations that they cost."""

    def __init__(self) -> None:
        self._gain = _FORGETTING.copy()
        self._cost = np.ones(len(_SIZES))
        self._odds = np.ones(len(_SIZES))
        self.retune()

    def choose(self, count: int, generator: np.random.Generator) -> Floats:
        return generator.choice(_SIZES, count, p=self._odds)

    def observe(self, sizes: Floats, chances: Floats, evaluated: Floats) -> None:
        which = sizes == _SIZES[:, None]
        self._gain += _FORGETTING * (which @ chances)
        self._cost += which @ evaluated

    def retune(self) -> None:
        rates = self._gain / self._cost
        favour = (rates / rates.max()) ** 4
        self._odds = (1 - _EXPLORING_SHARE) * favour / favour.sum() + _EXPLORING_SHARE / len(_SIZES)
        self._gain *= 0.7
        self._cost *= 0.7


class Chains:
    """Chains on the bridge density of one `power`, with one proposal throughout.

    Each state's `log_ratio` is bridge over proposal. `fresh_ratios` holds the same for each step's
    `fresh`, independent draws, accepted or not: between them they give the evidence.
    """

    def __init__(
        self, target: Target, start: Population, power: float, proposal: Proposal, sizes: StepSizes
    ) -> None:
        self._target = target
        self.power = power
        self._proposal = proposal
        self._sizes = sizes
        self.states = [start]
        self.log_ratios = [self._log_ratio(start)]
        self.fresh: list[Population] = []
        self.fresh_ratios: list[Floats] = []
        self._accepted = 0

    @property
    def steps(self) -> int:
        return len(self.states) - 1

    @property
    def acceptance(self) -> float:
        return self._accepted / (self.steps * len(self.states[0]))

    def spread_steps(self, most: int) -> list[int]:
        """At most `most` of the steps, evenly spaced and ending with the last."""
        places = np.linspace(self.steps, 1, min(max(most, 1), self.steps))
        return [round(place) for place in places[::-1]]

    def step(self, generator: np.random.Generator, *, fresh: bool = False) -> None:
        now, ratio = self.states[-1], self.log_ratios[-1]
        count = len(now)
        sizes = np.ones(count) if fresh else self._sizes.choose(count, generator)
        candidates = self._target.evaluate(self._proposal.step(now.points, sizes, generator))
        candidate_ratio = self._log_ratio(candidates)
        chances = np.exp(np.minimum(candidate_ratio - ratio, 0))
        accepted = generator.random(count) < chances
        self.states.append(joined([now, candidates])[np.arange(count) + count * accepted])
        self.log_ratios.append(np.where(accepted, candidate_ratio, ratio))
        self.fresh.append(candidates[sizes == 1])
        self.fresh_ratios.append(candidate_ratio[sizes == 1])
        self._accepted += int(accepted.sum())
        self._sizes.observe(sizes, chances, np.isfinite(candidates.log_prior).astype(np.float64))

    def _log_ratio(self, population: Population) -> Floats:
        ratio = np.full(len(population), -np.inf)
        possible = np.isfinite(population.misfit)
        kept = population[possible]
        ratio[possible] = kept.log_bridge(self.power) - self._proposal.log_density(kept.points)
        return np.where(np.isfinite(ratio), ratio, -np.inf)

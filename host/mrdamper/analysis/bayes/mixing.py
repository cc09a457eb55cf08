"""How well chains have mixed. Everything works on ranks, so no heavy tail can sway it."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from mrdamper.analysis.bayes.target import Population
from mrdamper.arrays import Floats


def autocorrelation(start: Population, now: Population) -> float:
    """The largest correlation, across chains, between where they started and where they are."""
    before, after = (_scores(_watched(state)) for state in (start, now))
    return float(np.mean(before * after, axis=0).max())


def effective_samples(states: Sequence[Population]) -> float:
    """What all the `states` of many chains are worth, for the worst-mixed quantity.

    The chains' own means scatter as the mean of that many independent samples would. Unlike a
    sum of autocorrelations, this needs no long chain, and it sees chains that stay on one peak.
    """
    chain_means = _by_step(states).mean(axis=0)
    scatter = float(np.mean(chain_means**2, axis=0).max())
    return len(states[0]) / max(scatter, 1 / len(states))


def effective_samples_of_one(chain: Population) -> float:
    """The same for a single long chain, by the means of its batches and by its repeats."""
    batches = int(np.sqrt(len(chain)))
    length = len(chain) // batches
    by_batches = effective_samples([chain[at : batches * length : length] for at in range(length)])
    repeats = np.unique(chain.points, axis=0, return_counts=True)[1]
    return min(by_batches, len(chain) ** 2 / float(repeats @ repeats))


def drift(states: Sequence[Population]) -> float:
    """How far the chains moved together from the first half to the second, in standard errors."""
    half = len(states) // 2
    if half == 0:
        return 0.0
    scores = _by_step(states)
    changes = scores[-half:].mean(axis=0) - scores[:half].mean(axis=0)
    errors = np.maximum(changes.std(axis=0), 1e-9) / np.sqrt(len(changes))
    return float(np.max(np.abs(changes.mean(axis=0)) / errors))


def _by_step(states: Sequence[Population]) -> Floats:
    scores = _scores(np.concatenate([_watched(state) for state in states]))
    return scores.reshape(len(states), len(states[0]), -1)


def _watched(state: Population) -> Floats:
    return np.column_stack([state.points, state.log_likelihood])


def _scores(values: Floats) -> Floats:
    ranks = rankdata(values, axis=0)
    ranks -= ranks.mean(axis=0)
    return np.asarray(ranks / np.maximum(ranks.std(axis=0), 1e-9))

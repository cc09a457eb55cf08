"""The rival of every law: the one steady drive that does best under a whole suite."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.structures.simulation.scores import Scorer
from mrdamper.toolchain.vector_ir import LANES


def steady_shares(count: int) -> Floats:
    """Of the largest drive. They are closest near 0, where a little drive changes most."""
    return np.linspace(0, 1, count) ** 2


def best_steady_share(scorers: Sequence[Scorer]) -> float:
    """That with the least sum of the two ratios: from a scan of all, then one round its best."""
    bare = np.array([*mapped(Scorer.bare, scorers)])[:, None]

    def costs(shares: Floats) -> Floats:
        scores = np.array([*mapped(partial(Scorer.steady, shares=shares), scorers)])
        return np.asarray((scores / np.maximum(bare, 1e-300)).sum(axis=(0, 2)))

    shares = steady_shares(2 * LANES)
    scanned = costs(shares)
    best = int(np.argmin(scanned))
    ends = shares[max(best - 1, 0)], shares[min(best + 1, len(shares) - 1)]
    nearer = np.linspace(*ends, LANES + 2)[1:-1]
    return float(np.append(shares, nearer)[np.argmin(np.append(scanned, costs(nearer)))])

"""The host's three estimators together, beside padasip's RLS alone, on the same regressors."""

from functools import partial

import numpy as np
import padasip

import mrdamper
from benchmarks.timing import best_of
from mrdamper.arrays import Floats
from mrdamper.estimators.settings import Arithmetic

SAMPLES = 50_000


def _ours(rows: Floats, targets: Floats, arithmetic: Arithmetic) -> Floats:
    estimators = mrdamper.new_estimators(rows.shape[1], arithmetic=arithmetic, scales=8)
    estimators.run(rows, targets)
    return estimators.theta["rls"]


def _theirs(rows: Floats, targets: Floats) -> Floats:
    rls = padasip.filters.FilterRLS(rows.shape[1], mu=0.98, w="zeros")
    rls.run(targets, rows)
    return np.asarray(rls.w)


def main() -> None:
    print("terms  estimator               us a sample  times faster  theta differs by")
    for terms in (8, 16):
        random = np.random.default_rng(0)
        rows = random.standard_normal((SAMPLES, terms))
        targets = rows @ random.uniform(-0.5, 0.5, terms) + 0.1 * random.standard_normal(SAMPLES)
        peer_s, peer_theta = best_of(2, partial(_theirs, rows, targets))
        timed = {
            "padasip's RLS": (peer_s, peer_theta),
            "all three, float": best_of(5, partial(_ours, rows, targets, "float")),
            "all three, fixed point": best_of(5, partial(_ours, rows, targets, "fixed")),
        }
        for name, (seconds, theta) in timed.items():
            print(
                f"{terms:5}  {name:24}{1e6 * seconds / SAMPLES:11.2f}{peer_s / seconds:14.0f}"
                f"{np.abs(theta - peer_theta).max():18.0e}"
            )


if __name__ == "__main__":
    main()

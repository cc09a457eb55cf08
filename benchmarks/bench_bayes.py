"""Both samplers beside emcee and dynesty, on the same misfit, prior and single core."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import dynesty
import emcee
import numpy as np
from scipy.special import softmax

import mrdamper
from benchmarks.timing import best_of
from mrdamper.arrays import Floats
from mrdamper.structures.updating.reduction import reduce_structure
from tests.cases.opensees_tower import opensees_modes
from tests.cases.structures import TOWER, TWO_STOREYS, Case
from tests.needs import DATA

#: What the peers may spend. Each of these structures has the prior U[0.5, 1.5] on every factor.
BUDGET = {TWO_STOREYS: 40_000, TOWER: 120_000}
WALKERS = 32

#: Samples, their effective number, evaluations, and ln Z.
Answer = tuple[Floats, float, int, float]
Misfit = Callable[[Floats], Floats]


def _misfit(case: Case) -> Misfit:
    """Minus the log-likelihood, by the reduced model that `update` uses."""
    values, sd = case.measured(DATA).acceleration_m_s2, case.noise_m_s2
    reduced = reduce_structure(case.structure(), mrdamper.el_centro(), 0.05 * sd)
    unexplained = np.ascontiguousarray(reduced.superposition.carried - values.T)
    constant = values.size * np.log(sd * np.sqrt(2 * np.pi))
    return lambda points: reduced.squared_residuals(unexplained, points) / (2 * sd**2) + constant


def _ours(sampler: str, case: Case, misfit: Misfit) -> Answer:
    one_core = mrdamper.Execution(workers=1)
    priors = case.structure().priors
    found = mrdamper.sample_posterior(priors, misfit, sampler=sampler, execution=one_core)
    return found.samples, found.effective_samples, found.evaluations, found.log_evidence


def _emcee(case: Case, misfit: Misfit) -> Answer:
    def log_density(points: Floats) -> Floats:
        inside = (np.abs(points - 1) < 0.5).all(axis=1)
        return np.where(inside, -misfit(np.clip(points, 0.5, 1.5)), -np.inf)

    count, steps = len(case.means), BUDGET[case] // WALKERS
    start = np.random.default_rng(0).uniform(0.5, 1.5, (WALKERS, count))
    sampler = emcee.EnsembleSampler(WALKERS, count, log_density, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), steps)
    samples = sampler.get_chain(discard=steps // 2, flat=True)
    ess = len(samples) / sampler.get_autocorr_time(discard=steps // 2, tol=0).max()
    return samples, ess, BUDGET[case], np.nan


def _dynesty(case: Case, misfit: Misfit) -> Answer:
    random = np.random.default_rng(0)
    sampler = dynesty.NestedSampler(
        lambda point: -misfit(point[None])[0], lambda u: u + 0.5, len(case.means), rstate=random
    )
    with warnings.catch_warnings(action="ignore"):  # that it ran out of evaluations
        sampler.run_nested(maxcall=BUDGET[case], print_progress=False)
    found = sampler.results
    ess = 1 / np.sum(softmax(found.logwt) ** 2)
    return found.samples_equal(random), ess, int(np.sum(found.ncall)), found.logz[-1]


def _rows(case: Case) -> Iterator[str]:
    misfit = _misfit(case)
    misfit(np.ones((1, len(case.means))))
    samplers: dict[str, Callable[[Case, Misfit], Answer]] = {
        "adaptive": partial(_ours, "adaptive"),
        "paper": partial(_ours, "paper"),
        "emcee": _emcee,
        "dynesty": _dynesty,
    }
    for name, sample in samplers.items():
        seconds, (samples, ess, evaluations, log_z) = best_of(1, partial(sample, case, misfit))
        mean_error, sd_error = case.errors(samples)
        yield (
            f"  {name:9}{evaluations:12,}{ess:10.0f}{evaluations / ess:11.1f}"
            f"{1000 * seconds / ess:10.2f}{mean_error:11.2f}{sd_error:10.0%}"
            f"{log_z - case.log_evidence:12.2f}"
        )


def main() -> None:
    for case in BUDGET:
        print(f"\n{case.description}: the cost of an effective sample, and the worst errors")
        print("  sampler   evaluations effective evals each   ms each  mean (sd)        sd   ln Z")
        for row in _rows(case):
            print(row, flush=True)
    points = np.random.default_rng(0).uniform(0.5, 1.5, (200, 6))
    ours_s = best_of(3, partial(_misfit(TOWER), points))[0] / len(points)
    peer_s = best_of(20, partial(opensees_modes, points[0].tolist()))[0]
    print(
        f"\nOne tower evaluation takes {1000 * ours_s:.2f} ms. OpenSees takes {1000 * peer_s:.1f} "
        f"ms for the modes alone: {peer_s / ours_s:.0f} times as long."
    )


if __name__ == "__main__":
    main()

"""Both samplers, on posteriors whose moments and evidence are known."""

import numpy as np
import pytest
from scipy import stats

from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.bayes.paper import PaperSampler
from mrdamper.analysis.bayes.prior import Prior, independent_prior
from mrdamper.analysis.bayes.sampling import sample_posterior
from mrdamper.analysis.bayes.white_noise import WhiteNoise
from mrdamper.errors import InputError

SEEDS = range(5)
SQUARE = {"a": (-1, 1), "b": (-1, 1)}
BOTH = pytest.mark.parametrize(
    "sampler", [AdaptiveSampler(), PaperSampler(samples=2000)], ids=["adaptive", "paper"]
)


def bell(centre, sd):
    """A normalised likelihood, so that the evidence is the prior's density at its centre."""
    return lambda points: -stats.norm.logpdf(points, centre, sd).sum(axis=1)


def beck_and_au(points):
    """Beck and Au (2002): two storeys, from two measured frequencies."""
    (k1, k2), m1, m2 = 29.7e6 * points.T, 16_531, 16_131
    trace = (k1 + k2) / m1 + k2 / m2
    root = np.sqrt(trace**2 - 4 * k1 * k2 / (m1 * m2))
    squares_hz = np.array([trace - root, trace + root]).T / (8 * np.pi**2)
    return 128 * np.sum((squares_hz / [3.13**2, 9.83**2] - 1) ** 2, axis=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_beck_and_au(seed):
    prior = {
        "theta1": stats.lognorm(0.497868, scale=np.exp(0.510237)),
        "theta2": stats.lognorm(0.626675, scale=np.exp(0.169578)),
    }
    posterior = sample_posterior(prior, beck_and_au, seed=seed)
    first = posterior.samples[:, 0]
    assert np.exp(posterior.log_evidence) == pytest.approx(1.523e-3, rel=0.05)
    assert first.mean() == pytest.approx(1.118, abs=0.07)
    assert first.std() == pytest.approx(0.663, rel=0.04)
    assert np.mean(first < 1) == pytest.approx(0.532, abs=0.05)
    assert posterior.trusted


@BOTH
def test_a_likelihood_far_beyond_floating_point(sampler):
    misfit = bell([0.3, -0.2], 0.01)
    posterior = sample_posterior(SQUARE, lambda points: misfit(points) + 1e6, sampler=sampler)
    assert posterior.samples.mean(axis=0) == pytest.approx([0.3, -0.2], abs=0.0015)
    assert posterior.samples.std(axis=0) == pytest.approx(0.01, rel=0.1)
    assert abs(posterior.log_evidence + 1e6 + np.log(4)) < 4 * posterior.log_evidence_error < 0.3


@BOTH
@pytest.mark.parametrize("seed", SEEDS)
def test_nan_on_half_the_prior(sampler, seed):
    misfit = bell([0, 0], 0.1)
    posterior = sample_posterior(
        SQUARE, lambda p: np.where(p[:, 0] < 0, np.nan, misfit(p)), sampler=sampler, seed=seed
    )
    assert posterior.samples[:, 0].min() >= 0
    assert posterior.samples[:, 0].mean() == pytest.approx(0.1 * np.sqrt(2 / np.pi), abs=0.01)
    assert posterior.log_evidence == pytest.approx(np.log(1 / 8), abs=0.15)
    assert posterior.trusted


@BOTH
def test_nan_everywhere_ends_at_the_first_level(sampler):
    asked = []

    def misfit(points):
        asked.extend(points)
        return np.full(len(points), np.nan)

    with pytest.raises(InputError, match="NaN or infinite"):
        sample_posterior(SQUARE, misfit, sampler=sampler)
    assert len(asked) <= 2000


@BOTH
def test_an_informative_prior_counts(sampler):
    posterior = sample_posterior({"a": stats.norm(0, 1)}, bell(2, 0.5), sampler=sampler)
    assert posterior.samples.mean() == pytest.approx(1.6, abs=0.06)
    assert posterior.samples.std() == pytest.approx(np.sqrt(0.2), rel=0.1)
    assert posterior.log_evidence == pytest.approx(stats.norm.logpdf(2, 0, np.sqrt(1.25)), abs=0.1)


def test_a_thin_curved_ridge_is_followed_and_called_undetermined():
    def ridge(points):
        return -stats.norm.logpdf(points[:, 1], points[:, 0] ** 2 - 0.5, 1e-4)

    posterior = sample_posterior(SQUARE, ridge)
    assert stats.kstest(posterior.samples[:, 0], stats.uniform(-1, 2).cdf).statistic < 0.05
    assert posterior.log_evidence == pytest.approx(np.log(1 / 2), abs=0.1)
    assert posterior.trusted
    assert not posterior.parameters[0].identifiable


def test_four_peaks_keep_their_own_masses():
    centres = np.array([[-0.6, -0.6], [-0.5, 0.5], [0.6, -0.4], [0.5, 0.7]])
    masses, sds = [0.1, 0.2, 0.3, 0.4], [0.01, 0.02, 0.005, 0.01]

    def misfit(points):
        each = zip(centres, sds, masses, strict=True)
        return -np.logaddexp.reduce([np.log(m) - bell(c, sd)(points) for c, sd, m in each])

    posterior = sample_posterior(SQUARE, misfit)
    quadrants = (posterior.samples > 0) @ [2, 1]
    assert np.bincount(quadrants) / len(quadrants) == pytest.approx(masses, abs=0.05)
    assert posterior.log_evidence == pytest.approx(np.log(1 / 4), abs=0.1)


@pytest.mark.slow
def test_ching_and_chens_small_peak_keeps_its_mass():
    """Ching and Chen (2007). Each peak's integral is its weight times (0.02 pi)**3."""

    def misfit(points):
        large, small = (np.sum((points - centre) ** 2, axis=1) / 0.02 for centre in (0.5, -0.5))
        return -np.logaddexp(np.log(0.9) - large, np.log(0.1) - small)

    prior, exact = dict.fromkeys("abcdef", (-2, 2)), np.log((0.02 * np.pi) ** 3 / 4**6)
    runs = [sample_posterior(prior, misfit, seed=seed) for seed in range(30)]
    shares = [np.mean(run.samples.sum(axis=1) < 0) for run in runs]
    assert np.mean(shares) == pytest.approx(0.1, abs=0.006)
    assert sum(abs(run.log_evidence - exact) < 3 * run.log_evidence_error for run in runs) >= 28


@BOTH
def test_a_caller_who_makes_numpy_raise(sampler):
    with np.errstate(all="raise"):
        posterior = sample_posterior(SQUARE, bell([0.3, -0.2], 1e-3), sampler=sampler)
        means = [marginal["mean"] for marginal in posterior.as_dict()["parameters"]]
        assert posterior.paper_weights.sum() == pytest.approx(1)
    assert means == pytest.approx([0.3, -0.2], abs=2e-4)


def test_a_joint_prior_from_python():
    triangle = Prior(
        ("low", "high"),
        lambda generator, count: np.sort(generator.random((count, 2))),
        lambda p: np.where((p[:, 0] > 0) & (p[:, 0] < p[:, 1]) & (p[:, 1] < 1), np.log(2), -np.inf),
    )
    posterior = sample_posterior(triangle, lambda points: np.zeros(len(points)))
    assert posterior.samples.mean(axis=0) == pytest.approx([1 / 3, 2 / 3], abs=0.03)
    assert posterior.log_evidence == pytest.approx(0, abs=0.1)


def test_a_poor_guide_saves_levels_and_changes_no_answer():
    guide = independent_prior({"a": stats.t(4, 0.3002, 5e-5), "b": stats.t(4, -0.2, 1e-3)})
    plain, guided = (
        sample_posterior(SQUARE, bell([0.3, -0.2], 1e-4), guide=each) for each in (None, guide)
    )
    assert len(guided.levels) < len(plain.levels) / 2
    assert guided.samples.mean(axis=0) == pytest.approx([0.3, -0.2], abs=1.5e-5)
    assert guided.samples.std(axis=0) == pytest.approx(1e-4, rel=0.1)
    assert guided.log_evidence == pytest.approx(np.log(1 / 4), abs=0.1)


def test_unknown_noise_gives_students_t():
    measured = np.random.default_rng(3).normal(5, 2, 8)
    posterior = sample_posterior(
        {"mean": (-50, 50)},
        lambda points: np.sum((points - measured) ** 2, axis=1),
        noise=WhiteNoise(count=8, signal_sd=2),
    )
    expected = stats.t(7, measured.mean(), stats.sem(measured))
    assert stats.kstest(posterior.samples[:, 0], expected.cdf).statistic < 0.05


def test_the_papers_weights_would_narrow_an_interval_by_root_two():
    posterior = sample_posterior({"a": (-1, 1)}, bell(0, 0.1))
    weighted_sd = np.sqrt(posterior.paper_weights @ posterior.samples[:, 0] ** 2)
    assert weighted_sd == pytest.approx(0.1 / np.sqrt(2), rel=0.08)
    assert posterior.parameters[0].q95 == pytest.approx(0.1645, rel=0.1)


def test_running_out_of_evaluations_gives_no_trust_and_no_evidence():
    sampler = AdaptiveSampler(chains=50, max_evaluations=1000)
    posterior = sample_posterior(SQUARE, bell([0, 0], 1e-12), sampler=sampler)
    assert posterior.evaluations <= 1000
    assert not posterior.trusted
    assert np.isnan(posterior.log_evidence)


@pytest.mark.slow
def test_the_evidence_of_many_parameters_is_within_its_stated_error():
    prior = {f"p{at}": (-1, 1) for at in range(33)}
    posterior = sample_posterior(prior, lambda points: 50 * np.sum(points**2, axis=1))
    exact = 33 * np.log(0.1 * np.sqrt(2 * np.pi) / 2)
    assert abs(posterior.log_evidence - exact) < 3 * posterior.log_evidence_error < 0.15


@pytest.mark.slow
def test_chains_too_few_to_span_the_parameters_are_not_trusted():
    prior = {f"p{at}": (-1, 1) for at in range(50)}
    few = AdaptiveSampler(chains=50, effective_samples=100, max_evaluations=3000)
    posterior = sample_posterior(prior, lambda points: 6 * np.sum(points**2, axis=1), sampler=few)
    assert not posterior.trusted
    assert "handful of points" in posterior.warnings[0]


@pytest.mark.parametrize("seed", range(4))
def test_peaks_too_many_to_mix_are_not_trusted(seed):
    def rough(points):
        return 300 * np.sum(np.sin(40 * points) ** 2, axis=1)

    prior = dict.fromkeys("abcd", (-1, 1))
    posterior = sample_posterior(
        prior, rough, sampler=AdaptiveSampler(max_evaluations=30_000), seed=seed
    )
    assert not posterior.trusted


@pytest.mark.parametrize(
    ("prior", "misfit", "message"),
    [
        ({}, np.sum, "no parameters"),
        ({"a": (1, 0)}, np.sum, "low < high"),
        ({"a": "normal"}, np.sum, "scipy.stats"),
        ({"a": stats.norm(0, -1)}, np.sum, "impossible arguments"),
        (SQUARE, np.sum, "one number for each"),
    ],
)
def test_bad_arguments_are_named(prior, misfit, message):
    with pytest.raises(InputError, match=message):
        sample_posterior(prior, misfit)

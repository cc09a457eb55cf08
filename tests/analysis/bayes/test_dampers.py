"""Dampers' posteriors: honest intervals, bands and evidence."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import toeplitz

from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from mrdamper.analysis.bayes.bands import predict_posterior
from mrdamper.analysis.bayes.damper_posterior import sample_damper
from mrdamper.analysis.bayes.ranking import rank_models
from mrdamper.errors import InputError
from mrdamper.io.read import read_record
from mrdamper.models.damper import DamperModel
from mrdamper.models.registry import fittable_models
from tests.analysis.bayes.simulated import BOUC_WEN, DAHL, OFFSET_N, simulated
from tests.models import reference

QUICK = AdaptiveSampler(effective_samples=300, chains=100)
HASTY = AdaptiveSampler(effective_samples=100, chains=50)
DRIVEN = DAHL | {"yield_force": 100.0, "yield_force_gain": 900.0}


def soak(*values):
    return pytest.param(*values, marks=pytest.mark.soak)


def misses_in_sd(found, parameters):
    truth = parameters | {"force_offset": OFFSET_N}
    return [abs(p.mean - truth.get(p.name, 0)) / p.sd for p in found.posterior.parameters]


@pytest.mark.soak
@pytest.mark.parametrize(("name", "parameters"), [("dahl", DAHL), ("bouc-wen", BOUC_WEN)])
def test_90_percent_intervals_hold_the_truth_82_to_96_times_in_100(name, parameters):
    """Five hundreds. In one, exact intervals leave that range for one parameter in eighty."""
    truth, held = [*parameters.values(), OFFSET_N], 0
    for seed in range(500):
        found = sample_damper(simulated(name, parameters, seed), name, seed=seed)
        assert found.posterior.trusted
        each = zip(found.posterior.parameters, truth, strict=True)
        held += np.array([marginal.q05 <= value <= marginal.q95 for marginal, value in each])
    print(f"{name}: held {held / 5} times in 100")
    assert held.min() >= 5 * 82
    assert held.max() <= 5 * 96


@pytest.mark.parametrize("poles", [(0,), (0.9,), (0.8 + 0.4j, 0.8 - 0.4j)], ids=str)
def test_a_linear_problem_gets_its_exact_standard_deviations(poles):
    record = simulated("dahl", DAHL, 1, poles=poles, samples=3000)
    found = sample_damper(record, "dahl", fixed={"rho": DAHL["rho"]})
    nothing = dict.fromkeys(("yield_force", "damping", "stiffness"), 0)
    unit = replace(found.model, force_offset_n=0)
    terms = [
        replace(unit, parameters=DAHL | nothing | {name: 1}).simulate(record) for name in nothing
    ]
    solver = np.linalg.pinv(np.column_stack([*terms, np.ones(3000)]))
    spectrum = 1 / np.abs(np.fft.rfft(np.poly(poles), 1 << 14)) ** 2
    lagged = np.fft.irfft(spectrum)[:3000]
    exact = 15 * np.sqrt(np.diag(solver @ toeplitz(lagged / lagged[0]) @ solver.T))
    assert found.posterior.samples.std(axis=0) == pytest.approx(exact, rel=0.2)
    assert max(misses_in_sd(found, DAHL)) < 3.5


def test_the_guide_and_the_whole_prior_agree():
    record = simulated("dahl", DAHL, 2, samples=600)
    guided, whole = (
        sample_damper(record, "dahl", from_prior=way).posterior for way in (False, True)
    )
    assert guided.evaluations < whole.evaluations / 2
    assert guided.log_evidence == pytest.approx(whole.log_evidence, abs=0.2)
    for ours, theirs in zip(guided.parameters, whole.parameters, strict=True):
        assert ours.mean == pytest.approx(theirs.mean, abs=0.2 * theirs.sd)
        assert ours.sd == pytest.approx(theirs.sd, rel=0.15)


@pytest.mark.parametrize(("name", "parameters"), [("dahl", DAHL), ("bouc-wen", BOUC_WEN)])
def test_the_evidence_picks_the_true_model_over_simpler_and_richer_ones(name, parameters):
    record = simulated(name, parameters, 3)
    names = ("bingham", "dahl", "bouc-wen")
    ranked = rank_models([sample_damper(record, each, sampler=QUICK) for each in names])
    assert ranked[0].found.model.name == name
    assert ranked[0].probability > 0.9
    assert ranked[-1].found.model.name == "bingham"


def test_evidences_of_different_records_are_not_ranked():
    records = [simulated("dahl", DAHL, seed, samples=400) for seed in (0, 1)]
    with pytest.raises(InputError, match="same records"):
        rank_models([sample_damper(record, "dahl", sampler=QUICK) for record in records])


def test_several_records_give_a_band_that_follows_the_force():
    def at(drive_a, seed):
        return simulated("dahl", DRIVEN, seed, noise_n=10 + 35 * drive_a, drive_a=drive_a)

    found = sample_damper([at(0.0, 0), at(1.0, 1)], "dahl", sampler=QUICK)
    assert max(misses_in_sd(found, DRIVEN)) < 3.5
    for record in (at(0.0, 2), at(0.5, 3), at(1.0, 4)):
        band_n = predict_posterior(found.posterior, record).band_n
        assert 0.82 < coverage(band_n, record.force_n) < 0.97


def scattered_run(random, drive_a=None, strength=None):
    parameters = DAHL if drive_a is None else DRIVEN
    seed = random.integers(2**31)
    run = simulated("dahl", parameters, seed, noise_n=5, poles=(0.5,), samples=400, drive_a=drive_a)
    strength = strength or random.normal(1, 0.05)
    return replace(run, force_n=OFFSET_N + strength * (run.force_n - OFFSET_N))


@pytest.mark.parametrize(
    ("drives_a", "campaigns"),
    [
        ([None] * 12, 12),
        soak([None] * 3, 100),
        soak([None] * 5, 100),
        soak([0, 0.3, 0.6, 1] * 2, 100),
    ],
    ids=["12 runs", "3 runs", "5 runs", "4 drives twice"],
)
@pytest.mark.slow
def test_with_strength_that_scatters_a_band_holds_85_to_95_percent_of_new_runs(drives_a, campaigns):
    random, held = np.random.default_rng(0), []
    for _ in range(campaigns):
        runs = [scattered_run(random, drive_a) for drive_a in drives_a]
        posterior = sample_damper(runs, "dahl", sampler=HASTY).posterior
        new_runs = (scattered_run(random, drive_a) for drive_a in drives_a)
        held += [predict_posterior(posterior, run).coverage_90 for run in new_runs]
    print(f"{len(drives_a)} runs: the band holds {np.mean(held):.1%}")
    assert 0.85 <= np.mean(held) <= 0.95


@pytest.mark.parametrize("runs", [1, 6])
def test_a_band_says_what_it_covers_and_adapts_to_another_day(runs):
    random = np.random.default_rng(1)
    found = sample_damper([scattered_run(random) for _ in range(runs)], "dahl", sampler=HASTY)
    stronger = scattered_run(random, strength=1.3)
    plain = predict_posterior(found.posterior, stronger)
    assert ("not another run or day" if runs == 1 else "between 6 runs") in plain.band_covers
    assert plain.warnings[-1].code == "band-too-narrow"
    adapted = predict_posterior(found.posterior, stronger, adapt_s=0.8)
    assert adapted.rmse_n == pytest.approx(1.3 * 5, rel=0.2)
    assert 0.75 < adapted.coverage_90 < 0.95


def test_a_posterior_follows_asymmetry_temperature_and_a_noisy_sensor():
    truth = DAHL | {"rebound_ratio": 2.0, "yield_force_slope": -0.004, "damping_slope": -0.02}
    motion = replace(simulated("dahl", DAHL, 0), temperature_c=np.linspace(20, 70, 1500))
    noise = np.random.default_rng(0).normal(size=(2, 1500))
    record = replace(
        motion,
        displacement_mm=motion.displacement_mm + 0.01 * noise[0],
        force_n=DamperModel(name="dahl", parameters=truth).simulate(motion) + 5 * noise[1],
    )
    found = sample_damper(record, "dahl", holdout=0.3, sampler=QUICK)
    means = {marginal.name: marginal.mean for marginal in found.posterior.parameters}
    for name in truth.keys() - DAHL.keys():
        assert means[name] == pytest.approx(truth[name], rel=0.1)
    assert found.model.smoothing
    assert 0.82 < found.holdout_coverage_90 < 0.97


def test_what_the_record_cannot_tell_is_called_undetermined():
    soft = DAHL | {"rho": 0.01}  # it never yields, so its friction looks like one more spring
    found = sample_damper(simulated("dahl", soft, 4, samples=800), "dahl", sampler=QUICK)
    identifiable = {p.name for p in found.posterior.parameters if p.identifiable}
    assert "damping" in identifiable
    assert not {"yield_force", "rho"} & identifiable


def test_a_record_with_no_noise_at_all():
    found = sample_damper(simulated("dahl", DAHL, 0, noise_n=0), "dahl", sampler=QUICK)
    assert found.posterior.samples.mean(axis=0) == pytest.approx([*DAHL.values(), OFFSET_N], 1e-3)
    assert found.posterior.trusted
    assert found.warnings == ()


def test_nothing_is_learnt_from_the_held_out_part():
    record = simulated("dahl", DAHL, 5)
    spoilt = replace(record, force_n=record.force_n + 300 * (np.arange(len(record)) >= 750))
    first, second = (sample_damper(r, "dahl", holdout=0.5, sampler=QUICK) for r in (record, spoilt))
    assert np.array_equal(first.posterior.samples, second.posterior.samples)
    assert first.holdout_coverage_90 > 0.8
    assert second.holdout_coverage_90 == 0
    assert "holds 0% of the held-out samples" in second.warnings[-1]


def test_a_reversed_force_is_not_trusted_and_its_predictions_say_so():
    record = simulated("dahl", DAHL, 6, samples=600)
    found = sample_damper(replace(record, force_n=-record.force_n), "dahl", sampler=QUICK)
    assert not found.posterior.trusted
    assert "sign is reversed" in " ".join(predict_posterior(found.posterior, record).warnings)


def test_centring_moves_the_band_to_new_zeros():
    record = simulated("dahl", DAHL, 7)
    posterior = sample_damper(record, "dahl", sampler=QUICK).posterior
    moved = replace(
        record, displacement_mm=record.displacement_mm + 30, force_n=record.force_n - 90
    )
    assert predict_posterior(posterior, moved, centre=False).warnings[-1].code == "band-too-narrow"
    centred = predict_posterior(posterior, moved)
    assert centred.rmse_n == pytest.approx(15, rel=0.2)
    assert coverage(centred.band_n, moved.force_n) > 0.85


def test_a_model_far_richer_than_its_record_is_not_trusted(data):
    record = read_record(data / "clean" / "utfpr-1.98V.csv")
    hurried = replace(QUICK, max_evaluations=2000)
    found = sample_damper(record, "series-plus", holdout=0.5, sampler=hurried)
    assert not found.posterior.trusted
    assert "try a simpler model" in " ".join(found.warnings)


def rich_record():
    """Random motion under a switching drive, which determines all of series-plus's effects."""
    motion = reference.switching(6)
    drive = motion.drive * np.random.default_rng(1).uniform(0.3, 1, 120).repeat(25)
    motion = replace(motion, drive=drive)
    damper = DamperModel(name="series-plus", parameters=reference.SERIES_PLUS, drive_unit="V")
    noise_n = np.random.default_rng(0).normal(0, 5, len(motion))
    return replace(motion, force_n=damper.simulate(motion) + noise_n)


@pytest.mark.parametrize("name", fittable_models())
@pytest.mark.slow
def test_every_model_is_trusted_and_stays_with_its_best_fit(data, name):
    """On a measured sine, but for the one model that a sine cannot determine."""
    is_rich = name == "series-plus"
    record = rich_record() if is_rich else read_record(data / "clean" / "utfpr-1.98V.csv")
    found = sample_damper(record, name, holdout=0.5, sampler=QUICK)
    best_n = found.model.simulate(record)[len(record) // 2 :]
    measured_n = record.force_n[len(record) // 2 :]
    best_percent = 100 * np.sqrt(np.mean((best_n - measured_n) ** 2)) / measured_n.std()
    assert found.posterior.trusted
    assert found.holdout_error_percent < 1.1 * best_percent
    assert 0.8 < found.holdout_coverage_90 < 0.97


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("bouc-wen", 0),
        *(soak("bouc-wen", seed) for seed in range(1, 5)),
        *(soak("series", seed) for seed in range(5)),
        soak("series-plus", 0),
    ],
)
@pytest.mark.slow
def test_the_band_covers_the_held_out_half_of_the_dyke_record(data, name, seed):
    record = read_record(data / "clean" / "dyke-random.csv")
    found = sample_damper(record, name, holdout=0.5, seed=seed)
    assert 0.85 <= found.holdout_coverage_90 <= 0.95
    assert found.posterior.evaluations <= 150_000
    assert found.posterior.trusted


def coverage(band_n, measured_n):
    return np.mean((band_n[0] <= measured_n) & (measured_n <= band_n[1]))

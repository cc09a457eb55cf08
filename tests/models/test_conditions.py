"""Asymmetry, temperature, sensor noise, another day's strength, and a user's own model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

import mrdamper
from mrdamper import DamperModel, InputError, predict
from mrdamper.analysis.fitting.scatter import scatter_of
from mrdamper.models import registry
from mrdamper.models.coefficients import COEFFICIENTS, GAINS, parallel_force
from mrdamper.models.damper import FittedRange
from mrdamper.models.drive import DRIVE_PARAMETERS
from mrdamper.models.model import Model, Parameters, State
from mrdamper.models.simulator import Simulator
from mrdamper.models.smoothing import Smoothing, smoothing_for
from mrdamper.scores import Score
from tests.analysis.bayes.simulated import DAHL, OFFSET_N, simulated
from tests.export.dampers import damper
from tests.models import reference
from tests.models.reference import sine, switching

FITTABLE = list(registry.fittable_models())


def changed(model, **parameters):
    return replace(model, parameters=model.parameters | parameters)


def codes(result):
    return [warning.code for warning in result.warnings]


def noisy(record, noise_mm, seed=0):
    noise = np.random.default_rng(seed).normal(0, noise_mm, len(record))
    return replace(record, displacement_mm=record.displacement_mm + noise)


@pytest.mark.parametrize("name", FITTABLE)
def test_rebound_is_the_ratio_times_compression_on_top_of_the_gas_force(name):
    model = damper(name)
    neutral = {key: 0 for key in ("warm_loss", "offset_gain", "mass") if key in model.parameters}
    model = changed(model, rebound_ratio=3, stiffness=0, stiffness_gain=0, **neutral)
    force_n = model.simulate(sine(20, 1, 3, volts=1))[500:-1] - model.force_offset_n
    assert force_n.max() / -force_n.min() == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("name", FITTABLE)
def test_a_warm_damper_is_a_cold_one_with_other_coefficients(name):
    cold, record = damper(name), switching(0.3)
    warm = changed(cold, yield_force_slope=np.log(0.8) / 40, damping_slope=np.log(0.5) / 40)
    shares = {"yield_force": 0.8, "yield_force_gain": 0.8, "damping": 0.5, "damping_gain": 0.5}
    expected = changed(cold, **{key: share * cold.parameters[key] for key, share in shares.items()})
    found_n = warm.simulate(replace(record, temperature_c=np.full(len(record), 70)))
    assert found_n == pytest.approx(expected.simulate(record), abs=1e-6)


@pytest.mark.parametrize("name", registry.all_models())
def test_a_scaled_damper_gives_that_share_of_the_force(name):
    model, record = damper(name, force_offset_n=0.0), switching(0.3)
    assert model.scaled(0.7).simulate(record) == pytest.approx(0.7 * model.simulate(record))


def test_a_prediction_says_when_temperature_is_missing_or_outside_the_range():
    model, record = changed(damper("dahl"), damping_slope=-0.02), sine(3, 2, 1, volts=1)
    model = replace(model, fitted_range=replace(model.fitted_range, temperature_c=(20, 50)))
    assert codes(predict(model, record)) == ["no-temperature"]
    for temperature_c, expected in ((45, []), (80, ["temperature-outside-range"])):
        warm = replace(record, temperature_c=np.full(len(record), temperature_c))
        assert codes(predict(model, warm)) == expected


def test_a_model_with_no_coil_lag_says_so_only_when_the_drive_switches():
    lagging = damper("dahl", fitted_range=None)
    prompt = changed(lagging, rise_time=0, fall_time=0)
    assert codes(predict(prompt, switching(0.5))) == ["no-coil-lag"]
    assert codes(predict(prompt, sine(3, 2, 1, volts=1))) == []
    assert codes(predict(lagging, switching(0.5))) == []


@pytest.mark.parametrize(("rate_hz", "noise_mm"), [(2000, 0.02), (20_000, 0.005)])
def test_noise_does_not_become_force(rate_hz, noise_mm):
    model, clean = DamperModel(name="dahl", parameters=DAHL), sine(10, 1, 3, rate_hz)
    record = noisy(clean, noise_mm)
    smoothing = smoothing_for([record])
    assert smoothing.noise_mm == pytest.approx(noise_mm, rel=0.1)
    true_n, settled = model.simulate(clean), slice(rate_hz // 2, None)
    assert Score.of(model.simulate(record)[settled], true_n[settled]).error_percent > 10
    unasked = predict(model, record)
    assert Score.of(unasked.predicted_n[settled], true_n[settled]).error_percent < 2
    assert (codes(unasked), len(unasked.notes)) == ([], 1)
    found = predict(replace(model, smoothing=smoothing), record)
    assert Score.of(found.predicted_n[settled], true_n[settled]).error_percent < 2
    assert codes(found) == []
    speeds = FittedRange.of([record], 0, smoothing).velocity_mm_s
    assert speeds == pytest.approx((-20 * np.pi, 20 * np.pi), rel=0.15)


def test_at_rest_a_stiff_spring_is_quiet_even_with_hum():
    stiff = DamperModel(name="series", parameters=reference.SERIES, drive_unit="V")
    record = noisy(sine(0.002, 50, 3, 1000, volts=2), 0.002)
    assert stiff.simulate(record).std() > 10
    assert replace(stiff, smoothing=Smoothing(0.002)).simulate(record)[200:].std() < 1


def test_the_filter_is_causal_and_leaves_a_fast_or_sudden_motion_alone():
    model = DamperModel(name="dahl", parameters=DAHL, smoothing=Smoothing(0.002))
    burst = switching(1)
    burst = replace(burst, displacement_mm=np.r_[np.zeros(300), burst.displacement_mm[:200]])
    record = noisy(burst, 0.002)
    force_n = model.simulate(record)
    assert np.array_equal(model.simulate(record.cut(0, 350))[:-1], force_n[:349])
    assert Score.of(force_n, replace(model, smoothing=None).simulate(burst)).error_percent < 1


def test_noise_is_found_behind_an_amplifiers_filter_and_not_in_a_clean_motion():
    clean = sine(10, 1, 3, 20_000)
    assert smoothing_for([clean, sine(5, 3, 2)]) is None
    noise = noisy(replace(clean, displacement_mm=0 * clean.time_s), 0.01).displacement_mm
    filtered = sosfilt(butter(4, 2500, fs=20_000, output="sos"), noise)
    record = replace(clean, displacement_mm=clean.displacement_mm + filtered)
    assert smoothing_for([record]).noise_mm == pytest.approx(0.01, rel=0.2)


def another_day(strength, seed=0, zero_mm=30, zero_n=-400):
    record = simulated("dahl", DAHL, seed, noise_n=5, poles=(0,))
    return replace(
        record,
        displacement_mm=record.displacement_mm + zero_mm,
        force_n=strength * (record.force_n - OFFSET_N) + zero_n,
    )


def test_adapting_takes_zeros_and_strength_from_the_first_seconds_alone():
    model, record = DamperModel(name="dahl", parameters=DAHL), another_day(1.15)
    found = predict(model, record, adapt_s=2)
    assert (found.strength, found.rmse_n) == (
        pytest.approx(1.15, abs=0.003),
        pytest.approx(5.75, 0.1),
    )
    assert found.model.simulate(record) == pytest.approx(found.predicted_n)
    spoilt = replace(record, force_n=record.force_n + 100 * (record.time_s >= 2))
    later = predict(model, spoilt, adapt_s=2)
    assert np.array_equal(later.predicted_n, found.predicted_n)
    assert later.rmse_n == pytest.approx(100, abs=2)


@pytest.mark.parametrize(
    ("change", "seconds", "message"),
    [
        (lambda r: r, 60, "leave some"),
        (lambda r: r, 0.01, "at least 30 samples"),
        (lambda r: r, np.nan, "at least 30 samples"),
        (lambda r: replace(r, force_n=r.force_n * np.nan), 2, "has no force"),
        (lambda r: replace(r, force_n=-r.force_n), 2, "sign"),
        (lambda r: replace(r, displacement_mm=r.displacement_mm * (r.time_s > 3)), 2, "at rest"),
    ],
)
def test_seconds_that_cannot_show_a_strength_are_refused(change, seconds, message):
    with pytest.raises(InputError, match=message):
        predict(DamperModel(name="dahl", parameters=DAHL), change(another_day(1)), adapt_s=seconds)


def test_a_validation_run_has_its_strength_and_its_shape_apart():
    found = predict(DamperModel(name="dahl", parameters=DAHL), another_day(1.25), centre=True).score
    assert found.strength == pytest.approx(1.25, abs=0.003)
    assert found.error_percent == pytest.approx(100 * 0.25 / 1.25, abs=0.3)
    assert found.shape_error_percent < 1.1


def test_the_scatter_is_the_runs_standard_deviation():
    strengths = [0.9, 0.97, 1.0, 1.05, 1.08]
    runs = [another_day(each, seed, 0, 0) for seed, each in enumerate(strengths)]
    model = DamperModel(name="dahl", parameters=DAHL)
    runs = [(predict(model, run).score, run) for run in runs]
    assert scatter_of(model, runs).strength == pytest.approx(np.std(strengths, ddof=1), rel=0.02)
    assert scatter_of(model, runs[:1]) is None


def shared_helpers(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    return parallel_force(p, 0.0, x, v, v / (abs(v) + 10.0))


def any_python(p, s, x, v, u, dt):
    s.last_v = v
    while s.last_v > 1e6:
        s.last_v /= 2
    return p.yield_force * s.last_v / (abs(v) + 10) + p.damping * v**1 + p.stiffness * x


def register(monkeypatch, step):
    own = Model("own", "a user's", (*COEFFICIENTS, *GAINS, *DRIVE_PARAMETERS), ("last_v",), step)
    monkeypatch.setitem(registry.all_models(), "own", own)


def test_a_step_that_leaves_the_subset_of_python_is_refused(monkeypatch):
    register(monkeypatch, any_python)
    with pytest.raises(mrdamper.RunError, match="any_python"):
        mrdamper.fit(another_day(1), "own")


def test_a_users_own_model_is_fitted_saved_and_stepped(monkeypatch, tmp_path):
    register(monkeypatch, shared_helpers)
    motion = sine(5, 2, 2)
    x, v = motion.displacement_mm, motion.velocity_mm_s
    record = replace(motion, force_n=300 * v / (abs(v) + 10) + 2 * v + 3 * x)
    mrdamper.save_model(mrdamper.fit(record, "own").model, tmp_path / "own.json")
    model = mrdamper.load_model(tmp_path / "own.json")
    assert model.parameters["yield_force"] == pytest.approx(300, rel=1e-3)
    assert Simulator(model, 500).run(x, v) == pytest.approx(record.force_n, abs=0.5)

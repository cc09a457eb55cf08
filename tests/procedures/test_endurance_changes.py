"""What an endurance test names, and when, on dampers whose truth is known."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from tests.cases.endurance import (
    ENERGY_J,
    PEAK_N,
    SimulatedDamper,
    drawn_damper,
    endure,
    held,
    step,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "life.mrd"


def codes(test):
    return [change.code for change in test.changes]


def warm_up(cycle):
    return 25 + 45 * (1 - np.exp(-np.maximum(cycle, 0) / 150))


def thinned(temperature_c):
    """A yield force that does not change, and an oil that follows Arrhenius."""
    return 0.6 + 0.4 * np.exp(-0.02 * (temperature_c - 25))


def test_a_sound_damper_has_its_closed_form_measures_and_raises_no_alarm(path):
    test, error = endure(path, 600, SimulatedDamper(), stop_at_loss_percent=5)
    assert (error, test.cycles, test.missed_cycles, test.warnings) == (None, 600, 0, ())
    assert test.strength == pytest.approx(1, abs=0.01)
    table = mrdamper.read_endurance(path).to_pandas()
    assert table.index.tolist() == list(range(1, 601))
    np.testing.assert_allclose(np.diff(table.start_s), 1 / 10.3, rtol=0.005)
    np.testing.assert_allclose(table.peak_force_n, PEAK_N, rtol=0.02)
    np.testing.assert_allclose(table.energy_j, ENERGY_J, rtol=0.02)
    assert table.force_offset_n.median() == pytest.approx(-100, abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_noise_of_a_fifth_of_the_force_is_no_change(path, seed):
    damper = SimulatedDamper(noise_n=200, block_samples=2000, seed=seed)
    test, error = endure(path, 1500, damper, stop_at_loss_percent=10)
    assert (error, test.changes) == (None, ())


def test_a_period_of_nearly_whole_samples_is_no_change(path):
    damper = SimulatedDamper(frequency_hz=500 / 21.003, noise_n=0, block_samples=2000)
    assert endure(path, 700, damper)[0].changes == ()


SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(4, 60))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sudden_loss_of_a_tenth_is_named_within_20_cycles_with_its_samples(path, seed):
    damper, at = drawn_damper(seed)
    test, _ = endure(path, at + 21, replace(damper, strength=step(at, 1, 0.9)))
    assert codes(test)[0] == "sudden-loss"
    assert at < test.changes[0].cycle <= at + 20
    assert test.strength == pytest.approx(0.9, abs=0.02)
    time_s, happened_s = mrdamper.read_record(path).time_s, 1 + at / damper.frequency_hz
    near = np.abs(time_s - happened_s) < 5 / damper.frequency_hz
    assert near.sum() == pytest.approx(10 * 500 / damper.frequency_hz, abs=2)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_slow_loss_is_named_before_15_percent_and_stops_the_test_where_stated(path, seed):
    damper, _ = drawn_damper(seed)
    damper = replace(damper, strength=lambda cycle: 1 - cycle / 1000, block_samples=200)
    test, error = endure(path, 1000, damper, stop_at_loss_percent=20)
    assert isinstance(error, mrdamper.RunError)
    assert codes(test)[0] == "fading"
    assert 70 < test.changes[0].cycle < 150
    assert 170 < test.cycles < 240


def test_warming_is_told_from_a_loss_that_stays(path):
    def temperature_c(cycle):
        return np.where(cycle < 600, warm_up(cycle), warm_up(1200 - cycle))

    def strength(cycle):
        return thinned(temperature_c(cycle)) * step(700, 1, 0.88)(cycle)

    damper = SimulatedDamper(temperature_c=temperature_c, strength=strength, block_samples=200)
    warm, error = endure(path, 550, damper, stop_at_loss_percent=5)
    assert (error, set(codes(warm))) == (None, {"warming"})
    assert warm.strength == pytest.approx(thinned(warm_up(550)) / thinned(warm_up(5)), abs=0.01)
    assert abs(warm.loss_percent) < 2
    cooled, _ = endure(path.with_stem("cooled"), 1195, damper)
    assert [code for code in codes(cooled) if code != "warming"] == ["sudden-loss"]
    assert cooled.loss_percent == pytest.approx(12, abs=1.5)


def test_wear_during_the_warm_up_is_not_taken_for_warming(path):
    def strength(cycle):
        return thinned(warm_up(cycle)) * (1 - cycle / 8000)

    damper = SimulatedDamper(temperature_c=warm_up, strength=strength, block_samples=400)
    test, _ = endure(path, 1200, damper)
    assert "fading" in codes(test)


def test_without_a_thermometer_warming_counts_as_a_loss(path):
    damper = SimulatedDamper(strength=lambda cycle: thinned(warm_up(cycle)))
    test, error = endure(path, 300, damper, stop_at_loss_percent=10)
    assert error and codes(test) == ["fading"]
    cooled, error = endure(path, test.cycles + 30, damper, stop_at_loss_percent=10, resume=True)
    assert (error, cooled.complete) == (None, True)


def test_lost_gas_is_named_and_is_no_loss_of_force(path):
    test, error = endure(
        path, 90, SimulatedDamper(gas_n=step(50, -100, -40)), stop_at_loss_percent=5
    )
    assert (error, codes(test)) == (None, ["gas-force-changed"])
    assert test.last.force_offset_n == pytest.approx(-40, abs=5)


def test_gas_that_warms_is_not_named_and_gas_that_leaks_meanwhile_is(path):
    def gas_n(cycle):
        return -100 * (1 + 0.007 * (warm_up(cycle) - 25)) * step(300, 1, 0.5)(cycle)

    test, _ = endure(
        path,
        330,
        SimulatedDamper(frequency_hz=4.1, temperature_c=warm_up, gas_n=gas_n, block_samples=500),
    )
    assert codes(test) == ["gas-force-changed"] and test.changes[0].cycle > 290


def ramped(*points):
    return lambda cycle: np.interp(cycle, *np.transpose(points))


def test_a_late_start_a_pause_and_a_shorter_stroke_are_no_loss(path):
    stroke = ramped((30, 0), (50, 1), (100, 1), (101, 0), (199, 0), (200, 1), (230, 1), (240, 0.88))
    damper = SimulatedDamper(stroke=stroke, strength=ramped((230, 1), (240, 0.92)))
    test, error = endure(path, 150, damper, stop_at_loss_percent=5)
    assert (error, codes(test), test.cycles) == (None, ["cycles-missed"], 150)
    assert test.missed_cycles == pytest.approx(100, abs=3)
    assert test.first.amplitude_mm == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize(
    ("stroke", "cycles"),
    [(held(0.0), 0), (ramped((40, 1), (41, 0.5)), 40), (lambda at: 1 + np.sin(0.9 * at) / 2, 0)],
)
def test_it_stops_when_the_motion_is_missing_changed_or_never_steady(path, stroke, cycles):
    test, error = endure(path, 100, SimulatedDamper(stroke=stroke, block_samples=250))
    assert isinstance(error, mrdamper.RunError)
    assert test.cycles == pytest.approx(cycles, abs=2)
    assert mrdamper.open_recording(path).duration_s < 70


@pytest.mark.parametrize(("frequency_hz", "every", "measured"), [(10.3, 1000, 0.7), (0.9, 400, 1)])
def test_cycles_that_lost_samples_hide_still_count(path, frequency_hz, every, measured):
    damper = SimulatedDamper(
        frequency_hz=frequency_hz,
        block_samples=8,
        lost=lambda at: at % every == 0 and at > 2000 / frequency_hz,
    )
    test, _ = endure(path, round(30 * frequency_hz), damper, stop_at_loss_percent=5)
    rows = test.rows
    assert test.changes == () and len(rows) >= measured * test.cycles
    passed = (rows["start_s"] - rows["start_s"][0]) * frequency_hz
    np.testing.assert_allclose(rows["number"] - 1, passed, atol=0.1)


def test_a_file_is_judged_as_it_was_live_and_follows_a_recalibration(path):
    from mrdamper.board.stream.recording import recalibrate

    damper = SimulatedDamper(strength=step(40, 1, 0.7), temperature_c=warm_up)
    live, _ = endure(path, 80, damper)
    assert mrdamper.read_endurance(path).as_dict() == live.as_dict()
    reversed_scales = {"displacement": mrdamper.Scale(-1e-5), "force": mrdamper.Scale(-2e-3, -1e5)}
    recalibrate(path, replace(damper.calibration, **reversed_scales))
    first = mrdamper.read_endurance(path).first
    assert (first.peak_force_n, first.energy_j) == pytest.approx((2 * PEAK_N, 2 * ENERGY_J), 0.02)
    assert (first.rebound_force_n, first.force_offset_n) == pytest.approx((2000, 0), abs=30)


def test_each_cycle_takes_some_50_bytes_and_no_memory(tmp_path):
    damper, sizes, peaks = SimulatedDamper(frequency_hz=40.7, block_samples=1000), [], []
    for cycles in (5_100, 9_900):
        tracemalloc.start()
        endure(path := tmp_path / f"{cycles}.mrd", cycles, damper)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        sizes.append(path.stat().st_size - 32 * mrdamper.open_recording(path).samples)
    assert 45 < (sizes[1] - sizes[0]) / 4800 < 60
    assert peaks[1] - peaks[0] < 100_000
    starts_s = [part.start_s for part in mrdamper.read_record(path).segments()]
    assert starts_s == pytest.approx(np.array([0, 500, 1000, 2000, 5000, 9900]) / 40.7, abs=3)

from dataclasses import replace

import numpy as np
import pandas
import pytest

from mrdamper import Gap, InputError
from mrdamper.analysis.cycles.characteristics import characterise
from mrdamper.io.read import read_record
from tests.records.dampers import (
    lagging_damper,
    record_of,
    rich_motion_mm,
    save_csv,
    sine_mm,
    times,
)


def spring_and_dashpot(frequency_hz, damping, drive=None, seconds=4, noise_mm=0.0):
    """2 mm about a centre of 30 mm, with 15 N/mm and 80 N of gas force."""
    phase = 2 * np.pi * frequency_hz * times(seconds)
    x, velocity = 2 * np.sin(phase), 4 * np.pi * frequency_hz * np.cos(phase)
    noise = np.random.default_rng(0).normal(0, noise_mm, len(x))
    return record_of(30 + x + noise, 80 + 15 * x + damping * velocity, drive)


@pytest.mark.parametrize(("frequency_hz", "noise_mm"), [(12, 0), (2.3, 0), (1, 0.004)])
def test_a_linear_damper_gives_its_closed_forms(frequency_hz, noise_mm):
    found = characterise(spring_and_dashpot(frequency_hz, 3, noise_mm=noise_mm))
    omega = 2 * np.pi * frequency_hz
    expected = {
        "frequency_hz": frequency_hz,
        "amplitude_mm": 2,
        "peak_force_n": 2 * np.hypot(15, 3 * omega),
        "force_offset_n": 80,
        "energy_j": np.pi * 3 * omega * 4 / 1000,
        "damping_n_s_mm": 3,
        "stiffness_n_mm": 15,
    }
    (level,) = found.levels
    assert len(level.cycles) == len(found.cycles[0]) == int(4 * frequency_hz - 0.3)
    for loop in (level, *level.cycles):
        assert {name: getattr(loop, name) for name in expected} == pytest.approx(expected, rel=0.01)
        assert loop.peak_velocity_mm_s == pytest.approx(2 * omega, rel=0.04)


def test_friction_takes_four_times_force_times_amplitude():
    x = sine_mm(4, 5, 1.5)
    (level,) = characterise(record_of(x, 200 * np.sign(np.gradient(x)))).levels
    assert level.energy_j == pytest.approx(4 * 200 * 5 / 1000, rel=1e-3)


def test_dynamic_range_compares_only_the_same_motion():
    tests = [(5, 1, 0.0), (5, 4, 1.0), (5, 9, 2.0), (10, 20, 3.0)]
    (found,) = characterise([spring_and_dashpot(*test) for test in tests]).dynamic_ranges
    omega = 10 * np.pi
    assert (found.low_drive, found.high_drive) == pytest.approx((0, 2))
    assert found.force_ratio == pytest.approx(np.hypot(15, 9 * omega) / np.hypot(15, omega), 1e-3)
    assert found.energy_ratio == pytest.approx(9, rel=1e-3)


def test_levels_follow_a_noisy_stepped_drive():
    volts = np.repeat([0.0, 2.0, 4.0], 1030)
    record = lagging_damper(sine_mm(6.18, 3, 4), volts, 0.01, 0.01)
    noisy = volts + np.random.default_rng(0).normal(0, 0.02, len(volts))
    found = characterise(replace(record, drive=noisy))
    assert [level.drive for level in found.levels] == pytest.approx([0, 2, 4], abs=0.01)
    assert [step.time_to_63_ms for step in found.responses] == pytest.approx([10, 10], rel=0.15)


@pytest.mark.parametrize("seconds", [4, 40])
def test_a_ramp_of_the_drive_is_read_as_about_ten_levels(seconds):
    volts = np.linspace(0, 10, 500 * seconds)
    x = sine_mm(seconds, 2, 12)
    found = characterise(record_of(x, (100 + 50 * volts) * x / 2, volts))
    assert 9 <= len(found.levels) <= 11
    for level in found.levels:
        assert level.stiffness_n_mm == pytest.approx(50 + 25 * level.drive, rel=0.01)
    (span,) = found.dynamic_ranges
    assert span.low_drive < 1 and span.high_drive > 9


def test_small_held_steps_stay_levels_of_their_own():
    held = np.repeat([9.0, 9.3, 9.6, 9.9], 1030)
    volts = held + np.random.default_rng(0).normal(0, 0.02, len(held))
    x = sine_mm(8.24, 2, 12)
    levels = characterise(record_of(x, held * x, volts)).levels
    assert [level.drive for level in levels] == pytest.approx([9, 9.3, 9.6, 9.9], abs=0.01)


def test_no_cycle_spans_a_gap():
    record = replace(spring_and_dashpot(2, 3), gaps=(Gap(1100, 9.0),))
    found = characterise(record)
    assert len(found.levels) == 2
    assert not any(cycle.start < 1100 <= cycle.stop for cycle in found.cycles[0])
    assert found.levels[1].cycles[0].start_s == pytest.approx(9 + 2.625, abs=1e-3)


def test_random_motion_has_no_levels_and_standstill_no_cycles():
    x = rich_motion_mm(20, band_hz=8, spread_mm=2)
    assert characterise(record_of(x, np.gradient(x))).levels == ()
    noise = np.random.default_rng(0).normal(0, 1e-3, 2000)
    assert "no whole cycle" in characterise(record_of(noise, noise)).warnings[0]


@pytest.mark.parametrize(
    ("motion", "hold_samples"), [(sine_mm(6, 4, 2), 1000), (rich_motion_mm(6, 10, 2), 25)]
)
def test_response_times_are_those_of_the_coil(motion, hold_samples):
    volts = 2.0 * (np.arange(3000) // hold_samples % 2)
    rise, fall = characterise(lagging_damper(motion, volts, 0.008, 0.025, noise_n=3)).responses
    assert (rise.from_drive, rise.to_drive, fall.to_drive) == (0, 2, 0)
    assert (rise.time_to_63_ms, fall.time_to_63_ms) == pytest.approx((8, 25), rel=0.05)
    assert fall.time_to_95_ms == pytest.approx(75, rel=0.05)
    on, off = (lagging_damper(motion, np.full(3000, level), 1, 1).force_n for level in (2.0, 0.0))
    assert rise.force_ratio == pytest.approx(on.std() / off.std(), rel=0.03)


def test_a_step_that_changes_nothing_is_not_timed():
    record = lagging_damper(sine_mm(4, 4, 2), np.zeros(2000), 1, 1, noise_n=3)
    found = characterise(replace(record, drive=np.repeat([0.0, 1.0], 1000)))
    assert found.responses == ()
    assert "could not be timed" in found.warnings[0]


def test_a_step_at_standstill_is_not_timed():
    noise = np.random.default_rng(0).normal(size=(2, 2000))
    record = record_of(noise[0] * 1e-3, noise[1], np.repeat([0.0, 1.0], 1000))
    assert characterise(record).responses == ()


def test_volts_and_amperes_are_not_mixed():
    record = spring_and_dashpot(2, 3, 1.0)
    with pytest.raises(InputError, match="volts"):
        characterise([record, replace(record, drive_unit="A")])


def test_the_command_corrects_for_the_rig_and_lists_each_cycle(cli, tmp_path):
    record = spring_and_dashpot(5, 3, 1.0)
    inertia_n = -8 * (10 * np.pi) ** 2 * (record.displacement_mm - 30) / 1000
    file = save_csv(tmp_path / "run.csv", replace(record, force_n=record.force_n + inertia_n))
    out, plot = tmp_path / "cycles.csv", tmp_path / "loops.pdf"
    found = cli("cycles", file, "--moving-mass", 8, "--out", out, "--plot", plot, "--json").json
    assert found["levels"][0]["stiffness_n_mm"] == pytest.approx(15, rel=0.01)
    np.testing.assert_allclose(pandas.read_csv(out)["damping (N s/mm)"], [3] * 19, rtol=0.01)
    assert plot.read_bytes().startswith(b"%PDF")


def test_measured_sines_give_their_nominal_motion(data):
    found = characterise([read_record(path) for path in sorted(data.glob("clean/utfsm-sine*"))])
    assert [level.drive for level in found.levels] == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    for level in found.levels:
        assert (level.frequency_hz, level.amplitude_mm) == pytest.approx((2, 10), rel=0.05)

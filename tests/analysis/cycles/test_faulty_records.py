from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mrdamper import InputError, characterise, fit, read_record
from mrdamper.records.faults import mask_of
from tests.records.dampers import lagging_damper, record_of, save_csv, sine_mm, times


def friction_and_dashpot(edge_mm_s=3.0):
    """100 N and 2 N s/mm on ±10 mm at 1 Hz: 225.7 N at peak speed, and 7.95 J."""
    velocity = 20 * np.pi * np.cos(2 * np.pi * times(5))
    noise_n = np.random.default_rng(0).normal(0, 1, len(velocity))
    return record_of(
        sine_mm(5, 10, 1), 100 * np.tanh(velocity / edge_mm_s) + 2 * velocity + noise_n
    )


def with_wild_readings(record):
    random = np.random.default_rng(1)
    wild_n = random.choice([0, 262, 524, 1049, 2097, 4194], len(record))
    return replace(
        record, force_n=np.where(random.random(len(record)) < 0.025, wild_n, record.force_n)
    )


def wrapped(record, low_n=-200, high_n=200):
    return replace(record, force_n=(record.force_n - low_n) % (high_n - low_n) + low_n)


def with_a_short_counter(record):
    return replace(record, displacement_mm=(record.displacement_mm + 3.2) % 6.4 - 3.2)


@pytest.mark.parametrize("from_a_file", [False, True])
@pytest.mark.parametrize(
    ("falsify", "code"),
    [
        (with_wild_readings, "force-spikes"),
        (wrapped, "force-wrapped"),
        (lambda record: wrapped(record, 0, 6553.6), "force-wrapped"),
        (with_a_short_counter, "displacement-wrapped"),
    ],
)
def test_false_readings_are_named_and_decide_no_figure(tmp_path, falsify, code, from_a_file):
    record = falsify(friction_and_dashpot())
    found = characterise(save_csv(tmp_path / "run.csv", record) if from_a_file else record)
    (level,) = found.levels
    forces_n = level.rebound_force_n, -level.compression_force_n, level.peak_force_n
    assert (*forces_n, level.energy_j) == pytest.approx((225.7, 225.7, 225.7, 7.95), rel=0.01)
    assert np.abs(level.loop.force_n).max() == pytest.approx(225.7, rel=0.01)
    assert [warning.code for warning in found.warnings] == [code]


def test_a_jump_across_a_gap_is_neither_a_wrap_nor_a_spike():
    whole = friction_and_dashpot(edge_mm_s=0.01)
    turns = np.flatnonzero(np.diff(np.sign(whole.force_n))) + 1
    # Each gap runs from just past one reversal to just past the next.
    kept = ~mask_of([(turns[at] + 2, turns[at + 1] + 2) for at in (2, 6)], len(whole))
    record = read_record(pd.DataFrame(whole.columns())[kept])
    assert [warning.code for warning in record.warnings] == ["gaps"]
    np.testing.assert_allclose(record.force_n, whole.force_n[kept], atol=1e-6)


def test_a_fit_learns_from_the_unwrapped_force():
    found = fit(wrapped(friction_and_dashpot()), "tanh")
    values = found.model.parameters
    assert (values["yield_force"], values["damping"]) == pytest.approx((100, 2), rel=0.02)
    assert [fault.kind for fault in found.faults] == ["wrapped"]


def test_a_wrap_that_cannot_be_undone_is_refused(tmp_path):
    path = save_csv(tmp_path / "run.csv", wrapped(friction_and_dashpot(edge_mm_s=0.01), -140, 140))
    with pytest.raises(InputError, match="wraps"):
        read_record(path)


@pytest.mark.parametrize("noise_n", [0, 0.1, 5])
def test_friction_that_jumps_between_its_extremes_is_no_wrap(noise_n):
    x = sine_mm(5, 10, 1.03)
    force_n = 100 * np.sign(np.gradient(x)) + np.random.default_rng(0).normal(0, noise_n, len(x))
    assert characterise(record_of(x, force_n)).levels[0].energy_j == pytest.approx(4, rel=0.01)


def test_loops_that_give_out_energy_are_no_result():
    record = friction_and_dashpot()
    found = characterise(replace(record, force_n=-record.force_n))
    assert (found.all_cycles, found.levels) == ([], ())
    assert [warning.code for warning in found.warnings] == ["negative-energy"]


def test_a_frozen_force_is_left_out_and_a_clipped_one_is_marked():
    record = friction_and_dashpot()
    frozen_n = np.where((record.time_s > 2.3) & (record.time_s < 3.1), 0.0, record.force_n)
    (level,) = characterise(replace(record, force_n=frozen_n)).levels
    assert (len(level.cycles), level.clipped) == (3, False)
    (level,) = characterise(replace(record, force_n=record.force_n.clip(-200, 200))).levels
    assert level.clipped


@pytest.mark.parametrize("hold_s", [1, 0.95, 1.1])
@pytest.mark.parametrize("wait_s", [1.0, 1.25, 1.4])
def test_steps_that_keep_time_with_the_motion_give_both_levels(hold_s, wait_s):
    volts = 2.0 * (np.maximum(times(9) - wait_s + hold_s, 0) // hold_s % 2)
    found = characterise(lagging_damper(sine_mm(9, 4, 1), volts, 0.02, 0.03, noise_n=1))
    # 100 N and 200 N/V of friction, and 1 N s/mm and 0.5 more for each volt, at 25.1 mm/s.
    assert [x.rebound_force_n - 40 for x in found.matrix[0]] == pytest.approx([125, 550], rel=0.02)


def test_a_hold_of_half_a_cycle_is_named_and_its_steps_are_not_timed():
    volts = 2.0 * (times(9) // 0.5 % 2)
    found = characterise(lagging_damper(sine_mm(9, 4, 1), volts, 0.01, 0.01, noise_n=1))
    assert (found.levels, found.responses) == ((), ())
    assert {warning.code for warning in found.warnings} == {"short-holds", "untimed-steps"}


@pytest.mark.parametrize("scale", [0.01, 0.1, 1, 10])
def test_two_frequencies_a_tenth_apart_are_two_ranges_at_any_scale_of_the_drive(scale):
    tests = [(2.0, 0.0), (2.2, 0.02), (2.2, 5.0), (2.0, 5.02)]
    frequency_hz, volts = np.repeat(tests, 2500, axis=0).T
    x = 4 * np.sin(2 * np.pi * np.cumsum(frequency_hz) / 500)
    record = lagging_damper(x, volts, 0.01, 0.01)
    found = characterise(replace(record, drive=scale * volts))
    assert [span.frequency_hz for span in found.dynamic_ranges] == pytest.approx([2, 2.2], 0.005)


def test_a_damper_that_fades_is_named_and_its_drive_is_not_blamed():
    time_s = times(40)
    record = lagging_damper(sine_mm(40, 4, 5), 2.0 * (time_s > 1), 0.006, 0.006, noise_n=1)
    strength = np.interp(time_s, [20, 39], [1, 0.4])
    record = replace(record, force_n=40 + strength * (record.force_n - 40))
    found = characterise(record)
    assert found.as_dict()["fades"][0]["strength"] == pytest.approx(0.4, abs=0.01)
    assert [warning.code for warning in found.warnings] == ["fading"]
    assert found.strongest.peak_force_n == pytest.approx(500 + 2 * 40 * np.pi, rel=0.01)
    assert sum(cycle.steady for cycle in found.all_cycles) < 10
    assert fit(record, "dahl").faults == ()

import numpy as np
import pytest

from mrdamper import Gap, InputError, Record
from mrdamper.io.read import correct

RATE_HZ = 500
TIME_S = np.arange(1000) / RATE_HZ
OMEGA = 2 * np.pi * 5


def motion_mm(time_s):
    return 2 * np.sin(OMEGA * time_s)


def dashpot_n(time_s):
    return 3 * 2 * OMEGA * np.cos(OMEGA * time_s)


def logged(displacement_mm, force_n, **more):
    return Record(rate_hz=RATE_HZ, displacement_mm=displacement_mm, force_n=force_n, **more)


@pytest.mark.parametrize("delay_s", [0.0033, -0.0051, 0.004])
def test_a_delayed_force_is_put_back_beside_its_motion(delay_s):
    record = logged(motion_mm(TIME_S), dashpot_n(TIME_S - delay_s))
    corrected = correct(record, force_delay_s=delay_s)
    assert len(corrected) == len(record) - np.ceil(abs(delay_s) * RATE_HZ)
    np.testing.assert_allclose(corrected.force_n, dashpot_n(corrected.time_s), atol=1e-3)
    np.testing.assert_allclose(corrected.displacement_mm, motion_mm(corrected.time_s), atol=1e-9)


def test_a_shift_never_reaches_across_a_gap():
    level = np.repeat([1.0, 9.0], 500)
    record = logged(motion_mm(TIME_S), level, drive=level, drive_unit="A", gaps=(Gap(500, 3.0),))
    corrected = correct(record, force_delay_s=0.003, drive_delay_s=-0.002)
    first, second = corrected.segments()
    np.testing.assert_allclose([first.force_n, first.drive], 1)
    np.testing.assert_allclose([second.force_n, second.drive], 9)
    assert second.start_s == pytest.approx(4.002)


def test_mass_and_fixture_are_taken_out_of_a_copy():
    load_n = dashpot_n(TIME_S) - 12 * OMEGA**2 * motion_mm(TIME_S) / 1000
    record = logged(motion_mm(TIME_S), load_n.copy())
    corrected = correct(record, moving_mass_kg=12, fixture_stiffness_n_mm=4000)
    np.testing.assert_allclose(corrected.force_n, dashpot_n(TIME_S), atol=0.05)
    np.testing.assert_allclose(corrected.displacement_mm, motion_mm(TIME_S) - load_n / 4000)
    np.testing.assert_array_equal(record.force_n, load_n)
    assert len(corrected.notes) == 2


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"force_delay_s": 5}, "longer than"),
        ({"force_delay_s": np.nan}, "finite"),
        ({"drive_delay_s": 0.01}, "no drive"),
        ({"moving_mass_kg": -1}, "0 kg or more"),
        ({"fixture_stiffness_n_mm": 0}, "above 0"),
        ({"fixture_stiffness_n_mm": 4}, "whole stroke"),
    ],
)
def test_impossible_corrections_are_refused(asked, said):
    with pytest.raises(InputError, match=said):
        correct(logged(motion_mm(TIME_S), dashpot_n(TIME_S)), **asked)


@pytest.mark.parametrize(
    ("frequency_hz", "rate_hz", "noise_mm"), [(50, 500, 0), (100, 500, 0), (10, 5000, 1e-3)]
)
def test_inertia_comes_out_of_fast_and_of_noisy_motion(frequency_hz, rate_hz, noise_mm):
    omega = 2 * np.pi * frequency_hz
    phase = omega * np.arange(2000) / rate_hz
    noise = np.random.default_rng(0).normal(0, noise_mm, len(phase))
    damper_n = 62.83 * np.cos(phase)
    inertia_n = -2 * omega**2 * np.sin(phase) / 1000
    record = Record(
        rate_hz=rate_hz, displacement_mm=np.sin(phase) + noise, force_n=damper_n + inertia_n
    )
    corrected = correct(record, moving_mass_kg=2)
    np.testing.assert_allclose(corrected.force_n[40:-40], damper_n[40:-40], atol=0.02 * 62.83)


@pytest.mark.parametrize("ripple_hz", [130, 310, 470])
def test_an_encoders_ripple_is_not_taken_for_inertia(ripple_hz):
    time_s = np.arange(3000) / 1000
    x_mm, damper_n = 20 * np.sin(9 * time_s), 36 * np.cos(9 * time_s)
    ripple_mm = 5e-5 * np.sin(2 * np.pi * ripple_hz * time_s)
    record = Record(
        rate_hz=1000, displacement_mm=x_mm + ripple_mm, force_n=damper_n - 95 * 0.081 * x_mm
    )
    assert np.std(correct(record, moving_mass_kg=95).force_n - damper_n) < 0.1

import numpy as np
import pytest
import scipy.signal

from mrdamper_hil import signals

TIME_S = np.arange(5000) / 500


def test_triangle_matches_scipy():
    expected = 2 * scipy.signal.sawtooth(2 * np.pi * 3 * TIME_S + np.pi / 2, 0.5)
    np.testing.assert_allclose(signals.triangle(2, 3)(TIME_S), expected, atol=1e-9)


def test_chirp_matches_scipy_and_comes_back_without_a_jump():
    chirp = signals.chirp(2, 1, 8.3, 10)
    np.testing.assert_allclose(
        chirp(TIME_S), 2 * scipy.signal.chirp(TIME_S, 1, 10, 8.3, phi=-90), atol=1e-9
    )
    fine_s = np.arange(300_000) / 10_000
    assert np.abs(np.diff(chirp(fine_s))).max() * 10_000 <= 2 * 2 * np.pi * 8.3


def test_noise_keeps_to_its_band_and_level_and_follows_its_seed():
    time_s = np.arange(20_000) / 200
    values = signals.noise(3, 2, 18, seed=1)(time_s)
    frequency_hz, power = scipy.signal.periodogram(values, 200, "hann")
    assert power[(frequency_hz < 1.9) | (frequency_hz > 18.1)].sum() < 1e-6 * power.sum()
    assert values.std() == pytest.approx(1, rel=0.03)
    np.testing.assert_array_equal(values, signals.noise(3, 2, 18, seed=1)(time_s))
    assert abs(np.corrcoef(values, signals.noise(3, 2, 18, seed=2)(time_s))[0, 1]) < 0.2


def test_looped_samples_repeat_and_have_the_speed_of_their_motion():
    sine, time_s = signals.sine(1, 1), np.linspace(0, 3, 3001)
    played = signals.looped(sine(np.arange(20) / 20), 20)(time_s)
    np.testing.assert_allclose(np.diff(played), np.diff(sine(time_s)), atol=1e-5)


@pytest.mark.parametrize(
    ("signal", "expected"),
    [
        (signals.ramp(0, 10, 2), [0, 2.5, 7.5, 10, 10]),
        (signals.steps([1, 5, 3], 1), [1, 1, 5, 3, 1]),
        (signals.crossfade(signals.constant(2), signals.constant(4), 0.5, 2), [2, 2, 3, 4, 4]),
    ],
)
def test_values_at_chosen_times(signal, expected):
    np.testing.assert_allclose(signal(np.array([0, 0.5, 1.5, 2.5, 3])), expected)

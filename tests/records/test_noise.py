import numpy as np
import pytest

from mrdamper.records.noise import denoised


@pytest.mark.parametrize("phase", [0, 1, 2])
def test_smoothing_holds_up_to_the_ends_of_a_record(phase):
    t = np.arange(2400) * 2 * np.pi / 400
    x = np.sin(t + phase)
    noisy = x + np.random.default_rng(phase).normal(0, 1e-3, len(t))
    assert np.abs(np.gradient(denoised(noisy) - x, t)).max() < 0.04

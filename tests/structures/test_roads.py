"""Roads against ISO 8608, and comfort against ISO 2631-1."""

import numpy as np
import pytest
from scipy import integrate, signal

from mrdamper.errors import InputError
from mrdamper.structures.simulation.ride import weighted_rms
from mrdamper.structures.system.roads import Road


@pytest.mark.parametrize(("iso_class", "m3"), [("A", 16e-6), ("C", 256e-6), ("E", 4096e-6)])
def test_a_road_has_its_classes_spectrum(iso_class, m3):
    motion = Road(iso_class=iso_class, speed_m_s=15, seconds=120).motion()
    hertz, of_acceleration = signal.welch(motion.acceleration_m_s2, motion.rate_hz, nperseg=2**14)
    cycles_m = hertz / 15
    for low, high in ((0.1, 0.5), (1, 2.5)):
        band = (low < cycles_m) & (cycles_m < high)
        of_height = 15 * of_acceleration[band] / (2 * np.pi * hertz[band]) ** 4
        assert np.mean(of_height * (cycles_m[band] / 0.1) ** 2) == pytest.approx(m3, rel=0.05)


def test_a_bump_has_its_height_and_length_and_ends_level():
    motion = Road(bump_height_m=0.05, bump_length_m=2, speed_m_s=10, seconds=2).motion()
    height_m = motion.acceleration_m_s2
    for _ in range(2):
        height_m = integrate.cumulative_trapezoid(height_m, motion.time_s, initial=0)
    expected = 0.05 * np.sin(np.pi * np.minimum(motion.time_s / 0.2, 1)) ** 2
    assert height_m == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="neither"):
        Road(bump_height_m=0.05, speed_m_s=10, seconds=2).motion()


@pytest.mark.parametrize(
    ("hertz", "weight"), [(0.5, 0.418), (1, 0.482), (4, 0.967), (8, 1.036), (31.5, 0.405)]
)
def test_comfort_has_the_standards_weights(hertz, weight):
    sine = np.sqrt(2) * np.sin(2 * np.pi * hertz * np.arange(4000) / 1000)
    assert weighted_rms(sine, 1e-3) == pytest.approx(weight, rel=0.01)

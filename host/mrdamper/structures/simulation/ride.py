"""What a quarter car is judged by: comfort, the tyre's hold on the road, and the wheel's travel."""

import functools

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.units import GRAVITY_M_S2
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.system.structure import Structure


def ride_scores(car: Structure, history: History) -> dict[str, float]:
    load = tyre_load(car, history)
    return {
        "comfort_m_s2": comfort_m_s2(history),
        "rms_tyre_load": float(np.sqrt(np.mean(load**2))),
        "least_tyre_load": float(load.min()),
        "tyre_lifted_percent": float(100 * np.mean(load < -1)),
        "peak_travel_m": float(history.peaks("drift_m")[1]),
        "rms_travel_m": float(history.rms("drift_m")[1]),
    }


def tyre_load(car: Structure, history: History) -> Floats:
    """What the tyre carries beyond the car's weight, as a share of that weight."""
    return np.asarray(-history.base_shear_n[:, 0] / (GRAVITY_M_S2 * car.mass.data.sum()))


def comfort_m_s2(history: History) -> float:
    return weighted_rms(history.acceleration_m_s2[:, 1], history.step_s)


def weighted_rms(acceleration_m_s2: Floats, step_s: float) -> float:
    """Under ISO 2631-1's weighting Wk, for a seated person's vertical vibration."""
    size, weighting = _weighting(len(acceleration_m_s2), step_s)
    lines = np.abs(np.fft.rfft(acceleration_m_s2, size)) * weighting
    # Parseval: each line stands for two, since the first and the last weigh next to nothing.
    return float(np.sqrt(2 * np.sum(lines**2) / size / len(acceleration_m_s2)))


@functools.lru_cache(maxsize=8)
def _weighting(samples: int, step_s: float) -> tuple[int, Floats]:
    from scipy.fft import next_fast_len

    size = next_fast_len(samples, real=True)
    s = 1j * np.fft.rfftfreq(size, step_s)

    def resonance(hertz: float, quality: float) -> Floats:
        return np.asarray(np.abs(1 + s / (quality * hertz) + (s / hertz) ** 2))

    band = np.abs(s / 0.4) ** 2 / resonance(0.4, 0.5**0.5) / resonance(100, 0.5**0.5)
    transition = np.abs(1 + s / 12.5) / resonance(12.5, 0.63)
    upward_step = resonance(2.37, 0.91) / resonance(3.35, 0.91) * (2.37 / 3.35) ** 2
    return size, band * transition * upward_step

"""What a quarter car is judged by: comfort, the tyre's hold on the road, and the wheel's travel."""

import numpy as np
from scipy import fft

from mrdamper.arrays import Floats
from mrdamper.records.units import GRAVITY_M_S2
from mrdamper.structures.dynamics.plant import History
from mrdamper.structures.system.structure import Structure


def ride_scores(car: Structure, history: History) -> dict[str, float]:
    """The tyre's load is what it carries beyond the car's weight, as a share of that weight."""
    masses_kg = car.mass.diagonal()
    tyre_load = history.acceleration_m_s2 @ masses_kg / (GRAVITY_M_S2 * masses_kg.sum())
    wheel_m, body_m = history.displacement_m.T
    return {
        "comfort_m_s2": weighted_rms(history.acceleration_m_s2[:, 1], history.step_s),
        "rms_tyre_load": float(np.sqrt(np.mean(tyre_load**2))),
        "least_tyre_load": float(tyre_load.min()),
        "tyre_lifted_percent": float(100 * np.mean(tyre_load < -1)),
        "peak_travel_m": float(np.abs(body_m - wheel_m).max()),
        "rms_travel_m": float(np.sqrt(np.mean((body_m - wheel_m) ** 2))),
    }


def weighted_rms(acceleration_m_s2: Floats, step_s: float) -> float:
    """Under ISO 2631-1's weighting Wk, for a seated person's vertical vibration."""
    size = fft.next_fast_len(len(acceleration_m_s2), real=True)
    s = 1j * fft.rfftfreq(size, step_s)

    def resonance(hertz: float, quality: float) -> Floats:
        return np.asarray(np.abs(1 + s / (quality * hertz) + (s / hertz) ** 2))

    band = np.abs(s / 0.4) ** 2 / resonance(0.4, 0.5**0.5) / resonance(100, 0.5**0.5)
    transition = np.abs(1 + s / 12.5) / resonance(12.5, 0.63)
    upward_step = resonance(2.37, 0.91) / resonance(3.35, 0.91) * (2.37 / 3.35) ** 2
    weighted = fft.irfft(fft.rfft(acceleration_m_s2, size) * band * transition * upward_step, size)
    return float(np.sqrt(np.sum(weighted**2) / len(acceleration_m_s2)))

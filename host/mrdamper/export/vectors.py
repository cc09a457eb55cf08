"""Test vectors: a motion that crosses the model's whole range, and the force that it gives."""

from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.models.damper import DamperModel, FittedRange
from mrdamper.models.validity import limits_met
from mrdamper.records.record import Record

_SAMPLES = 1000
_USUAL_WARMING_K = 20
_FEWEST_SAMPLES_IN_A_CYCLE = 40
#: Shares of the drive's range, held in turn, so that the coil both rises and falls.
_DRIVE_STEPS = (0.0, 1.0, 0.3, 0.7, 0.0)


def make_vectors(
    model: DamperModel, drive_level: float | None, temperature_level_c: float | None
) -> tuple[Record, tuple[str, ...]]:
    """The vectors, and the limits that they meet. Drive and temperature move unless held."""
    fitted = model.range_or_usual()
    rate_hz = fitted.rate_hz[0]
    low, high = fitted.drive or (0.0, 0.0)
    drive = low + (high - low) * np.repeat(_DRIVE_STEPS, _SAMPLES // len(_DRIVE_STEPS))
    temperature_c = None
    if temperature_level_c is not None:
        temperature_c = np.full(_SAMPLES, temperature_level_c)
    elif model.needs_temperature:
        reference_c = model.parameters["reference_temperature"]
        coldest, warmest = fitted.temperature_c or (reference_c, reference_c + _USUAL_WARMING_K)
        temperature_c = np.linspace(coldest, warmest, _SAMPLES)
    motion = Record(
        rate_hz=rate_hz,
        displacement_mm=model.reference_position_mm + _position_mm(fitted, rate_hz),
        force_n=np.full(_SAMPLES, np.nan),
        drive=drive if drive_level is None else np.full(_SAMPLES, drive_level),
        drive_unit=model.drive_unit or "V",
        temperature_c=temperature_c,
        origin="the test vectors",
    )
    driven = fitted.drive is not None or drive_level is not None
    given = motion if driven else replace(motion, drive=None)
    return replace(motion, force_n=model.simulate(given)), tuple(limits_met(model, given))


def _position_mm(fitted: FittedRange, rate_hz: float) -> Floats:
    """A sine that grows from rest, with a ripple that adds small loops to the large ones."""
    low_mm, high_mm = fitted.position_mm
    reach_mm = (high_mm - low_mm) / 2
    speed_mm_s = min(map(abs, fitted.velocity_mm_s))
    # Radians a sample: as the fitted speed allows, but for at least three cycles.
    turn = np.clip(
        0.6 * speed_mm_s / (max(reach_mm, 1e-9) * rate_hz),
        6 * np.pi / _SAMPLES,
        2 * np.pi / _FEWEST_SAMPLES_IN_A_CYCLE,
    )
    reach_mm = min(reach_mm, 0.6 * speed_mm_s / (turn * rate_hz))
    phase = turn * np.arange(_SAMPLES)
    growth = np.tanh(phase / np.pi) ** 2
    wave = growth * (0.8 * np.sin(phase) + 0.2 * np.sin(3.7 * phase))
    return np.asarray((low_mm + high_mm) / 2 + reach_mm * wave)

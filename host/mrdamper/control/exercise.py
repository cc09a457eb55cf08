"""Runs a damper's model through random motion and drive, as a sweep on a rig would."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.tracker_model import Motion
from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record

_EXERCISE_CYCLES = 16
_EXERCISE_S = (4.0, 20.0)
_FINE_STEPS = 4


def random_shares(random: np.random.Generator, count: int) -> Floats:
    """Shares of the maximum that visit both its ends, and favour the low drives of control."""
    evenly = random.permutation(np.linspace(-0.25, 1.2, count))
    return np.asarray(np.clip(evenly, 0, 1) ** 1.5)


def exercise(
    model: DamperModel, max_drive: float, motion: Motion, rate_hz: float, delay_s: float
) -> Record:
    """What a board would record of the model. It is stepped finely, to place the drive's steps."""
    random = np.random.default_rng(0)
    radians_s = motion.speed_mm_s / motion.stroke_mm
    seconds = np.clip(_EXERCISE_CYCLES * 2 * np.pi / radians_s, *_EXERCISE_S)
    samples = round(seconds * rate_hz)
    time_s = np.arange(samples * _FINE_STEPS) / (rate_hz * _FINE_STEPS)
    phase = radians_s * time_s
    stroke_mm = motion.stroke_mm * (0.65 * np.sin(phase) + 0.35 * np.sin(0.63 * phase))
    holds = np.rint(rate_hz * random.uniform(0.05, 0.11, round(seconds / 0.07))).astype(int)
    drive = max_drive * np.resize(np.repeat(random_shares(random, len(holds)), holds), samples)
    # The model takes the drive as straight between steps, so each is centred on its own edge.
    commanded = np.interp(time_s - delay_s, *_held(drive, rate_hz), left=0.0)
    fine = Record(
        rate_hz=rate_hz * _FINE_STEPS,
        displacement_mm=stroke_mm + model.reference_position_mm,
        force_n=np.zeros(len(time_s)),
        drive=commanded,
        drive_unit=model.drive_unit,
    )
    noise_mm = motion.noise_mm * random.standard_normal(samples)
    return Record(
        rate_hz=rate_hz,
        displacement_mm=motion.centre_mm + stroke_mm[::_FINE_STEPS] + noise_mm,
        force_n=model.simulate(fine)[::_FINE_STEPS],
        drive=drive,
        drive_unit=model.drive_unit,
        origin="the model",
    )


def _held(drive: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """The corners of a drive that is held for each sample, and changes within one fine step."""
    edge = 0.5 / _FINE_STEPS
    corners = np.arange(len(drive))[:, None] + [edge, 1 - edge]
    return corners.ravel() / rate_hz, np.repeat(drive, 2)

"""Records of a known damper, with correlated noise on the force."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm

OFFSET_N = 40.0
DAHL = {"yield_force": 500.0, "damping": 2.0, "stiffness": 3.0, "rho": 2.5}
BOUC_WEN = DAHL | {"rho": 1.2, "sigma": 0.8, "n": 2.5}


def simulated(name, parameters, seed, *, noise_n=15, poles=(0.9,), samples=1500, drive_a=None):
    """The reference position is where a fit puts it, so that the force offset compares too."""
    time_s = np.arange(samples) / 250
    x = 6 * np.sin(2 * np.pi * 1.1 * time_s) + 2.5 * np.sin(2 * np.pi * 2.9 * time_s)
    drive = {} if drive_a is None else {"drive": np.full(samples, drive_a), "drive_unit": "A"}
    motion = Record(rate_hz=250, displacement_mm=x, force_n=0 * x, **drive)
    damper = DamperModel(
        name=name,
        parameters=parameters,
        reference_position_mm=centre_of_motion_mm([motion]),
        force_offset_n=OFFSET_N,
        drive_unit=motion.drive_unit,
    )
    white = np.random.default_rng(seed).standard_normal(samples + 500)
    gain = np.linalg.norm(lfilter([1], np.poly(poles), np.eye(1, 2000)[0]))
    noise = lfilter([noise_n / gain], np.poly(poles), white)[500:]
    return replace(motion, force_n=damper.simulate(motion) + noise)

"""The simulated test that the two studies of Kaul's paper share.

S. Kaul, "Recursive modeling of a magneto-rheological damper" (2011). Its measurements are not
public, so the virtual rig's damper, built from the paper's two tables, stands in for them.
"""

from collections.abc import Sequence

import numpy as np

import mrdamper
from mrdamper_hil.dampers import PaperDamper

RATE_HZ = 500
FORCE_NOISE_N = 0.05
DISPLACEMENT_NOISE_MM = 0.0002
SIMULATED = (
    "The data is SIMULATED: a Bouc-Wen damper with the constants of the paper's Table 2, scaled\n"
    "below 6 V to the forces of its Table 1, on its sine of 0.25 mm and 12 Hz, sampled at 500 Hz\n"
    f"with {FORCE_NOISE_N} N and {DISPLACEMENT_NOISE_MM} mm of sensor noise."
)
_SUBSTEPS = 8


def measure(volts: Sequence[float], seconds_each: float = 4, seed: int = 0) -> mrdamper.Record:
    """Each voltage in turn, after a second in which the damper settles."""
    fine_rate_hz = RATE_HZ * _SUBSTEPS
    held = np.repeat(volts, round(seconds_each * fine_rate_hz)).astype(np.float64)
    drive = np.pad(held, (fine_rate_hz, 0), mode="edge")
    omega = 2 * np.pi * 12
    phase = omega * np.arange(len(drive)) / fine_rate_hz
    x = 0.25 * np.sin(phase)
    force_n = PaperDamper().run(x, 0.25 * omega * np.cos(phase), drive, 1 / fine_rate_hz)
    sampled = slice(fine_rate_hz, None, _SUBSTEPS)
    noise = np.random.default_rng(seed).normal(size=(2, len(x[sampled])))
    return mrdamper.Record(
        rate_hz=RATE_HZ,
        displacement_mm=x[sampled] + DISPLACEMENT_NOISE_MM * noise[0],
        force_n=force_n[sampled] + FORCE_NOISE_N * noise[1],
        drive=drive[sampled],
        drive_unit="V",
        origin="simulated",
    )

"""The simulated test that the two studies of Kaul's paper share, and how they print their results.

S. Kaul, "Recursive modeling of a magneto-rheological damper" (2011). Its measurements are not
public, so the virtual rig's damper, built from the paper's two tables, stands in for them.
"""

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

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
    force_n = PaperDamper().respond(x, 0.25 * omega * np.cos(phase), drive, 1 / fine_rate_hz)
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


def show_claim(paper: str, ours: str, agreed: bool) -> None:
    print(f"\n{'AGREE' if agreed else 'DISAGREE'}")
    for label, text in (("paper: ", paper), ("ours:  ", ours)):
        print(textwrap.fill(text, 96, initial_indent=f"  {label}", subsequent_indent=" " * 9))


def save(figure: Figure, name: str) -> None:
    """In the folder that the command line names, or else in `figures`."""
    folder = Path(sys.argv[1] if sys.argv[1:] else "figures")
    folder.mkdir(parents=True, exist_ok=True)
    figure.suptitle("Simulated data")
    figure.savefig(folder / name)
    print(f"\nSaved {folder / name}")

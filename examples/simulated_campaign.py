"""Writes a folder of SIMULATED logs to try campaigns on: python simulated_campaign.py FOLDER"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import mrdamper

RATE_HZ = 250
DAMPER = mrdamper.DamperModel(
    name="dahl",
    parameters={"yield_force": 80, "yield_force_gain": 900, "damping": 1.5, "rho": 3},
    force_offset_n=60,
    drive_unit="A",
)


def write_log(path: Path, displacement_mm: np.ndarray, amperes: float, strength: float = 1) -> None:
    motion = mrdamper.Record(
        rate_hz=RATE_HZ,
        displacement_mm=displacement_mm,
        force_n=np.zeros(len(displacement_mm)),
        drive=np.full(len(displacement_mm), amperes),
        drive_unit="A",
    )
    noise_n = np.random.default_rng(0).normal(0, 3, len(motion))
    mrdamper.write_record(
        path, replace(motion, force_n=strength * DAMPER.simulate(motion) + noise_n)
    )


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    time_s = np.arange(4 * RATE_HZ) / RATE_HZ
    for amperes in (0, 0.5, 1):
        for frequency_hz in (1, 3):
            sine_mm = 10 * np.sin(2 * np.pi * frequency_hz * time_s)
            write_log(folder / f"sine-{frequency_hz}Hz-{amperes}A.csv", sine_mm, amperes)
    write_log(folder / "chirp.csv", 4 * np.sin(4 * time_s**2), 0.75, strength=1.08)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

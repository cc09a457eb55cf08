"""Writes the SIMULATED files that the examples in `help()` read: python sample_files.py FOLDER"""

import shutil
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import simulated_campaign

import mrdamper
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard


def write_spencers_damper() -> None:
    time_s = np.arange(2000) / 500
    motion = mrdamper.Record(
        rate_hz=500,
        displacement_mm=12 * np.sin(14 * time_s) + 4 * np.sin(31 * time_s),
        force_n=np.zeros(len(time_s)),
        drive=np.repeat([0, 1.5, 0.75, 2.25, 0.3, 1.8, 0, 1.1], 250),
        drive_unit="V",
    )
    noise_n = np.random.default_rng(0).normal(0, 4, len(time_s))
    force_n = mrdamper.spencer_1997().simulate(motion) + noise_n
    mrdamper.write_record("run.csv", replace(motion, force_n=force_n))
    mrdamper.save_model(mrdamper.fit("run.csv", "dahl").model, "model.json")

    physical = mrdamper.EstimatorSettings(regressor="physical")
    with (
        VirtualBoard(Rig(BENCHES["spencer"]), fast=True) as virtual,
        mrdamper.connect(virtual.port, settings=physical, buffer_s=0.05) as board,
    ):
        levels = mrdamper.Levels((0, 2), settle_s=0.2, cycles=2)
        mrdamper.sweep(board, "run.mrd", mrdamper.Plan((levels,)))


def write_campaign() -> None:
    simulated_campaign.main(Path("logs"))
    mrdamper.draft_campaign("logs", validate="chirp*")
    mrdamper.save_posterior(mrdamper.sample_damper("logs/chirp.csv", "dahl").posterior, "damper.nc")


def write_building() -> None:
    building = mrdamper.load_structure("examples/shear-building.toml")
    floors = mrdamper.simulate_measurements(building, mrdamper.el_centro(), np.array([0.8, 1.1]))
    rows = np.column_stack([floors.time_s, floors.acceleration_m_s2])
    header = "time (s),storey 1 (m/s2),storey 2 (m/s2)"
    np.savetxt("floors.csv", rows, delimiter=",", header=header, comments="")


def main(folder: Path) -> None:
    (folder / "examples").mkdir(parents=True)
    for system in Path(__file__).parent.glob("*.toml"):
        shutil.copy(system, folder / "examples")
    with chdir(folder):
        write_spencers_damper()
        write_campaign()
        write_building()


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""One run of Dyke's frame at 2.25 V, beside solve_ivp at no smaller error; then larger runs."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import best_of
from mrdamper.arrays import Floats
from mrdamper.io.channels import GroundMotion
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.excitation import loading_of
from tests.cases.dyke_frame import by_solve_ivp

VOLTS = 2.25
SAMPLE_S = 0.002
FRAME = load_structure(THREE_STOREY)


def _ours(motion: GroundMotion, substeps: int) -> Floats:
    history = Plant(FRAME, motion, SAMPLE_S / substeps).run_steady([VOLTS])
    return history.acceleration_m_s2[::substeps]


def _tall(storeys: int) -> str:
    return f"""
        ground = "x"
        damping = 0.02
        shear = {{ masses_kg = {[3e5] * storeys}, stiffnesses_n_m = {[5e8] * storeys} }}
        dampers.main = {{ between = ["ground", 1], model = "spencer-1997", count = 2000 }}
        law.clipped_optimal = {{ acceleration = 1, force = 1 }}
    """


def main() -> None:
    motion = loading_of(FRAME)
    assert isinstance(motion, GroundMotion)
    time_s: Floats = SAMPLE_S * np.arange(len(_ours(motion, 1)), dtype=np.float64)
    truth = by_solve_ivp(motion, VOLTS, time_s, "LSODA", 1e-9)[1]

    def error(found: Floats) -> float:
        return float(100 * np.linalg.norm(found - truth) / np.linalg.norm(truth))

    peers = []
    for method in ("RK23", "RK45", "LSODA"):
        for rtol in (1e-3, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6):
            seconds, found = best_of(1, partial(by_solve_ivp, motion, VOLTS, time_s, method, rtol))
            peers.append((seconds, error(found[1]), f"{method}, rtol {rtol:g}"))
    print("The error is the RMS of the accelerations', against LSODA at rtol 1e-9.")
    print("step ms  error %     ms  the fastest solve_ivp as good  error %      ms  times faster")
    for substeps in (1, 2, 4):
        seconds, ours = best_of(10, partial(_ours, motion, substeps))
        as_good = [peer for peer in peers if peer[1] <= error(ours)]
        peer_s, peer_error, name = min(as_good) if as_good else min(peers, key=lambda p: p[1])
        print(
            f"{1e3 * SAMPLE_S / substeps:7g}{error(ours):9.3f}{1e3 * seconds:7.1f}  {name:29}"
            f"{peer_error:9.3f}{1e3 * peer_s:8.0f}{peer_s / seconds:14.0f}"
        )

    print("\nrecord s  all five cases, s  ms for each second")
    for repeats in (1, 4, 16):
        longer = replace(motion, acceleration_m_s2=np.tile(motion.acceleration_m_s2, repeats))
        seconds, run = best_of(2, partial(simulate_system, FRAME, longer))
        print(f"{run.time_s[-1]:8.1f}{seconds:19.2f}{1e3 * seconds / run.time_s[-1]:20.1f}")

    print("\nstoreys  all five cases, s")
    for storeys in (10, 30, 100):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "tall.toml").write_text(_tall(storeys), "utf-8")
            print(f"{storeys:7}{best_of(2, partial(simulate_system, path))[0]:19.2f}")


if __name__ == "__main__":
    main()

"""A deployed controller on the emulated Pico: its times, its cycles, and how well it controls."""

import numpy as np

from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig
from tests.cases import deployed
from tests.cases.control import MOTIONS


def _print_times() -> None:
    rig = Rig(deployed.SPENCER, MOTIONS["sine"])
    with LockstepHost(rig) as host:
        deployed.deploy(host, deployed.controller_for(host))
        print(f"From power-up to control: {deployed.power_up(host):.2f} s")
        host.run(0.2)
        host.conversions.clear()
        host.run(1.0)
        cycles = host.period_cycles
        print(f"Cycles for a sample: {cycles.mean():,.0f} mean, {cycles.max():,} worst")
        print("\nThe coil is off after        ms")
        for name in deployed.MISHAPS:
            deployed.open_and_close(host)
            print(f"{name:22}{1e3 * deployed.time_to_stop_s(host, rig, name):10.2f}")


def main() -> None:
    _print_times()
    print("\nThe peak that is furthest from simulate's, %")
    for example in ("isolated-building.toml", "quarter-car.toml"):
        for has_load_cell in (True, False):
            worst = np.abs(deployed.beside_simulate(example, has_load_cell) - 1).max()
            print(f"{example:24}{'with a' if has_load_cell else 'with no':8}load cell{worst:8.1%}")
    print(f"\nA dashpot with no load cell: {deployed.dashpot_error_percent(10):.1f}%")


if __name__ == "__main__":
    main()

"""Cycles for each stage of a sample on the emulated Pico, beside textbook RLS in C.

Counts repeat exactly. Name parts to run only those: `python -m benchmarks.bench_pico paper rates`.
"""

import itertools
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.rls_peers import c_cycles, micropython_cycles
from mrdamper.estimators.settings import EstimatorSettings, RegressorName
from mrdamper_core.paper_regressor import PAPER_TERMS
from mrdamper_core.physical_regressor import DRIVEN_TERMS
from mrdamper_hil.pico.emulator import CLOCK_HZ, ENCODER_PINS, TRIGGER_PIN
from mrdamper_hil.pico.leads import SensorName
from mrdamper_hil.pico.lockstep import LockstepHost
from tests.cases import trip_output
from tests.cases.pico_cycles import moving_rig, stage_cycles

TERMS: dict[RegressorName, int] = {"paper": PAPER_TERMS, "physical": DRIVEN_TERMS}
RATES_HZ: dict[RegressorName, tuple[int, ...]] = {"paper": (500, 4000), "physical": (500, 2000)}
SENSORS: tuple[SensorName, ...] = ("ads131m0x", "adc")


def _print_stages(regressor: RegressorName, sensor: SensorName) -> None:
    stages = stage_cycles(EstimatorSettings(regressor=regressor), sensor)
    totals = stages.sum(axis=1)
    stages["whole sample"] = totals
    table = pd.DataFrame(
        {"mean": stages.mean(), "most": stages.max(), "in the worst": stages.loc[totals.idxmax()]}
    )
    print(f"\nThe {regressor} regressor, through the {sensor}, at 500 Hz: cycles a sample")
    print(table.sort_values("mean").to_string(float_format="{:,.0f}".format))
    print(f"The worst is sample {totals.idxmax()}: {1e6 * totals.max() / CLOCK_HZ:.0f} us.")
    if sensor == "ads131m0x":
        terms, ours = TERMS[regressor], stages["RLS"].mean()
        for peer, cycles in (("C", c_cycles(terms)), ("MicroPython", micropython_cycles(terms))):
            print(f"Textbook RLS in {peer} takes {cycles:,.0f}: {cycles / ours:.1f} times ours.")


def _print_inputs() -> None:
    encoder = {"displacement": None, "pins": {"encoder": ENCODER_PINS}}
    cases: dict[str, dict[str, Any]] = {
        "neither": {},
        "encoder": encoder,
        "trigger": {"pins": {"trigger": TRIGGER_PIN}},
    }
    print("\ninput     mean (cycles)  worst (cycles), with 200,000 counts or 100 edges a second")
    for name, settings in cases.items():
        with LockstepHost(moving_rig(), settings=settings) as host:
            host.start()
            times_s = host.pico.time_s + 0.01 * np.arange(30)
            if name == "encoder":
                host.pico.move_encoder(times_s, 2000 * np.abs(np.arange(30) % 8 - 4))
            host.pico.drive_pin(TRIGGER_PIN, times_s, np.arange(30) % 2)
            host.run(0.3)
            print(f"{name:10}{host.period_cycles.mean():13,.0f}{host.period_cycles.max():16,}")


def _print_rates() -> None:
    print("\nsensor     regressor  Hz    busy  worst (cycles)  lost in 3 s  jitter (us)  free (B)")
    for sensor, regressor in itertools.product(SENSORS, RATES_HZ):
        with LockstepHost(moving_rig(), sensor) as host:
            for rate_hz in RATES_HZ[regressor]:
                host.start(rate_hz, EstimatorSettings(regressor=regressor))
                host.run(3)
                cycles, health = host.period_cycles, host.health
                print(
                    f"{sensor:11}{regressor:9}{rate_hz:5}{cycles.mean() * rate_hz / CLOCK_HZ:7.0%}"
                    f"{cycles.max():16,}{health.lost_samples:13}{1e6 * host.jitter_s:13.1f}"
                    f"{health.heap_free_bytes:10,}",
                    flush=True,
                )


def _print_trip_output() -> None:
    print("\ncause               until the trip output falls (ms)")
    rig = moving_rig()
    with LockstepHost(rig, settings=trip_output.SETTINGS) as host:
        for name in trip_output.CAUSES:
            print(f"{name:20}{1e3 * trip_output.time_to_fall_s(host, rig, name):8.2f}")


PARTS: dict[str, Callable[[], None]] = {
    "paper": partial(_print_stages, "paper", "ads131m0x"),
    "adc": partial(_print_stages, "paper", "adc"),
    "physical": partial(_print_stages, "physical", "ads131m0x"),
    "inputs": _print_inputs,
    "rates": _print_rates,
    "trip-output": _print_trip_output,
}


def main() -> None:
    for name in sys.argv[1:] or PARTS:
        if name not in PARTS:
            sys.exit(f"There is no part {name!r}. Choose from: {', '.join(PARTS)}.")
        PARTS[name]()


if __name__ == "__main__":
    main()

"""Force tracking beside a tuned PI, and control on the emulated Pico.

Name parts to run only those. `fitted`, `harder`, `trips` and `frame` run only when named.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numba
import numpy as np
import pandas as pd

import mrdamper
from mrdamper.arrays import Floats
from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.control.law import Law
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.models.damper import DamperModel
from mrdamper.models.published import spencer_1997
from mrdamper.models.simulator import Simulator
from mrdamper.structures.laws.design import design_laws
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper_core import messages
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig
from tests.cases import control as cases
from tests.cases import control_on_pico as on_pico
from tests.needs import DATA

SECONDS = 4.0
_STEPS = 8  # of the damper in a sample
#: Of the maximum drive: for each kN of error, and for each kN in a sample.
_PI_GAINS = list(product((0.25, 0.5, 1, 2, 4), (0.02, 0.06, 0.2, 0.6)))


@numba.njit
def _pi_loop(damper: Any, inputs: Floats, scales: Any, gains: Any) -> Floats:
    """The measured force. A drive acts a whole sample after its readings, as on the benches."""
    kernel, parameters, state = damper
    max_drive, strength, offset_n = scales
    stroke_mm, velocity_mm_s, wanted_n, noise_n = inputs
    measured_n, integral, held, force_n = np.zeros(len(stroke_mm) // _STEPS), 0.0, 0.0, 0.0
    for sample in range(len(measured_n) - 1):
        first = sample * _STEPS
        measured_n[sample] = strength * (force_n + offset_n) + noise_n[first]
        error = 1e-3 * (wanted_n[first] - measured_n[sample])
        error *= math.copysign(1.0, velocity_mm_s[first])
        integral = min(max(integral + gains[1] * error, 0.0), 1.0)
        for at in range(first + 1, first + _STEPS + 1):
            force_n = kernel(
                parameters.ctypes,
                state.ctypes,
                stroke_mm[at],
                velocity_mm_s[at],
                held,
                0.002 / _STEPS,
            )
        held = max_drive * min(max(integral + gains[0] * error, 0.0), 1.0)
    return measured_n


def tuned_pi_percent(case: cases.Case, seconds: float) -> float:
    """The best of twenty. It is given the true direction, and the true wanted force 4 ms ahead."""
    model, max_drive = replace(case.damper, reference_position_mm=0.0), case.bench.coil.maximum
    motion, law, strength = case.motion, case.law, case.strength
    time_s = np.arange(round(seconds * cases.RATE_HZ) * _STEPS) * 0.002 / _STEPS
    stroke_mm = motion(time_s)
    velocity_mm_s = np.gradient(stroke_mm, time_s)
    wanted_n = np.roll(cases.wanted_force_n(law, stroke_mm, velocity_mm_s), -2 * _STEPS)
    noise_n = np.random.default_rng(0).normal(0, case.bench.force.noise, len(time_s))
    inputs = np.array([stroke_mm, velocity_mm_s, wanted_n, noise_n])
    steady = [
        Simulator(model, 500 * _STEPS).run(stroke_mm, velocity_mm_s, it) for it in (0, max_drive)
    ]
    limits_n, damper = strength * np.array(steady)[:, ::_STEPS], Simulator(model)
    scales = max_drive, strength, model.force_offset_n
    forces_n = (
        _pi_loop(
            (damper.kernel, damper.parameters, 0 * damper.state), inputs, scales, np.array(gains)
        )
        for gains in _PI_GAINS
    )
    return min(cases.error_percent(law, stroke_mm[::_STEPS], limits_n, it) for it in forces_n)


def _print_cases(title: str, chosen: dict[str, cases.Case], seconds: float = SECONDS) -> None:
    table = pd.DataFrame(
        {
            name: {
                "error": outcome.error_percent,
                "as reported": outcome.reported_percent,
                "PI, tuned for the case": tuned_pi_percent(chosen[name], seconds),
            }
            for name, outcome in cases.outcomes_of(chosen, seconds).items()
        }
    ).T
    table.loc["geometric mean"] = np.exp(np.log(table.to_numpy()).mean(axis=0))
    print(f"\n{title}: % of the reachable force\n{table.to_string(float_format='{:.1f}'.format)}")


def _print_spencer() -> None:
    _print_cases("Spencer's damper", cases.twelve_cases(spencer_1997(), BENCHES["spencer"]))


def _fitted() -> DamperModel:
    record = mrdamper.read_record(DATA / "clean" / "dyke-random.csv")
    return mrdamper.fit(record, "series-plus").model


def _print_fitted() -> None:
    model = cases.without_delay_or_warming(_fitted())
    _print_cases("Fitted to dyke-random", cases.twelve_cases(model, cases.fitted_bench(model)))


def _print_cycles() -> None:
    (frame_law,) = design_laws(load_structure(THREE_STOREY))
    laws: dict[str, Law | StreamedForce] = {
        "a dashpot": cases.LAWS["9 v"],
        "7 states": replace(frame_law, damping_n_s_mm=9, outputs=frame_law.outputs / 100),
        "streamed": StreamedForce(),
    }
    models = {"quick": cases.spencer_tracker_model(), "slow": cases.slow_tracker_model()}
    print("\nWith the physical RLS  mean cycles  worst cycles  latency (us)  lost")
    with LockstepHost(Rig(BENCHES["spencer"], cases.MOTIONS["noise"])) as host:
        host.start(settings=EstimatorSettings(regressor="physical"))
        for coil, (name, law) in product(models, laws.items()):
            first = on_pico.start_control(host, models[coil], law)
            if isinstance(law, StreamedForce):
                on_pico.stream_force(host, 400 * np.sin(np.arange(300) / 10))
            else:
                host.run(0.6)
            cycles, latency_s = host.period_cycles[first:], on_pico.latencies_s(host, first).max()
            print(
                f"{name:10}{coil:6}coil {cycles.mean():13,.0f}{cycles.max():14,}"
                f"{1e6 * latency_s:14.0f}{host.health.lost_samples:6}"
            )
            host.request(messages.COIL_OFF)


def _print_trips() -> None:
    print("\nUnder control, the coil is off after")
    for name in on_pico.TRIPS:
        rig = Rig(BENCHES["spencer"], cases.MOTIONS["sine"])
        with LockstepHost(rig) as host:
            print(f"{name:20}{1000 * on_pico.time_to_trip_s(host, rig, name):9.2f} ms", flush=True)


def _print_frame() -> None:
    print("\nThe frame's peaks      mm   m/s²")
    for name, (displacement_m, acceleration_m_s2) in on_pico.system_peaks().items():
        print(f"{name:18}{1000 * displacement_m:7.2f}{acceleration_m_s2:7.2f}")


PARTS: dict[str, Callable[[], None]] = {
    "spencer": _print_spencer,
    "cycles": _print_cycles,
    "fitted": _print_fitted,
    "harder": lambda: _print_cases("Harder cases", cases.harder_cases(_fitted()), 2 * SECONDS),
    "trips": _print_trips,
    "frame": _print_frame,
}


def main() -> None:
    for name in sys.argv[1:] or ("spencer", "cycles"):
        if name not in PARTS:
            sys.exit(f"There is no part {name!r}. Choose from: {', '.join(PARTS)}.")
        PARTS[name]()


if __name__ == "__main__":
    main()

"""The cases of force tracking, each scored against the simulated rig's truth."""

import functools
import tempfile
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

import mrdamper
from mrdamper.arrays import Floats
from mrdamper.board.force_control.commissioning import loop_delay_s
from mrdamper.board.force_control.controlled_run import control_force
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.recording import open_recording
from mrdamper.control.law import Law
from mrdamper.control.tracker_fit import fit_to_model
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.models.damper import DamperModel
from mrdamper.models.published import spencer_1997
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES, Bench, bench_of
from mrdamper_hil.rig import Rig
from mrdamper_hil.signals import Signal
from mrdamper_hil.virtual.board import VirtualBoard

RATE_HZ = 500.0
MOTIONS = {"sine": signals.sine(6, 2), "noise": signals.noise(3 * 3.75, 0.5, 4)}
LAWS = {
    "9 v": Law(damping_n_s_mm=9),
    "540 tanh(v/10)": Law(friction_n=540),
    "9 v - 54 x": Law(damping_n_s_mm=9, stiffness_n_mm=-54),
}
STRENGTHS = (1.0, 0.7)
UNSCORED_S = 2.0


@dataclass(frozen=True)
class Outcome:
    """`error_percent` is against the truth, and `reported_percent` the product's own estimate."""

    error_percent: float
    reported_percent: float


def without_delay_or_warming(model: DamperModel) -> DamperModel:
    parameters = {**model.parameters, "delay": 0.0, "warm_loss": 0.0}
    return replace(model, parameters=parameters, reference_position_mm=0.0)


def fitted_bench(model: DamperModel) -> Bench:
    """A fitted damper under the sensors of Spencer's."""
    twin = bench_of(without_delay_or_warming(model))
    coil = CoilCalibration("V", full_duty=3, maximum=2.4)
    return replace(BENCHES["spencer"], damper=twin.damper, coil=coil)


def passive_run(bench: Bench, motion: Signal, drive: float, samples: int) -> tuple[Floats, Floats]:
    """The stroke and the force at each sample's instant, with no noise."""
    rig = Rig(bench.noisier(0), motion, signals.constant(drive))
    rig.start(RATE_HZ)
    counts, scales = rig.read(samples, 0.0), rig.calibration
    assert scales
    return scales.displacement.to_units(counts[:, 0]), scales.force.to_units(counts[:, 1])


def wanted_force_n(law: Law, stroke_mm: Floats, velocity_mm_s: Floats) -> Floats:
    friction_n = law.friction_n * np.tanh(velocity_mm_s / law.friction_velocity_mm_s)
    return law.damping_n_s_mm * velocity_mm_s + law.stiffness_n_mm * stroke_mm + friction_n


def error_percent(law: Law, stroke_mm: Floats, limits_n: Floats, force_n: Floats) -> float:
    """Against the wanted force, clipped between the two rows of `limits_n`."""
    wanted_n = wanted_force_n(law, stroke_mm, np.gradient(stroke_mm) * RATE_HZ)
    scored = slice(round(UNSCORED_S * RATE_HZ), -1)
    reachable_n = np.clip(wanted_n, limits_n.min(axis=0), limits_n.max(axis=0))[scored]
    return float(100 * np.sqrt(np.mean((force_n[scored] - reachable_n) ** 2)) / reachable_n.std())


@dataclass(frozen=True)
class Case:
    """The damper has `strength` times its model's force. With `is_given`, there is no sweep."""

    damper: DamperModel
    bench: Bench
    motion: Signal
    law: Law
    strength: float = 1.0
    is_given: bool = False


def twelve_cases(damper: DamperModel, bench: Bench) -> dict[str, Case]:
    return {
        f"{motion}, {law}, {strength:.0%}": Case(
            damper, bench, MOTIONS[motion], LAWS[law], strength
        )
        for motion, law, strength in product(MOTIONS, LAWS, STRENGTHS)
    }


def harder_cases(fitted: DamperModel) -> dict[str, Case]:
    """Dashpots under fast motion, on a fitted damper and on two that are made from it."""

    def case(damper: DamperModel, motion: Signal, damping_n_s_mm: float) -> Case:
        return Case(damper, bench_of(damper), motion, Law(damping_n_s_mm=damping_n_s_mm))

    parameters, noise = fitted.parameters, signals.noise(3, 0.5, 8, 1)
    vehicle = replace(fitted, parameters={**parameters, "rebound_ratio": 2.5}, force_offset_n=-300)
    slow = replace(fitted, parameters={**parameters, "rise_time": 0.04, "fall_time": 0.08})
    return {
        "4 mm at 2 Hz": case(fitted, signals.sine(4, 2), 12),
        "noise to 8 Hz": case(fitted, noise, 12),
        "1 mm at 10 Hz": case(fitted, signals.sine(1, 10), 10),
        "0.25 mm at 12 Hz": case(fitted, signals.sine(0.25, 12), 25),
        "asymmetric": case(vehicle, noise, 12),
        "asymmetric, from its model": replace(case(vehicle, noise, 12), is_given=True),
        "slow coil": case(slow, signals.sine(1, 8), 10),
    }


def outcomes_of(cases: dict[str, Case], seconds: float) -> dict[str, Outcome]:
    """Through the firmware under MicroPython. Cases with the same bench and motion share the first
    one's sweep. The force that is scored is the measured one, noise and all."""
    outcomes: dict[str, Outcome] = {}
    swept: dict[tuple[int, int], TrackerModel | None] = {}
    for name, case in cases.items():
        rig, key = Rig(case.bench, case.motion), (id(case.bench), id(case.motion))
        rig.actuator.strength = case.strength
        with (
            tempfile.TemporaryDirectory() as folder,
            VirtualBoard(rig, fast=True) as virtual,
            mrdamper.connect(virtual.port, silence_s=60) as board,
        ):
            path, model = Path(folder) / "run.mrd", case.damper if case.is_given else swept.get(key)
            result = control_force(board, path, case.law, seconds, model=model)
            (run,) = unbroken_runs(open_recording(path).blocks())
        swept[key], last = result.model, slice(-round(seconds * RATE_HZ), None)
        off, on = (
            passive_run(case.bench, case.motion, drive, run.first + len(run))
            for drive in (0, case.bench.coil.maximum)
        )
        limits_n = case.strength * np.array([off[1][last], on[1][last]])
        error = error_percent(case.law, off[0][last], limits_n, run.force_n[last])
        outcomes[name] = Outcome(error, result.tracking.error_percent)
    return outcomes


@functools.cache
def spencer_tracker_model() -> TrackerModel:
    """From Spencer's published model, for a motion like the sine."""
    motion = Motion(centre_mm=0, stroke_mm=6, speed_mm_s=75, noise_mm=0.002)
    return fit_to_model(spencer_1997(), 2.25, motion, RATE_HZ, loop_delay_s(RATE_HZ))


def slow_tracker_model() -> TrackerModel:
    """Its coil is slow enough for the tracker to look further ahead, which costs the most."""
    model = spencer_tracker_model()
    return replace(model, shape=replace(model.shape, fall_time_s=0.02))

"""The twelve cases of force tracking, each scored against the simulated rig's truth."""

import functools
import math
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
from mrdamper.control.tracker_words import Motion, TrackerModel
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


def twelve_cases(bench: Bench, seconds: float = 6.0) -> dict[tuple[str, str, float], Outcome]:
    """Through the firmware under MicroPython. The damper is identified once for each motion, at its
    full strength. The force that is scored is the measured one, noise and all."""
    outcomes = {}
    for name, motion in MOTIONS.items():
        model, runs = None, {}
        for law_name, strength in product(LAWS, STRENGTHS):
            rig = Rig(bench, motion)
            rig.actuator.strength = strength
            with (
                tempfile.TemporaryDirectory() as folder,
                VirtualBoard(rig, fast=True) as virtual,
                mrdamper.connect(virtual.port, silence_s=60) as board,
            ):
                path = Path(folder) / "run.mrd"
                result = control_force(board, path, LAWS[law_name], seconds, model=model)
                (run,) = unbroken_runs(open_recording(path).blocks())
            model = result.model
            runs[law_name, strength] = (
                run.cut(len(run) - round(seconds * RATE_HZ), math.inf),
                result,
            )
        samples = max(run.first + len(run) for run, _ in runs.values())
        off, on = (passive_run(bench, motion, it, samples) for it in (0, bench.coil.maximum))
        for (law_name, strength), (run, result) in runs.items():
            span = slice(run.first, run.first + len(run))
            limits_n = strength * np.array([off[1][span], on[1][span]])
            error = error_percent(LAWS[law_name], off[0][span], limits_n, run.force_n)
            outcomes[name, law_name, strength] = Outcome(error, result.tracking.error_percent)
    return outcomes


@functools.cache
def spencer_tracker_model() -> TrackerModel:
    """From Spencer's published model, for a motion like the sine."""
    motion = Motion(centre_mm=0, stroke_mm=6, speed_mm_s=75, noise_mm=0.002)
    return fit_to_model(spencer_1997(), 2.25, motion, RATE_HZ, loop_delay_s(RATE_HZ))

"""Simulated records, and the ways in which a run goes wrong."""

from dataclasses import replace

import numpy as np

from mrdamper import Record
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper_hil import signals
from tests.hysteresis import hysteresis

RATE_HZ = 500
RANGE_MM, RANGE_N, RANGE_V = 20.0, 2500.0, 4.0
YIELD_N, DAMPING_N_S_MM, STIFFNESS_N_MM, GAS_N = 400.0, 2.0, 5.0, 60.0


def converters(bits=24, drive=False):
    ranges = (RANGE_MM, RANGE_N, RANGE_V)[: 2 + drive]
    return FrontEnd(RATE_HZ, *(Axis(it / 2 ** (bits - 1), 0, 2 ** (bits - 1)) for it in ranges))


def seconds(count):
    return np.arange(round(count * RATE_HZ)) / RATE_HZ


def bouc_wen(x_mm, yield_n=YIELD_N):
    """The force of a damper whose hysteresis saturates within about half a millimetre."""
    z, states = 0.0, []
    for travel in np.diff(x_mm, prepend=x_mm[0]).tolist():
        z = hysteresis(z, travel, 4.0, 2.0, 2.0)
        states.append(z)
    velocity = np.gradient(x_mm) * RATE_HZ
    return GAS_N + STIFFNESS_N_MM * x_mm + DAMPING_N_S_MM * velocity + yield_n * np.array(states)


def measured(x_mm, force_n, drive_v=None, seed=0):
    noise = np.random.default_rng(seed).standard_normal((2, len(x_mm)))
    return Record(
        rate_hz=RATE_HZ,
        displacement_mm=x_mm + 0.001 * noise[0],
        force_n=force_n + 3 * noise[1],
        drive=drive_v,
        drive_unit="V",
    )


def random_motion(duration_s, seed=0):
    return signals.noise(8, 1, 8, seed)(seconds(duration_s))


def ordinary_run(duration_s, seed=0):
    x_mm = random_motion(duration_s, seed)
    return measured(x_mm, bouc_wen(x_mm), seed=seed)


def disturbance(kind, duration_s):
    """Displacement and force during a disturbance that follows ordinary motion."""
    time_s, random = seconds(duration_s), np.random.default_rng(7)
    still, noise = np.ones(len(time_s)), random.standard_normal((2, len(time_s)))
    sine = np.sin(2 * np.pi * 4 * time_s)
    match kind:
        case "perfect standstill":
            return 2 * still, 150 * still
        case "noisy standstill":
            return 2 + 0.001 * noise[0], 150 + 3 * noise[1]
        case "fixed displacement, noisy force":
            return 2 * still, 150 + 30 * noise[1]
        case "noise-free sine":
            return 5 * sine, 600 * np.sin(2 * np.pi * 4 * time_s + 1.2)
        case "full-scale steps":
            levels = np.repeat(random.choice([-1.0, 1.0], (2, len(time_s) // 25 + 1)), 25, axis=1)
            return RANGE_MM * levels[0, : len(time_s)], RANGE_N * levels[1, : len(time_s)]
        case "clipped inputs":
            force = np.clip(4 * np.cos(2 * np.pi * 4 * time_s), -1, 1)
            return RANGE_MM * np.clip(2 * sine, -1, 1), RANGE_N * force
    raise ValueError(kind)


DISTURBANCES = (
    "perfect standstill",
    "noisy standstill",
    "fixed displacement, noisy force",
    "noise-free sine",
    "full-scale steps",
    "clipped inputs",
)


def interrupted(record, at, x_mm, force_n):
    return replace(
        record,
        displacement_mm=np.insert(record.displacement_mm, at, x_mm),
        force_n=np.insert(record.force_n, at, force_n),
    )


def digitised(record, bits, fill):
    """The record as converters give it when its peaks reach `fill` of their range."""
    half_span = 2 ** (bits - 1)
    channels = record.displacement_mm, record.force_n
    axes = [Axis(np.abs(it).max() / fill / half_span, 0, half_span) for it in channels]
    x_mm, force_n = (
        axis.to_units(np.rint(axis.to_counts(it))) for axis, it in zip(axes, channels, strict=True)
    )
    drive = None if record.drive is None else Axis.fitted_to(record.drive)
    return replace(record, displacement_mm=x_mm, force_n=force_n), FrontEnd(
        record.rate_hz, *axes, drive
    )

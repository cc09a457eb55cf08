"""A Dahl damper integrated here, apart from the package's own models, and ways to spoil its log."""

from dataclasses import replace

import numpy as np

from mrdamper import Record

YIELD_N, DAMPING, STIFFNESS, RHO = 500.0, 2.0, 3.0, 2.5


def wander(time_s):
    """Three sines, which reach nearly ±10 mm."""
    parts = ((5, 1.1, 0.3), (3, 0.47, 1.9), (2, 1.73, 4.0))
    return sum(mm * np.sin(2 * np.pi * hz * time_s + phase) for mm, hz, phase in parts)


def logged(
    seconds=12,
    rate_hz=100,
    motion=wander,
    yield_n=YIELD_N,
    damping=DAMPING,
    stiffness=STIFFNESS,
    rebound=1.0,
    noise_n=4.0,
    seed=0,
    **channels,
):
    """`yield_n` and `damping` may be given for each sample."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    finer = max(round(500 / rate_hz), 1)
    steps = np.diff(motion(np.arange(len(time_s) * finer) / (rate_hz * finer)))
    states = [0.0]
    for way, left in zip(np.sign(steps).tolist(), np.exp(-RHO * abs(steps)).tolist(), strict=True):
        states.append(way + (states[-1] - way) * left)
    x, w = motion(time_s), np.array(states[::finer])
    v = (motion(time_s + 1e-6) - motion(time_s - 1e-6)) / 2e-6
    force_n = sum(
        size * np.where(it > 0, rebound, 1) * it for size, it in ((yield_n, w), (damping, v))
    )
    force_n += stiffness * x + np.random.default_rng(seed).normal(0, noise_n, len(x))
    return Record(rate_hz=rate_hz, displacement_mm=x, force_n=force_n, **channels)


def driven(drive_a, **options):
    """60 N and 1500 N/A."""
    seconds = len(drive_a) / options.get("rate_hz", 100)
    sizes = {"yield_n": 60 + 1500 * drive_a, "damping": 0.5 + 3 * drive_a, "stiffness": 0.0}
    return logged(seconds, **sizes | options, drive=drive_a, drive_unit="A")


def random_steps(seed=0):
    return np.random.default_rng(seed).uniform(0, 1, 24).repeat(50)


def stuck(record, channel, start, share, reading=None, noise=0.0):
    """From the share `start` of the record on. With no `reading`, it keeps its last."""
    values = getattr(record, channel).copy()
    span = slice(round(start * len(record)), round((start + share) * len(record)))
    flicker = np.random.default_rng(1).normal(0, noise, len(values[span]))
    values[span] = (values[span.start] if reading is None else reading) + flicker
    return replace(record, **{channel: values})


def with_end_stops(record, low_mm, high_mm, rate_n_mm):
    x = record.displacement_mm
    return replace(record, force_n=record.force_n + rate_n_mm * (x - np.clip(x, low_mm, high_mm)))

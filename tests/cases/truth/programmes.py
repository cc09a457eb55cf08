"""The tests that a laboratory runs: a motion and a drive for each file, in the damper's units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.cases.truth.dampers import spread

STYLES = ("sines", "matrix", "triangles", "random", "chirps", "stepped", "switching", "no drive")
#: These repeat one stroke at one frequency. Half of the stepped tests wander instead.
ONE_MOTION = ("sines", "triangles", "stepped")
TURN = 2 * np.pi


class Run(NamedTuple):
    """`motion` and `drive` are functions of time, which may be below zero."""

    motion: Callable
    drive: Callable
    duration: float


def draw_programme(random, style):
    levels = np.linspace(0, 1, random.integers(2, 6))
    duration, from_rest = TURN * random.uniform(4, 10), random.random() < 0.5

    def run(motion, drive, duration=duration):
        def faded(t):
            return motion(t) * np.sin(np.clip(t / TURN, 0, 1) * np.pi / 2) ** 2

        held = drive if callable(drive) else lambda t: np.full(len(t), drive)
        return Run(faded if from_rest else motion, held, duration)

    if style == "sines":
        return [run(_sine(random, 1, 1), level) for level in levels]
    if style == "matrix":
        sizes = (1, 1), (spread(random, 0.2, 0.5), 2), (spread(random, 0.3, 1), 0.5)
        return [
            run(_sine(random, *size), level, TURN * 4 / size[1])
            for level in np.linspace(0, 1, min(len(levels), 3))
            for size in sizes
        ]
    if style == "triangles":
        return [run(_triangle(random), level) for level in levels]
    if style == "random":
        return [run(_wander(random), level, 1.5 * duration) for level in levels]
    if style == "chirps":
        return [run(_chirp(duration), level) for level in levels]
    if style == "stepped":
        motion = _sine(random, 1, 1) if random.random() < 0.5 else _wander(random)
        return [run(motion, _held(levels, duration / 2), len(levels) * duration / 2)]
    if style == "switching":
        drives = random.permutation(np.clip(np.linspace(-0.2, 1.2, 30), 0, 1))
        return [run(_wander(random), _held(drives, duration / 10), 3 * duration)]
    return [
        run(_wander(random) if random.random() < 0.7 else _sine(random, 1, 1), 1.0, 2 * duration)
    ]


def _sine(random, stroke, frequency):
    phase = random.uniform(0, TURN)
    return lambda t: stroke * np.sin(frequency * t + phase)


def _triangle(random):
    """An actuator rounds its corners."""
    sine, sharpness = _sine(random, 1, 1), random.uniform(0.95, 0.995)
    return lambda t: np.arcsin(sharpness * sine(t)) / np.arcsin(sharpness)


def _wander(random):
    count, top = random.integers(3, 9), spread(random, 1.5, 4)
    frequencies = np.geomspace(0.4, top, count) * random.uniform(0.9, 1.1, count)
    sines = [_sine(random, 1 / max(each, 0.8), each) for each in frequencies]
    peak = np.abs(sum(sine(np.linspace(0, 6 * TURN, 600)) for sine in sines)).max()
    return lambda t: sum(sine(t) for sine in sines) / peak


def _chirp(duration):
    def motion(t):
        frequency = 0.4 * 8 ** (t / duration)
        return np.sin(frequency * duration / np.log(8)) / np.hypot(0.9, frequency / 1.2)

    return motion


def _held(levels, each):
    return lambda t: levels[np.clip(t // each, 0, len(levels) - 1).astype(int)]

"""Runs a plant under control, sample by sample, with the board's delay and its sensors' noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError, RunError
from mrdamper.structures.dynamics.plant import History, Plant
from mrdamper.structures.simulation.followers import Follower
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.structures.system.law_table import LawTable


@dataclass(frozen=True, kw_only=True)
class LawInputs:
    """What a law of your own is given, for each damper at each sample.

    `stroke_mm` and `force_n` are what the board would measure, noise included. The rest is exact,
    for laws that assume other sensors. The arrays have a value for each of the structure's points.
    """

    time_s: float
    damper: str
    stroke_mm: float
    force_n: float
    velocity_mm_s: float
    displacement_m: Floats
    velocity_m_s: Floats
    acceleration_m_s2: Floats


class Drive(float):
    """Return this from a law of your own to set the drive itself, in the model's V or A."""


#: Returns the wanted force in N, positive where it resists extension, or a `Drive`.
LawFunction = Callable[[LawInputs], float]


def run_controlled(
    plant: Plant,
    dampers: Sequence[MountedDamper],
    followers: Sequence[Follower | None],
    board: LawTable,
    seed: int,
    function: LawFunction | None = None,
) -> tuple[History, Floats, Floats, dict[int, float]]:
    """The history from rest, and each damper's drive and wanted force at each sample, and trips.

    A damper with no follower is left at no drive, and wants NaN. So is one whose tracker has
    tripped, as on the board. A whole number of steps makes a sample.
    """
    substeps = round(1 / board.rate_hz / plant.step_s)
    samples = plant.steps // substeps + 1
    shares = _hold_shares(board.delay_s / plant.step_s, substeps)
    kept = shares.shape[1]
    drives = np.zeros((kept - 1 + samples, len(dampers)))
    wanted_n = np.full((samples, len(dampers)), np.nan)
    noise = np.random.default_rng(seed).standard_normal((samples, 2, len(dampers)))
    noise *= [[board.stroke_noise_m * MM_IN_M], [board.force_noise_n]]
    space = plant.space
    senses = np.array([space.stroke_mm, np.eye(space.stroke_mm.shape[1])[-len(dampers) :]])

    followers, tripped_s = list(followers), {}
    pieces = [plant.now.rows]
    for sample in range(samples):
        strokes_mm, forces_n = (senses @ pieces[-1][-1] + noise[sample]).tolist()
        for place, follower in enumerate(followers):
            asked = None
            if function:
                now = History(space, pieces[-1][-1:], plant.step_s)
                asked = _ask(
                    function,
                    LawInputs(
                        time_s=sample / board.rate_hz,
                        damper=dampers[place].name,
                        stroke_mm=strokes_mm[place],
                        force_n=forces_n[place],
                        velocity_mm_s=now.velocity_mm_s[0, place],
                        displacement_m=now.displacement_m[0],
                        velocity_m_s=now.velocity_m_s[0],
                        acceleration_m_s2=now.acceleration_m_s2[0],
                    ),
                )
            at = kept - 1 + sample, place
            if isinstance(asked, Drive):
                drives[at] = min(max(asked, 0.0), dampers[place].max_drive)
                if follower:
                    follower.watch(strokes_mm[place], drives[at])
            elif follower:
                try:
                    drives[at], wanted_n[sample, place] = follower.step(
                        strokes_mm[place], forces_n[place], asked
                    )
                except RunError:
                    followers[place], tripped_s[place] = None, sample / board.rate_hz
        if sample < samples - 1:
            pieces.append(plant.run(shares @ drives[sample : sample + kept]).rows)
    history = History(space, np.vstack(pieces), plant.step_s)
    return history, drives[kept - 1 :], wanted_n, tripped_s


def _hold_shares(delay_steps: float, substeps: int) -> Floats:
    """The mean drive through each step, as shares of the latest commands, the oldest first."""
    starts = delay_steps - substeps * np.arange(math.ceil(delay_steps / substeps), -1, -1)
    steps = np.arange(substeps)[:, None]
    overlaps = np.minimum(steps + 1, starts + substeps) - np.maximum(steps, starts)
    return np.asarray(np.maximum(overlaps, 0))


def _ask(function: LawFunction, now: LawInputs) -> float:
    answer = function(now)
    if not (isinstance(answer, int | float | np.floating | np.integer) and math.isfinite(answer)):
        raise InputError(
            f"The law returned {answer!r} at {now.time_s:g} s. "
            "Return the wanted force as one finite number, or a Drive."
        )
    return answer if isinstance(answer, Drive) else float(answer)

"""Runs systems under control, sample by sample, with the board's delay and its sensors' noise."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.models.vectorised import in_lanes
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.dynamics.integrator import compiled_advance
from mrdamper.structures.dynamics.plant import STEPS_AT_ONCE, Plants
from mrdamper.structures.simulation.loop_kernels import (
    IO_WORDS,
    TRACKING,
    Boards,
    Coils,
    run_closed_loop,
    step_boards,
)
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.law_table import LawTable
from mrdamper.toolchain.host_code import MachineCode
from mrdamper.toolchain.lowering import Module
from mrdamper.toolchain.vector_ir import LANES
from mrdamper.toolchain.word_lanes import WordLanesModule


class Controller(NamedTuple):
    """A board for each damper, as it is armed: its words, its scales and its least drive."""

    words: Int32s
    scales: Floats
    least_drives: Floats


class Controlled(NamedTuple):
    """A run, with each damper's drive and wanted force at each sample.

    A damper that no board tracks for wants NaN. `tripped_s` says when a tracker tripped, by the
    place of its damper.
    """

    history: History
    drive: Floats
    wanted_n: Floats
    tripped_s: dict[int, float]


class Loop:
    """What lies between some `plants` and whatever commands their drives.

    A whole number of steps makes a sample. The coils start settled at `first_drives`.
    """

    def __init__(self, plants: Plants, board: LawTable, seed: int, first_drives: Floats) -> None:
        self.plants, self._rate_hz = plants, board.rate_hz
        substeps, dampers = round(1 / board.rate_hz / plants.step_s), plants.system.dampers
        self.samples = plants.steps // substeps + 1
        shares = _hold_shares(board.delay_s / plants.step_s, substeps)
        delayed = shares.shape[1]
        commands = np.zeros((delayed - 1 + self.samples, dampers, LANES))
        commands[: delayed - 1] = plants.in_lanes(first_drives)
        self.coils = Coils(
            advance_address=compiled_advance().address,
            substeps=substeps,
            delayed=delayed,
            shares=shares,
            cuts=plants.power_cuts(1 / board.rate_hz),
            commands=commands,
            drives=in_lanes(np.zeros((LANES, substeps * dampers))),
        )
        self.commands, self.wanted_n = commands[delayed - 1 :], commands[delayed - 1 :] + np.nan
        self.trips = np.full((len(plants.variants), dampers), TRACKING, dtype=np.int64)
        self.noise = np.random.default_rng(seed).standard_normal((self.samples, 2, dampers))
        self.noise *= [[board.stroke_noise_m * MM_IN_M], [board.force_noise_n]]
        plants.start_tape(first_drives)

    def runs(self) -> Iterator[Controlled]:
        kept = (self.samples - 1) * self.coils.substeps // self.plants.tape.stride + 1
        for lane, whole in enumerate(self.plants.histories()):
            trips = enumerate(self.trips[lane].tolist())
            yield Controlled(
                History(whole.space, whole.rows[:kept], whole.step_s),
                self.commands[..., lane].copy(),
                self.wanted_n[..., lane].copy(),
                {place: sample / self._rate_hz for place, sample in trips if sample != TRACKING},
            )


def run_controlled(
    plants: Plants, controllers: Sequence[Controller], board: LawTable, seed: int
) -> Iterator[Controlled]:
    """A controller for each variant, all with the same scales."""
    loop = Loop(plants, board, seed, np.array([each.least_drives for each in controllers]))
    words = np.zeros((*controllers[0].words.shape, LANES), np.int32)
    words[..., : len(controllers)] = np.stack([each.words for each in controllers], axis=-1)
    boards = Boards(
        step_address=compiled_boards().address,
        words=words,
        io=np.zeros((IO_WORDS, LANES), np.int32),
        trips=loop.trips,
        scales=controllers[0].scales,
        noise=loop.noise,
        wanted_n=loop.wanted_n,
    )
    at_once = max(STEPS_AT_ONCE // loop.coils.substeps, 1)
    for first in range(0, loop.samples, at_once):
        stop = min(first + at_once, loop.samples)
        _compiled_loop()(plants.system, plants.tape, loop.coils, boards, first, stop)
    return loop.runs()


@functools.cache
def compiled_boards() -> MachineCode:
    return MachineCode(step_boards, WordLanesModule(), level=2)


@functools.cache
def _compiled_loop() -> MachineCode:
    return MachineCode(run_closed_loop, Module(), level=3)


def _hold_shares(delay_steps: float, substeps: int) -> Floats:
    """The mean drive through each step, as shares of the latest commands, the oldest first."""
    starts = delay_steps - substeps * np.arange(math.ceil(delay_steps / substeps), -1, -1)
    steps = np.arange(substeps)[:, None]
    overlaps = np.minimum(steps + 1, starts + substeps) - np.maximum(steps, starts)
    return np.asarray(np.maximum(overlaps, 0), dtype=np.float64)

"""A virtual rig in real time, and waiting on it however loaded the machine is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from mrdamper.board.device.connection import connect
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.estimators.settings import EstimatorSettings, RegressorName
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard

PATIENCE_S = 60.0

_Found = TypeVar("_Found")


@contextmanager
def virtual_run(
    rig: Rig | str = "paper",
    regressor: RegressorName = "paper",
    *,
    fast: bool = False,
    silence_s: float = PATIENCE_S,
    rate_hz: float | None = None,
) -> Iterator[tuple[VirtualBoard, LiveRun]]:
    """On a rig, or on the bench of that name. The run is not yet started."""
    settings = EstimatorSettings(regressor=regressor)
    with (
        VirtualBoard(Rig(BENCHES[rig]) if isinstance(rig, str) else rig, fast=fast) as machine,
        connect(machine.port, rate_hz=rate_hz, settings=settings, silence_s=silence_s) as board,
        LiveRun(board) as run,
    ):
        yield machine, run


def until(look: Callable[[], _Found]) -> _Found:
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline_s, "It never happened."
        time.sleep(0.05)
    return found


def time_s(run: LiveRun) -> float:
    return run.view.status().next_sample / run.board.rate_hz


def run_on(run: LiveRun, seconds: float) -> None:
    """Wait by the board's clock."""
    end_s = time_s(run) + seconds
    until(lambda: time_s(run) >= end_s)

"""Samples from a timer's interrupt, so that a board's timing can be tested with nothing wired."""

from __future__ import annotations

from mrdamper_board.feed import FedSensor
from mrdamper_board.hardware import Board
from mrdamper_board.ring import NEXT_INDEX, store
from mrdamper_core.native import Volatile, inline, kernel

CLOCK_MASK = 0x7FFFFF
PERIOD = 64  # samples of the triangle wave; a power of two
COUNTS_PER_STEP = 100_000
FORCE_LEAD = 11  # samples


@inline
def _triangle(index: int) -> int:
    phase = index & (PERIOD - 1)
    if phase > PERIOD // 2:
        phase = PERIOD - phase
    return (phase - PERIOD // 4) * COUNTS_PER_STEP


@kernel
def push_tick(ring: Volatile, now_us: int) -> None:
    displacement = _triangle(ring[NEXT_INDEX])
    force = _triangle(ring[NEXT_INDEX] + FORCE_LEAD)
    store(ring, displacement, force, now_us & CLOCK_MASK, 0)


class TimerSensor(FedSensor):
    """Displacement and force move, to keep the estimators at work. The drive is the clock in µs."""

    name = "timer"

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self.timeout_ms = board.sensor.timeout_ms

    def start(self, ring: Volatile) -> None:
        ticks_us = self._board.ticks_us

        def on_tick(_: object) -> None:
            push_tick(ring, ticks_us())

        self._board.start_ticker(round(self._board.sensor.rate_hz), on_tick)

    def stop(self) -> None:
        self._board.stop_ticker()

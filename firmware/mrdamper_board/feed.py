"""Samples that the host sends down the link, so that a bare board can be tested."""

from __future__ import annotations

from mrdamper_board.hardware import Sensor
from mrdamper_board.ring import store
from mrdamper_core.native import Volatile, Words, kernel

ROW_WORDS = 3
FULL_SCALE = (-0x800000, 0x7FFFFF, 1.0)


class FedSensor(Sensor):
    """Keeps no time: a sample is taken as soon as it comes."""

    name = "link"
    timeout_ms = 0

    def __init__(self) -> None:
        self.channels = {"displacement": FULL_SCALE, "force": FULL_SCALE, "drive": FULL_SCALE}

    def start(self, ring: Volatile) -> None:
        pass

    def stop(self) -> None:
        pass


@kernel
def push_rows(ring: Volatile, words: Words, first: int, rows: int) -> None:
    for row in range(rows):
        at = first + row * ROW_WORDS
        store(ring, words[at], words[at + 1], words[at + 2], 0)

"""The trigger input: each edge marks the first sample that was measured at or after it.

A reading is already old when it arrives. So an edge that comes just before one may belong to a
later one, and a step in the force at the same instant would show in that same sample.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.ring import TRIGGER_FLAGS, TRIGGER_SAMPLES
from mrdamper_board.sensors.conversions import (
    AGE_US,
    CONVERSIONS,
    CONVERSIONS_PER_SAMPLE,
    PERIOD_US,
    lateness_us,
)
from mrdamper_core.messages import TRIGGER_EDGE, TRIGGER_HIGH
from mrdamper_core.native import Volatile, Words, kernel

if TYPE_CHECKING:
    from machine import Pin

    from mrdamper_board.boards.wired import WiredBoard

LATENCY_US = 10  # how much later than its edge the handler's time is, emulated


@kernel
def note_edge(ring: Volatile, driver: Words, is_high: int, now_us: int) -> None:
    # The next sample's instant is the middle of its conversions. Here it is from the next of them.
    half_periods = driver[CONVERSIONS_PER_SAMPLE] - 1 - 2 * driver[CONVERSIONS]
    instant_us = ((half_periods * driver[PERIOD_US]) >> 1) - driver[AGE_US]
    edge_us = lateness_us(driver, now_us) - LATENCY_US
    period_us = driver[CONVERSIONS_PER_SAMPLE] * driver[PERIOD_US]
    samples_before = (edge_us - instant_us + period_us - 1) // period_us
    first = max(0, min(samples_before, TRIGGER_SAMPLES - 1))
    for sample in range(first, TRIGGER_SAMPLES):
        ring[TRIGGER_FLAGS + sample] = is_high * TRIGGER_HIGH
    ring[TRIGGER_FLAGS + first] |= TRIGGER_EDGE


class Trigger:
    def __init__(self, board: WiredBoard, pin: Pin) -> None:
        self._board = board
        self._pin = pin

    def start(self, ring: Volatile, driver: Words) -> None:
        ticks_us = self._board.ticks_us

        def on_edge(pin: Pin) -> None:
            note_edge(ring, driver, pin(), ticks_us())

        for sample in range(TRIGGER_SAMPLES):
            ring[TRIGGER_FLAGS + sample] = self._pin() * TRIGGER_HIGH
        self._pin.irq(on_edge, self._pin.IRQ_RISING | self._pin.IRQ_FALLING, hard=True)

    def stop(self) -> None:
        self._pin.irq(None)

"""The trigger input: each edge marks the first sample that was measured at or after it.

A reading is already old when it arrives. So an edge that comes just before one may belong to the
next, and a step in the force at the same instant would show in that same sample.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from machine import Pin

from mrdamper_board.ring import LATER_TRIGGER_FLAGS, TRIGGER_FLAGS
from mrdamper_board.sensors.conversions import (
    AGE_US,
    CONVERSIONS,
    CONVERSIONS_PER_SAMPLE,
    PERIOD_US,
    lateness_us,
)
from mrdamper_core.messages import TRIGGER_EDGE, TRIGGER_HIGH
from mrdamper_core.native import Words, kernel

if TYPE_CHECKING:
    from mrdamper_board.boards.wired import WiredBoard


@kernel
def note_edge(ring: Words, driver: Words, is_high: int, now_us: int) -> None:
    # The next sample's instant is the middle of its conversions. Here it is from the next of them.
    half_periods = driver[CONVERSIONS_PER_SAMPLE] - 1 - 2 * driver[CONVERSIONS]
    instant_us = ((half_periods * driver[PERIOD_US]) >> 1) - driver[AGE_US]
    level = is_high * TRIGGER_HIGH
    if lateness_us(driver, now_us) <= instant_us:
        ring[TRIGGER_FLAGS] = TRIGGER_EDGE | level
        ring[LATER_TRIGGER_FLAGS] = level
    else:
        ring[LATER_TRIGGER_FLAGS] = TRIGGER_EDGE | level


class Trigger:
    def __init__(self, board: WiredBoard, pin: Pin) -> None:
        self._board = board
        self._pin = pin

    def start(self, ring: Words, driver: Words) -> None:
        ticks_us = self._board.ticks_us

        def on_edge(pin: Pin) -> None:
            note_edge(ring, driver, pin(), ticks_us())

        ring[TRIGGER_FLAGS] = ring[LATER_TRIGGER_FLAGS] = self._pin() * TRIGGER_HIGH
        self._pin.irq(on_edge, Pin.IRQ_RISING | Pin.IRQ_FALLING, hard=True)

    def stop(self) -> None:
        self._pin.irq(None)

"""The coil's drive: its duty, ramps, maximum and trips.

A trip is latched until the host clears it, so that a program that missed it cannot drive again.
The sensor's interrupt may trip the coil between any two lines here.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable

from mrdamper_board.hardware import Board
from mrdamper_board.ring import (
    DUTY,
    DUTY_SET_US,
    HIGH_FORCE,
    IS_LIVE,
    LOW_FORCE,
    TRIP,
    TRIP_IS_NEW,
)
from mrdamper_core import messages
from mrdamper_core.native import Words, inline, kernel

# The coil's words. A ramp has whole steps and a carried remainder: duty × samples would overflow.
RAMP_LEFT = 0
RAMP_SAMPLES = 1
RAMP_STEP = 2
RAMP_REMAINDER = 3
RAMP_CARRY = 4
WATCHDOG_IS_ARMED = 5
MAX_DUTY = 6
CONTROLLED = 7  # 1 while the controller sets the duty
COIL_WORDS = 8

NOT_YET = -1  # in place of a refusal: this sample has no time left, so call again


@inline
def apply_duty(
    coil: Words,
    ring: Words,
    duty: int,
    set_duty: Callable[[int], None],
    ticks_us: Callable[[], int],
) -> None:
    """The one way to the pin. Whatever `duty` is, the pin stays within the maximum and any trip."""
    if duty > coil[MAX_DUTY]:
        duty = coil[MAX_DUTY]
    if duty < 0 or ring[TRIP]:
        duty = 0
    set_duty(duty)
    ring[DUTY_SET_US] = int(ticks_us())
    ring[DUTY] = duty
    if duty and ring[TRIP]:  # the interrupt came meanwhile, and we have undone its work
        set_duty(0)
        ring[DUTY] = 0


@inline
def advance_ramp(
    coil: Words, ring: Words, set_duty: Callable[[int], None], ticks_us: Callable[[], int]
) -> None:
    coil[RAMP_LEFT] -= 1
    coil[RAMP_CARRY] += coil[RAMP_REMAINDER]
    change = coil[RAMP_STEP]
    if coil[RAMP_CARRY] >= coil[RAMP_SAMPLES]:
        coil[RAMP_CARRY] -= coil[RAMP_SAMPLES]
        change += 1
    apply_duty(coil, ring, ring[DUTY] + change, set_duty, ticks_us)
    if not coil[RAMP_LEFT] | ring[DUTY]:
        ring[IS_LIVE] = 0


@kernel
def hold_duty(
    coil: Words,
    ring: Words,
    duty: int,
    set_duty: Callable[[int], None],
    ticks_us: Callable[[], int],
) -> None:
    """End any ramp or control. The coil is live before the pin goes on, and until it is off."""
    coil[RAMP_LEFT] = coil[CONTROLLED] = 0
    if duty:
        ring[IS_LIVE] = 1
    apply_duty(coil, ring, duty, set_duty, ticks_us)
    if not duty:
        ring[IS_LIVE] = 0


def cut_coil(board: Board, ring: Words) -> None:
    """For an interrupt that has latched a trip."""
    board.set_duty(0)
    if ring[DUTY]:
        ring[DUTY_SET_US] = board.ticks_us()
        ring[DUTY] = 0


class Coil:
    """The duty and the trip live in the ring, where the sensor's interrupt can reach them."""

    def __init__(self, board: Board, ring: Words) -> None:
        self._board = board
        self._ring = ring
        # Looked up now, since finding a name among a board's base classes costs 2,000 cycles.
        self._has_coil = board.has_coil
        self._set_duty = board.set_duty
        self._ticks_us = board.ticks_us
        self._unlock_heap = board.unlock_heap
        self._arm_watchdog = board.arm_watchdog
        self._lock_heap = board.lock_heap
        self.words = array("i", bytearray(4 * COIL_WORDS))

    def drive(self, duty: int, ramp_samples: int) -> int:
        """Go to `duty` in a straight line. 0 also ends control. Returns a refusal or `ACCEPTED`."""
        words = self.words
        ring = self._ring
        if duty and (refusal := self._prepare(duty)):
            return refusal
        change = duty - ring[DUTY]
        if ramp_samples > 0 and change:
            words[RAMP_STEP] = change // ramp_samples
            words[RAMP_REMAINDER] = change % ramp_samples
            words[RAMP_CARRY] = words[CONTROLLED] = 0
            words[RAMP_LEFT] = words[RAMP_SAMPLES] = ramp_samples
            ring[IS_LIVE] = 1
        else:
            hold_duty(words, ring, duty, self._set_duty, self._ticks_us)
        return messages.ACCEPTED

    def arm_control(self) -> int:
        """Hand the coil, off, to the controller. Every trip holds from now on, at any duty."""
        if refusal := self._prepare(1):
            return refusal
        self.turn_off()
        self.words[CONTROLLED] = self._ring[IS_LIVE] = 1
        return messages.ACCEPTED

    def limit_duty(self, max_duty: int) -> None:
        """The coil goes off if it is above a lowered maximum, or may be on its way there."""
        words = self.words
        is_moving = words[RAMP_LEFT] or words[CONTROLLED]
        if max_duty < words[MAX_DUTY] and (is_moving or self._ring[DUTY] > max_duty):
            self.turn_off()
        words[MAX_DUTY] = max_duty

    def limit_force(self, low_counts: int, high_counts: int) -> None:
        self._ring[LOW_FORCE] = low_counts
        self._ring[HIGH_FORCE] = high_counts

    def turn_off(self) -> None:
        hold_duty(self.words, self._ring, 0, self._set_duty, self._ticks_us)

    def complete_trip(self) -> None:
        """End whatever was driving the coil when the trip was latched."""
        self.turn_off()
        self._ring[TRIP_IS_NEW] = 0

    def clear_trip(self) -> None:
        """A trip that the loop has yet to see cannot be the one that the host means."""
        if self._ring[TRIP] and not self._ring[TRIP_IS_NEW]:
            self._ring[TRIP] = messages.NO_TRIP

    def stop_watchdog(self) -> None:
        if self.words[WATCHDOG_IS_ARMED]:
            self._board.stop_watchdog()

    def _prepare(self, duty: int) -> int:
        """Why the coil cannot have this duty, or `ACCEPTED`."""
        words = self.words
        if not self._has_coil:
            return messages.NO_COIL
        if self._ring[TRIP]:
            return messages.TRIPPED
        if words[CONTROLLED]:
            return messages.NOT_WHILE_CONTROLLING
        if duty < 0 or duty > words[MAX_DUTY]:
            return messages.ABOVE_MAXIMUM
        if not words[WATCHDOG_IS_ARMED]:
            # Only once the coil is driven: some boards cannot stop a watchdog to give the REPL.
            words[WATCHDOG_IS_ARMED] = 1
            self._unlock_heap()
            try:
                self._arm_watchdog()
            finally:
                self._lock_heap()
            return NOT_YET
        return messages.ACCEPTED

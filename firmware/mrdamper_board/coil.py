"""The coil's drive: its duty, ramps, maximum and trips.

A trip is latched until the host clears it, so that a program that missed it cannot drive again.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board.ring import DUTY
from mrdamper_core import messages
from mrdamper_core.native import Words, inline

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board

# The coil's words. A ramp has whole steps and a carried remainder: duty × samples would overflow.
RAMP_LEFT = 0
RAMP_SAMPLES = 1
RAMP_STEP = 2
RAMP_REMAINDER = 3
RAMP_CARRY = 4
WATCHDOG_IS_ARMED = 5
TRIP = 6
TRIP_INDEX = 7
COIL_WORDS = 8

NOT_YET = -1  # in place of a refusal: this sample has no time left, so call again


@inline
def advance_ramp(coil: Words, ring: Words) -> None:
    """The caller gives the pin the new duty."""
    coil[RAMP_LEFT] -= 1
    coil[RAMP_CARRY] += coil[RAMP_REMAINDER]
    change = coil[RAMP_STEP]
    if coil[RAMP_CARRY] >= coil[RAMP_SAMPLES]:
        coil[RAMP_CARRY] -= coil[RAMP_SAMPLES]
        change += 1
    ring[DUTY] += change


class Coil:
    """The duty lives in the ring, where the sensor's interrupt copies it into each sample."""

    def __init__(self, board: Board, ring: Words) -> None:
        self._board = board
        self._ring = ring
        self._max_duty = 0
        # Looked up now, since finding a name among a board's base classes costs 2,000 cycles.
        self._has_coil = board.has_coil
        self._set_duty = board.set_duty
        self._unlock_heap = board.unlock_heap
        self._arm = board.arm_watchdog
        self._lock_heap = board.lock_heap
        self.words = array("i", bytearray(4 * COIL_WORDS))

    def drive(self, duty: int, ramp_samples: int) -> int:
        """Go to `duty` in a straight line. Returns a refusal, or `ACCEPTED`."""
        words = self.words
        if duty and not self._has_coil:
            return messages.NO_COIL
        if duty and words[TRIP]:
            return messages.TRIPPED
        if duty < 0 or duty > self._max_duty:
            return messages.ABOVE_MAXIMUM
        if duty and not words[WATCHDOG_IS_ARMED]:
            self._arm_watchdog()
            return NOT_YET
        if ramp_samples > 0:
            change = duty - self._ring[DUTY]
            words[RAMP_STEP] = change // ramp_samples
            words[RAMP_REMAINDER] = change % ramp_samples
            words[RAMP_CARRY] = 0
            words[RAMP_LEFT] = words[RAMP_SAMPLES] = ramp_samples
        else:
            self._hold(duty)
        return messages.ACCEPTED

    def limit(self, max_duty: int) -> None:
        """The coil goes off if it is above a lowered maximum, or may be on its way there."""
        if max_duty < self._max_duty and (self.words[RAMP_LEFT] or self._ring[DUTY] > max_duty):
            self.turn_off()
        self._max_duty = max_duty

    def turn_off(self) -> None:
        self._hold(0)

    def trip(self, cause: int, index: int) -> bool:
        """Turn the coil off and keep it off. Returns False, and does nothing, if it was off."""
        if not (self._ring[DUTY] or self.words[RAMP_LEFT]):
            return False
        self.turn_off()
        self.words[TRIP] = cause
        self.words[TRIP_INDEX] = index
        return True

    def clear_trip(self) -> None:
        self.words[TRIP] = messages.NO_TRIP

    def stop_watchdog(self) -> None:
        if self.words[WATCHDOG_IS_ARMED]:
            self._board.stop_watchdog()

    def _hold(self, duty: int) -> None:
        self._set_duty(duty)
        self._ring[DUTY] = duty
        self.words[RAMP_LEFT] = 0

    def _arm_watchdog(self) -> None:
        """Only once the coil is driven: some boards cannot stop a watchdog to give the REPL."""
        self.words[WATCHDOG_IS_ARMED] = 1
        self._unlock_heap()
        try:
            self._arm()
        finally:
            self._lock_heap()

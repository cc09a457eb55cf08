"""The coil's drive, and the board's authority to turn it off.

A trip holds until the host clears it, so that a program which has not noticed cannot drive again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.ring import DUTY
from mrdamper_core import messages

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board
    from mrdamper_core.native import Words


class Coil:
    def __init__(self, board: Board, ring: Words) -> None:
        self._board = board
        self._ring = ring
        self.max_duty = 0
        self.duty = 0
        self.trip_cause = messages.NO_TRIP
        self.trip_index = 0
        self.watchdog_is_armed = False
        self.ramp_left = 0
        self._ramp_samples = self._ramp_step = self._ramp_remainder = self._ramp_carry = 0

    def drive(self, duty: int, ramp_samples: int) -> int:
        """Go to `duty` in a straight line. Returns a refusal, or `ACCEPTED`."""
        if duty and not self._board.has_coil:
            return messages.NO_COIL
        if duty and self.trip_cause:
            return messages.TRIPPED
        if duty < 0 or duty > self.max_duty:
            return messages.ABOVE_MAXIMUM
        if duty and not self.watchdog_is_armed:
            self._arm_watchdog()
        self.ramp_left = 0
        if ramp_samples > 0:
            # Whole steps and a carried remainder, since duty × samples would not be a small int.
            self._ramp_step = (duty - self.duty) // ramp_samples
            self._ramp_remainder = (duty - self.duty) % ramp_samples
            self._ramp_carry = 0
            self.ramp_left = self._ramp_samples = ramp_samples
        else:
            self._set(duty)
        return messages.ACCEPTED

    def advance_ramp(self) -> None:
        duty = self.duty + self._ramp_step
        carry = self._ramp_carry + self._ramp_remainder
        if carry >= self._ramp_samples:
            carry -= self._ramp_samples
            duty += 1
        self._ramp_carry = carry
        self.ramp_left -= 1
        self._set(duty)

    def turn_off(self) -> None:
        self.ramp_left = 0
        self._set(0)

    def trip(self, cause: int, index: int) -> bool:
        """Turn the coil off and keep it off. Returns False, and does nothing, if it was off."""
        if not (self.duty or self.ramp_left):
            return False
        self.turn_off()
        self.trip_cause = cause
        self.trip_index = index
        return True

    def _set(self, duty: int) -> None:
        self._board.set_duty(duty)
        self.duty = self._ring[DUTY] = duty

    def _arm_watchdog(self) -> None:
        """Only once the coil is driven: some boards cannot stop a watchdog to give the REPL."""
        self._board.leave_real_time()
        try:
            self._board.arm_watchdog()
            self.watchdog_is_armed = True
        finally:
            self._board.enter_real_time()

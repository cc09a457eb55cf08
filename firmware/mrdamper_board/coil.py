"""The coil's drive: its duty, ramps, maximum and trips, and the trip output that shows them.

Every stop and trip begins a new epoch, and a command that was decided in an earlier one is refused,
however late it comes. A trip is also latched until the host clears it.

The trip output is high only while the board's own sensor gives good samples, no trip is latched,
and the watchdog is armed.

The sensor's interrupt may trip the coil between any two lines here.
"""

from __future__ import annotations

from collections.abc import Callable

from mrdamper_board.hardware import Board
from mrdamper_board.ring import (
    BEYOND_24_BITS,
    DUTY,
    DUTY_SET_US,
    EPOCH,
    HIGH_FORCE,
    HIGH_FORCE_TRIP,
    IS_GUARDING,
    IS_LIVE,
    LOW_FORCE,
    LOW_FORCE_TRIP,
    TRIP,
    TRIP_IS_NEW,
)
from mrdamper_core import messages
from mrdamper_core.messages import FORCE_LIMIT, SENSOR_CLIPPED
from mrdamper_core.native import Volatile, Words, inline, viper
from mrdamper_core.words import zeros

# The coil's words. A ramp has whole steps and a carried remainder: duty × samples would overflow.
RAMP_LEFT = 0
RAMP_SAMPLES = 1
RAMP_STEP = 2
RAMP_REMAINDER = 3
RAMP_CARRY = 4
WATCHDOG_IS_ARMED = 5
MAX_DUTY = 6
CONTROLLED = 7  # 1 while the controller sets the duty
CHECKS_UNTIL_WELL = 8  # those with good samples, before the trip output rises; or 0
IS_RESERVED = 9  # 1 while a controller is deployed, so that no host may drive it
COIL_WORDS = 10

GOOD_CHECKS = 2  # the first may count samples from before a trip was cleared

NOT_YET = -1  # in place of a refusal: this sample has no time left, so call again


@inline
def apply_duty(
    coil: Words,
    ring: Volatile,
    duty: int,
    set_duty: Callable[[int], None],
    ticks_us: Callable[[], int],
) -> None:
    """The one way to the pin. Whatever `duty` is, the pin stays within the maximum and any trip."""
    duty = min(duty, coil[MAX_DUTY])
    if duty < 0 or ring[TRIP] or not ring[IS_LIVE]:
        duty = 0
    set_duty(duty)
    ring[DUTY_SET_US] = int(ticks_us())
    ring[DUTY] = duty
    if duty and not ring[IS_LIVE]:  # an interrupt came meanwhile, and we have undone its work
        set_duty(0)
        ring[DUTY] = 0


@inline
def advance_ramp(
    coil: Words, ring: Volatile, set_duty: Callable[[int], None], ticks_us: Callable[[], int]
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


@viper
def hold_duty(
    coil: Words,
    ring: Volatile,
    duty: int,
    set_duty: Callable[[int], None],
    ticks_us: Callable[[], int],
) -> None:
    coil[RAMP_LEFT] = 0
    apply_duty(coil, ring, duty, set_duty, ticks_us)


@viper
def end_epoch(
    coil: Words, ring: Volatile, set_duty: Callable[[int], None], ticks_us: Callable[[], int]
) -> None:
    """Every stop and trip comes through here."""
    coil[RAMP_LEFT] = coil[CONTROLLED] = 0
    set_duty(0)
    if ring[DUTY]:
        ring[DUTY_SET_US] = int(ticks_us())
        ring[DUTY] = 0
    ring[IS_LIVE] = 0  # after the pin is off
    ring[EPOCH] = (ring[EPOCH] + 1) & messages.EPOCH_MASK


def cut_coil(board: Board, ring: Volatile) -> None:
    """For an interrupt that has latched a trip, or seen the enable input open."""
    board.set_duty(0)
    if ring[DUTY]:
        ring[DUTY_SET_US] = board.ticks_us()
        ring[DUTY] = 0
    if ring[TRIP]:
        board.set_trip_output(0)


class Coil:
    """The duty and the trip live in the ring, where the sensor's interrupt can reach them."""

    def __init__(self, board: Board, ring: Volatile) -> None:
        self._board = board
        self._ring = ring
        # Looked up now, since finding a name among a board's base classes costs 2,000 cycles.
        self._has_coil = board.has_coil
        self._set_duty = board.set_duty
        self._ticks_us = board.ticks_us
        self._unlock_heap = board.unlock_heap
        self._arm_watchdog = board.arm_watchdog
        self._lock_heap = board.lock_heap
        self._set_trip_output = board.set_trip_output
        self._is_force_watched = False
        self.words = zeros(COIL_WORDS)

    def reserve(self, is_reserved: bool) -> None:
        self.words[IS_RESERVED] = is_reserved

    def begin_watching(self) -> None:
        """The board's own sensor is about to start. No other can tell the force."""
        self._is_force_watched = True
        if self.words[IS_RESERVED]:
            self._board.note_deployed_watchdog()
        if self._board.has_trip_output or self.words[IS_RESERVED]:
            self._start_watchdog()
            self._ring[IS_GUARDING] = 1
            self.words[CHECKS_UNTIL_WELL] = GOOD_CHECKS

    def end_watching(self) -> None:
        self.turn_off()
        self._set_trip_output(0)
        self._is_force_watched = False
        self._ring[IS_GUARDING] = self.words[CHECKS_UNTIL_WELL] = 0

    def note_good_samples(self) -> None:
        """At each check, while CHECKS_UNTIL_WELL is above 0."""
        self.words[CHECKS_UNTIL_WELL] -= 1
        if not self.words[CHECKS_UNTIL_WELL] | self._ring[TRIP]:
            self._set_trip_output(1)
            if self._ring[TRIP]:  # the interrupt came meanwhile, and we have undone its work
                self._set_trip_output(0)

    def drive(self, duty: int, ramp_samples: int, epoch: int) -> int:
        """Go to `duty` in a straight line. Returns a refusal or `ACCEPTED`.

        Every trip holds from now on, at a duty of 0 too, until a stop or a ramp that ends at 0.
        """
        words = self.words
        ring = self._ring
        if refusal := self.refusal(duty, epoch):
            return refusal
        if not words[WATCHDOG_IS_ARMED]:
            self._unlock_heap()
            try:
                self._start_watchdog()
            finally:
                self._lock_heap()
            return NOT_YET
        ring[IS_LIVE] = 1  # before the pin goes on
        if ramp_samples > 0:
            change = duty - ring[DUTY]
            words[RAMP_STEP] = change // ramp_samples
            words[RAMP_REMAINDER] = change % ramp_samples
            words[RAMP_CARRY] = 0
            words[RAMP_LEFT] = words[RAMP_SAMPLES] = ramp_samples
        else:
            hold_duty(words, ring, duty, self._set_duty, self._ticks_us)
        return messages.ACCEPTED

    def arm_control(self, epoch: int) -> int:
        """Hand the coil, at a duty of 0, to the controller."""
        if refusal := self.drive(0, 0, epoch):
            return refusal
        self.words[CONTROLLED] = 1
        return messages.ACCEPTED

    def arm_deployed_control(self) -> bool:
        """Unless the force is not watched, or the board has tripped."""
        if not self._is_force_watched or self._ring[TRIP]:
            return False
        self._ring[IS_LIVE] = self.words[CONTROLLED] = 1
        return True

    def rest(self) -> None:
        """No drive until the controller's next sample."""
        hold_duty(self.words, self._ring, 0, self._set_duty, self._ticks_us)

    def rehearse_control(self) -> int:
        """For samples that the host feeds. The coil is not live, so no duty reaches its pin."""
        self.words[CONTROLLED] = 1
        return messages.ACCEPTED

    def limit_duty(self, max_duty: int) -> None:
        """The coil goes off if it is above a lowered maximum, or may be on its way there."""
        words = self.words
        is_moving = words[RAMP_LEFT] or words[CONTROLLED]
        if max_duty < words[MAX_DUTY] and (is_moving or self._ring[DUTY] > max_duty):
            self.turn_off()
        words[MAX_DUTY] = max_duty

    def limit_force(self, low_counts: int, high_counts: int) -> None:
        """A clipped force may be of any size, so no limit lies beyond the sensor's range."""
        ring = self._ring
        lowest, highest, _ = self._board.sensor.channels["force"]
        ring[LOW_FORCE] = max(low_counts, lowest)
        ring[HIGH_FORCE] = min(high_counts, highest)
        ring[LOW_FORCE_TRIP] = FORCE_LIMIT if low_counts > lowest else SENSOR_CLIPPED
        ring[HIGH_FORCE_TRIP] = FORCE_LIMIT if high_counts < highest else SENSOR_CLIPPED

    def ignore_force(self) -> None:
        """With no load cell, its input may read anything."""
        self._ring[LOW_FORCE] = -BEYOND_24_BITS
        self._ring[HIGH_FORCE] = BEYOND_24_BITS

    def turn_off(self) -> None:
        end_epoch(self.words, self._ring, self._set_duty, self._ticks_us)

    def complete_trip(self) -> None:
        """End whatever was driving the coil when the trip was latched."""
        end_epoch(self.words, self._ring, self._set_duty, self._ticks_us)
        self._ring[TRIP_IS_NEW] = 0
        if self._ring[TRIP]:
            self._set_trip_output(0)

    def clear_trip(self) -> None:
        """A trip that the loop has yet to see cannot be the one that the host means."""
        if self._ring[TRIP] and not self._ring[TRIP_IS_NEW]:
            self._ring[TRIP] = messages.NO_TRIP
            self.words[CHECKS_UNTIL_WELL] = GOOD_CHECKS * self._ring[IS_GUARDING]

    def stop_watchdog(self) -> None:
        if self.words[WATCHDOG_IS_ARMED]:
            self._board.stop_watchdog()

    def refusal(self, duty: int, epoch: int) -> int:
        """Why the coil cannot have this duty, or `ACCEPTED`."""
        words = self.words
        if not self._has_coil:
            return messages.NO_COIL
        if words[IS_RESERVED]:
            return messages.DEPLOYED
        if epoch != self._ring[EPOCH]:
            return messages.STALE
        if self._ring[TRIP]:
            return messages.TRIPPED
        if not self._is_force_watched:
            return messages.NOT_SAMPLING
        if words[CONTROLLED]:
            return messages.NOT_WHILE_CONTROLLING
        if duty < 0 or duty > words[MAX_DUTY]:
            return messages.ABOVE_MAXIMUM
        return messages.ACCEPTED

    def _start_watchdog(self) -> None:
        """Only once a pin depends on it: a pyboard must be reset to stop its watchdog."""
        if not self.words[WATCHDOG_IS_ARMED]:
            self.words[WATCHDOG_IS_ARMED] = 1
            self._arm_watchdog()

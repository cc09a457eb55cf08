"""A deployed board at work. It controls exactly while its enable input is closed, with no trip.

Its sensor runs whether or not a host listens, and its coil refuses every host. A controller that
has a problem does nothing but that refusal, and blink.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board import loop_state
from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import CONTROLLED, cut_coil
from mrdamper_board.deployment.spells import note_sample
from mrdamper_board.each_sample import queue_control_memory
from mrdamper_board.outbox import SAMPLE_BACKLOG
from mrdamper_board.planner import CHECK_PERIOD_US, TEND_DEPLOYMENT
from mrdamper_core import deployment_format as logged
from mrdamper_core import messages
from mrdamper_core.control_state import CONTROL_WORDS
from mrdamper_core.framing import backlog
from mrdamper_core.native import Words, kernel

if TYPE_CHECKING:
    from mrdamper_board.deployment.controller import Controller
    from mrdamper_board.deployment.log import Log
    from mrdamper_board.hardware import Board
    from mrdamper_board.stream import Stream

CHECKS_A_SECOND = 1_000_000 // CHECK_PERIOD_US
# Neither a switch's bounce nor noise on its wire starts control, or clears a trip.
STEADY_CHECKS = CHECKS_A_SECOND // 10
MOST_RESTARTS = 2
# The index wraps soon after each start, and not after 25 days, so that every run tries the wrap.
FIRST_INDEX = messages.WRAP_MASK - 499
HOUR_S = 3600
# Beside trips, the log may be saved four times an hour in the long run, and eight times in a row.
CHECKS_PER_SAVE = CHECKS_A_SECOND * HOUR_S // 4
MOST_CREDIT = 8 * CHECKS_PER_SAVE
# The LED's blink, and its wink once in each of its periods.
BLINK_CHECKS = WINK_CHECKS = CHECKS_A_SECOND // 5
LED_PERIOD_CHECKS = 2 * CHECKS_A_SECOND


@kernel
def copy_control_words(to: Words, words: Words) -> None:
    for word in range(CONTROL_WORDS):
        to[word] = words[word]


@kernel
def queue_control_snapshot(arrays: Arrays) -> None:
    if backlog(arrays.encoder) < SAMPLE_BACKLOG:
        queue_control_memory(arrays.encoder, arrays.out, arrays.loop, arrays.control)


class Deployment:
    def __init__(self, board: Board, stream: Stream, controller: Controller, log: Log) -> None:
        self.controller = controller
        self._board = board
        self._stream = stream
        self._ring = stream.ring
        self._coil = stream.coil
        self._log = log
        self._has_enable_input = "enable" in board.features
        self._closed_checks = self._open_checks = self._led_checks = 0
        self._was_opened = self._was_controlling = False
        self._save_credit = MOST_CREDIT
        self._began_at_s = log.words[logged.SECONDS]

    def begin(self, is_after_watchdog: bool) -> None:
        """The sensor starts at the next check, when the heap may be locked."""
        board = self._board
        controller = self.controller
        log = self._log
        self._coil.reserve(True)
        if self._has_enable_input:
            board.open_enable_input(self._on_opening)
        if controller.problem:
            return
        self._stream.keep_sensing(TEND_DEPLOYMENT)
        board.sensor.set_rate(controller.rate_millihertz / 1000)
        self._coil.limit_duty(controller.max_duty)
        if controller.has_load_cell:
            self._coil.limit_force(controller.low_force, controller.high_force)
        else:
            self._coil.ignore_force()
        log.take_scales(controller)
        self._ring[slots.TRIP] = log.words[logged.TRIP]
        if is_after_watchdog and not log.words[logged.TRIP]:
            if log.words[logged.RESTARTS] < MOST_RESTARTS:
                log.note_restart()
                self._save()
            else:
                self._stream.force_trip(messages.WATCHDOG)
        self._closed_checks = STEADY_CHECKS if board.is_enabled() else 0

    def end(self) -> None:
        """The board is an ordinary one again. The log keeps any trip."""
        self._stream.stop_sensor()
        if not self.controller.problem:
            self._keep_log()
            if self._log.has_news():
                self._save()
            self._stream.keep_sensing(0)
            self._ring[slots.TRIP] = messages.NO_TRIP
            self._coil.limit_duty(0)
        if self._has_enable_input:
            self._board.close_enable_input()
        self._board.set_led(False)
        self._coil.reserve(False)

    def is_controlling(self) -> int:
        """Not a rehearsal on fed samples, in which the coil is not live."""
        return self._ring[slots.IS_LIVE]

    def status(self) -> int:
        self.settle()
        is_enabled = self._has_enable_input and self._board.is_enabled()
        return messages.IS_ENABLED * is_enabled | messages.IS_CONTROLLING * self.is_controlling()

    def announce_control(self) -> None:
        """A host needs the controller's memory to replay it, and has the rest from the store."""
        if self.is_controlling() and self._stream.is_streaming():
            queue_control_snapshot(self._stream.arrays)

    def after_sample(self) -> None:
        if self._ring[slots.IS_LIVE]:
            note_sample(self._log.words, self._log.tally, self._stream.control)

    def check(self) -> None:
        """All that goes by the clock."""
        if not self.controller.problem:
            self._keep_log()
            self._follow_enable_input()
            self.settle()
            self._save_if_due()
        self._show_state()

    def settle(self) -> None:
        """Save a trip, or its clearing. Then start whatever should run and does not."""
        stream = self._stream
        if self.controller.problem or self._ring[slots.TRIP_IS_NEW]:
            return
        self._keep_log()
        has_failed = self._ring[slots.TRIP] and self._ring[slots.FAULT]
        if not (has_failed or stream.is_sensing() or stream.is_uploading):
            stream.start_sensor(self._board.sensor, FIRST_INDEX)
            if not stream.is_sensing():
                stream.force_trip(messages.SENSOR_FAILED)
        if self._closed_checks == STEADY_CHECKS and not self._coil.words[CONTROLLED]:
            self._start_control()

    def _start_control(self) -> None:
        stream = self._stream
        if self._coil.arm_deployed_control():
            copy_control_words(stream.control, self.controller.words)
            self._was_controlling = True
            if not self._board.is_enabled():  # It opened too soon for the interrupt to act.
                self._coil.turn_off()
            self.announce_control()

    def _on_opening(self, _: object) -> None:
        """The enable input's interrupt. The loop then ends control as for a trip, but with none."""
        ring = self._ring
        if ring[slots.IS_LIVE]:
            ring[slots.IS_LIVE] = 0
            cut_coil(self._board, ring)
            ring[slots.TRIP_IS_NEW] = 1
        self._closed_checks = 0

    def _follow_enable_input(self) -> None:
        if self._board.is_enabled():
            self._open_checks = 0
            self._closed_checks = min(self._closed_checks + 1, STEADY_CHECKS)
            if self._was_opened and self._closed_checks == STEADY_CHECKS:
                self._was_opened = False
                self._coil.clear_trip()
        else:
            self._on_opening(None)  # in case that interrupt was lost
            self._open_checks = min(self._open_checks + 1, STEADY_CHECKS)
            self._was_opened = self._was_opened or self._open_checks == STEADY_CHECKS

    def _keep_log(self) -> None:
        log = self._log
        if self._was_controlling and not self.is_controlling():
            self._was_controlling = False
            log.note_end_of_control()
        trip = self._ring[slots.TRIP]
        if trip != log.words[logged.TRIP]:
            self._was_opened = False  # Only an opening from now on counts.
            self._open_checks = 0
            log.note_trip(trip)
            self._save()

    def _save_if_due(self) -> None:
        """Never during shaking, nor while a host would lose samples by it."""
        log = self._log
        stream = self._stream
        self._save_credit = min(self._save_credit + 1, MOST_CREDIT)
        if (log.words[logged.SECONDS] - self._began_at_s) & messages.WRAP_MASK >= HOUR_S:
            log.words[logged.RESTARTS] = 0  # The next would not be one in a row.
        is_due = log.has_news() or log.unsaved_s() >= HOUR_S
        is_watched = stream.is_streaming() and not stream.loop[loop_state.DROPPING]
        if is_due and not (log.is_shaking() or is_watched) and self._save_credit >= CHECKS_PER_SAVE:
            self._save_credit -= CHECKS_PER_SAVE
            self._save()

    def _save(self) -> None:
        """A board that cannot keep a trip must not control."""
        self._coil.rest()
        self._board.feed_watchdog()
        if not self._log.save():
            self._stream.force_trip(messages.LOG_FAILED)
        self._stream.loop[loop_state.PROGRESS_US] = self._board.ticks_us()

    def _show_state(self) -> None:
        self._led_checks = (self._led_checks + 1) % LED_PERIOD_CHECKS
        if self.controller.problem or self._ring[slots.TRIP]:
            is_lit = self._led_checks % (2 * BLINK_CHECKS) < BLINK_CHECKS
        else:
            winks = self._log.words[logged.HAS_LASTING_LOSS] and self._led_checks < WINK_CHECKS
            is_lit = bool(self.is_controlling()) != bool(winks)
        self._board.set_led(is_lit)

"""What the board does for each command. A handler returns a refusal, or `ACCEPTED`."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board import loop_state as at
from mrdamper_board.coil import NOT_YET
from mrdamper_board.description import describe
from mrdamper_board.feed import ROW_WORDS, FedSensor, push_rows
from mrdamper_board.outbox import CHUNK_BACKLOG
from mrdamper_board.ring import FAULT, room
from mrdamper_board.storage import Storage
from mrdamper_board.transfer import text_transfer
from mrdamper_core import messages
from mrdamper_core.command_lines import FIELDS, KIND, SEQUENCE, new_parser
from mrdamper_core.messages import ACCEPTED, COMMAND_FIELDS, MALFORMED
from mrdamper_core.native import Words, kernel
from mrdamper_core.state import STATE_WORDS

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.hardware import Board
    from mrdamper_board.stream import Stream

NO_SESSION = 0
LONGEST_SILENCE_MS = 60_000

# The words of an acknowledgement.
ANSWERED = 0
REFUSAL = 1
VALUE = 2
ACK_WORDS = 3


@kernel
def write_runs(state: Words, words: Words, first: int, stop: int) -> int:
    """Write every run of a patch, or none if one of them does not fit."""
    run = first
    while run + 1 < stop:
        start = words[run]
        count = words[run + 1]
        if start < 0 or start > STATE_WORDS or count < 0 or count > STATE_WORDS - start:
            return MALFORMED
        run += 2 + count
    if run != stop:
        return MALFORMED
    while first < stop:
        start = words[first]
        count = words[first + 1]
        first += 2
        while count:
            state[start] = words[first]
            start += 1
            first += 1
            count -= 1
    return ACCEPTED


def _refuse(count: int) -> int:
    return MALFORMED


class Commands:
    def __init__(self, board: Board, stream: Stream) -> None:
        self.parser = new_parser()
        self.session = NO_SESSION
        self._board = board
        self._stream = stream
        self._desk = stream.desk
        self._chosen: Callable[[int], int] | None = None
        self._fed_sensor = FedSensor()
        self._storage = Storage(board.folder)
        self._description = text_transfer(messages.DESCRIPTION, describe(board))
        self._stored = text_transfer(messages.STORED, self._storage.load())
        self._upload = array("i")
        self._default_rate_hz = board.sensor.rate_hz
        self._ack = array("i", [-1, 0, 0])
        self._ack_index = 0
        self._greeting = array("i", [0, 0, 0])
        self._handlers = {
            messages.GOODBYE: self._goodbye,
            messages.SET_RATE: self._set_rate,
            messages.START: self._start,
            messages.STOP: self._stop,
            messages.SET_PERIODS: self._set_periods,
            messages.PATCH: self._patch,
            messages.TAKE_SNAPSHOT: self._take_snapshot,
            messages.SET_LIMITS: self._set_limits,
            messages.DRIVE: self._drive,
            messages.CLEAR_TRIP: self._clear_trip,
            messages.UPLOAD: self._take_upload,
            messages.STORE: self._store,
            messages.FEED: self._feed,
        }

    def obey(self, count: int) -> bool:
        """Work on the parsed command, which has `count` fields. True once it has been answered.

        It takes three samples' spare time: to choose a handler, to act, and to answer.
        """
        parser = self.parser
        ack = self._ack
        if self._chosen:
            self._ack_index = self._desk[at.NEXT_INDEX]
            ack[REFUSAL] = self._chosen(count)
            if ack[REFUSAL] != NOT_YET:
                ack[ANSWERED] = parser[SEQUENCE]
                self._chosen = None
            return False
        kind = parser[KIND]
        if kind == messages.HELLO and count:
            self._hello()
        elif parser[SEQUENCE] == ack[ANSWERED]:  # or a repeat: the host missed the answer
            self._stream.outbox.send(messages.ACK, self._ack_index, ack, ACK_WORDS)
        elif self.session:
            is_known = kind in self._handlers and count >= len(COMMAND_FIELDS[kind])
            self._chosen = self._handlers[kind] if is_known else _refuse
            ack[VALUE] = 0
            return False
        return True

    def send_text(self) -> bool:
        """Send a chunk of the answer to HELLO, if any is left."""
        transfer = self._description if self._description.is_under_way() else self._stored
        if not transfer.is_under_way() or self._stream.outbox.backlog() >= CHUNK_BACKLOG:
            return False
        transfer.send_chunk(self._stream.outbox)
        return True

    def _hello(self) -> None:
        """The same session again is a host asking whether we are still here: nothing changes."""
        stream = self._stream
        if self.parser[FIELDS] != self.session:
            stream.forget_host()
            stream.outbox.clear()
            self._board.sensor.set_rate(self._default_rate_hz)
            self.session = self.parser[FIELDS]
            self._ack[ANSWERED] = -1
            self._description.cancel()
            self._stored.cancel()
        self._greeting[ANSWERED] = self.parser[SEQUENCE]
        self._greeting[VALUE] = self._ack[ANSWERED]
        stream.outbox.send(messages.ACK, stream.desk[at.NEXT_INDEX], self._greeting, ACK_WORDS)
        if not (stream.is_sampling() or self._stored.is_under_way()):
            self._description.begin(0)
            self._stored.begin(0)

    def _goodbye(self, count: int) -> int:
        self._stream.forget_host()
        self.session = NO_SESSION
        return ACCEPTED

    def _set_rate(self, count: int) -> int:
        if self._stream.is_sampling():
            return messages.NOT_WHILE_SAMPLING
        if self.parser[FIELDS] <= 0:
            return MALFORMED
        self._board.sensor.set_rate(self.parser[FIELDS] / 1000)
        self._ack[VALUE] = round(self._board.sensor.rate_hz * 1000)
        return ACCEPTED

    def _start(self, count: int) -> int:
        if self._stream.is_sampling():
            return messages.NOT_WHILE_SAMPLING
        number, first_index, fed = self.parser[FIELDS : FIELDS + 3]
        self._ack_index = first_index
        self._stream.start(number, first_index, self._fed_sensor if fed else self._board.sensor)
        return ACCEPTED

    def _stop(self, count: int) -> int:
        if self._stream.is_sampling():
            self._stream.stop()
            self._stream.ring[FAULT] = messages.NO_FAULT  # an earlier bad CRC is not what ended it
        return ACCEPTED

    def _set_periods(self, count: int) -> int:
        desk = self._desk
        desk[at.HEALTH_TIMER] = desk[at.HEALTH_TIMER + 1] = self.parser[FIELDS]
        desk[at.REPORT_TIMER] = desk[at.REPORT_TIMER + 1] = self.parser[FIELDS + 1]
        desk[at.SNAPSHOT_TIMER] = desk[at.SNAPSHOT_TIMER + 1] = self.parser[FIELDS + 2]
        return ACCEPTED

    def _patch(self, count: int) -> int:
        return write_runs(self._stream.state, self.parser, FIELDS, FIELDS + count)

    def _take_snapshot(self, count: int) -> int:
        self._desk[at.DUE] |= at.SNAPSHOT_DUE
        return ACCEPTED

    def _set_limits(self, count: int) -> int:
        parser = self.parser
        desk = self._desk
        max_duty = parser[FIELDS]
        silence_ms = parser[FIELDS + 3]
        if not (0 <= max_duty <= messages.FULL_DUTY and 0 < silence_ms <= LONGEST_SILENCE_MS):
            return MALFORMED
        self._stream.coil.limit(max_duty)
        desk[at.FORCE_LIMITS] = parser[FIELDS + 1]
        desk[at.FORCE_LIMITS + 1] = parser[FIELDS + 2]
        desk[at.SILENCE_US] = 1000 * silence_ms
        return ACCEPTED

    def _drive(self, count: int) -> int:
        stream = self._stream
        duty = self.parser[FIELDS]
        # Only a running sensor can tell that the force has passed its limit.
        if duty and (not self._desk[messages.HEALTH_SAMPLING] or stream.sensor is self._fed_sensor):
            return messages.NOT_SAMPLING
        return stream.coil.drive(duty, self.parser[FIELDS + 1])

    def _clear_trip(self, count: int) -> int:
        self._stream.coil.clear_trip()
        return ACCEPTED

    def _take_upload(self, count: int) -> int:
        if self._stream.is_sampling():
            return messages.NOT_WHILE_SAMPLING
        offset = self.parser[FIELDS]
        if not 0 <= offset <= min(len(self._upload), messages.MAX_STORED_WORDS - count + 1):
            return MALFORMED
        self._upload = self._upload[:offset] + self.parser[FIELDS + 1 : FIELDS + count]
        return ACCEPTED

    def _store(self, count: int) -> int:
        if self._stream.is_sampling():  # writing to flash holds off interrupts
            return messages.NOT_WHILE_SAMPLING
        text = bytes(self._upload)[: self.parser[FIELDS]]
        if len(text) != self.parser[FIELDS]:
            return MALFORMED
        self._board.feed_watchdog()
        try:
            self._storage.save(text)
        except OSError:
            return messages.STORAGE_FAILED
        self._stored = text_transfer(messages.STORED, text)
        return ACCEPTED

    def _feed(self, count: int) -> int:
        stream = self._stream
        rows = count // ROW_WORDS
        if not (stream.is_sampling() and stream.sensor is self._fed_sensor):
            return messages.NOT_SAMPLING
        if rows > room(stream.ring) or stream.outbox.backlog() >= 2 * CHUNK_BACKLOG:
            return messages.FEED_FULL
        push_rows(stream.ring, self.parser, FIELDS, rows)
        return ACCEPTED

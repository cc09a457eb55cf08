"""What the board does for each command. A handler returns a refusal, or `ACCEPTED`."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board import each_sample as at
from mrdamper_board.description import describe
from mrdamper_board.feed import ROW_WORDS, FedSensor, push_rows
from mrdamper_board.outbox import CHUNK_BACKLOG, text_transfer
from mrdamper_board.ring import FAULT, room
from mrdamper_board.storage import Storage
from mrdamper_core import messages
from mrdamper_core.command_lines import FIELDS, KIND, SEQUENCE, new_parser
from mrdamper_core.messages import ACCEPTED, COMMAND_FIELDS, MALFORMED
from mrdamper_core.native import Words, kernel
from mrdamper_core.state import STATE_WORDS

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board
    from mrdamper_board.stream import Stream

NO_SESSION = 0
DEFAULT_SILENCE_MS = 1000
LONGEST_SILENCE_MS = 60_000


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


@kernel
def copy_words(to: Words, start: int, words: Words, first: int, count: int) -> None:
    for offset in range(count):
        to[start + offset] = words[first + offset]


class Commands:
    def __init__(self, board: Board, stream: Stream) -> None:
        self.parser = new_parser()
        self.session = NO_SESSION
        self.silence_us = 1000 * DEFAULT_SILENCE_MS
        self._board = board
        self._stream = stream
        self._fed_sensor = FedSensor()
        self._storage = Storage(board.folder)
        self._description = text_transfer(messages.DESCRIPTION, describe(board))
        self._stored = text_transfer(messages.STORED, self._storage.load())
        self._upload = array("i", bytearray(4 * messages.MAX_STORED_WORDS))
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

    def obey(self, count: int) -> None:
        """Carry out the parsed command, which has `count` fields, and acknowledge it."""
        kind = self.parser[KIND]
        sequence = self.parser[SEQUENCE]
        ack = self._ack
        if kind == messages.HELLO and count:
            self._hello()
        elif kind != messages.PING and self.session:
            # A repeat means that the host missed the answer, which it gets again.
            if sequence != ack[0]:
                self._ack_index = self._stream.desk[at.NEXT_INDEX]
                ack[0] = sequence
                ack[2] = 0
                known = kind in self._handlers and count >= len(COMMAND_FIELDS[kind])
                ack[1] = self._handlers[kind](count) if known else MALFORMED
            self._stream.outbox.send(messages.ACK, self._ack_index, ack, 0, len(ack))

    def send_text(self) -> bool:
        """Send a chunk of the answer to HELLO, if any is left."""
        transfer = self._description if self._description.words_left else self._stored
        if not transfer.words_left or self._stream.outbox.backlog() >= CHUNK_BACKLOG:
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
            self._ack[0] = -1
            self._description.words_left = self._stored.words_left = 0
        self._greeting[0] = self.parser[SEQUENCE]
        self._greeting[2] = self._ack[0]
        stream.outbox.send(messages.ACK, stream.desk[at.NEXT_INDEX], self._greeting, 0, 3)
        if not (stream.is_sampling or self._stored.words_left):
            self._description.begin(0)
            self._stored.begin(0)

    def _goodbye(self, count: int) -> int:
        self._stream.forget_host()
        self.session = NO_SESSION
        return ACCEPTED

    def _set_rate(self, count: int) -> int:
        if self._stream.is_sampling:
            return messages.NOT_WHILE_SAMPLING
        if self.parser[FIELDS] <= 0:
            return MALFORMED
        self._board.sensor.set_rate(self.parser[FIELDS] / 1000)
        self._ack[2] = round(self._board.sensor.rate_hz * 1000)
        return ACCEPTED

    def _start(self, count: int) -> int:
        if self._stream.is_sampling:
            return messages.NOT_WHILE_SAMPLING
        number, first_index, fed = self.parser[FIELDS : FIELDS + 3]
        self._ack_index = first_index
        self._stream.start(number, first_index, self._fed_sensor if fed else self._board.sensor)
        return ACCEPTED

    def _stop(self, count: int) -> int:
        if self._stream.is_sampling:
            self._stream.stop()
            self._stream.ring[FAULT] = messages.NO_FAULT  # an earlier bad CRC is not what ended it
        return ACCEPTED

    def _set_periods(self, count: int) -> int:
        self._stream.set_period(at.HEALTH_TIMER, self.parser[FIELDS])
        self._stream.set_period(at.REPORT_TIMER, self.parser[FIELDS + 1])
        self._stream.set_period(at.SNAPSHOT_TIMER, self.parser[FIELDS + 2])
        return ACCEPTED

    def _patch(self, count: int) -> int:
        return write_runs(self._stream.state, self.parser, FIELDS, FIELDS + count)

    def _take_snapshot(self, count: int) -> int:
        self._stream.desk[at.DUE] |= at.SNAPSHOT_DUE
        return ACCEPTED

    def _set_limits(self, count: int) -> int:
        parser = self.parser
        coil = self._stream.coil
        max_duty = parser[FIELDS]
        silence_ms = parser[FIELDS + 3]
        if not (0 <= max_duty <= messages.FULL_DUTY and 0 < silence_ms <= LONGEST_SILENCE_MS):
            return MALFORMED
        if max_duty < coil.max_duty and (coil.ramp_left or coil.duty > max_duty):
            coil.turn_off()
        coil.max_duty = max_duty
        self._stream.limit_force(parser[FIELDS + 1], parser[FIELDS + 2])
        self.silence_us = 1000 * silence_ms
        return ACCEPTED

    def _drive(self, count: int) -> int:
        stream = self._stream
        duty = self.parser[FIELDS]
        # Only a running sensor can tell that the force has passed its limit.
        if duty and not (stream.is_sampling and stream.sensor is self._board.sensor):
            return messages.NOT_SAMPLING
        return stream.coil.drive(duty, self.parser[FIELDS + 1])

    def _clear_trip(self, count: int) -> int:
        self._stream.coil.trip_cause = messages.NO_TRIP
        return ACCEPTED

    def _take_upload(self, count: int) -> int:
        offset = self.parser[FIELDS]
        if offset < 0 or offset + count - 1 > messages.MAX_STORED_WORDS:
            return MALFORMED
        copy_words(self._upload, offset, self.parser, FIELDS + 1, count - 1)
        return ACCEPTED

    def _store(self, count: int) -> int:
        if self._stream.is_sampling:  # writing to flash holds off interrupts
            return messages.NOT_WHILE_SAMPLING
        text = bytes(self._upload)[: self.parser[FIELDS]]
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
        if not (stream.is_sampling and stream.sensor is self._fed_sensor):
            return messages.NOT_SAMPLING
        if rows > room(stream.ring) or stream.outbox.backlog() >= 2 * CHUNK_BACKLOG:
            return messages.FEED_FULL
        push_rows(stream.ring, self.parser, FIELDS, rows)
        return ACCEPTED

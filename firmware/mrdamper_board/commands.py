"""What the board does for each command.

A handler unpacks the fields that `COMMAND_FIELDS` names, and returns a refusal or `ACCEPTED`.
They come as a view of the parser, made at boot: `handler(*fields)` would allocate.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable

from mrdamper_board import loop_state as at
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import CONTROLLED, NOT_YET
from mrdamper_board.feed import ROW_WORDS
from mrdamper_board.force_control import is_ready
from mrdamper_board.hardware import Board
from mrdamper_board.outbox import ANSWER_BACKLOG, CHUNK_BACKLOG
from mrdamper_board.ring import EPOCH, FAULT, room
from mrdamper_board.stored_files import StoredFiles
from mrdamper_board.stream import Stream
from mrdamper_board.transfer import TextTransfer, Transfer
from mrdamper_core import messages
from mrdamper_core.command_lines import FIELDS, KIND, SEQUENCE
from mrdamper_core.framing import backlog, queue_frame
from mrdamper_core.messages import ACCEPTED, MALFORMED
from mrdamper_core.native import Volatile, Words, kernel
from mrdamper_core.state import STATE_WORDS

NO_SESSION = 0
LONGEST_SILENCE_MS = 60_000

# The words of an acknowledgement.
ANSWERED = 0
REFUSAL = 1
VALUE = 2
ACK_WORDS = 3


@kernel
def queue_answer(arrays: Arrays, index: int, ack: Words) -> None:
    """It is dropped if the ring is full, and the host then repeats its command."""
    if backlog(arrays.encoder) < ANSWER_BACKLOG:
        header = messages.ACK | arrays.ring[EPOCH] << messages.KIND_BITS
        queue_frame(arrays.encoder, arrays.out, header, index, ack, 0, ACK_WORDS)


@kernel
def write_runs(state: Words, words: Words, stop: int, size: int) -> int:
    """Write every run of a patch, or none if one of them does not fit."""
    first = run = FIELDS
    while run + 1 < stop:
        start = words[run]
        count = words[run + 1]
        if start < 0 or start > size or count < 0 or count > size - start:
            return MALFORMED
        run += 2 + count
    if run != stop:
        return MALFORMED
    while first < stop:
        start = words[first]
        count = words[first + 1]
        for word in range(count):
            state[start + word] = words[first + 2 + word]
        first += 2 + count
    return ACCEPTED


class Commands:
    def __init__(self, board: Board, stream: Stream, files: StoredFiles) -> None:
        # Whatever sampling does not need is imported where it is used, to spare the heap.
        from mrdamper_board.description import describe
        from mrdamper_core.messages import COMMAND_FIELDS

        self.parser = stream.parser
        self.session = NO_SESSION
        self.is_answering = False  # while chunks of a long answer may be left
        self._board = board
        self._files = files
        self._stream = stream
        self._loop = stream.loop
        self._handler: Callable[[memoryview], int] | None = None
        self._fields = {
            kind: memoryview(self.parser)[FIELDS : FIELDS + len(names)]
            for kind, names in COMMAND_FIELDS.items()
        }
        self._count = 0  # of the command's fields, with any that follow the named ones
        self._push_rows: Callable[[Volatile, Words, int, int], None] | None = None
        self._description = TextTransfer(messages.DESCRIPTION, describe(board))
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
            messages.COIL_OFF: self._coil_off,
            messages.TRIP: self._trip,
            messages.CLEAR_TRIP: self._clear_trip,
            messages.UPLOAD: self._upload_words,
            messages.STORE: self._store,
            messages.FEED: self._feed,
            messages.SET_CONTROL: self._set_control,
            messages.START_CONTROL: self._start_control,
            messages.READ_LOG: self._read_log,
        }

    def dispatch(self, count: int) -> bool:
        """Work on the parsed command, which has `count` fields. True once it has been answered.

        It takes three samples' spare time: to choose a handler, to act, and to answer.
        """
        parser = self.parser
        ack = self._ack
        kind = parser[KIND]
        if self._handler:
            self._ack_index = self._loop[at.NEXT_INDEX]
            ack[REFUSAL] = self._handler(self._fields[kind])
            if ack[REFUSAL] != NOT_YET:
                ack[ANSWERED] = parser[SEQUENCE]
                self._handler = None
            return False
        if kind == messages.HELLO and count:
            self._hello(self._fields[kind])
        elif parser[SEQUENCE] == ack[ANSWERED]:  # or a repeat: the host missed the answer
            self._answer(self._ack_index, ack)
        elif self.session:
            ack[VALUE] = 0
            self._count = count
            if kind in self._handlers and count >= len(self._fields[kind]):
                self._handler = self._handlers[kind]
            else:
                self._ack_index = self._loop[at.NEXT_INDEX]
                ack[REFUSAL] = MALFORMED
                ack[ANSWERED] = parser[SEQUENCE]
            return False
        return True

    def send_chunk(self) -> bool:
        """Of a long answer, to HELLO or READ_LOG. False if none can be sent."""
        outbox = self._stream.outbox
        log = self._files.log
        transfer: Transfer = self._description
        for text in self._files.texts:
            if not transfer.is_under_way():
                transfer = text
        if log and not transfer.is_under_way():
            transfer = log.transfer
        self.is_answering = transfer.is_under_way()
        if not self.is_answering or outbox.backlog() >= CHUNK_BACKLOG:
            return False
        transfer.send_chunk(outbox)
        return True

    def _answer(self, index: int, ack: Words) -> None:
        queue_answer(self._stream.arrays, index, ack)

    def _hello(self, fields: memoryview) -> None:
        """The same session again is a host asking whether we are still here: nothing changes."""
        stream = self._stream
        session, first_epoch = fields
        if session != self.session:
            stream.forget_host()
            stream.ring[EPOCH] = first_epoch & messages.EPOCH_MASK  # a reset has lost the count
            stream.outbox.clear()
            if not stream.is_deployed():
                self._board.sensor.set_rate(self._default_rate_hz)
            self.session = session
            self._ack[ANSWERED] = -1
            self.is_answering = False
        self._greeting[ANSWERED] = self.parser[SEQUENCE]
        self._greeting[REFUSAL] = messages.DEPLOYED if self._files.deployment else ACCEPTED
        self._greeting[VALUE] = self._ack[ANSWERED]
        self._answer(stream.loop[at.NEXT_INDEX], self._greeting)
        if not (stream.is_streaming() or self.is_answering):
            self._description.begin(0)
            for text in self._files.texts:
                text.begin(0)
            self.is_answering = True

    def _goodbye(self, fields: memoryview) -> int:
        self._stream.forget_host()
        self.session = NO_SESSION
        return ACCEPTED

    def _set_rate(self, fields: memoryview) -> int:
        if self._stream.is_streaming():
            return messages.NOT_WHILE_SAMPLING
        (rate_millihertz,) = fields
        if rate_millihertz <= 0:
            return MALFORMED
        deployment = self._files.deployment
        if deployment and self._stream.is_deployed():
            self._ack[VALUE] = deployment.controller.rate_millihertz
        else:
            self._board.sensor.set_rate(rate_millihertz / 1000)
            self._ack[VALUE] = round(self._board.sensor.rate_hz * 1000)
        return ACCEPTED

    def _start(self, fields: memoryview) -> int:
        stream = self._stream
        number, first_index, source = fields
        if source == messages.FROM_SENSOR and stream.is_sensing() and not stream.is_streaming():
            self._push_rows = None
            self._ack_index = stream.join(number)
            if self._files.deployment:
                self._files.deployment.announce_control()
            return ACCEPTED
        if refusal := stream.free_sensor():
            return refusal
        sensor = self._board.sensor
        self._push_rows = None
        if source == messages.FROM_TIMER:
            from mrdamper_board.timer_sensor import TimerSensor

            sensor = TimerSensor(self._board)
        elif source != messages.FROM_SENSOR:
            from mrdamper_board.feed import FedSensor, push_rows

            sensor = FedSensor()
            self._push_rows = push_rows
        self._ack_index = first_index
        stream.start(number, first_index, sensor)
        return ACCEPTED

    def _stop(self, fields: memoryview) -> int:
        if self._stream.is_streaming():
            self._stream.stop()
            self._stream.ring[FAULT] = messages.NO_FAULT  # an earlier bad CRC is not what ended it
        return ACCEPTED

    def _set_periods(self, fields: memoryview) -> int:
        health_samples, report_samples, snapshot_samples = fields
        self._stream.set_periods(health_samples, report_samples, snapshot_samples)
        return ACCEPTED

    def _patch(self, fields: memoryview) -> int:
        return write_runs(self._stream.state, self.parser, FIELDS + self._count, STATE_WORDS)

    def _take_snapshot(self, fields: memoryview) -> int:
        self._loop[at.DUE] |= at.SNAPSHOT_DUE
        return ACCEPTED

    def _set_limits(self, fields: memoryview) -> int:
        max_duty, low_force, high_force, silence_ms = fields
        loop = self._loop
        if not (0 <= max_duty <= messages.FULL_DUTY and 0 < silence_ms <= LONGEST_SILENCE_MS):
            return MALFORMED
        if not self._stream.is_deployed():
            self._stream.coil.limit_duty(max_duty)
            self._stream.coil.limit_force(low_force, high_force)
        loop[at.SILENCE_US] = 1000 * silence_ms
        return ACCEPTED

    def _drive(self, fields: memoryview) -> int:
        duty, ramp_samples, epoch = fields
        return self._stream.coil.drive(duty, ramp_samples, epoch)

    def _coil_off(self, fields: memoryview) -> int:
        if self._stream.is_deployed():
            self._stream.force_trip(messages.STOPPED_BY_HOST)
        else:
            self._stream.coil.turn_off()
        return self._settle()

    def _set_control(self, fields: memoryview) -> int:
        stream = self._stream
        if stream.coil.words[CONTROLLED]:
            return messages.DEPLOYED if stream.is_deployed() else messages.NOT_WHILE_CONTROLLING
        return write_runs(stream.control, self.parser, FIELDS + self._count, len(stream.control))

    def _start_control(self, fields: memoryview) -> int:
        (epoch,) = fields
        coil = self._stream.coil
        if not is_ready(self._stream.control):
            return coil.refusal(0, epoch) or MALFORMED
        is_fed = self._push_rows and self._stream.is_streaming()
        return coil.rehearse_control() if is_fed else coil.arm_control(epoch)

    def _trip(self, fields: memoryview) -> int:
        (cause,) = fields
        if not messages.ALARM <= cause <= messages.BOARD_RESET:
            return MALFORMED
        self._stream.force_trip(cause)
        return self._settle()

    def _clear_trip(self, fields: memoryview) -> int:
        self._stream.coil.clear_trip()
        return self._settle()

    def _settle(self) -> int:
        """A deployed board answers only once a power cut could not undo the command."""
        if self._files.deployment:
            self._files.deployment.settle()
        return ACCEPTED

    def _upload_words(self, fields: memoryview) -> int:
        file, offset = fields
        return self._files.make_way(file) or self._files.upload(file).add_words(
            offset, self.parser[FIELDS + len(fields) : FIELDS + self._count]
        )

    def _store(self, fields: memoryview) -> int:
        file, length = fields
        return self._files.make_way(file) or self._files.upload(file).store(length)

    def _read_log(self, fields: memoryview) -> int:
        files = self._files
        if files.deployment:
            self._ack[VALUE] = files.deployment.status()
        elif self._stream.is_sensing():
            return messages.NOT_WHILE_SAMPLING
        files.open_log().transfer.begin(0)
        self.is_answering = True
        return ACCEPTED

    def _feed(self, fields: memoryview) -> int:
        stream = self._stream
        rows = self._count // ROW_WORDS
        if not (stream.is_streaming() and self._push_rows):
            return messages.NOT_SAMPLING
        if rows > room(stream.ring) or stream.outbox.backlog() >= 2 * CHUNK_BACKLOG:
            return messages.FEED_FULL
        self._push_rows(stream.ring, self.parser, FIELDS, rows)
        return ACCEPTED

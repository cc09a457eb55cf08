"""The main loop: a sample, then one small turn at everything else.

A period's work is therefore bounded whatever the host asks: the estimators, at most one packet to
the port, and one chore. Long jobs, such as a snapshot or a long command, take many turns. While
it samples, the loop runs with the heap locked, so no garbage collection can ever hold it up.
Even `a, b = c, d` may allocate, so such names are assigned one by one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board import each_sample as at
from mrdamper_board import ring as slots
from mrdamper_board.commands import Commands
from mrdamper_board.each_sample import emit, take
from mrdamper_board.stream import Stream
from mrdamper_core import messages
from mrdamper_core.command_lines import BAD_LINES, CTRL_C, INCOMPLETE, parse
from mrdamper_core.framing import end_frame
from mrdamper_core.identifier import step
from mrdamper_core.messages import WRAP_MASK

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board

CHECK_PERIOD_US = 20_000
# With no sample for this long there is time to spare, and turns follow one another.
QUIET_US = 3_000
CHARACTERS_PER_TURN = 4
# A board that has no samples to send still shows that it is alive, every so many checks.
CHECKS_PER_HEARTBEAT = 10


def run(board: Board) -> None:
    """Serve hosts until Ctrl-C. However it ends, it leaves the coil off and the REPL usable."""
    board.set_duty(0)
    stream = Stream(board)
    try:
        Loop(board, stream).run()
    except KeyboardInterrupt:
        pass
    finally:
        try:
            stream.stop()
        finally:
            if stream.coil.watchdog_is_armed:
                board.stop_watchdog()


class Loop:
    def __init__(self, board: Board, stream: Stream) -> None:
        self._board = board
        self._stream = stream
        self._commands = Commands(board, stream)
        self._read_byte = board.port.read_byte
        self._parsed_fields = INCOMPLETE
        self._heard_us = self._sampled_us = board.ticks_us()
        self._checked_index = 0
        self._quiet_checks = 0

    def run(self) -> None:
        # Locals, because each attribute costs the Pico some 200 cycles.
        stream = self._stream
        ticks_us = self._board.ticks_us
        idle = self._board.idle
        ring = stream.ring
        desk = stream.desk
        state = stream.state
        coil = stream.coil
        encoder = stream.outbox.encoder
        out = stream.outbox.bytes
        write_packet = stream.outbox.write_packet
        checked_us = began_us = ticks_us()
        while True:
            found = take(ring, desk)
            now_us = ticks_us()
            if found:
                began_us = now_us
                if found != at.TAKEN:
                    self._handle_trouble(found)
                step(state, desk[at.DISPLACEMENT], desk[at.FORCE], desk[at.DRIVE])
                due = emit(encoder, desk, out, state)
                if coil.ramp_left:
                    coil.advance_ramp()
                if due & at.PACKET_WHOLE:
                    write_packet()
                if due & at.FRAME_FULL:
                    end_frame(encoder, out)
                if (now_us - checked_us) & WRAP_MASK >= CHECK_PERIOD_US:
                    checked_us = now_us
                    self._check(now_us)
                elif not (due & at.CHORES and desk[at.INDEX] & 1 and stream.do_chore()):
                    self._listen()
                step_us = (ticks_us() - now_us) & WRAP_MASK
                if step_us > desk[messages.HEALTH_WORST_STEP_US] and stream.is_sampling:
                    desk[messages.HEALTH_WORST_STEP_US] = step_us
                if ring[slots.TAKEN] == ring[slots.WRITTEN]:
                    idle()
            elif stream.is_sampling and (now_us - began_us) & WRAP_MASK < QUIET_US:
                idle()
            elif (now_us - checked_us) & WRAP_MASK >= CHECK_PERIOD_US:
                checked_us = now_us
                self._check(now_us)
            elif not self._take_spare_turn():
                idle()

    def _handle_trouble(self, found: int) -> None:
        if found & at.OVER_LIMIT:
            self._stream.trip(messages.FORCE_LIMIT)
        if found & at.AFTER_GAP:
            self._stream.bridge_gap()

    def _take_spare_turn(self) -> bool:
        """Returns False if there was nothing to do."""
        stream = self._stream
        outbox = self._stream.outbox
        if outbox.write_packet() or self._listen():
            return True
        if self._commands.session and (self._commands.send_text() or stream.do_chore()):
            return True
        if stream.is_sampling and stream.sensor.timeout_ms:
            return False  # more samples will soon fill the packet
        outbox.complete_packet()
        return outbox.write_packet()

    def _listen(self) -> bool:
        """Read a few characters, or obey the command that they completed. False if neither."""
        if self._parsed_fields != INCOMPLETE:
            self._commands.obey(self._parsed_fields)
            self._parsed_fields = INCOMPLETE
            self._heard_us = self._board.ticks_us()
            return True
        for read in range(CHARACTERS_PER_TURN):
            character = self._read_byte()
            if character < 0:
                return read > 0
            if character == CTRL_C:
                raise KeyboardInterrupt
            fields = parse(self._commands.parser, character)
            if fields != INCOMPLETE:
                self._parsed_fields = fields
                break
        return True

    def _check(self, now_us: int) -> None:
        """Everything that depends on time passing."""
        stream = self._stream
        desk = self._stream.desk
        if stream.coil.watchdog_is_armed:
            self._board.feed_watchdog()
        if (now_us - self._heard_us) & WRAP_MASK > self._commands.silence_us:
            stream.trip(messages.HOST_SILENT)
        desk[messages.HEALTH_BAD_COMMANDS] = self._commands.parser[BAD_LINES]
        if desk[at.DROPPING]:
            stream.resume_if_drained()
        if desk[at.NEXT_INDEX] != self._checked_index or not stream.is_sampling:
            self._checked_index = desk[at.NEXT_INDEX]
            self._sampled_us = now_us
            if stream.is_sampling:
                return
        else:
            self._check_quiet_sensor((now_us - self._sampled_us) & WRAP_MASK)
        self._quiet_checks += 1
        if self._quiet_checks >= CHECKS_PER_HEARTBEAT:
            self._quiet_checks = 0
            desk[at.DUE] |= at.HEALTH_DUE

    def _check_quiet_sensor(self, quiet_us: int) -> None:
        stream = self._stream
        ring = self._stream.ring
        stream.check_readings()
        if ring[slots.TAKEN] != ring[slots.WRITTEN]:
            return
        if ring[slots.FAULT] == messages.NO_FAULT or ring[slots.FAULT] == messages.SENSOR_BAD_CRC:
            if not 0 < 1000 * stream.sensor.timeout_ms <= quiet_us:
                return
            # A bad CRC is to blame only if readings still come, and all of them are bad.
            if (ring[slots.NEXT_INDEX] - self._checked_index) & WRAP_MASK < 2:
                ring[slots.FAULT] = messages.SENSOR_STOPPED
        if ring[slots.FAULT] != messages.SENSOR_ENDED:
            stream.trip(messages.SENSOR_FAILED)
        stream.stop()

"""The firmware's entry, and the supervisor: all that the main loop does seldom.

While the board samples, its heap is locked, so that no garbage collection can ever hold it up.
Even `a, b = c, d` may allocate, so such names are assigned one by one.
"""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.commands import Commands
from mrdamper_board.hardware import Board
from mrdamper_board.scheduler import run_scheduler
from mrdamper_board.stream import Stream
from mrdamper_core import messages
from mrdamper_core.messages import HEALTH_SAMPLING, WRAP_MASK

# A board that has no samples to send still shows that it is alive, every so many checks.
CHECKS_PER_HEARTBEAT = 10


def run(board: Board) -> None:
    """Serve hosts until Ctrl-C. However it ends, it leaves the coil off and the REPL usable."""
    board.set_duty(0)
    if board.take_repl_request():
        return
    stream = Stream(board)
    try:
        board.let_ctrl_c_interrupt(False)
        Supervisor(board, stream).run()
    except KeyboardInterrupt:
        pass
    finally:
        try:
            stream.stop()
        finally:
            stream.coil.stop_watchdog()
            board.let_ctrl_c_interrupt(True)


class Supervisor:
    def __init__(self, board: Board, stream: Stream) -> None:
        self._board = board
        self._stream = stream
        self._commands = Commands(board, stream)
        self._quiet_checks = 0
        self.dispatch = self._commands.dispatch

    def run(self) -> None:
        # Now, since stale words in the scheduler's stack frame would keep set-up's garbage alive.
        self._board.collect_garbage()
        run_scheduler(self._stream.arrays, self._board, self._stream, self)

    def use_spare_time(self) -> None:
        """The loop has no sample and no task."""
        stream = self._stream
        if self._commands.send_text():
            return
        more_will_come = stream.loop[HEALTH_SAMPLING] and stream.sensor.timeout_ms
        if more_will_come or not stream.outbox.complete_packet():
            self._board.idle()

    def check_quiet_board(self, now_us: int) -> None:
        """No sample has come since the last check."""
        loop = self._stream.loop
        if loop[HEALTH_SAMPLING]:
            self._check_quiet_sensor((now_us - loop[at.PROGRESS_US]) & WRAP_MASK)
        self._quiet_checks += 1
        if self._quiet_checks >= CHECKS_PER_HEARTBEAT and self._commands.session:
            self._quiet_checks = 0
            loop[at.DUE] |= at.HEALTH_DUE

    def _check_quiet_sensor(self, quiet_us: int) -> None:
        stream = self._stream
        ring = stream.ring
        if ring[slots.TAKEN] != ring[slots.WRITTEN]:
            return
        if ring[slots.FAULT] == messages.NO_FAULT or ring[slots.FAULT] == messages.SENSOR_BAD_CRC:
            if not 0 < 1000 * stream.sensor.timeout_ms <= quiet_us:
                return
            # A bad CRC is to blame only if readings still come, and all of them are bad.
            if (ring[slots.NEXT_INDEX] - stream.loop[at.NEXT_INDEX]) & WRAP_MASK < 2:
                ring[slots.FAULT] = messages.SENSOR_STOPPED
        if ring[slots.FAULT] != messages.SENSOR_ENDED:
            stream.trip(messages.SENSOR_FAILED)
        stream.stop()

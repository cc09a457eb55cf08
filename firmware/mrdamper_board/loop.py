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
from mrdamper_board.stored_files import StoredFiles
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
    files = StoredFiles(board, stream)
    try:
        board.let_ctrl_c_interrupt(False)
        Supervisor(board, stream, files).run()
    except KeyboardInterrupt:
        pass
    except Exception:
        stream.force_trip(messages.FIRMWARE_FAILED)
        raise
    finally:
        try:
            stream.stop_sensor()
            files.unload()
        finally:
            stream.coil.stop_watchdog()
            board.let_ctrl_c_interrupt(True)


class Supervisor:
    def __init__(self, board: Board, stream: Stream, files: StoredFiles) -> None:
        self._board = board
        self._stream = stream
        self._files = files
        self._commands = Commands(board, stream, files)
        self._quiet_checks = 0
        self.dispatch = self._commands.dispatch

    def run(self) -> None:
        self._files.load(self._board.take_watchdog_reset())
        # Now, since stale words in the scheduler's stack frame would keep set-up's garbage alive.
        self._board.collect_garbage()
        run_scheduler(self._stream.arrays, self._board, self._stream, self)

    def use_spare_time(self) -> None:
        """The loop has no sample and no task."""
        stream = self._stream
        if self._commands.is_answering and self._commands.send_chunk():
            return
        more_will_come = stream.loop[HEALTH_SAMPLING] and stream.sensor.timeout_ms
        if more_will_come or not stream.outbox.complete_packet():
            self._board.idle()

    def tend_deployment(self) -> None:
        """After each sample. The sensor never pauses, so there is no spare time to wait for."""
        if deployment := self._files.deployment:
            deployment.after_sample()
        if self._commands.is_answering:
            self._commands.send_chunk()
        elif not self._stream.loop[HEALTH_SAMPLING]:  # No sample will push the last frame out.
            self._stream.outbox.complete_packet()

    def check_deployment(self) -> None:
        if deployment := self._files.deployment:
            deployment.check()

    def beat(self) -> None:
        """No sample has gone to the host since the last check."""
        self._quiet_checks += 1
        if self._quiet_checks >= CHECKS_PER_HEARTBEAT:
            self._quiet_checks = 0
            if self._commands.session:
                self._stream.loop[at.DUE] |= at.HEALTH_DUE

    def check_quiet_sensor(self, now_us: int) -> None:
        """No sample has come since the last check."""
        stream = self._stream
        ring = stream.ring
        if ring[slots.TAKEN] != ring[slots.WRITTEN]:
            return
        if ring[slots.FAULT] == messages.NO_FAULT or ring[slots.FAULT] == messages.SENSOR_BAD_CRC:
            quiet_us = (now_us - stream.loop[at.PROGRESS_US]) & WRAP_MASK
            if not 0 < 1000 * stream.sensor.timeout_ms <= quiet_us:
                return
            # A bad CRC is to blame only if readings still come, and all of them are bad.
            if (ring[slots.NEXT_INDEX] - stream.loop[at.INDEX]) & WRAP_MASK < 3:
                ring[slots.FAULT] = messages.SENSOR_STOPPED
        if ring[slots.FAULT] != messages.SENSOR_ENDED:
            stream.trip(messages.SENSOR_FAILED)
        stream.stop_sensor()

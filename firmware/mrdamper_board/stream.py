"""The sensor's run, and the stream of it that a host gets: their starts, losses and ends.

They are one and the same, except on a deployed board. Its sensor runs by itself, and a host's
stream joins it and leaves it.
"""

from __future__ import annotations

from array import array

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import Coil
from mrdamper_board.hardware import Board, Sensor, SensorError
from mrdamper_board.outbox import CHUNK_BACKLOG, SAMPLE_BACKLOG, Outbox
from mrdamper_board.reports import queue_health
from mrdamper_board.ring import BEYOND_24_BITS
from mrdamper_board.transfer import Transfer
from mrdamper_core import messages
from mrdamper_core import state as layout
from mrdamper_core.command_lines import new_parser
from mrdamper_core.control_state import new_control_state
from mrdamper_core.messages import CHANNELS, HEALTH_SAMPLING


class Stream:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.sensor = board.sensor
        self.is_uploading = False  # which keeps a deployment from starting the sensor
        self._heap_free = 0
        self.ring = slots.new_ring()
        self.loop = at.new_loop_state()
        self.state = layout.new_state()
        self.control = new_control_state()
        self.parser = new_parser()
        self.outbox = Outbox()
        self.coil = Coil(board, self.ring)
        self.report = Transfer(messages.REPORT, self.state, layout.REPORT, layout.REPORT_WORDS)
        self.snapshot = Transfer(messages.SNAPSHOT, self.state)
        # In place of registers that a board may lack. The scheduler sets the first.
        self._clock = array("i", [0])
        self._never_suspended = array("i", [0])
        self.arrays = Arrays(
            clock=board.clock_register or self._clock,
            usb_status=board.port.usb_status_register or self._never_suspended,
            loop=self.loop,
            ring=self.ring,
            coil=self.coil.words,
            state=self.state,
            control=self.control,
            parser=self.parser,
            encoder=self.outbox.encoder,
            out=self.outbox.bytes,
            report=self.report.words,
            snapshot=self.snapshot.words,
        )

    def is_streaming(self) -> int:
        return self.loop[HEALTH_SAMPLING]

    def is_sensing(self) -> int:
        return self.loop[at.IS_SENSING]

    def is_deployed(self) -> int:
        """Whether a stored controller, and not the host, has the sensor and sets the limits."""
        return self.loop[at.STANDING_ERRANDS]

    def keep_sensing(self, errands: int) -> None:
        """For a deployment, which needs these errands after every sample. With 0, it has ended."""
        self.loop[at.STANDING_ERRANDS] = errands

    def forget_host(self) -> None:
        """Back to how things were at boot, for the next host."""
        self.stop()
        layout.restore_defaults(self.state)
        self._reset_counters(0, 0)
        self.set_periods(0, 0, 0)
        self.loop[at.SILENCE_US] = 0
        self.snapshot.cancel()
        self.is_uploading = False
        if not self.is_deployed():
            self.coil.limit_duty(0)
            self.coil.complete_trip()
            self.coil.clear_trip()

    def note_silence(self) -> None:
        """A deployment takes back whatever the host had borrowed."""
        if not self.is_deployed():
            self.trip(messages.HOST_SILENT)
        elif self.loop[at.SILENCE_US]:
            self.is_uploading = False
            if self.sensor is not self._board.sensor:
                self.stop_sensor()

    def set_periods(self, health_samples: int, report_samples: int, snapshot_samples: int) -> None:
        loop = self.loop
        loop[at.HEALTH_TIMER] = loop[at.HEALTH_TIMER + 1] = health_samples
        loop[at.REPORT_TIMER] = loop[at.REPORT_TIMER + 1] = report_samples
        loop[at.SNAPSHOT_TIMER] = loop[at.SNAPSHOT_TIMER + 1] = snapshot_samples

    def start(self, number: int, first_index: int, sensor: Sensor) -> None:
        """A sensor that cannot start ends the stream at once, with its fault."""
        self._reset_counters(number, first_index)
        # All of it before the first sample, so that even the shortest recording can be replayed.
        self.snapshot.begin(first_index)
        while self.snapshot.is_under_way() and self.outbox.backlog() < SAMPLE_BACKLOG:
            self.snapshot.send_chunk(self.outbox)
        self.start_sensor(sensor, first_index)
        self.loop[HEALTH_SAMPLING] = self.is_sensing()
        self._send_health()

    def join(self, number: int) -> int:
        """Stream from a sensor that runs already. Returns the first index, which HEALTH has too."""
        ring = self.ring
        first_index = slots.following(self.loop[at.INDEX])
        self._reset_counters(number, first_index)
        ring[slots.OVERRUNS] = ring[slots.BAD_SAMPLES] = ring[slots.FAULT] = 0
        ring[slots.TRIP_INDEX] = first_index
        self.loop[HEALTH_SAMPLING] = 1
        self._resynchronise()
        return first_index

    def stop(self) -> None:
        """End the host's stream. Unless that was a deployment's sensor, the coil goes off too."""
        if self.is_deployed() and self.sensor is self._board.sensor:
            self._end_stream()
        else:
            self.stop_sensor()

    def start_sensor(self, sensor: Sensor, first_index: int) -> None:
        loop = self.loop
        self.sensor = sensor
        slots.restart(self.ring, first_index)
        loop[at.INDEX] = loop[at.CHECKED_INDEX] = (first_index - 1) & messages.WRAP_MASK
        self._watch_channels()
        if sensor is self._board.sensor:
            self.coil.begin_watching()
        self._heap_free = self._board.collect_garbage()
        loop[at.IS_SENSING] = 1
        try:
            self._start_interruptibly()
        except SensorError as error:
            self.stop_sensor()
            self.ring[slots.FAULT] = error.args[0]
        else:
            self._board.enter_real_time()
            loop[at.PROGRESS_US] = self._board.ticks_us()

    def stop_sensor(self) -> None:
        self.coil.end_watching()
        if self.is_sensing():
            self._board.leave_real_time()
            self.sensor.stop()
            self.loop[at.IS_SENSING] = 0
        self._end_stream()
        self.ring[slots.TAKEN] = self.ring[slots.WRITTEN]

    def free_sensor(self) -> int:
        """A deployment lends the board while it does not control. Returns a refusal or not."""
        if self.is_streaming():
            return messages.NOT_WHILE_SAMPLING
        if self.ring[slots.IS_LIVE]:
            return messages.DEPLOYED_AND_CONTROLLING
        if self.is_sensing():
            self.stop_sensor()
        return messages.ACCEPTED

    def trip(self, cause: int) -> None:
        """Turn the coil off. If something was at stake, the trip stays until it is cleared."""
        slots.latch_trip(self.ring, cause, self.loop[at.NEXT_INDEX])
        if self.ring[slots.TRIP_IS_NEW]:
            self.report_trip()
        else:
            self.coil.turn_off()

    def force_trip(self, cause: int) -> None:
        slots.force_trip(self.ring, cause, self.loop[at.NEXT_INDEX])
        self.report_trip()

    def report_trip(self) -> None:
        self.coil.complete_trip()
        self.loop[at.DUE] |= at.HEALTH_DUE

    def bridge_gap(self) -> None:
        """The estimators never saw the samples before the current one."""
        self.state[layout.HISTORY_SAMPLES] = 0
        self.outbox.complete_packet()
        if not self.loop[at.DROPPING]:
            self._resynchronise()

    def resume_if_drained(self) -> None:
        """Waiting for a nearly empty ring makes one long gap, rather than many short ones."""
        if self.outbox.backlog() < CHUNK_BACKLOG:
            self.loop[at.DROPPING] = 0
            if self.is_streaming():
                self._resynchronise()

    def _end_stream(self) -> None:
        """The last θ, a last snapshot and the final HEALTH frame follow."""
        if self.is_streaming():
            self.loop[HEALTH_SAMPLING] = 0
            self.loop[at.DUE] |= at.REPORT_DUE | at.SNAPSHOT_DUE | at.HEALTH_DUE

    def _start_interruptibly(self) -> None:
        """Wrong wiring could make a driver wait for ever, and the loop is not listening."""
        try:
            self._board.let_ctrl_c_interrupt(True)
            self.sensor.start(self.ring)
        finally:
            self._board.let_ctrl_c_interrupt(False)

    def _resynchronise(self) -> None:
        """HEALTH tells the host why samples are missing, and a snapshot lets a replay restart."""
        self._send_health()
        self.snapshot.begin(self.loop[at.NEXT_INDEX])

    def _send_health(self) -> None:
        self.loop[messages.HEALTH_HEAP_FREE] = self._heap_free
        queue_health(self.arrays, self._board.ticks_us())

    def _reset_counters(self, number: int, first_index: int) -> None:
        loop = self.loop
        self.state[layout.HISTORY_SAMPLES] = 0
        for word in range(messages.HEALTH_WORDS):
            loop[word] = 0
        loop[messages.HEALTH_STREAM] = number
        loop[at.NEXT_INDEX] = first_index
        loop[at.DUE] = loop[at.DROPPING] = 0
        self.report.cancel()

    def _watch_channels(self) -> None:
        channels = self.sensor.channels
        measured = "drive" in channels
        self.loop[at.DRIVE_WORD] = slots.MEASURED_DRIVE if measured else slots.COMMANDED_DUTY
        for column, name in enumerate(CHANNELS[: at.CLIPPING_CHANNELS]):
            low, high, _ = channels.get(name, (-BEYOND_24_BITS, BEYOND_24_BITS, 0.0))
            self.loop[at.CLIP_LEVELS + 2 * column] = low
            self.loop[at.CLIP_LEVELS + 2 * column + 1] = high

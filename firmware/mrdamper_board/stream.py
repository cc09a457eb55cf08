"""One run of sampling: its start and end, its losses, and what goes out between the samples."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board import each_sample as at
from mrdamper_board import ring as slots
from mrdamper_board.coil import Coil
from mrdamper_board.each_sample import new_desk
from mrdamper_board.hardware import SensorError
from mrdamper_board.outbox import CHUNK_BACKLOG, Outbox, Transfer
from mrdamper_board.ring import new_ring
from mrdamper_core import messages
from mrdamper_core import state as layout
from mrdamper_core.state import new_state

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board, Sensor

BEYOND_24_BITS = 1 << 24
FREQUENT_SAMPLES = 32


class Stream:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.sensor = board.sensor
        self.is_sampling = False
        self.ring = new_ring()
        self.desk = new_desk()
        self.state = new_state()
        self.outbox = Outbox(board.port)
        self.coil = Coil(board, self.ring)
        report = memoryview(self.state)[layout.REPORT : layout.REPORT + layout.REPORT_WORDS]
        self._report = Transfer(messages.REPORT, report)
        self._snapshot = Transfer(messages.SNAPSHOT, self.state)

    def forget_host(self) -> None:
        """Back to how things were at boot, for the next host."""
        self.stop()
        self.state[:] = new_state()
        self.desk[:] = new_desk()
        self._report.words_left = self._snapshot.words_left = 0
        self.coil.max_duty = 0
        self.coil.trip_cause = messages.NO_TRIP
        self.limit_force(-BEYOND_24_BITS, BEYOND_24_BITS)

    def start(self, number: int, first_index: int, sensor: Sensor) -> None:
        """A sensor that cannot start ends the stream at once, with its fault."""
        desk = self.desk
        ring = self.ring
        self.sensor = sensor
        for word in range(slots.FIRST_SLOT):
            ring[word] = 0
        for word in range(messages.HEALTH_WORDS):
            desk[word] = 0
        desk[messages.HEALTH_STREAM] = number
        ring[slots.NEXT_INDEX] = desk[at.NEXT_INDEX] = first_index
        desk[at.DUE] = desk[at.DROPPING] = self._report.words_left = 0
        self._watch_channels()
        self.state[layout.HISTORY_SAMPLES] = 0
        desk[messages.HEALTH_HEAP_FREE] = self._board.collect_garbage()
        try:
            sensor.start(ring)
        except SensorError as error:
            sensor.stop()
            ring[slots.FAULT] = error.args[0]
            desk[at.DUE] = at.HEALTH_DUE
            return
        self._board.enter_real_time()
        self.is_sampling = True
        self._mark_fresh_start()

    def stop(self) -> None:
        """The last θ, a last snapshot and the final HEALTH frame follow."""
        self.coil.turn_off()
        if self.is_sampling:
            self.is_sampling = False
            self._board.leave_real_time()
            self.sensor.stop()
            self.desk[at.DUE] |= at.REPORT_DUE | at.SNAPSHOT_DUE
        self.ring[slots.TAKEN] = self.ring[slots.WRITTEN]
        self.desk[at.DUE] |= at.HEALTH_DUE

    def limit_force(self, low: int, high: int) -> None:
        self.desk[at.FORCE_LIMITS] = low
        self.desk[at.FORCE_LIMITS + 1] = high

    def set_period(self, timer: int, samples: int) -> None:
        self.desk[timer] = self.desk[timer + 1] = samples

    def trip(self, cause: int) -> None:
        if self.coil.trip(cause, self.desk[at.NEXT_INDEX]):
            self.desk[at.DUE] |= at.HEALTH_DUE

    def bridge_gap(self) -> None:
        """The estimators never saw the samples before the one in hand."""
        self.state[layout.HISTORY_SAMPLES] = 0
        self.check_readings()
        self.outbox.end_frame()
        if not self.desk[at.DROPPING]:
            self._mark_fresh_start()

    def check_readings(self) -> None:
        """One rejected reading is enough: the force limit was not watched meanwhile."""
        bad_samples = self.ring[slots.BAD_SAMPLES]
        if bad_samples != self.desk[messages.HEALTH_BAD_SAMPLES]:
            self.desk[messages.HEALTH_BAD_SAMPLES] = bad_samples
            self.trip(messages.SENSOR_FAILED)

    def resume_if_drained(self) -> None:
        """Waiting for a nearly empty ring makes one long gap, rather than many short ones."""
        if self.desk[at.DROPPING] and self.outbox.backlog() < CHUNK_BACKLOG:
            self.desk[at.DROPPING] = 0
            if self.is_sampling:
                self._mark_fresh_start()

    def do_chore(self) -> bool:
        """Do one small part of what is due. Returns False if there is nothing that can be done."""
        desk = self.desk
        due = desk[at.DUE]
        if not due or desk[at.DROPPING]:
            return False
        report = self._report
        snapshot = self._snapshot
        # Once sampling has ended, HEALTH goes last: it tells the host that nothing more will come.
        if due & at.HEALTH_DUE and (self.is_sampling or due == at.HEALTH_DUE):
            self.send_health()
        elif due & at.SNAPSHOT_DUE and not snapshot.words_left:
            snapshot.begin(desk[at.NEXT_INDEX])
            desk[at.DUE] = due ^ at.SNAPSHOT_DUE | at.CHUNK_DUE
        elif due & at.REPORT_DUE and not report.words_left and not self._snapshot_is_behind():
            report.begin(desk[at.NEXT_INDEX])
            desk[at.DUE] = due ^ at.REPORT_DUE | at.CHUNK_DUE
        elif self.outbox.backlog() >= CHUNK_BACKLOG:
            return False
        elif report.words_left:
            report.send_chunk(self.outbox)
        elif snapshot.words_left:
            snapshot.send_chunk(self.outbox)
        else:
            desk[at.DUE] = due & ~at.CHUNK_DUE
        return True

    def send_health(self) -> None:
        desk = self.desk
        ring = self.ring
        coil = self.coil
        desk[at.DUE] &= ~at.HEALTH_DUE
        self.check_readings()
        desk[messages.HEALTH_SAMPLING] = 1 if self.is_sampling else 0
        desk[messages.HEALTH_CLOCK_US] = self._board.ticks_us()
        desk[messages.HEALTH_OVERRUNS] = ring[slots.OVERRUNS]
        desk[messages.HEALTH_FAULT] = ring[slots.FAULT]
        desk[messages.HEALTH_SATURATIONS] = self.state[layout.SATURATIONS]
        desk[messages.HEALTH_EXCITED_TERMS] = self.state[layout.EXCITED_TERMS]
        desk[messages.HEALTH_DUTY] = coil.duty
        desk[messages.HEALTH_TRIP] = coil.trip_cause
        desk[messages.HEALTH_TRIP_INDEX] = coil.trip_index
        self.outbox.send(messages.HEALTH, desk[at.NEXT_INDEX], desk, 0, messages.HEALTH_WORDS)

    def _snapshot_is_behind(self) -> bool:
        """θ goes before a snapshot's chunks, unless it is so frequent that they would never go."""
        return self._snapshot.words_left > 0 and self.desk[at.REPORT_TIMER + 1] < FREQUENT_SAMPLES

    def _mark_fresh_start(self) -> None:
        """HEALTH tells the host why samples are missing, and a snapshot lets a replay restart."""
        self.send_health()
        self._snapshot.begin(self.desk[at.NEXT_INDEX])
        self.desk[at.DUE] = self.desk[at.DUE] & ~at.SNAPSHOT_DUE | at.CHUNK_DUE

    def _watch_channels(self) -> None:
        channels = self.sensor.channels
        measured = "drive" in channels
        self.desk[at.DRIVE_WORD] = slots.MEASURED_DRIVE if measured else slots.COMMANDED_DUTY
        for column, name in enumerate(messages.CHANNELS[:3]):
            low, high, _ = channels.get(name, (-BEYOND_24_BITS, BEYOND_24_BITS, 0.0))
            self.desk[at.CLIP_LEVELS + 2 * column] = low
            self.desk[at.CLIP_LEVELS + 2 * column + 1] = high

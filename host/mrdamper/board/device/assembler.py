"""Turns one stream's frames into blocks, on the reader's thread."""

import secrets
import threading
import time
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.device.block_queue import BlockQueue
from mrdamper.board.device.health_decoder import FAULTS, HealthDecoder
from mrdamper.board.device.stored_controller import StoredController
from mrdamper.board.device.trigger import EdgeDetector
from mrdamper.board.device.wire import ChunkJoiner, Frame, FrameDecoder, wrapped_difference
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import (
    ControlSnapshot,
    ControlStarted,
    ControlStopped,
    Event,
    Loss,
    LossCause,
    Reconnected,
    Snapshot,
)
from mrdamper.errors import RunError
from mrdamper_core import messages

#: The board's index for sample 0. It wraps within seconds, and not after weeks, on every run.
FIRST_INDEX = messages.WRAP_MASK - 999
_SNAPSHOT_TIMEOUT_S = 1.0
_SAMPLE_WORDS = {
    messages.SAMPLES: messages.SAMPLE_WORDS,
    messages.CONTROLLED_SAMPLES: messages.CONTROLLED_SAMPLE_WORDS,
}


class Assembler:
    """`template` is an empty block, with what all blocks share. `deployed` is the board's own."""

    def __init__(
        self,
        template: Block,
        buffer_samples: float,
        decoder: FrameDecoder,
        deployed: StoredController | None = None,
    ) -> None:
        self.number = 1 + secrets.randbelow(messages.WRAP_MASK)
        self.queue = BlockQueue(template, buffer_samples)
        self.watch = HealthDecoder(template.rate_hz)
        self.snapshot: Snapshot | None = None
        #: Set when a snapshot should be asked for at once.
        self.lost_on_link = threading.Event()
        self._decoder = decoder
        self._earlier_bad_frames = decoder.bad_frames
        self._rate_hz = template.rate_hz
        self._reports, self._snapshots = ChunkJoiner(), ChunkJoiner()
        self._snapshot_wanted_from: int | None = 0
        self._oldest_report_sample = 0
        self._trigger = EdgeDetector()
        self._deployed = deployed
        self._first_index, self._is_aligned = FIRST_INDEX, not deployed
        self._is_controlled = self._has_told_of_control = False
        self._sampled_s = self._snapshot_heard_s = time.monotonic()

    def is_full(self) -> bool:
        return self.queue.is_full()

    def index_of(self, sample: int) -> int:
        return (self._first_index + sample) & messages.WRAP_MASK

    def sample_of(self, index: int) -> int:
        following = self.queue.next_sample
        return following + wrapped_difference(index, self.index_of(following))

    def take_frame(self, frame: Frame) -> None:
        if not (self._is_aligned or self._align(frame)):
            return
        sample = self.sample_of(frame.index)
        if frame.kind in _SAMPLE_WORDS:
            self._take_samples(frame, sample)
        elif frame.kind == messages.HEALTH:
            self._take_health(frame, sample)
        elif frame.kind == messages.REPORT:
            report = self._reports.add(frame)
            if report is not None and sample >= self._oldest_report_sample:
                self.queue.change(report=report, report_sample=sample)
        elif frame.kind == messages.SNAPSHOT:
            self._take_snapshot_chunk(frame, sample)
        elif frame.kind == messages.CONTROL_SNAPSHOT:
            self._take_control_snapshot(frame.body.astype(np.int32), sample)

    def tell(self, event: Event) -> None:
        self.queue.add_event(event)

    def reconfigure(self, **changes: object) -> None:
        """θ that was reported under other settings would be misread under these."""
        self._oldest_report_sample = self.queue.next_sample + 1
        self.queue.change(report=None, snapshot=None, **changes)

    def want_snapshot(self, sample: int) -> None:
        if not self.snapshot or self.snapshot.sample < sample:
            self._snapshot_wanted_from = sample
            self._snapshot_heard_s = time.monotonic()

    def wants_snapshot(self) -> bool:
        """Whether to ask for one: the board sends its own after a loss, unless that is lost too."""
        is_late = time.monotonic() - self._snapshot_heard_s > _SNAPSHOT_TIMEOUT_S
        is_urgent = self.lost_on_link.is_set()
        self.lost_on_link.clear()
        if self._snapshot_wanted_from is None or not (
            is_urgent or (is_late and not self.is_full())
        ):
            return False
        self._snapshot_heard_s = time.monotonic()
        return True

    def note_reset(self) -> None:
        """The board's count of samples has gone, so the host's clock has to say how many passed."""
        missing = max(round((time.monotonic() - self._sampled_s) * self._rate_hz), 1)
        self._sampled_s = time.monotonic()
        self.watch.note_reset()
        self._lose(missing, "reset")
        self.reconfigure()
        self._is_aligned = not self._deployed
        self.note_reconnection(was_reset=True)

    def note_reconnection(self, was_reset: bool) -> None:
        self._has_told_of_control = False
        self.tell(Reconnected(self.queue.next_sample, was_reset))

    def _align(self, frame: Frame) -> bool:
        """A deployed board's sensor may be running already. HEALTH then says where we joined it."""
        asked_for = self.index_of(self.queue.next_sample)
        if frame.kind == messages.HEALTH:
            self._is_aligned = frame.body[messages.HEALTH_STREAM] == self.number
        else:
            self._is_aligned = frame.index == asked_for
        if self._is_aligned:
            self._first_index += frame.index - asked_for
        return self._is_aligned

    def _take_control_snapshot(self, memory: Int32s, sample: int) -> None:
        """No command of ours starts a deployed controller, so its first snapshot says that."""
        if self._deployed and not self._has_told_of_control:
            self._has_told_of_control = True
            self.tell(ControlStarted(sample, self._deployed.law, self._deployed.words_from(memory)))
        else:
            self.tell(ControlSnapshot(sample, memory))

    def _take_samples(self, frame: Frame, sample: int) -> None:
        if sample < self.queue.next_sample or self.queue.has_ended:
            return
        if sample > self.queue.next_sample:
            self._lose(sample - self.queue.next_sample, "link")
        self._sampled_s = time.monotonic()
        rows = frame.body.reshape(-1, _SAMPLE_WORDS[frame.kind])
        self._note_control(frame.kind == messages.CONTROLLED_SAMPLES)
        for edge in self._trigger.edges(sample, rows[:, 0].tolist()):
            self.tell(edge)
        self.queue.add_samples(rows, temperature=frame.extra)

    def _note_control(self, is_controlled: bool) -> None:
        if self._is_controlled and not is_controlled:
            self._has_told_of_control = False
            self.tell(ControlStopped(self.queue.next_sample))
        self._is_controlled = is_controlled

    def _take_health(self, frame: Frame, sample: int) -> None:
        words = frame.body.tolist()
        if words[messages.HEALTH_STREAM] != self.number or self.queue.has_ended:
            return
        bad_frames = self._decoder.bad_frames - self._earlier_bad_frames
        events = self.watch.update(words, frame.index, sample, bad_frames)
        for missing, cause in self.watch.explain(max(sample - self.queue.next_sample, 0)):
            # At a rate that control allows, only a write to flash can hold the board up.
            self._lose(missing, "log" if self._deployed and cause == "overrun" else cause)
        self.queue.set_health(self.watch.health)
        for event in events:
            self.tell(event)
        if not words[messages.HEALTH_SAMPLING]:
            self._note_control(False)
            fault = FAULTS.get(words[messages.HEALTH_FAULT])
            self.queue.end(RunError(fault[1]) if fault else None)

    def _take_snapshot_chunk(self, frame: Frame, sample: int) -> None:
        self._snapshot_heard_s = time.monotonic()
        words: Int32s | None = self._snapshots.add(frame)
        if words is not None:
            self.snapshot = Snapshot(sample, words.astype(np.int32))
            if self.snapshot.has_learnt and sample >= self._oldest_report_sample:
                self.queue.change(snapshot=self.snapshot)
            self.tell(self.snapshot)
            if self._snapshot_wanted_from is not None and sample >= self._snapshot_wanted_from:
                self._snapshot_wanted_from = None

    def _lose(self, missing: int, cause: LossCause) -> None:
        self.watch.lost_samples += missing
        self.watch.health = replace(self.watch.health, lost_samples=self.watch.lost_samples)
        self.queue.add_loss(Loss(self.queue.next_sample + missing, missing, cause))
        self.queue.set_health(self.watch.health)
        self._snapshot_wanted_from = self.queue.next_sample
        if cause == "link":
            self.lost_on_link.set()

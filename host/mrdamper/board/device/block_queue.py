"""Samples between the reader's thread and the user's. A slower user gets longer blocks."""

import threading
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Event, Health, Loss
from mrdamper_core.messages import SAMPLE_WORDS

_LONGEST_BLOCK = 4096
WAKE_S = 0.2  # Windows does not let Ctrl-C into an endless wait


@dataclass
class _Draft:
    """A block that may still grow. `words` are rows as the board sent them."""

    template: Block
    first: int
    health: Health
    words: list[Int32s] = field(default_factory=list)
    temperatures: list[int] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    length: int = 0
    width: int = SAMPLE_WORDS

    def split(self, sample: int) -> "_Draft":
        """Remove and return what comes before `sample`."""
        head = _Draft(self.template, min(self.first, sample), self.health, width=self.width)
        head.length = sample - head.first
        if head.length:
            words = np.concatenate(self.words)
            head.words, self.words = [words[: head.length]], [words[head.length :]]
            head.temperatures = self.temperatures[: head.length]
            del self.temperatures[: head.length]
            self.first, self.length = sample, self.length - head.length
        events, self.events = self.events, []
        for event in events:
            if isinstance(event, Loss) and event.first < sample < event.sample:
                later = event.sample - sample
                head.events.append(Loss(sample, event.missing - later, event.cause))
                event = replace(event, missing=later)
            (head if event.sample <= sample else self).events.append(event)
        return head

    def finish(self) -> Block:
        words = np.concatenate([np.empty((0, self.width), np.int32), *self.words])
        flag_bytes = words[:, :3] & 0xFF
        control_counts = None
        if self.width > SAMPLE_WORDS:
            forces = words[:, SAMPLE_WORDS:]
            duty = forces[:, 0] & 0xFF | (forces[:, 1] & 0xFF) << 8
            control_counts = np.column_stack([forces >> 8, duty])
        return replace(
            self.template,
            first=self.first,
            counts=np.column_stack([words[:, :3] >> 8, np.array(self.temperatures, np.int32)]),
            prediction_counts=words[:, 3:SAMPLE_WORDS],
            control_counts=control_counts,
            flags=flag_bytes[:, 0] | flag_bytes[:, 1] << 8 | flag_bytes[:, 2] << 16,
            health=self.health,
            events=tuple(self.events),
        )


class BlockQueue:
    def __init__(self, template: Block, buffer_samples: float) -> None:
        #: The number of the sample that the reader expects, and of the one that the user does.
        self.next_sample = self.next_to_take = 0
        self.has_ended = False
        self._template = template
        self._health = template.health
        self._buffer_samples = buffer_samples
        self._waiting_samples = 0
        self._width = SAMPLE_WORDS
        self._drafts: deque[_Draft] = deque()
        self._error: Exception | None = None
        self._changed = threading.Condition()

    def is_full(self) -> bool:
        return self._waiting_samples >= self._buffer_samples and not self.has_ended

    def add_samples(self, words: Int32s, temperature: int) -> None:
        """A row for each sample. Controlled ones are wider, and have blocks of their own."""
        count = len(words)
        with self._changed:
            self._width = words.shape[1]
            draft = self._open_draft()
            draft.words.append(words)
            draft.temperatures += [temperature] * count
            draft.length += count
            self.next_sample += count
            self._waiting_samples += count

    def add_event(self, event: Event) -> None:
        with self._changed:
            self._open_draft().events.append(event)

    def add_loss(self, loss: Loss) -> None:
        with self._changed:
            self.next_sample = loss.sample
            self._open_draft().events.append(loss)

    def set_health(self, health: Health) -> None:
        with self._changed:
            self._health = health
            if self._drafts:
                self._drafts[-1].health = health

    def change(self, **fields: Any) -> None:
        """Later samples go in blocks with these fields."""
        with self._changed:
            self._template = replace(self._template, **fields)

    def end(self, error: Exception | None = None) -> None:
        """A last block brings the final θ and health."""
        with self._changed:
            if not self.has_ended:
                self._open_draft()
                self.has_ended, self._error = True, error

    def wait_for_end(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self.has_ended, timeout_s)

    def take(self, before: int | None = None, *, wait: bool = True) -> Block | None:
        """The next block, cut short at sample `before`. None when there is no more to give."""
        with self._changed:
            if before is not None and self.next_to_take >= before:
                return None
            while wait and not (self._drafts or self.has_ended):
                self._changed.wait(WAKE_S)
            if not self._drafts:
                if self._error:
                    raise self._error
                return None
            draft = self._drafts[0]
            if before is not None and draft.first + draft.length > before:
                draft = draft.split(before)
            else:
                self._drafts.popleft()
            self._waiting_samples -= draft.length
            self.next_to_take = draft.first + draft.length
        return draft.finish()

    def _open_draft(self) -> _Draft:
        last = self._drafts[-1] if self._drafts else None
        if (
            last is None
            or last.template is not self._template
            or last.first + last.length != self.next_sample
            or last.width != self._width
            or last.length >= _LONGEST_BLOCK
        ):
            last = _Draft(self._template, self.next_sample, self._health, width=self._width)
            self._drafts.append(last)
        self._changed.notify_all()
        return last

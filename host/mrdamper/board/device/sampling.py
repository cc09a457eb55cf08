"""A stream's life: started, fed, taken from, stopped, and carried on after a reset."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from mrdamper.board.device.assembler import Assembler
from mrdamper.board.device.link import Ack
from mrdamper.board.device.session import Session
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Event
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper_core import messages

_LAST_FRAMES_S = 10.0
_FEED_ROWS = (messages.MAX_COMMAND_WORDS - messages.COMMAND_HEADER_WORDS) // 3


class Sampling:
    """`empty_block()` gives the rate, calibration and settings with which a stream begins."""

    def __init__(self, session: Session, empty_block: Callable[[], Block], buffer_s: float) -> None:
        #: The latest stream's. It outlasts `stop`, so that what is left can be taken.
        self.assembler: Assembler | None = None
        self.is_started = False
        self._session = session
        self._empty_block = empty_block
        self._buffer_s = buffer_s
        self._source = messages.FROM_SENSOR

    @property
    def next_sample(self) -> int:
        """The one after the newest that has come, which may be ahead of the blocks taken so far."""
        return self.assembler.queue.next_sample if self.assembler else 0

    def latest_or_new(self) -> Assembler:
        return self.assembler or self.start()

    def request(
        self,
        kind: int,
        fields: Sequence[int] = (),
        event: Callable[[int], Event] | None = None,
        before_each_try: Callable[[], None] = lambda: None,
    ) -> int:
        """Returns the first sample that the command acts on. `event(sample)` goes in the stream."""
        assembler = self.latest_or_new()

        def on_accepted(ack: Ack) -> None:
            if event:
                assembler.tell(event(assembler.sample_of(ack.index)))

        ack = self._session.request(kind, fields, on_accepted, before_each_try=before_each_try)
        return assembler.sample_of(ack.index)

    def start(self, source: int = messages.FROM_SENSOR) -> Assembler:
        """Begins a new stream, unless one is running."""
        with self._session.lock:
            if not self.assembler or self.assembler.queue.has_ended:
                template = self._empty_block()
                buffer_samples = max(self._buffer_s * template.rate_hz, 1)
                deployed = self._session.controller if source == messages.FROM_SENSOR else None
                decoder = self._session.link.decoder
                assembler = Assembler(template, buffer_samples, decoder, deployed)
                self._session.listener = self.assembler = assembler
                self.is_started, self._source = True, source
                try:
                    self._send_start(assembler)
                except InputError:  # A deployed board has refused.
                    self._session.listener = self.assembler = None
                    self.is_started = False
                    raise
            return self.assembler

    def stop(self) -> None:
        with self._session.lock:
            assembler, was_started, self.is_started = self.assembler, self.is_started, False
            if assembler and was_started:
                self._session.request(messages.STOP)
                with self._session.link.reading():
                    assembler.queue.wait_for_end(_LAST_FRAMES_S)
                assembler.queue.end()

    def drop(self) -> None:
        """Stop, and forget the stream."""
        self.stop()
        self._session.listener = self.assembler = None

    def blocks(self, assembler: Assembler, before: int | None) -> Iterator[Block]:
        while (block := assembler.queue.take(before)) is not None:
            self._session.link.wake()
            yield block

    def feed(self, rows: list[list[int]]) -> Iterator[Block]:
        """The new stream begins at once. Its rows are sent as its blocks are taken."""
        self.stop()
        return self._fed_blocks(self.start(messages.FROM_HOST), rows)

    def resume(self, was_reset: bool) -> None:
        """The board is back, and has been set up again."""
        assembler = self.assembler
        if not assembler or assembler.queue.has_ended:
            return
        if not was_reset:
            assembler.note_reconnection(was_reset=False)
        elif self._source == messages.FROM_HOST:
            assembler.queue.end(RunError("The board was reset while it was being fed. Try again."))
        elif self.is_started:
            assembler.note_reset()
            self._send_start(assembler)

    def _send_start(self, assembler: Assembler) -> None:
        first_index = assembler.index_of(assembler.queue.next_sample)
        fields = assembler.number, first_index, self._source
        # If the board was reset meanwhile, `resume` has started it already.
        self._session.request(messages.START, fields, tolerate=messages.NOT_WHILE_SAMPLING)

    def _fed_blocks(self, assembler: Assembler, rows: list[list[int]]) -> Iterator[Block]:
        request = self._session.request
        try:
            for first in range(0, len(rows), _FEED_ROWS):
                fields = np.ravel(rows[first : first + _FEED_ROWS]).tolist()
                while request(messages.FEED, fields, tolerate=messages.FEED_FULL).refusal:
                    pass
                while (block := assembler.queue.take(wait=False)) is not None:
                    yield block
            yield from self.blocks(assembler, len(rows))
        finally:
            with suppress(MrdamperError):
                self.stop()
        yield from self.blocks(assembler, None)

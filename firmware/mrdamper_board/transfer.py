"""A long message, copied at one instant and sent a chunk at a time between samples."""

from __future__ import annotations

from array import array

from mrdamper_board.outbox import Outbox
from mrdamper_core.framing import queue_frame
from mrdamper_core.messages import CHUNK_OFFSET_BITS, KIND_BITS
from mrdamper_core.native import Bytes, Words, kernel

CHUNK_WORDS = 16

# A transfer's words.
LEFT = 0
LENGTH = 1
HEADER = 2
INDEX = 3
COPY = 4


class _Slices:
    def __getitem__(self, span: slice) -> slice:
        return span


# `to[WHOLE] = source` copies at C's speed. `to[:]` would allocate, and MicroPython has no slice().
WHOLE = _Slices()[:]


@kernel
def queue_chunk(encoder: Words, out: Bytes, transfer: Words) -> None:
    offset = transfer[LENGTH] - transfer[LEFT]
    count = transfer[LEFT]
    if count > CHUNK_WORDS:
        count = CHUNK_WORDS
    transfer[LEFT] -= count
    header = transfer[HEADER] | (offset << KIND_BITS)
    queue_frame(encoder, out, header, transfer[INDEX], transfer, COPY + offset, count)


class Transfer:
    def __init__(self, kind: int, source: array[int] | memoryview) -> None:
        self.words = array("i", bytearray(4 * (COPY + len(source))))
        self.words[LENGTH] = len(source)
        self.words[HEADER] = kind | (len(source) << (KIND_BITS + CHUNK_OFFSET_BITS))
        self._source = source
        self._copy = memoryview(self.words)[COPY:]

    def begin(self, index: int) -> None:
        words = self.words
        self._copy[WHOLE] = self._source
        words[INDEX] = index
        words[LEFT] = words[LENGTH]

    def let_source_go(self) -> None:
        """For one that never changes, to spare the heap."""
        self._copy[WHOLE] = self._source
        self._source = self._copy

    def cancel(self) -> None:
        self.words[LEFT] = 0

    def is_under_way(self) -> bool:
        return self.words[LEFT] > 0

    def send_chunk(self, outbox: Outbox) -> None:
        queue_chunk(outbox.encoder, outbox.bytes, self.words)


def text_transfer(kind: int, text: bytes) -> Transfer:
    """Text goes as words, filled out with at least one space."""
    transfer = Transfer(kind, array("i", bytearray(text + b" " * (4 - len(text) % 4))))
    transfer.let_source_go()
    return transfer

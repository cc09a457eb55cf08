"""A long message, copied at one instant and sent a chunk at a time between samples."""

from __future__ import annotations

from array import array

from mrdamper_board.outbox import Outbox
from mrdamper_core.framing import queue_frame
from mrdamper_core.messages import CHUNK_OFFSET_BITS, KIND_BITS
from mrdamper_core.native import Bytes, Words, kernel
from mrdamper_core.words import zeros

CHUNK_WORDS = 34  # half of a report

# A transfer's words.
LEFT = 0
LENGTH = 1
HEADER = 2
INDEX = 3
FIRST = 4  # in the source
COPY = 5


@kernel
def begin_transfer(transfer: Words, source: Words, index: int) -> None:
    first = transfer[FIRST]
    for word in range(transfer[LENGTH]):
        transfer[COPY + word] = source[first + word]
    transfer[INDEX] = index
    transfer[LEFT] = transfer[LENGTH]


@kernel
def queue_chunk(encoder: Words, out: Bytes, transfer: Words) -> None:
    offset = transfer[LENGTH] - transfer[LEFT]
    count = min(transfer[LEFT], CHUNK_WORDS)
    transfer[LEFT] -= count
    header = transfer[HEADER] | (offset << KIND_BITS)
    queue_frame(encoder, out, header, transfer[INDEX], transfer, COPY + offset, count)


class Transfer:
    def __init__(self, kind: int, source: array[int], first: int = 0, length: int = 0) -> None:
        """Of `length` words from `first` on, or else of the whole source."""
        self._set_up(kind, source, first, zeros(COPY + (length or len(source))))

    def _set_up(self, kind: int, source: array[int], first: int, words: array[int]) -> None:
        length = len(words) - COPY
        self.words = words
        self.words[FIRST] = first
        self.words[LENGTH] = length
        self.words[HEADER] = kind | (length << (KIND_BITS + CHUNK_OFFSET_BITS))
        self._source = source

    def begin(self, index: int) -> None:
        begin_transfer(self.words, self._source, index)

    def cancel(self) -> None:
        self.words[LEFT] = 0

    def is_under_way(self) -> bool:
        return self.words[LEFT] > 0

    def send_chunk(self, outbox: Outbox) -> None:
        queue_chunk(outbox.encoder, outbox.bytes, self.words)


class TextTransfer(Transfer):
    """Text goes as words, filled out with at least one space. It is its own source."""

    def __init__(self, kind: int, *texts: bytes) -> None:
        spaces = b" " * (4 - sum(len(text) for text in texts) % 4)
        words = array("i", b"".join((bytes(4 * COPY),) + texts + (spaces,)))  # noqa: RUF005
        self._set_up(kind, words, COPY, words)

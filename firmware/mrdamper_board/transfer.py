"""A long message, copied at one instant and sent a chunk at a time between samples."""

from __future__ import annotations

from array import array

from mrdamper_board.outbox import Outbox
from mrdamper_core.framing import queue_frame
from mrdamper_core.messages import CHUNK_OFFSET_BITS, KIND_BITS
from mrdamper_core.native import Bytes, Words, kernel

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
        length = length or len(source)
        self.words = array("i", bytearray(4 * (COPY + length)))
        self.words[FIRST] = first
        self.words[LENGTH] = length
        self.words[HEADER] = kind | (length << (KIND_BITS + CHUNK_OFFSET_BITS))
        self._source = source

    def begin(self, index: int) -> None:
        begin_transfer(self.words, self._source, index)

    def let_source_go(self) -> None:
        """For one that never changes, to spare the heap."""
        self.begin(0)
        self.cancel()
        self._source, self.words[FIRST] = self.words, COPY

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

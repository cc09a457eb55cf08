"""Frames on their way to the host. Nothing here waits for it."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_core.framing import (
    FINAL,
    HEAD,
    RING_BYTES,
    RING_MASK,
    SENT,
    end_frame,
    new_encoder,
    open_frame,
    pad,
)
from mrdamper_core.messages import CHUNK_OFFSET_BITS, KIND_BITS

if TYPE_CHECKING:
    from mrdamper_board.hardware import Port
    from mrdamper_core.native import Words

# As the ring fills, chunks wait first, then samples are dropped, and answers last of all.
CHUNK_BACKLOG = 1024
SAMPLE_BACKLOG = RING_BYTES - 1024
ANSWER_BACKLOG = RING_BYTES - 256

CHUNK_WORDS = 16


class _Slices:
    def __getitem__(self, span: slice) -> slice:
        return span


# `to[WHOLE] = source` copies at C's speed. `to[:]` would allocate, and MicroPython has no slice().
WHOLE = _Slices()[:]


class Outbox:
    def __init__(self, port: Port) -> None:
        self.encoder = new_encoder()
        self.bytes = bytearray(RING_BYTES)
        view = memoryview(self.bytes)
        self._packets = [view[at : at + PACKET_BYTES] for at in range(0, RING_BYTES, PACKET_BYTES)]
        self._write_packet = port.write_packet

    def backlog(self) -> int:
        return (self.encoder[HEAD] - self.encoder[SENT]) & RING_MASK

    def send(self, header: int, index: int, body: Words, first: int, count: int) -> None:
        """Queue one frame, or drop it if the ring is full."""
        encoder = self.encoder
        if (encoder[HEAD] - encoder[SENT]) & RING_MASK < ANSWER_BACKLOG:
            out = self.bytes
            end_frame(encoder, out)
            open_frame(encoder, out, header, index, body, first, count)
            end_frame(encoder, out)

    def end_frame(self) -> None:
        end_frame(self.encoder, self.bytes)

    def complete_packet(self) -> None:
        """Let the last bytes go, without waiting for more to fill their packet."""
        end_frame(self.encoder, self.bytes)
        pad(self.encoder, self.bytes, PACKET_BYTES)

    def write_packet(self) -> bool:
        """Give the port one packet, if one is whole and the port has room."""
        encoder = self.encoder
        sent = encoder[SENT]
        if (encoder[FINAL] - sent) & RING_MASK < PACKET_BYTES:
            return False
        if not self._write_packet(self._packets[sent // PACKET_BYTES]):
            return False
        encoder[SENT] = (sent + PACKET_BYTES) & RING_MASK
        return True

    def clear(self) -> None:
        """Forget what was for an earlier host. A zero ends whatever it had half received."""
        sent = self.encoder[SENT]
        self.bytes[sent] = 0
        self.encoder[HEAD] = self.encoder[FINAL] = sent + 1


class Transfer:
    """A long message, copied at one instant and sent a chunk at a time between samples."""

    def __init__(self, kind: int, source: array[int] | memoryview) -> None:
        self._source = source
        self._copy = array("i", bytearray(4 * len(source)))
        self._view = memoryview(self._copy)
        self._header = kind | len(source) << (KIND_BITS + CHUNK_OFFSET_BITS)
        self._index = 0
        self.words_left = 0

    def begin(self, index: int) -> None:
        self._view[WHOLE] = self._source
        self._index = index
        self.words_left = len(self._copy)

    def send_chunk(self, outbox: Outbox) -> None:
        left = self.words_left
        offset = len(self._copy) - left
        count = left if left < CHUNK_WORDS else CHUNK_WORDS
        outbox.send(self._header | offset << KIND_BITS, self._index, self._copy, offset, count)
        self.words_left = left - count


def text_transfer(kind: int, text: bytes) -> Transfer:
    """Text goes as words, filled out with at least one space."""
    return Transfer(kind, array("i", bytearray(text + b" " * (4 - len(text) % 4))))

"""Frames from board to host: words and their CRC-32, in COBS, between zero bytes.

COBS replaces each zero with the distance to the next, so a zero on the wire always ends a frame.
The encoder works a few words at a time, straight into a ring, so that every sample of a frame
costs the same. Three zeros go before each frame, which keeps its words aligned: they are stored
whole, and only their zero bytes are touched again, through `out`, a view of the ring as bytes.
A frame is under 254 bytes, which spares it COBS's rule for long runs.
"""

from __future__ import annotations

import sys
from array import array

from mrdamper_core.crc import CRC_START, TABLE_WORDS, fill_table, shift_word
from mrdamper_core.messages import FRAME_HEADER_WORDS
from mrdamper_core.native import Bytes, Words, inline, kernel
from mrdamper_core.words import zeros

RING_BYTES = 8192
RING_MASK = RING_BYTES - 1
MAX_FRAME_WORDS = 62

# The encoder's words, after its CRC table.
HEAD = TABLE_WORDS  # where the next byte goes
FINAL = HEAD + 1  # the bytes before this one will not change; it is HEAD between frames
SENT = HEAD + 2
CRC = HEAD + 3
# Words about to be encoded.
TRAILER = HEAD + 4
HEADER = HEAD + 5
BODY = HEADER + FRAME_HEADER_WORDS
RING = HEADER + MAX_FRAME_WORDS


def new_encoder() -> array[int]:
    encoder = zeros(RING + RING_BYTES // 4)
    fill_table(encoder)
    return encoder


def ring_bytes(encoder: array[int]) -> memoryview:
    if sys.implementation.name != "micropython":
        return memoryview(encoder)[RING:].cast("B")
    uctypes = __import__("uctypes")
    return memoryview(uctypes.bytearray_at(uctypes.addressof(encoder) + 4 * RING, RING_BYTES))


@inline
def backlog(encoder: Words) -> int:
    """Bytes in the ring."""
    return (encoder[HEAD] - encoder[SENT]) & RING_MASK


@inline
def is_open(encoder: Words) -> int:
    """Non-zero inside a frame."""
    return encoder[FINAL] ^ encoder[HEAD]


@inline
def begin_frame(encoder: Words, header: int, index: int) -> None:
    """The caller goes on to encode from `HEADER`."""
    head = encoder[HEAD]
    encoder[RING + (head >> 2)] = 0
    encoder[FINAL] = head + 3
    encoder[HEAD] = (head + 4) & RING_MASK
    encoder[CRC] = CRC_START
    encoder[HEADER] = header
    encoder[HEADER + 1] = index


@kernel
def encode(encoder: Words, out: Bytes, first: int, stop: int) -> None:
    """Add the encoder's own words from `first` to the open frame."""
    head = encoder[HEAD]
    link = encoder[FINAL]
    crc = encoder[CRC]
    for place in range(first, stop):
        word = encoder[place]
        crc = shift_word(encoder, crc ^ word)
        encoder[RING + (head >> 2)] = word
        if not word & 0xFF:
            link = _chain(out, link, head)
        if not (word >> 8) & 0xFF:
            link = _chain(out, link, head + 1)
        if not (word >> 16) & 0xFF:
            link = _chain(out, link, head + 2)
        if not word >> 24:
            link = _chain(out, link, head + 3)
        head = (head + 4) & RING_MASK
    encoder[HEAD] = head
    encoder[FINAL] = link
    encoder[CRC] = crc


@kernel
def end_frame(encoder: Words, out: Bytes) -> None:
    """If one is open. The zero that ends it on the wire comes with the next, or with `flush`."""
    if is_open(encoder):
        encoder[TRAILER] = encoder[CRC] ^ CRC_START
        encode(encoder, out, TRAILER, TRAILER + 1)
        encoder[FINAL] = _chain(out, encoder[FINAL], encoder[HEAD])


@inline
def _chain(out: Bytes, link: int, zero: int) -> int:
    """Make the last zero point to this one."""
    out[link] = (zero - link) & 0xFF
    return zero


@kernel
def queue_frame(
    encoder: Words, out: Bytes, header: int, index: int, body: Words, first: int, count: int
) -> None:
    """End any open frame, and add a whole one with `count` words of `body` from `first` on."""
    end_frame(encoder, out)
    begin_frame(encoder, header, index)
    for word in range(count):
        encoder[BODY + word] = body[first + word]
    encode(encoder, out, HEADER, BODY + count)
    end_frame(encoder, out)


@kernel
def flush(encoder: Words, out: Bytes, packet_bytes: int) -> None:
    """End any open frame, and follow the last with zeros up to the end of a packet."""
    end_frame(encoder, out)
    head = encoder[HEAD]
    while head & (packet_bytes - 1) or out[(head - 1) & RING_MASK]:
        encoder[RING + (head >> 2)] = 0
        head = (head + 4) & RING_MASK
    encoder[HEAD] = encoder[FINAL] = head

"""Frames from board to host: words and their CRC-32, in COBS, ended by a zero byte.

COBS replaces each zero with the distance to the next, so a zero on the wire always ends a frame.
The encoder works a few words at a time, straight into a ring of bytes, so that every sample of a
frame costs the same. A frame is under 254 bytes, which spares it COBS's rule for long runs.
"""

from __future__ import annotations

from array import array

from mrdamper_core.crc import CRC_START, TABLE_WORDS, fill_table, shift_byte
from mrdamper_core.native import Bytes, Words, inline, kernel

RING_BYTES = 8192
RING_MASK = RING_BYTES - 1
MAX_FRAME_WORDS = 62

# The encoder's words, after its CRC table.
HEAD = TABLE_WORDS  # where the next byte goes
FINAL = HEAD + 1  # the bytes before this one will not change; it is HEAD between frames
SENT = HEAD + 2
CRC = HEAD + 3
STAGED = HEAD + 4  # words about to be encoded


def new_encoder() -> array[int]:
    encoder = array("i", bytearray(4 * (STAGED + MAX_FRAME_WORDS)))
    fill_table(encoder)
    return encoder


@inline
def backlog(encoder: Words) -> int:
    """Bytes in the ring."""
    return (encoder[HEAD] - encoder[SENT]) & RING_MASK


@inline
def begin_frame(encoder: Words) -> None:
    encoder[HEAD] = (encoder[FINAL] + 1) & RING_MASK
    encoder[CRC] = CRC_START


@inline
def encode_staged(encoder: Words, out: Bytes, count: int) -> None:
    """Add `count` staged words to the open frame, low byte first."""
    head = encoder[HEAD]
    crc = encoder[CRC]
    at = STAGED
    stop = STAGED + count
    while at < stop:
        word = encoder[at]
        at += 1
        crc ^= word
        left = 4
        while left:
            out[head] = word & 0xFF
            if not word & 0xFF:
                out[encoder[FINAL]] = (head - encoder[FINAL]) & 0xFF
                encoder[FINAL] = head
            head = (head + 1) & RING_MASK
            word >>= 8
            crc = shift_byte(encoder, crc)
            left -= 1
    encoder[HEAD] = head
    encoder[CRC] = crc


@kernel
def end_frame(encoder: Words, out: Bytes) -> None:
    """Close the open frame, if there is one."""
    if encoder[FINAL] != encoder[HEAD]:
        encoder[STAGED] = encoder[CRC] ^ CRC_START
        encode_staged(encoder, out, 1)
        end = encoder[HEAD]
        out[encoder[FINAL]] = (end - encoder[FINAL]) & 0xFF
        out[end] = 0
        encoder[HEAD] = (end + 1) & RING_MASK
        encoder[FINAL] = encoder[HEAD]


@kernel
def open_frame(
    encoder: Words, out: Bytes, header: int, index: int, body: Words, first: int, count: int
) -> None:
    """Begin a frame with two words of header, and `count` words of `body` from `first` on."""
    encoder[STAGED] = header
    encoder[STAGED + 1] = index
    for offset in range(count):
        encoder[STAGED + 2 + offset] = body[first + offset]
    begin_frame(encoder)
    encode_staged(encoder, out, count + 2)


@kernel
def pad(encoder: Words, out: Bytes, multiple: int) -> None:
    """Between frames, add zeros up to a multiple of a power of two."""
    head = encoder[HEAD]
    while head & (multiple - 1):
        out[head] = 0
        head = (head + 1) & RING_MASK
    encoder[HEAD] = head
    encoder[FINAL] = head

"""The host's end of the wire format: command lines out, frames in (see docs/protocol.md)."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper_core import messages
from mrdamper_core.framing import MAX_FRAME_WORDS

PING_LINE = b"#%x\r" % messages.PING
PIECE_PAUSE_S = 0.005

_PIECE_BYTES = 16
_CRC_BYTES = 4
_SHORTEST_FRAME_BYTES = 4 * messages.FRAME_HEADER_WORDS + _CRC_BYTES
_LONGEST_ENCODED_BYTES = 4 * MAX_FRAME_WORDS + _CRC_BYTES + 1
_HALF_WRAP = (messages.WRAP_MASK + 1) // 2


def command_line(kind: int, sequence: int, fields: Sequence[int] = ()) -> bytes:
    words = [kind, sequence, *fields]
    crc = zlib.crc32(struct.pack(f"<{len(words)}i", *words))
    return b"#%s\r" % b" ".join(b"%x" % (word & 0xFFFFFFFF) for word in (*words, crc))


def in_pieces(line: bytes) -> list[bytes]:
    """To be sent `PIECE_PAUSE_S` apart, so that no one sample pays for receiving them all."""
    return [line[at : at + _PIECE_BYTES] for at in range(0, len(line), _PIECE_BYTES)]


def wrapped_difference(later: int, earlier: int) -> int:
    """Of two sample indices, the shorter way round."""
    return ((later - earlier + _HALF_WRAP) & messages.WRAP_MASK) - _HALF_WRAP


@dataclass(frozen=True, eq=False, slots=True)
class Frame:
    """`extra` is what the first word holds above the kind."""

    kind: int
    extra: int
    index: int
    body: Int32s


class FrameDecoder:
    """Takes any bytes at all, in any portions. A zero always puts it back in step."""

    def __init__(self) -> None:
        self.bad_frames = 0
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Frame]:
        *pieces, unfinished = (self._unfinished + data).split(b"\0")
        # Any longer and it is no frame, so endless noise takes no memory.
        self._unfinished = unfinished[: _LONGEST_ENCODED_BYTES + 1]
        decoded = [_decode(piece) for piece in pieces if piece]
        frames = [frame for frame in decoded if frame]
        self.bad_frames += len(decoded) - len(frames)
        return frames


def _decode(piece: bytes) -> Frame | None:
    size = len(piece)
    if not _SHORTEST_FRAME_BYTES < size <= _LONGEST_ENCODED_BYTES or size % 4 != 1:
        return None
    # In a frame this short, undoing COBS is putting a zero back at each link of the chain.
    restored = bytearray(piece)
    at = piece[0]
    while at < size:
        restored[at] = 0
        at += piece[at]
    content = bytes(restored[1:-_CRC_BYTES])
    if at != size or zlib.crc32(content) != int.from_bytes(restored[-_CRC_BYTES:], "little"):
        return None
    header, index = struct.unpack_from("<ii", content)
    extra, kind = divmod(header, 1 << messages.KIND_BITS)
    return Frame(kind, extra, index, np.frombuffer(content, "<i4")[messages.FRAME_HEADER_WORDS :])


class ChunkJoiner:
    """Puts one kind of long message together again. It drops one that misses a chunk."""

    def __init__(self) -> None:
        self._chunks: list[Int32s] = []
        self._expected = (0, 0, 0)

    def add(self, frame: Frame) -> Int32s | None:
        """The whole message, if this was its last chunk."""
        total, offset = divmod(frame.extra, 1 << messages.CHUNK_OFFSET_BITS)
        if offset == 0:
            self._chunks = []
        elif (frame.index, total, offset) != self._expected:
            self._expected = (0, 0, 0)
            return None
        self._chunks.append(frame.body)
        self._expected = (frame.index, total, offset + len(frame.body))
        return np.concatenate(self._chunks) if offset + len(frame.body) == total else None

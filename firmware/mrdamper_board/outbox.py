"""Frames on their way to the host. Nothing here waits for it."""

from __future__ import annotations

from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_core.framing import (
    FINAL,
    HEAD,
    RING_BYTES,
    RING_MASK,
    SENT,
    flush,
    new_encoder,
    ring_bytes,
)

# As the ring fills, chunks wait first, then samples are dropped, and answers last of all.
CHUNK_BACKLOG = 1024
SAMPLE_BACKLOG = RING_BYTES - 1024
ANSWER_BACKLOG = RING_BYTES - 384


class Outbox:
    def __init__(self) -> None:
        self.encoder = new_encoder()
        self.bytes = ring_bytes(self.encoder)

    def backlog(self) -> int:
        return (self.encoder[HEAD] - self.encoder[SENT]) & RING_MASK

    def complete_packet(self) -> bool:
        """Let the last frame go, without waiting for more. Returns False if it had gone."""
        head = self.encoder[HEAD]
        flush(self.encoder, self.bytes, PACKET_BYTES)
        return self.encoder[HEAD] != head

    def clear(self) -> None:
        """Forget what was for an earlier host."""
        self.encoder[HEAD] = self.encoder[FINAL] = self.encoder[SENT]

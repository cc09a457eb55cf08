"""What the loop does before and after the estimators on every sample."""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.outbox import SAMPLE_BACKLOG
from mrdamper_core import framing, messages
from mrdamper_core.framing import backlog, begin_frame, encode, end_frame
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline
from mrdamper_core.state import FLAGS, PREDICTIONS


@inline
def is_outside(loop: Words, pair: int, counts: int) -> int:
    """1 at or beyond the pair of levels."""
    return (((counts - loop[pair] - 1) | (loop[pair + 1] - counts - 1)) >> 31) & 1


@inline
def take(ring: Words, loop: Words) -> None:
    """Move the oldest sample into the loop's state."""
    slot = slots.FIRST_SLOT + ring[slots.TAKEN] * slots.SLOT_WORDS
    loop[at.INDEX] = ring[slot + slots.INDEX]
    loop[at.DISPLACEMENT] = ring[slot + slots.DISPLACEMENT]
    loop[at.FORCE] = ring[slot + slots.FORCE]
    loop[at.DRIVE] = ring[slot + loop[at.DRIVE_WORD]]
    loop[at.TEMPERATURE] = ring[slot + slots.TEMPERATURE]
    trigger = ring[slot + slots.TRIGGER]
    ring[slots.TAKEN] = (ring[slots.TAKEN] + 1) & slots.SLOT_MASK

    clipped = (
        is_outside(loop, at.CLIP_LEVELS, loop[at.DISPLACEMENT]) * messages.DISPLACEMENT_CLIPPED
        | is_outside(loop, at.CLIP_LEVELS + 2, loop[at.FORCE]) * messages.FORCE_CLIPPED
        | is_outside(loop, at.CLIP_LEVELS + 4, loop[at.DRIVE]) * messages.DRIVE_CLIPPED
    )
    loop[at.BOARD_FLAGS] = clipped | trigger
    if clipped:
        loop[messages.HEALTH_CLIPPED] = (loop[messages.HEALTH_CLIPPED] + 1) & WRAP_MASK


@inline
def emit(
    encoder: Words, loop: Words, out: Bytes, state: Words, kind: int, words: int, per_frame: int
) -> None:
    """Queue the sample with its predictions, or count it as dropped. Then note what falls due."""
    if loop[at.DROPPING] or backlog(encoder) >= SAMPLE_BACKLOG:
        loop[at.DROPPING] = 1
        loop[messages.HEALTH_DROPPED] = (loop[messages.HEALTH_DROPPED] + 1) & WRAP_MASK
    else:
        _frame_sample(encoder, loop, out, state, kind, words, per_frame)
    loop[at.NEXT_INDEX] = (loop[at.INDEX] + 1) & WRAP_MASK
    _count_down(loop, at.HEALTH_TIMER, at.HEALTH_DUE)
    _count_down(loop, at.REPORT_TIMER, at.REPORT_DUE)
    _count_down(loop, at.SNAPSHOT_TIMER, at.SNAPSHOT_DUE)


@inline
def _frame_sample(
    encoder: Words, loop: Words, out: Bytes, state: Words, kind: int, words: int, per_frame: int
) -> None:
    """Any of the `words` beyond a plain sample's are in the encoder's body already."""
    first = framing.BODY
    if encoder[framing.FINAL] == encoder[framing.HEAD]:
        begin_frame(encoder, (loop[at.TEMPERATURE] << messages.KIND_BITS) | kind, loop[at.INDEX])
        first = framing.HEADER
        loop[at.IN_FRAME] = 0
    encoder[framing.BODY] = (loop[at.DISPLACEMENT] << 8) | loop[at.BOARD_FLAGS]
    encoder[framing.BODY + 1] = (loop[at.FORCE] << 8) | state[FLAGS] & 0xFF
    encoder[framing.BODY + 2] = (loop[at.DRIVE] << 8) | (state[FLAGS] >> 8) & 0xFF
    encoder[framing.BODY + 3] = state[PREDICTIONS]
    encoder[framing.BODY + 4] = state[PREDICTIONS + 1]
    encoder[framing.BODY + 5] = state[PREDICTIONS + 2]
    encode(encoder, out, first, framing.BODY + words)
    loop[at.IN_FRAME] += 1
    if loop[at.IN_FRAME] == per_frame:
        end_frame(encoder, out)


@inline
def _count_down(loop: Words, timer: int, bit: int) -> None:
    if loop[timer]:
        loop[timer] -= 1
        if not loop[timer]:
            loop[timer] = loop[timer + 1]
            loop[at.DUE] |= bit

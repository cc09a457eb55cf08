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

SAMPLES_PER_FRAME = 8


@inline
def is_outside(desk: Words, pair: int, counts: int) -> int:
    """1 at or beyond the pair of levels."""
    return ((counts - desk[pair] - 1) | (desk[pair + 1] - counts - 1)) >> 31 & 1


@inline
def take(ring: Words, desk: Words) -> None:
    """Move the oldest sample to the desk."""
    slot = slots.FIRST_SLOT + ring[slots.TAKEN] * slots.SLOT_WORDS
    desk[at.INDEX] = ring[slot + slots.INDEX]
    desk[at.DISPLACEMENT] = ring[slot + slots.DISPLACEMENT]
    desk[at.FORCE] = ring[slot + slots.FORCE]
    desk[at.DRIVE] = ring[slot + desk[at.DRIVE_WORD]]
    desk[at.TEMPERATURE] = ring[slot + slots.TEMPERATURE]
    ring[slots.TAKEN] = (ring[slots.TAKEN] + 1) & slots.SLOT_MASK

    desk[at.CLIPPED] = (
        is_outside(desk, at.CLIP_LEVELS, desk[at.DISPLACEMENT]) * messages.DISPLACEMENT_CLIPPED
        | is_outside(desk, at.CLIP_LEVELS + 2, desk[at.FORCE]) * messages.FORCE_CLIPPED
        | is_outside(desk, at.CLIP_LEVELS + 4, desk[at.DRIVE]) * messages.DRIVE_CLIPPED
    )
    if desk[at.CLIPPED]:
        desk[messages.HEALTH_CLIPPED] = (desk[messages.HEALTH_CLIPPED] + 1) & WRAP_MASK


@inline
def emit(encoder: Words, desk: Words, out: Bytes, state: Words) -> None:
    """Queue the sample with its predictions, or count it as dropped. Then note what falls due."""
    if desk[at.DROPPING] or backlog(encoder) >= SAMPLE_BACKLOG:
        desk[at.DROPPING] = 1
        desk[messages.HEALTH_DROPPED] = (desk[messages.HEALTH_DROPPED] + 1) & WRAP_MASK
    else:
        _frame_sample(encoder, desk, out, state)
    desk[at.NEXT_INDEX] = (desk[at.INDEX] + 1) & WRAP_MASK
    _count_down(desk, at.HEALTH_TIMER, at.HEALTH_DUE)
    _count_down(desk, at.REPORT_TIMER, at.REPORT_DUE)
    _count_down(desk, at.SNAPSHOT_TIMER, at.SNAPSHOT_DUE)


@inline
def _frame_sample(encoder: Words, desk: Words, out: Bytes, state: Words) -> None:
    first = framing.BODY
    if encoder[framing.FINAL] == encoder[framing.HEAD]:
        begin_frame(
            encoder, desk[at.TEMPERATURE] << messages.KIND_BITS | messages.SAMPLES, desk[at.INDEX]
        )
        first = framing.HEADER
        desk[at.IN_FRAME] = 0
    encoder[framing.BODY] = desk[at.DISPLACEMENT] << 8 | desk[at.CLIPPED]
    encoder[framing.BODY + 1] = desk[at.FORCE] << 8 | state[FLAGS] & 0xFF
    encoder[framing.BODY + 2] = desk[at.DRIVE] << 8 | state[FLAGS] >> 8 & 0xFF
    encoder[framing.BODY + 3] = state[PREDICTIONS]
    encoder[framing.BODY + 4] = state[PREDICTIONS + 1]
    encoder[framing.BODY + 5] = state[PREDICTIONS + 2]
    encode(encoder, out, first, framing.BODY + messages.SAMPLE_WORDS)
    desk[at.IN_FRAME] += 1
    if desk[at.IN_FRAME] == SAMPLES_PER_FRAME:
        end_frame(encoder, out)


@inline
def _count_down(desk: Words, timer: int, bit: int) -> None:
    if desk[timer]:
        desk[timer] -= 1
        if not desk[timer]:
            desk[timer] = desk[timer + 1]
            desk[at.DUE] |= bit

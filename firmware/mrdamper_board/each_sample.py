"""What the loop does before and after the estimators on every sample, in machine code.

Both kernels keep their books in one array, the desk. It begins with the fields of a HEALTH frame.
"""

from __future__ import annotations

from array import array

from mrdamper_board import ring as slots
from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.outbox import SAMPLE_BACKLOG
from mrdamper_core import framing, messages
from mrdamper_core.framing import backlog, begin_frame, encode_staged
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel
from mrdamper_core.state import FLAGS, PREDICTIONS

SAMPLES_PER_FRAME = 8

# The sample in hand.
INDEX = messages.HEALTH_WORDS
DISPLACEMENT = INDEX + 1
FORCE = INDEX + 2
DRIVE = INDEX + 3
TEMPERATURE = INDEX + 4
CLIPPED = INDEX + 5

NEXT_INDEX = INDEX + 6
DRIVE_WORD = NEXT_INDEX + 1  # which word of a slot is the drive: measured, or commanded
IN_FRAME = NEXT_INDEX + 2  # samples in the open frame
DROPPING = NEXT_INDEX + 3
DUE = NEXT_INDEX + 4

# Pairs of a low and a high count.
CLIP_LEVELS = DUE + 1  # displacement, force, drive
FORCE_LIMITS = CLIP_LEVELS + 6

# Pairs of the samples still to go and the period, which is 0 for never.
HEALTH_TIMER = FORCE_LIMITS + 2
REPORT_TIMER = HEALTH_TIMER + 2
SNAPSHOT_TIMER = HEALTH_TIMER + 4
DESK_WORDS = HEALTH_TIMER + 6

# Bits that `take` returns.
TAKEN = 1
AFTER_GAP = 2
OVER_LIMIT = 4

# Bits of DUE, which `emit` returns with two of its own.
HEALTH_DUE = 1
REPORT_DUE = 2
SNAPSHOT_DUE = 4
CHUNK_DUE = 8
CHORES = 15
FRAME_FULL = 16
PACKET_WHOLE = 32


def new_desk() -> array[int]:
    return array("i", bytearray(4 * DESK_WORDS))


@inline
def _is_outside(desk: Words, pair: int, counts: int) -> int:
    return ((counts - desk[pair] - 1) | (desk[pair + 1] - counts - 1)) >> 31 & 1


@kernel
def take(ring: Words, desk: Words) -> int:
    """Move the oldest sample to the desk. Returns 0 if there is none."""
    if ring[slots.TAKEN] == ring[slots.WRITTEN]:
        return 0
    slot = slots.FIRST_SLOT + ring[slots.TAKEN] * slots.SLOT_WORDS
    desk[INDEX] = ring[slot + slots.INDEX]
    desk[DISPLACEMENT] = ring[slot + slots.DISPLACEMENT]
    desk[FORCE] = ring[slot + slots.FORCE]
    desk[DRIVE] = ring[slot + desk[DRIVE_WORD]]
    desk[TEMPERATURE] = ring[slot + slots.TEMPERATURE]
    ring[slots.TAKEN] = (ring[slots.TAKEN] + 1) & slots.SLOT_MASK

    desk[CLIPPED] = (
        _is_outside(desk, CLIP_LEVELS, desk[DISPLACEMENT]) * messages.DISPLACEMENT_CLIPPED
        | _is_outside(desk, CLIP_LEVELS + 2, desk[FORCE]) * messages.FORCE_CLIPPED
        | _is_outside(desk, CLIP_LEVELS + 4, desk[DRIVE]) * messages.DRIVE_CLIPPED
    )
    if desk[CLIPPED]:
        desk[messages.HEALTH_CLIPPED] = (desk[messages.HEALTH_CLIPPED] + 1) & WRAP_MASK
    found = TAKEN | _is_outside(desk, FORCE_LIMITS, desk[FORCE]) * OVER_LIMIT
    if desk[INDEX] != desk[NEXT_INDEX]:
        desk[NEXT_INDEX] = desk[INDEX]
        found |= AFTER_GAP
    return found


@inline
def _count_down(desk: Words, timer: int, bit: int) -> None:
    if desk[timer]:
        desk[timer] -= 1
        if not desk[timer]:
            desk[timer] = desk[timer + 1]
            desk[DUE] |= bit


@inline
def _frame_sample(encoder: Words, desk: Words, out: Bytes, state: Words) -> None:
    at = framing.STAGED
    if encoder[framing.FINAL] == encoder[framing.HEAD]:
        begin_frame(encoder)
        encoder[at] = desk[TEMPERATURE] << messages.KIND_BITS | messages.SAMPLES
        encoder[at + 1] = desk[INDEX]
        at += messages.FRAME_HEADER_WORDS
        desk[IN_FRAME] = 0
    encoder[at] = desk[DISPLACEMENT] << 8 | desk[CLIPPED]
    encoder[at + 1] = desk[FORCE] << 8 | state[FLAGS] & 0xFF
    encoder[at + 2] = desk[DRIVE] << 8 | state[FLAGS] >> 8 & 0xFF
    encoder[at + 3] = state[PREDICTIONS]
    encoder[at + 4] = state[PREDICTIONS + 1]
    encoder[at + 5] = state[PREDICTIONS + 2]
    encode_staged(encoder, out, at + messages.SAMPLE_WORDS - framing.STAGED)
    desk[IN_FRAME] += 1


@kernel
def emit(encoder: Words, desk: Words, out: Bytes, state: Words) -> int:
    """Queue the sample with its predictions, or count it as dropped. Returns what is now due."""
    due = 0
    if desk[DROPPING] or backlog(encoder) >= SAMPLE_BACKLOG:
        desk[DROPPING] = 1
        desk[messages.HEALTH_DROPPED] = (desk[messages.HEALTH_DROPPED] + 1) & WRAP_MASK
    else:
        _frame_sample(encoder, desk, out, state)
        if desk[IN_FRAME] == SAMPLES_PER_FRAME:
            due = FRAME_FULL
    if (encoder[framing.FINAL] - encoder[framing.SENT]) & framing.RING_MASK >= PACKET_BYTES:
        due |= PACKET_WHOLE
    desk[NEXT_INDEX] = (desk[INDEX] + 1) & WRAP_MASK
    _count_down(desk, HEALTH_TIMER, HEALTH_DUE)
    _count_down(desk, REPORT_TIMER, REPORT_DUE)
    _count_down(desk, SNAPSHOT_TIMER, SNAPSHOT_DUE)
    return due | desk[DUE]

"""The work of every sample: the estimators, and the frame that takes their results to the host."""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import CONTROLLED
from mrdamper_board.outbox import SAMPLE_BACKLOG
from mrdamper_board.ring import oldest_slot
from mrdamper_core import control_state as controller
from mrdamper_core import framing, messages
from mrdamper_core.framing import (
    BODY,
    backlog,
    begin_frame,
    encode,
    end_frame,
    is_open,
    queue_frame,
)
from mrdamper_core.identifier import step
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Bytes, Volatile, Words, inline, kernel
from mrdamper_core.state import CLOSED_LOOP, FLAGS, FROZEN, LEARNS_NOTHING, PREDICTIONS

PLAIN_PER_FRAME = 8
CONTROLLED_PER_FRAME = 7  # as many samples as a frame can hold
CONTROL_SNAPSHOT_PERIOD = 256  # samples; a power of two


@kernel
def estimate_sample(arrays: Arrays) -> None:
    """Take the ring's oldest sample. Under control, its duty has been set already."""
    loop = arrays.loop
    state = arrays.state
    is_controlled = arrays.coil[CONTROLLED]
    _take(arrays.ring, loop)
    if is_controlled:
        state[FROZEN] |= CLOSED_LOOP
    step(state, loop[at.DISPLACEMENT], loop[at.FORCE], loop[at.DRIVE])
    state[FROZEN] &= LEARNS_NOTHING

    loop[at.NEXT_INDEX] = (loop[at.INDEX] + 1) & WRAP_MASK
    if loop[at.DROPPING] or backlog(arrays.encoder) >= SAMPLE_BACKLOG:
        loop[at.DROPPING] = 1
        loop[messages.HEALTH_DROPPED] = (loop[messages.HEALTH_DROPPED] + 1) & WRAP_MASK
    elif is_controlled:
        _frame_controlled_sample(arrays.encoder, arrays.out, loop, state, arrays.control)
    else:
        _frame_sample(arrays.encoder, arrays.out, loop, state, messages.SAMPLES)
    _count_down(loop, at.HEALTH_TIMER, at.HEALTH_DUE)
    _count_down(loop, at.REPORT_TIMER, at.REPORT_DUE)
    _count_down(loop, at.SNAPSHOT_TIMER, at.SNAPSHOT_DUE)


@inline
def pass_over_sample(ring: Volatile, loop: Words) -> None:
    """With no host, nothing is estimated. Nor is anything sent, so the port must be polled."""
    loop[at.INDEX] = ring[oldest_slot(ring) + slots.INDEX]
    ring[slots.TAKEN] = (ring[slots.TAKEN] + 1) & slots.SLOT_MASK
    loop[at.LISTENING] = 1


@inline
def is_clipped(loop: Words, channel: int, counts: int) -> int:
    """`channel` is a place in `messages.CHANNELS`."""
    levels = at.CLIP_LEVELS + 2 * channel
    return 1 if counts <= loop[levels] or counts >= loop[levels + 1] else 0


@inline
def _take(ring: Volatile, loop: Words) -> None:
    slot = oldest_slot(ring)
    loop[at.INDEX] = ring[slot + slots.INDEX]
    loop[at.DISPLACEMENT] = ring[slot + slots.DISPLACEMENT]
    loop[at.FORCE] = ring[slot + slots.FORCE]
    loop[at.DRIVE] = ring[slot + loop[at.DRIVE_WORD]]
    loop[at.TEMPERATURE] = ring[slot + slots.TEMPERATURE]
    loop[at.BOARD_FLAGS] = ring[slot + slots.TRIGGER]
    ring[slots.TAKEN] = (ring[slots.TAKEN] + 1) & slots.SLOT_MASK

    clipped = 0
    for channel in range(at.CLIPPING_CHANNELS):
        is_beyond = is_clipped(loop, channel, loop[at.DISPLACEMENT + channel])
        clipped |= is_beyond * (messages.DISPLACEMENT_CLIPPED << channel)
    if clipped:
        loop[at.BOARD_FLAGS] |= clipped
        loop[messages.HEALTH_CLIPPED] = (loop[messages.HEALTH_CLIPPED] + 1) & WRAP_MASK


@inline
def _frame_controlled_sample(
    encoder: Words, out: Bytes, loop: Words, state: Words, control: Words
) -> None:
    duty = control[controller.DUTY]
    loop[at.BOARD_FLAGS] |= control[controller.FLAGS]
    encoder[BODY + messages.SAMPLE_WORDS] = (control[controller.WANTED] << 8) | (duty & 0xFF)
    encoder[BODY + messages.SAMPLE_WORDS + 1] = (control[controller.REACHABLE] << 8) | (duty >> 8)
    _frame_sample(encoder, out, loop, state, messages.CONTROLLED_SAMPLES)
    if loop[at.INDEX] & (CONTROL_SNAPSHOT_PERIOD - 1) == 1:
        queue_control_memory(encoder, out, loop, control)


@inline
def queue_control_memory(encoder: Words, out: Bytes, loop: Words, control: Words) -> None:
    """From such a snapshot, a replay can start again after a loss."""
    kind = messages.CONTROL_SNAPSHOT
    queue_frame(encoder, out, kind, loop[at.NEXT_INDEX], control, 0, controller.MEMORY_WORDS)


@kernel
def _frame_sample(encoder: Words, out: Bytes, loop: Words, state: Words, kind: int) -> None:
    """Any words beyond a plain sample's are in the encoder's body already."""
    if kind != loop[at.FRAME_KIND]:  # A frame holds samples of one kind.
        end_frame(encoder, out)
        loop[at.FRAME_KIND] = kind
    first = BODY
    if not is_open(encoder):
        begin_frame(encoder, (loop[at.TEMPERATURE] << messages.KIND_BITS) | kind, loop[at.INDEX])
        first = framing.HEADER
        loop[at.IN_FRAME] = 0
    encoder[BODY] = (loop[at.DISPLACEMENT] << 8) | loop[at.BOARD_FLAGS]
    encoder[BODY + 1] = (loop[at.FORCE] << 8) | state[FLAGS] & 0xFF
    encoder[BODY + 2] = (loop[at.DRIVE] << 8) | (state[FLAGS] >> 8) & 0xFF
    encoder[BODY + 3] = state[PREDICTIONS]
    encoder[BODY + 4] = state[PREDICTIONS + 1]
    encoder[BODY + 5] = state[PREDICTIONS + 2]
    words = messages.SAMPLE_WORDS if kind == messages.SAMPLES else messages.CONTROLLED_SAMPLE_WORDS
    encode(encoder, out, first, BODY + words)
    loop[at.IN_FRAME] += 1
    if loop[at.IN_FRAME] == (PLAIN_PER_FRAME if kind == messages.SAMPLES else CONTROLLED_PER_FRAME):
        end_frame(encoder, out)


@inline
def _count_down(loop: Words, timer: int, bit: int) -> None:
    if loop[timer]:
        loop[timer] -= 1
        if not loop[timer]:
            loop[timer] = loop[timer + 1]
            loop[at.DUE] |= bit

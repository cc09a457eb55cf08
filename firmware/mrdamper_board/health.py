"""The board's account of itself, gathered from wherever each count is kept."""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.outbox import ANSWER_BACKLOG
from mrdamper_core import messages
from mrdamper_core.framing import backlog, queue_frame
from mrdamper_core.native import Bytes, Words, kernel
from mrdamper_core.state import EXCITED_TERMS, FLAGS, MOVING, SATURATIONS


@kernel
def queue_health(
    encoder: Words, out: Bytes, loop: Words, ring: Words, state: Words, now_us: int
) -> None:
    if backlog(encoder) < ANSWER_BACKLOG:
        loop[at.DUE] &= at.REPORT_DUE | at.SNAPSHOT_DUE
        loop[messages.HEALTH_CLOCK_US] = now_us
        loop[messages.HEALTH_OVERRUNS] = ring[slots.OVERRUNS]
        loop[messages.HEALTH_BAD_SAMPLES] = ring[slots.BAD_SAMPLES]
        loop[messages.HEALTH_FAULT] = ring[slots.FAULT]
        loop[messages.HEALTH_DUTY] = ring[slots.DUTY]
        loop[messages.HEALTH_SATURATIONS] = state[SATURATIONS]
        loop[messages.HEALTH_EXCITED_TERMS] = state[EXCITED_TERMS] if state[FLAGS] & MOVING else 0
        loop[messages.HEALTH_TRIP] = ring[slots.TRIP]
        loop[messages.HEALTH_TRIP_INDEX] = ring[slots.TRIP_INDEX]
        index = loop[at.NEXT_INDEX]
        header = messages.HEALTH | ring[slots.EPOCH] << messages.KIND_BITS
        queue_frame(encoder, out, header, index, loop, 0, messages.HEALTH_WORDS)

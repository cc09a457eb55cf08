"""What the board sends beside its samples: its health, θ, and the estimators' state."""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.outbox import ANSWER_BACKLOG, CHUNK_BACKLOG, SAMPLE_BACKLOG
from mrdamper_board.transfer import LEFT, begin_transfer, queue_chunk
from mrdamper_core import messages
from mrdamper_core.framing import backlog, queue_frame
from mrdamper_core.native import kernel
from mrdamper_core.state import EXCITED_TERMS, FLAGS, MOVING, SATURATIONS


@kernel
def queue_due(arrays: Arrays, now_us: int) -> int:
    """One small part of what is due. 0 if there is nothing that can be done."""
    loop = arrays.loop
    report = arrays.report
    snapshot = arrays.snapshot
    due = loop[at.DUE]
    # Once sampling has ended, HEALTH goes last: it tells the host that nothing more will come.
    is_health_due = due & at.HEALTH_DUE
    others = report[LEFT] | snapshot[LEFT] | (due ^ is_health_due)
    if others and not loop[messages.HEALTH_SAMPLING]:
        is_health_due = 0
    most_backlog = SAMPLE_BACKLOG if is_health_due else CHUNK_BACKLOG
    if loop[at.DROPPING] or backlog(arrays.encoder) >= most_backlog:
        return 0
    if is_health_due:
        queue_health(arrays, now_us)
    elif due & at.SNAPSHOT_DUE and not snapshot[LEFT]:
        loop[at.DUE] = due ^ at.SNAPSHOT_DUE
        begin_transfer(snapshot, arrays.state, loop[at.NEXT_INDEX])
    elif due & at.REPORT_DUE and not report[LEFT]:
        loop[at.DUE] = due ^ at.REPORT_DUE
        begin_transfer(report, arrays.state, loop[at.NEXT_INDEX])
    elif report[LEFT] and not (snapshot[LEFT] and loop[at.REPORT_WENT_LAST]):
        loop[at.REPORT_WENT_LAST] = 1
        queue_chunk(arrays.encoder, arrays.out, report)
    else:
        loop[at.REPORT_WENT_LAST] = 0
        queue_chunk(arrays.encoder, arrays.out, snapshot)
    return 1


@kernel
def queue_health(arrays: Arrays, now_us: int) -> None:
    """The board's account of itself, gathered from wherever each count is kept."""
    loop = arrays.loop
    ring = arrays.ring
    state = arrays.state
    if backlog(arrays.encoder) >= ANSWER_BACKLOG:
        return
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
    header = messages.HEALTH | ring[slots.EPOCH] << messages.KIND_BITS
    index = loop[at.NEXT_INDEX]
    queue_frame(arrays.encoder, arrays.out, header, index, loop, 0, messages.HEALTH_WORDS)

"""The scheduler, in machine code: a sample, then one small task.

The tasks are to listen to the host, to give the port one packet, and to queue one chunk of θ or of
the state. Each costs about the same, so no sample costs much more than another. A sample gets a
second task only at a low rate, under control, or while a command or a snapshot is under way.
Whatever is rare is left to the supervisor, in bytecode, where one call costs as much as a task.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.coil import RAMP_LEFT, WATCHDOG_IS_ARMED, advance_ramp
from mrdamper_board.each_sample import emit, take
from mrdamper_board.hardware import PACKET_BYTES, Board
from mrdamper_board.health import queue_health
from mrdamper_board.outbox import CHUNK_BACKLOG, SAMPLE_BACKLOG
from mrdamper_board.stream import Stream
from mrdamper_board.transfer import LEFT, queue_chunk
from mrdamper_core import command_lines, messages
from mrdamper_core.command_lines import CTRL_C, INCOMPLETE, INTERRUPTED, PINGED, parse
from mrdamper_core.framing import FINAL, RING_MASK, SENT, backlog
from mrdamper_core.identifier import step
from mrdamper_core.messages import HEALTH_SAMPLING, HEALTH_WORST_STEP_US, WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel

if TYPE_CHECKING:
    from mrdamper_board.loop import Supervisor

CHECK_PERIOD_US = 20_000
# A loop that was held up for longer was not listening, so that time is not the host's silence.
HELD_UP_US = 100_000
# With no sample for this long there is time to spare, and tasks follow one another.
QUIET_US = 3_000
LISTENING_PERIOD = 8  # samples; a power of two
ALL_TASKS = 3
SAMPLES_PER_FRAME = 8


@kernel
def run_scheduler(
    loop: Words,
    encoder: Words,
    out: Bytes,
    ring: Words,
    state: Words,
    coil: Words,
    parser: Words,
    report: Words,
    snapshot: Words,
    board: Board,
    stream: Stream,
    supervisor: Supervisor,
) -> None:
    """Returns at Ctrl-C."""
    # Looking a name up costs 300 cycles or more, so those of every sample are held in locals.
    estimate = step
    ticks_us = board.ticks_us
    set_duty = board.set_duty
    wait_for_interrupt = board.wait_for_interrupt
    read_byte = board.port.read_byte
    write_packet = board.port.write_packet
    outgoing = stream.outbox.bytes

    parsed = INCOMPLETE
    sampled_us = int(ticks_us())
    while parsed != INTERRUPTED:
        has_sample = ring[slots.TAKEN] ^ ring[slots.WRITTEN]
        if ring[slots.TRIP_IS_NEW]:
            stream.report_trip()
        now_us = int(ticks_us())
        tasks = ALL_TASKS
        if has_sample:
            sampled_us = now_us
            _admit_sample(ring, loop, stream)
            tasks = 2
            if loop[at.IS_CONTROLLED]:
                controller = stream.controller
                control = controller.words
                controller.take_sample(
                    loop, encoder, control, out, ring, state, coil, set_duty, ticks_us, stream
                )
                if parsed < 0:
                    parsed = int(controller.listen(loop, parser, control, read_byte, now_us))
            if not loop[at.IS_CONTROLLED]:
                estimate(state, loop[at.DISPLACEMENT], loop[at.FORCE], loop[at.DRIVE])
                emit(
                    encoder,
                    loop,
                    out,
                    state,
                    messages.SAMPLES,
                    messages.SAMPLE_WORDS,
                    SAMPLES_PER_FRAME,
                )
                if coil[RAMP_LEFT]:
                    advance_ramp(coil, ring, set_duty, ticks_us)
                if not (loop[at.IS_SLOW] or snapshot[LEFT] or parser[command_lines.WORDS] > 0):
                    tasks = 1
        elif loop[HEALTH_SAMPLING] and (now_us - sampled_us) & WRAP_MASK < QUIET_US:
            wait_for_interrupt()
            continue
        if (now_us - loop[at.CHECKED_US]) & WRAP_MASK >= CHECK_PERIOD_US:
            _check(loop, ring, coil, parser, now_us, board, stream, supervisor)

        if parsed >= 0:
            if supervisor.dispatch(parsed):
                parsed = INCOMPLETE
            tasks = 0
        elif loop[at.LISTENING] or not has_sample or not loop[at.INDEX] & (LISTENING_PERIOD - 1):
            parsed = _listen(loop, parser, now_us, read_byte)
            if has_sample or loop[at.LISTENING]:
                tasks -= 1
        if tasks:
            tasks -= _send_packet(encoder, write_packet, outgoing)
        if tasks and loop[at.DUE] | report[LEFT] | snapshot[LEFT]:
            tasks -= _queue_due(encoder, out, loop, ring, state, report, snapshot, stream, now_us)

        if has_sample:
            _note_step_time(loop, (int(ticks_us()) - now_us) & WRAP_MASK)
            if ring[slots.TAKEN] == ring[slots.WRITTEN]:
                wait_for_interrupt()
        elif tasks == ALL_TASKS:
            supervisor.use_spare_time()


@inline
def _admit_sample(ring: Words, loop: Words, stream: Stream) -> None:
    take(ring, loop)
    if loop[at.INDEX] != loop[at.NEXT_INDEX]:
        loop[at.NEXT_INDEX] = loop[at.INDEX]
        stream.bridge_gap()


@inline
def _note_step_time(loop: Words, step_us: int) -> None:
    if step_us > loop[HEALTH_WORST_STEP_US] and loop[HEALTH_SAMPLING]:
        loop[HEALTH_WORST_STEP_US] = step_us


@inline
def _check(
    loop: Words,
    ring: Words,
    coil: Words,
    parser: Words,
    now_us: int,
    board: Board,
    stream: Stream,
    supervisor: Supervisor,
) -> None:
    """Everything that depends on time passing."""
    deaf_us = ((now_us - loop[at.CHECKED_US]) & WRAP_MASK) - HELD_UP_US
    if deaf_us > 0:
        loop[at.HEARD_US] = (loop[at.HEARD_US] + deaf_us) & WRAP_MASK
    loop[at.CHECKED_US] = now_us
    loop[messages.HEALTH_BAD_COMMANDS] = parser[command_lines.BAD_LINES]
    if coil[WATCHDOG_IS_ARMED]:
        board.feed_watchdog()
    if (now_us - loop[at.HEARD_US]) & WRAP_MASK > loop[at.SILENCE_US]:
        loop[at.HEARD_US] = now_us
        stream.trip(messages.HOST_SILENT)
    if loop[at.DROPPING]:
        stream.resume_if_drained()
    if loop[HEALTH_SAMPLING] and loop[at.NEXT_INDEX] != loop[at.CHECKED_INDEX]:
        loop[at.CHECKED_INDEX] = loop[at.NEXT_INDEX]
        loop[at.PROGRESS_US] = now_us
    else:
        supervisor.check_quiet_board(now_us)


@inline
def _listen(loop: Words, parser: Words, now_us: int, read_byte: Callable[[], int]) -> int:
    """Read a few characters. Returns what the parser made of the last, or `INTERRUPTED`."""
    parsed = INCOMPLETE
    left = 2 if parser[command_lines.WORDS] > 0 else 1  # a ping can wait, but a command should not
    while left and parsed == INCOMPLETE:
        character = int(read_byte())
        loop[at.LISTENING] = 1
        left -= 1
        if character < 0:
            loop[at.LISTENING] = left = 0
        elif character == CTRL_C:
            parsed = INTERRUPTED
        else:
            parsed = parse(parser, character)
    if parsed >= 0 or parsed == PINGED:
        loop[at.HEARD_US] = now_us
    return parsed


@inline
def _send_packet(
    encoder: Words, write_packet: Callable[[memoryview, int], int], outgoing: memoryview
) -> int:
    """1 if a whole packet was waiting, and the port had room for it."""
    was_sent = 0
    if (encoder[FINAL] - encoder[SENT]) & RING_MASK >= PACKET_BYTES:
        was_sent = int(write_packet(outgoing, encoder[SENT]))
        encoder[SENT] = (encoder[SENT] + was_sent * PACKET_BYTES) & RING_MASK
    return was_sent


@inline
def _queue_due(
    encoder: Words,
    out: Bytes,
    loop: Words,
    ring: Words,
    state: Words,
    report: Words,
    snapshot: Words,
    stream: Stream,
    now_us: int,
) -> int:
    """One small part of what is due. 0 if there is nothing that can be done."""
    due = loop[at.DUE]
    chunked = report[LEFT] | snapshot[LEFT]
    was_done = 1
    # Once sampling has ended, HEALTH goes last: it tells the host that nothing more will come.
    is_health_due = due & at.HEALTH_DUE
    if not loop[HEALTH_SAMPLING] and (chunked or due != at.HEALTH_DUE):
        is_health_due = 0
    most_backlog = SAMPLE_BACKLOG if is_health_due else CHUNK_BACKLOG
    if loop[at.DROPPING] or backlog(encoder) >= most_backlog:
        was_done = 0
    elif is_health_due:
        queue_health(encoder, out, loop, ring, state, now_us)
    elif due & at.SNAPSHOT_DUE and not snapshot[LEFT]:
        loop[at.DUE] = due ^ at.SNAPSHOT_DUE
        stream.snapshot.begin(loop[at.NEXT_INDEX])
    elif due & at.REPORT_DUE and not report[LEFT]:
        loop[at.DUE] = due ^ at.REPORT_DUE
        stream.report.begin(loop[at.NEXT_INDEX])
    elif report[LEFT] and not (snapshot[LEFT] and loop[at.REPORT_WENT_LAST]):
        loop[at.REPORT_WENT_LAST] = 1
        queue_chunk(encoder, out, report)
    else:
        loop[at.REPORT_WENT_LAST] = 0
        queue_chunk(encoder, out, snapshot)
    return was_done

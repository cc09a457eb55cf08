"""The main loop, in machine code: a sample, then one small job.

The jobs are to listen to the host, to give the port one packet, and to queue one chunk of θ or of
the state. Each costs about the same, so no sample costs much more than another. A sample gets a
second job only at a low rate, or while a command or a snapshot is under way. Whatever is rare is
left to the supervisor, in bytecode, where one call costs as much as a job.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.coil import RAMP_LEFT, WATCHDOG_IS_ARMED, advance_ramp
from mrdamper_board.each_sample import emit, is_outside, take
from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.health import queue_health
from mrdamper_board.outbox import CHUNK_BACKLOG, SAMPLE_BACKLOG
from mrdamper_board.transfer import LEFT, queue_chunk
from mrdamper_core import command_lines, messages
from mrdamper_core.command_lines import CTRL_C, INCOMPLETE, PINGED, parse
from mrdamper_core.framing import FINAL, RING_MASK, SENT, backlog
from mrdamper_core.identifier import step
from mrdamper_core.messages import HEALTH_SAMPLING, HEALTH_WORST_STEP_US, WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from mrdamper_board.hardware import Board
    from mrdamper_board.loop import Supervisor
    from mrdamper_board.stream import Stream

CHECK_PERIOD_US = 20_000
# With no sample for this long there is time to spare, and jobs follow one another.
QUIET_US = 3_000
LISTENING_PERIOD = 8  # samples; a power of two
ALL_JOBS = 3
INTERRUPTED = -3


@kernel
def take_turns(
    desk: Words,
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
    wait_for_interrupt = board.wait_for_interrupt
    read_byte = board.port.read_byte
    write_packet = board.port.write_packet
    outgoing = stream.outbox.bytes

    parsed = INCOMPLETE
    sampled_us = int(ticks_us())
    while parsed != INTERRUPTED:
        has_sample = ring[slots.TAKEN] ^ ring[slots.WRITTEN]
        now_us = int(ticks_us())
        jobs = ALL_JOBS
        if has_sample:
            sampled_us = now_us
            _admit_sample(ring, desk, stream)
            estimate(state, desk[at.DISPLACEMENT], desk[at.FORCE], desk[at.DRIVE])
            emit(encoder, desk, out, state)
            if coil[RAMP_LEFT]:
                advance_ramp(coil, ring)
                board.set_duty(ring[slots.DUTY])
            jobs = 2 if desk[at.IS_SLOW] or snapshot[LEFT] or parser[command_lines.WORDS] > 0 else 1
        elif desk[HEALTH_SAMPLING] and (now_us - sampled_us) & WRAP_MASK < QUIET_US:
            wait_for_interrupt()
            continue
        if (now_us - desk[at.CHECKED_US]) & WRAP_MASK >= CHECK_PERIOD_US:
            _check(desk, ring, coil, parser, now_us, board, stream, supervisor)

        if parsed >= 0:
            if supervisor.obey(parsed):
                parsed = INCOMPLETE
            jobs = 0
        elif desk[at.LISTENING] or not has_sample or not desk[at.INDEX] & (LISTENING_PERIOD - 1):
            parsed = _listen(desk, parser, now_us, read_byte)
            if has_sample or desk[at.LISTENING]:
                jobs -= 1
        if jobs:
            jobs -= _send_packet(encoder, write_packet, outgoing)
        if jobs and desk[at.DUE] | report[LEFT] | snapshot[LEFT]:
            jobs -= _do_chore(
                encoder, out, desk, ring, state, coil, report, snapshot, stream, now_us
            )

        if has_sample:
            _note_step_time(desk, (int(ticks_us()) - now_us) & WRAP_MASK)
            if ring[slots.TAKEN] == ring[slots.WRITTEN]:
                wait_for_interrupt()
        elif jobs == ALL_JOBS:
            supervisor.use_spare_time()


@inline
def _admit_sample(ring: Words, desk: Words, stream: Stream) -> None:
    take(ring, desk)
    if is_outside(desk, at.FORCE_LIMITS, desk[at.FORCE]) and ring[slots.DUTY]:
        stream.trip(messages.FORCE_LIMIT)
    if desk[at.INDEX] != desk[at.NEXT_INDEX]:
        desk[at.NEXT_INDEX] = desk[at.INDEX]
        stream.bridge_gap()


@inline
def _note_step_time(desk: Words, step_us: int) -> None:
    if step_us > desk[HEALTH_WORST_STEP_US] and desk[HEALTH_SAMPLING]:
        desk[HEALTH_WORST_STEP_US] = step_us


@inline
def _check(
    desk: Words,
    ring: Words,
    coil: Words,
    parser: Words,
    now_us: int,
    board: Board,
    stream: Stream,
    supervisor: Supervisor,
) -> None:
    """Everything that depends on time passing."""
    desk[at.CHECKED_US] = now_us
    desk[messages.HEALTH_BAD_COMMANDS] = parser[command_lines.BAD_LINES]
    if coil[WATCHDOG_IS_ARMED]:
        board.feed_watchdog()
    is_driven = ring[slots.DUTY] | coil[RAMP_LEFT]
    if is_driven and (now_us - desk[at.HEARD_US]) & WRAP_MASK > desk[at.SILENCE_US]:
        stream.trip(messages.HOST_SILENT)
    if desk[at.DROPPING]:
        stream.resume_if_drained()
    if desk[HEALTH_SAMPLING] and desk[at.NEXT_INDEX] != desk[at.CHECKED_INDEX]:
        desk[at.CHECKED_INDEX] = desk[at.NEXT_INDEX]
        desk[at.PROGRESS_US] = now_us
    else:
        supervisor.check_quiet_board(now_us)


@inline
def _listen(desk: Words, parser: Words, now_us: int, read_byte: Callable[[], int]) -> int:
    """Read a few characters. Returns what the parser made of the last, or `INTERRUPTED`."""
    parsed = INCOMPLETE
    left = 2 if parser[command_lines.WORDS] > 0 else 1  # a ping can wait, but a command should not
    while left and parsed == INCOMPLETE:
        character = int(read_byte())
        desk[at.LISTENING] = 1
        left -= 1
        if character < 0:
            desk[at.LISTENING] = left = 0
        elif character == CTRL_C:
            parsed = INTERRUPTED
        else:
            parsed = parse(parser, character)
    if parsed >= 0 or parsed == PINGED:
        desk[at.HEARD_US] = now_us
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
def _do_chore(
    encoder: Words,
    out: Bytes,
    desk: Words,
    ring: Words,
    state: Words,
    coil: Words,
    report: Words,
    snapshot: Words,
    stream: Stream,
    now_us: int,
) -> int:
    """One small part of what is due. 0 if there is nothing that can be done."""
    due = desk[at.DUE]
    chunked = report[LEFT] | snapshot[LEFT]
    was_done = 1
    # Once sampling has ended, HEALTH goes last: it tells the host that nothing more will come.
    is_health_due = due & at.HEALTH_DUE
    if not desk[HEALTH_SAMPLING] and (chunked or due != at.HEALTH_DUE):
        is_health_due = 0
    most_backlog = SAMPLE_BACKLOG if is_health_due else CHUNK_BACKLOG
    if desk[at.DROPPING] or backlog(encoder) >= most_backlog:
        was_done = 0
    elif is_health_due:
        queue_health(encoder, out, desk, ring, state, coil, now_us)
    elif due & at.SNAPSHOT_DUE and not snapshot[LEFT]:
        desk[at.DUE] = due ^ at.SNAPSHOT_DUE
        stream.snapshot.begin(desk[at.NEXT_INDEX])
    elif due & at.REPORT_DUE and not report[LEFT]:
        desk[at.DUE] = due ^ at.REPORT_DUE
        stream.report.begin(desk[at.NEXT_INDEX])
    elif report[LEFT] and not (snapshot[LEFT] and desk[at.REPORT_HAD_TURN]):
        desk[at.REPORT_HAD_TURN] = 1
        queue_chunk(encoder, out, report)
    else:
        desk[at.REPORT_HAD_TURN] = 0
        queue_chunk(encoder, out, snapshot)
    return was_done

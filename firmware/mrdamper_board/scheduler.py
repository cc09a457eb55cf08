"""The main loop: the planner's kernel, and then the errands that it leaves for MicroPython.

Whatever is rare is left in turn to the supervisor, in bytecode.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from mrdamper_board import loop_state as at
from mrdamper_board import planner as errand
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import (
    CHECKS_UNTIL_WELL,
    IS_RESERVED,
    WATCHDOG_IS_ARMED,
    advance_ramp,
    apply_duty,
)
from mrdamper_board.force_control import is_force_streamed
from mrdamper_board.hardware import PACKET_BYTES, READABLE, USB_SUSPENDED, WRITABLE, Board
from mrdamper_board.planner import has_packet, hear, work
from mrdamper_board.stream import Stream
from mrdamper_core import messages
from mrdamper_core.command_lines import BAD_LINES, FORCE_CHARACTERS, INCOMPLETE, INTERRUPTED, WORDS
from mrdamper_core.control_state import DUTY
from mrdamper_core.framing import RING_MASK, SENT
from mrdamper_core.messages import HEALTH_SAMPLING, WRAP_MASK
from mrdamper_core.native import inline, viper

if TYPE_CHECKING:
    from mrdamper_board.loop import Supervisor

# A loop that was held up for longer was not listening, so that time is not the host's silence.
HELD_UP_US = 100_000


@viper
def run_scheduler(arrays: Arrays, board: Board, stream: Stream, supervisor: Supervisor) -> None:
    """Returns at Ctrl-C."""
    parsed = INCOMPLETE
    # Looking a name up costs 300 cycles or more, so those of every sample are held in locals.
    do_work = work
    clock_runs = 1 if board.clock_register else 0
    ticks_us = board.ticks_us
    set_duty = board.set_duty
    poll = board.port.poll
    read_into = board.port.read_into
    write = board.port.write
    byte = bytearray(1)
    outgoing = stream.outbox.bytes

    while parsed != INTERRUPTED:
        if not clock_runs:
            arrays.clock[0] = int(ticks_us())
        errands = int(do_work(arrays, clock_runs, 0 if parsed < 0 else 1))
        if errands & errand.WAIT:
            board.wait_for_interrupt()
        if errands & errand.REPORT_TRIP:
            stream.report_trip()
        if errands & errand.BRIDGE_GAP:
            stream.bridge_gap()
        if errands & errand.SET_CONTROLLED_DUTY:
            apply_duty(arrays.coil, arrays.ring, arrays.control[DUTY], set_duty, ticks_us)
        if errands & errand.ADVANCE_RAMP:
            advance_ramp(arrays.coil, arrays.ring, set_duty, ticks_us)
        if errands & errand.TEND_DEPLOYMENT:
            supervisor.tend_deployment()
        if errands & errand.CHECK:
            _check(arrays, board, stream, supervisor)
        if errands & errand.DISPATCH and supervisor.dispatch(parsed):
            parsed = INCOMPLETE
        if errands & errand.USE_PORT:
            ready = _ready(poll)
            arrays.loop[at.LISTENING] = heard = ready & READABLE
            most = _most_characters(arrays)
            if heard:
                parsed = _listen(arrays, most, poll, read_into, byte)
            # A ping takes the place of a packet, so that no sample costs much more than another.
            if ready & WRITABLE and (most > 1 or not heard) and _may_send(arrays):
                write(outgoing, arrays.encoder[SENT], PACKET_BYTES)
                arrays.encoder[SENT] = (arrays.encoder[SENT] + PACKET_BYTES) & RING_MASK
            elif errands & errand.SPARE_TIME and not heard:
                supervisor.use_spare_time()


@inline
def _check(arrays: Arrays, board: Board, stream: Stream, supervisor: Supervisor) -> None:
    """Everything that depends on time passing."""
    loop = arrays.loop
    now_us = arrays.clock[0] & WRAP_MASK
    deaf_us = ((now_us - loop[at.CHECKED_US]) & WRAP_MASK) - HELD_UP_US
    if deaf_us > 0:
        loop[at.HEARD_US] = (loop[at.HEARD_US] + deaf_us) & WRAP_MASK
    loop[at.CHECKED_US] = now_us
    loop[messages.HEALTH_BAD_COMMANDS] = arrays.parser[BAD_LINES]
    if arrays.coil[WATCHDOG_IS_ARMED]:
        board.feed_watchdog()
    if (now_us - loop[at.HEARD_US]) & WRAP_MASK > loop[at.SILENCE_US]:
        loop[at.HEARD_US] = now_us
        stream.note_silence()
    if loop[at.DROPPING]:
        stream.resume_if_drained()
    has_samples = loop[at.INDEX] ^ loop[at.CHECKED_INDEX]
    if has_samples:
        loop[at.CHECKED_INDEX] = loop[at.INDEX]
        loop[at.PROGRESS_US] = now_us
        if arrays.coil[CHECKS_UNTIL_WELL]:
            stream.coil.note_good_samples()
    elif loop[at.IS_SENSING]:
        supervisor.check_quiet_sensor(now_us)
    if not has_samples or not loop[HEALTH_SAMPLING]:
        supervisor.beat()
    if arrays.coil[IS_RESERVED]:
        supervisor.check_deployment()


@inline
def _ready(poll: Callable[[int], Iterable[tuple[object, int]]]) -> int:
    ready = 0
    for _, events in poll(0):
        ready = int(events)
    return ready


@inline
def _most_characters(arrays: Arrays) -> int:
    """For one sample. A ping can wait, but a command should not, and forces must catch up."""
    most = 2 if arrays.parser[WORDS] > 0 else 1
    return FORCE_CHARACTERS + 1 if is_force_streamed(arrays) else most


@inline
def _listen(
    arrays: Arrays,
    most: int,
    poll: Callable[[int], Iterable[tuple[object, int]]],
    read_into: Callable[[bytearray], object],
    byte: bytearray,
) -> int:
    """The port is readable. Returns a command's number of fields, `INCOMPLETE` or `INTERRUPTED`."""
    ready = READABLE
    while ready & READABLE:
        read_into(byte)
        parsed = hear(arrays, byte)
        most -= 1
        ready = 0
        if most and parsed == INCOMPLETE:
            ready = _ready(poll)
    return parsed


@inline
def _may_send(arrays: Arrays) -> int:
    """While USB is suspended, `poll` says writable though the buffer is full, and a write blocks.

    A sleeping computer suspends it, and so does a cable pulled from a board with its own supply.
    The bus is looked at after `poll`, so that it cannot be suspended unseen between the two.
    """
    return 0 if arrays.usb_status[0] & USB_SUSPENDED else has_packet(arrays.encoder)

"""All of the main loop that needs no MicroPython. It leaves the rest to the scheduler, as errands.

A call to the serial port costs as much as the estimators do. So the loop polls it only when it has
a packet to send, which is every second or third sample, or has heard the host begin to speak.
"""

from __future__ import annotations

from mrdamper_board import loop_state as at
from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import CONTROLLED, RAMP_LEFT
from mrdamper_board.each_sample import estimate_sample, pass_over_sample
from mrdamper_board.force_control import control_sample, is_force_streamed, want_force
from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.reports import queue_due
from mrdamper_board.ring import is_empty, latch_trip, oldest_slot
from mrdamper_board.transfer import LEFT
from mrdamper_core import command_lines
from mrdamper_core.command_lines import CTRL_C, INCOMPLETE, INTERRUPTED, parse
from mrdamper_core.framing import FINAL, RING_MASK, SENT
from mrdamper_core.messages import HEALTH_SAMPLING, HEALTH_WORST_STEP_US, WRAP_MASK
from mrdamper_core.native import Bytes, Words, inline, kernel, wait_for_event

# The errands, each a bit.
WAIT = 1
REPORT_TRIP = 2
BRIDGE_GAP = 4
SET_CONTROLLED_DUTY = 8
ADVANCE_RAMP = 16
CHECK = 32
DISPATCH = 64
USE_PORT = 128
SPARE_TIME = 256  # unless the port has something to do
TEND_DEPLOYMENT = 512

CHECK_PERIOD_US = 20_000
# With no sample for this long there is time to spare, and errands follow one another.
QUIET_US = 3_000


@kernel
def work(arrays: Arrays, clock_runs: int, has_command: int) -> int:
    """Returns errands. Where the clock runs by itself, it sleeps and samples until it has one."""
    errands = _work_once(arrays, clock_runs, has_command)
    while clock_runs and not errands:
        errands = _work_once(arrays, clock_runs, has_command)
    return errands


@kernel
def _work_once(arrays: Arrays, clock_runs: int, has_command: int) -> int:
    """Take the next sample as far as machine code can."""
    loop = arrays.loop
    ring = arrays.ring
    now_us = arrays.clock[0] & WRAP_MASK
    _note_step_time(loop, now_us)
    while is_empty(ring) and not ring[slots.TRIP_IS_NEW] and _expects_sample(loop, now_us):
        if not clock_runs:
            return WAIT
        wait_for_event()
        now_us = arrays.clock[0] & WRAP_MASK
    if ring[slots.TRIP_IS_NEW]:
        return REPORT_TRIP
    if is_empty(ring):
        return _plan(arrays, now_us, 0, has_command)

    if loop[at.STAGE] == at.BETWEEN_SAMPLES:
        loop[at.STAGE] = at.BEGUN
        loop[at.SAMPLED_US] = now_us
    index = ring[oldest_slot(ring) + slots.INDEX]
    if index != loop[at.NEXT_INDEX] and loop[HEALTH_SAMPLING]:
        loop[at.NEXT_INDEX] = index
        return BRIDGE_GAP
    if arrays.coil[CONTROLLED] and loop[at.STAGE] == at.BEGUN:
        loop[at.STAGE] = at.DUTY_CHOSEN
        trip = control_sample(arrays)
        if not trip:
            return SET_CONTROLLED_DUTY
        latch_trip(ring, trip, index)
        return REPORT_TRIP
    if loop[HEALTH_SAMPLING]:
        estimate_sample(arrays)
    else:
        pass_over_sample(ring, loop)
    loop[at.STAGE] = at.ESTIMATED
    errands = _plan(arrays, now_us, 1, has_command)
    errands |= loop[at.STANDING_ERRANDS]
    return errands | ADVANCE_RAMP if arrays.coil[RAMP_LEFT] else errands


@inline
def _note_step_time(loop: Words, now_us: int) -> None:
    """A sample's time includes its errands."""
    if loop[at.STAGE] == at.ESTIMATED:
        loop[at.STAGE] = at.BETWEEN_SAMPLES
        step_us = (now_us - loop[at.SAMPLED_US]) & WRAP_MASK
        if step_us > loop[HEALTH_WORST_STEP_US] and loop[HEALTH_SAMPLING]:
            loop[HEALTH_WORST_STEP_US] = step_us


@inline
def _expects_sample(loop: Words, now_us: int) -> int:
    return loop[at.IS_SENSING] if (now_us - loop[at.SAMPLED_US]) & WRAP_MASK < QUIET_US else 0


@inline
def _plan(arrays: Arrays, now_us: int, had_sample: int, has_command: int) -> int:
    loop = arrays.loop
    errands = CHECK if (now_us - loop[at.CHECKED_US]) & WRAP_MASK >= CHECK_PERIOD_US else 0
    if has_command:
        errands |= DISPATCH
    else:
        has_queued = 0
        if loop[at.DUE] | arrays.report[LEFT] | arrays.snapshot[LEFT]:
            has_queued = queue_due(arrays, now_us)
        if not had_sample | has_queued:
            errands |= SPARE_TIME
        is_listening = loop[at.LISTENING] | is_force_streamed(arrays)
        if is_listening or has_packet(arrays.encoder) or not had_sample:
            errands |= USE_PORT
    return errands


@inline
def has_packet(encoder: Words) -> int:
    return 1 if (encoder[FINAL] - encoder[SENT]) & RING_MASK >= PACKET_BYTES else 0


@kernel
def hear(arrays: Arrays, byte: Bytes) -> int:
    """Returns a whole command's number of fields, `INCOMPLETE` or `INTERRUPTED`."""
    if byte[0] == CTRL_C:
        return INTERRUPTED
    parsed = parse(arrays.parser, byte[0])
    if parsed != INCOMPLETE:
        arrays.loop[at.HEARD_US] = arrays.clock[0] & WRAP_MASK
    if parsed == command_lines.FORCE_WANTED and arrays.coil[CONTROLLED]:
        want_force(arrays.control, arrays.parser[command_lines.FORCE])
    return max(parsed, INCOMPLETE)

"""A sample under force control. Only a host that asks for control has this loaded, to spare heap.

The duty is set before the estimators run, so that it follows its sample as closely as it can.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from mrdamper_board import loop_state as at
from mrdamper_board.coil import CONTROLLED, apply_duty
from mrdamper_board.each_sample import emit
from mrdamper_board.outbox import SAMPLE_BACKLOG
from mrdamper_core import control_state as word
from mrdamper_core import messages
from mrdamper_core.arithmetic import outside
from mrdamper_core.command_lines import CTRL_C, FIELDS, INCOMPLETE, INTERRUPTED, KIND, PINGED, parse
from mrdamper_core.controller import control_step
from mrdamper_core.framing import BODY, backlog, flush, queue_frame
from mrdamper_core.identifier import step
from mrdamper_core.native import Bytes, Words, inline, kernel
from mrdamper_core.state import CLOSED_LOOP, FROZEN, LEARNS_NOTHING

if TYPE_CHECKING:
    from mrdamper_board.stream import Stream

SAMPLES_PER_FRAME = 7
SNAPSHOT_PERIOD = 256  # samples; a power of two
#: Enough for a wanted force in every sample, and to catch up.
CHARACTERS_PER_SAMPLE = 11


class Controller:
    """The controller's words, and the kernels that the loop could not import at boot."""

    def __init__(self) -> None:
        self.words = word.new_control_state()
        self.take_sample = take_sample
        self.listen = read_wanted_forces
        self.want_force = want_force

    def is_ready(self) -> bool:
        """Whether the host has written the words afresh, with nothing that would leave them."""
        words = self.words
        return (
            words[word.UNTIL_SETTLED] == words[word.SETTLING_SAMPLES] > 0
            and 0 <= words[word.LAW_STATES] <= word.MAX_LAW_STATES
        )


@kernel
def take_sample(
    loop: Words,
    encoder: Words,
    control: Words,
    out: Bytes,
    ring: Words,
    state: Words,
    coil: Words,
    set_duty: Callable[[int], None],
    ticks_us: Callable[[], int],
    stream: Stream,
) -> None:
    """If control has ended, this clears IS_CONTROLLED and leaves the sample to the scheduler."""
    if coil[CONTROLLED]:
        trip = _step_or_trip(loop, control)
        if trip:
            stream.trip(trip)
    if not coil[CONTROLLED]:
        loop[at.IS_CONTROLLED] = 0
        flush(encoder, out, 4)  # A frame holds samples of one kind.
        return
    apply_duty(coil, ring, control[word.DUTY], set_duty, ticks_us)

    state[FROZEN] |= CLOSED_LOOP
    step(state, loop[at.DISPLACEMENT], loop[at.FORCE], loop[at.DRIVE])
    state[FROZEN] &= LEARNS_NOTHING
    _emit_controlled(encoder, loop, control, out, state)


@inline
def _step_or_trip(loop: Words, control: Words) -> int:
    """A clipped reading may be of any size, so feedback from it could run away."""
    trip = control_step(control, loop[at.DISPLACEMENT], loop[at.FORCE])
    if control[word.PATIENCE_SAMPLES]:
        control[word.UNTIL_STALE] -= 1
        if control[word.UNTIL_STALE] < 0:
            trip = messages.WANTED_FORCE_STOPPED
    if loop[at.BOARD_FLAGS] & (messages.DISPLACEMENT_CLIPPED | messages.FORCE_CLIPPED):
        trip = messages.SENSOR_CLIPPED
    return trip


@inline
def _emit_controlled(encoder: Words, loop: Words, control: Words, out: Bytes, state: Words) -> None:
    duty = control[word.DUTY]
    loop[at.BOARD_FLAGS] |= control[word.FLAGS]
    encoder[BODY + messages.SAMPLE_WORDS] = (control[word.WANTED] << 8) | (duty & 0xFF)
    encoder[BODY + messages.SAMPLE_WORDS + 1] = (control[word.REACHABLE] << 8) | (duty >> 8)
    emit(
        encoder,
        loop,
        out,
        state,
        messages.CONTROLLED_SAMPLES,
        messages.CONTROLLED_SAMPLE_WORDS,
        SAMPLES_PER_FRAME,
    )
    # From such a snapshot, a replay can start again after a loss.
    if loop[at.INDEX] & (SNAPSHOT_PERIOD - 1) == 1 and backlog(encoder) < SAMPLE_BACKLOG:
        index = loop[at.NEXT_INDEX]
        queue_frame(encoder, out, messages.CONTROL_SNAPSHOT, index, control, 0, word.MEMORY_WORDS)


@kernel
def read_wanted_forces(
    loop: Words, parser: Words, control: Words, read_byte: Callable[[], int], now_us: int
) -> int:
    """The scheduler's listening is too slow for a stream of forces. Returns what that would."""
    left = CHARACTERS_PER_SAMPLE if control[word.PATIENCE_SAMPLES] else 0
    while left:
        left -= 1
        loop[at.LISTENING] = 0
        character = int(read_byte())
        if character < 0:
            return INCOMPLETE
        if character == CTRL_C:
            return INTERRUPTED
        parsed = parse(parser, character)
        if parsed >= 0 or parsed == PINGED:
            loop[at.HEARD_US] = now_us
        if parsed > 0 and parser[KIND] == messages.WANT_FORCE:
            want_force(control, parser[FIELDS])
        elif parsed >= 0:
            return parsed
    return INCOMPLETE


@kernel
def want_force(control: Words, counts: int) -> None:
    """A force beyond 24 bits is no force, so a stream of them times out."""
    if not outside(counts, 23):
        control[word.STREAMED_FORCE] = counts
        control[word.UNTIL_STALE] = control[word.PATIENCE_SAMPLES]

"""The controller's part in a sample. It comes first, so that the duty is never late."""

from __future__ import annotations

from mrdamper_board import ring as slots
from mrdamper_board.arrays import Arrays
from mrdamper_board.coil import CONTROLLED
from mrdamper_board.each_sample import is_clipped
from mrdamper_board.ring import oldest_slot
from mrdamper_core import control_state as at
from mrdamper_core import messages
from mrdamper_core.controller import control_step
from mrdamper_core.native import Words, inline, kernel


def is_ready(control: Words) -> bool:
    """Whether the host has written the words afresh, with nothing that would leave them."""
    return (
        control[at.UNTIL_SETTLED] == control[at.SETTLING_SAMPLES] > 0
        and 0 <= control[at.LAW_STATES] <= at.MAX_LAW_STATES
        and 0 <= control[at.LATER_INSTANTS] <= at.MAX_LATER_INSTANTS
    )


@kernel
def control_sample(arrays: Arrays) -> int:
    """Set DUTY for the ring's oldest sample. Returns `NO_TRIP`, or why control must end."""
    control = arrays.control
    slot = oldest_slot(arrays.ring)
    displacement = arrays.ring[slot + slots.DISPLACEMENT]
    # A clipped reading may be of any size, so feedback from it could run away. A clipped force has
    # tripped the coil already, in the sensor's interrupt.
    clipped = is_clipped(arrays.loop, 0, displacement)
    if clipped:
        return messages.SENSOR_CLIPPED
    trip = control_step(control, displacement, arrays.ring[slot + slots.FORCE])
    if control[at.PATIENCE_SAMPLES]:
        control[at.UNTIL_STALE] -= 1
        if control[at.UNTIL_STALE] < 0:
            return messages.WANTED_FORCE_STOPPED
    return trip


@inline
def is_force_streamed(arrays: Arrays) -> int:
    return arrays.control[at.PATIENCE_SAMPLES] if arrays.coil[CONTROLLED] else 0


@inline
def want_force(control: Words, counts: int) -> None:
    control[at.STREAMED_FORCE] = counts
    control[at.UNTIL_STALE] = control[at.PATIENCE_SAMPLES]

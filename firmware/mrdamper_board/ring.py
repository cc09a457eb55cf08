"""The samples that wait between a sensor's interrupt and the loop.

The sensor alone moves WRITTEN and the loop alone moves TAKEN, so neither needs a lock. Every
period gets an index, stored or not, which is how the loop and the host see exactly what is missing.
"""

from __future__ import annotations

from array import array

from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Words, inline, kernel

SLOTS = 128
SLOT_MASK = SLOTS - 1

# Words that the sensor writes.
WRITTEN = 0
NEXT_INDEX = 1
OVERRUNS = 2
BAD_SAMPLES = 3
FAULT = 4
# Words that the loop writes.
TAKEN = 5
DUTY = 6
FIRST_SLOT = 7

# The words of a slot.
INDEX = 0
DISPLACEMENT = 1
FORCE = 2
MEASURED_DRIVE = 3
TEMPERATURE = 4
COMMANDED_DUTY = 5
SLOT_WORDS = 6


def new_ring() -> array[int]:
    return array("i", bytearray(4 * (FIRST_SLOT + SLOTS * SLOT_WORDS)))


@inline
def store(ring: Words, displacement: int, force: int, drive: int, temperature: int) -> None:
    """Add one sample of signed 24-bit counts, 0 for an absent channel. For use inside kernels."""
    written = ring[WRITTEN]
    following = (written + 1) & SLOT_MASK
    if following == ring[TAKEN]:
        ring[OVERRUNS] = (ring[OVERRUNS] + 1) & WRAP_MASK
    else:
        slot = FIRST_SLOT + written * SLOT_WORDS
        ring[slot + INDEX] = ring[NEXT_INDEX]
        ring[slot + DISPLACEMENT] = displacement
        ring[slot + FORCE] = force
        ring[slot + MEASURED_DRIVE] = drive
        ring[slot + TEMPERATURE] = temperature
        ring[slot + COMMANDED_DUTY] = ring[DUTY]
        ring[WRITTEN] = following
    ring[NEXT_INDEX] = (ring[NEXT_INDEX] + 1) & WRAP_MASK


@kernel
def push(ring: Words, displacement: int, force: int, drive: int, temperature: int) -> None:
    """`store`, for callers that are not kernels. Safe in a hard interrupt."""
    store(ring, displacement, force, drive, temperature)


@kernel
def reject(ring: Words, fault: int) -> None:
    """Let a period pass without a sample, because its reading cannot be trusted."""
    ring[FAULT] = fault
    ring[BAD_SAMPLES] = (ring[BAD_SAMPLES] + 1) & WRAP_MASK
    ring[NEXT_INDEX] = (ring[NEXT_INDEX] + 1) & WRAP_MASK


def room(ring: Words) -> int:
    """How many more samples fit."""
    return (ring[TAKEN] - ring[WRITTEN] - 1) & SLOT_MASK

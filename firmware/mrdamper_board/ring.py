"""The samples that wait between a sensor's interrupt and the loop, and the trips that cannot wait.

The sensor alone moves WRITTEN and the loop alone moves TAKEN, so neither needs a lock. Every
period gets an index, stored or not, which is how the loop and the host see exactly what is missing.

The force limit is checked here, as each sample arrives, so it holds whatever the loop is doing.
"""

from __future__ import annotations

from array import array

from mrdamper_core.messages import SENSOR_FAILED, TRIGGER_EDGE, TRIGGER_HIGH, WRAP_MASK
from mrdamper_core.native import Volatile, inline, kernel
from mrdamper_core.words import zeros

SLOTS = 128
SLOT_MASK = SLOTS - 1
BEYOND_24_BITS = 1 << 24

# Words that the sensor writes.
WRITTEN = 0
NEXT_INDEX = 1
OVERRUNS = 2
BAD_SAMPLES = 3
FAULT = 4
TRIGGER_FLAGS = 5  # a word for each of the samples to come
TRIGGER_SAMPLES = 3  # At 4,000 Hz, two more have been measured while one is read.
# Words that the loop writes.
TAKEN = 8
LOW_FORCE = 9  # the limits, in counts. They and all that follows outlast a stream
HIGH_FORCE = 10
LOW_FORCE_TRIP = 11  # the cause for each: the user's limit, or else the end of the sensor's range
HIGH_FORCE_TRIP = 12
EPOCH = 13
# The coil, which the loop drives and the interrupt may trip.
DUTY = 14
DUTY_SET_US = 15
IS_LIVE = 16  # 1 while the coil is driven or under control, at any duty
TRIP = 17
TRIP_INDEX = 18
TRIP_IS_NEW = 19  # until the loop has seen it
IS_GUARDING = 20  # 1 while a trip counts even with the coil off, for a trip output or a log
FIRST_SLOT = 21

# The words of a slot.
INDEX = 0
DISPLACEMENT = 1
FORCE = 2
MEASURED_DRIVE = 3
TEMPERATURE = 4
COMMANDED_DUTY = 5
TRIGGER = 6
SLOT_WORDS = 7


def new_ring() -> array[int]:
    return zeros(FIRST_SLOT + SLOTS * SLOT_WORDS)


def restart(ring: Volatile, first_index: int) -> None:
    """Empty it for a new stream."""
    for word in range(LOW_FORCE):
        ring[word] = 0
    ring[NEXT_INDEX] = ring[TRIP_INDEX] = first_index


def following(count: int) -> int:
    """For bytecode, in which the sum would allocate just as it wraps."""
    return 0 if count == WRAP_MASK else count + 1


@inline
def is_empty(ring: Volatile) -> int:
    return 1 if ring[TAKEN] == ring[WRITTEN] else 0


@inline
def oldest_slot(ring: Volatile) -> int:
    return FIRST_SLOT + ring[TAKEN] * SLOT_WORDS


@inline
def latch_trip(ring: Volatile, cause: int, index: int) -> None:
    """Does nothing unless something is at stake."""
    if ring[IS_LIVE] | ring[IS_GUARDING]:
        force_trip(ring, cause, index)


@inline
def force_trip(ring: Volatile, cause: int, index: int) -> None:
    """The first cause stays. Whoever sees TRIP_IS_NEW first turns the pins off."""
    ring[IS_LIVE] = 0
    if not ring[TRIP]:
        ring[TRIP_INDEX] = index
        ring[TRIP] = cause
        ring[TRIP_IS_NEW] = 1


@inline
def store(ring: Volatile, displacement: int, force: int, drive: int, temperature: int) -> None:
    """Add one sample of signed 24-bit counts, 0 for an absent channel. For use inside kernels."""
    store_with_duty(ring, displacement, force, drive, temperature, ring[DUTY])


@inline
def store_with_duty(
    ring: Volatile, displacement: int, force: int, drive: int, temperature: int, duty: int
) -> None:
    """`store`, for a sample so old that it saw another duty than the present one."""
    if force <= ring[LOW_FORCE] or force >= ring[HIGH_FORCE]:
        side = LOW_FORCE_TRIP if force <= ring[LOW_FORCE] else HIGH_FORCE_TRIP
        latch_trip(ring, ring[side], ring[NEXT_INDEX])
    written = ring[WRITTEN]
    next_slot = (written + 1) & SLOT_MASK
    if next_slot == ring[TAKEN]:
        ring[OVERRUNS] = (ring[OVERRUNS] + 1) & WRAP_MASK
        skip(ring)
    else:
        slot = FIRST_SLOT + written * SLOT_WORDS
        ring[slot + INDEX] = ring[NEXT_INDEX]
        ring[slot + DISPLACEMENT] = displacement
        ring[slot + FORCE] = force
        ring[slot + MEASURED_DRIVE] = drive
        ring[slot + TEMPERATURE] = temperature
        ring[slot + COMMANDED_DUTY] = duty
        ring[slot + TRIGGER] = ring[TRIGGER_FLAGS]
        ring[WRITTEN] = next_slot
        _next_period(ring)


@inline
def skip(ring: Volatile) -> None:
    """A period has no sample. Its trigger's edge goes to the next that has one."""
    ring[TRIGGER_FLAGS + 1] |= ring[TRIGGER_FLAGS] & TRIGGER_EDGE
    _next_period(ring)


@inline
def _next_period(ring: Volatile) -> None:
    for word in range(TRIGGER_FLAGS, TRIGGER_FLAGS + TRIGGER_SAMPLES - 1):
        ring[word] = ring[word + 1]
    ring[TRIGGER_FLAGS + TRIGGER_SAMPLES - 1] &= TRIGGER_HIGH
    ring[NEXT_INDEX] = (ring[NEXT_INDEX] + 1) & WRAP_MASK


@kernel
def reject(ring: Volatile, fault: int) -> None:
    """Skip a reading that cannot be trusted. One trips the coil: its force might be any size."""
    latch_trip(ring, SENSOR_FAILED, ring[NEXT_INDEX])
    ring[FAULT] = fault
    ring[BAD_SAMPLES] = (ring[BAD_SAMPLES] + 1) & WRAP_MASK
    skip(ring)


def room(ring: Volatile) -> int:
    """How many more samples fit."""
    return (ring[TAKEN] - ring[WRITTEN] - 1) & SLOT_MASK

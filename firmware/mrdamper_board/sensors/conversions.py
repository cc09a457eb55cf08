"""Turns a converter's interrupts into samples: keeps time, averages, and counts what is lost.

A converter runs at 500 Hz or more, and a slower sample is the mean of several conversions, which
also filters out what would alias. A sample with one bad or missing conversion is lost whole.

All that an interrupt needs is one array of words, the *tally*.
"""

from __future__ import annotations

from array import array

from mrdamper_board.ring import NEXT_INDEX, OVERRUNS, reject, store
from mrdamper_core.messages import CHANNELS, NO_FAULT, WRAP_MASK
from mrdamper_core.native import Words, inline, kernel

DUE_US = 0
PERIOD_US = 1
CONVERSIONS = 2  # so far in this sample
CONVERSIONS_PER_SAMPLE = 3
READINGS_PER_SAMPLE = 4
SPOILT = 5
SUMS = 6  # a word for each of CHANNELS
INPUTS = 10  # a word for each of CHANNELS: the converter's input, or ABSENT
DRIVER_WORDS = 14  # from here on, for the driver's own use
TALLY_WORDS = 24

ABSENT = -1
EARLY = -1
HALF_WRAP = 1 << 29


def new_tally(
    conversion_hz: float, per_sample: int, readings_each: int, inputs: dict[str, int]
) -> array[int]:
    """`readings_each` is how many readings of a channel one conversion adds to its sum."""
    tally = array("i", bytearray(4 * TALLY_WORDS))
    tally[PERIOD_US] = int(1e6 / conversion_hz)
    tally[CONVERSIONS_PER_SAMPLE] = per_sample
    tally[READINGS_PER_SAMPLE] = per_sample * readings_each
    for place, name in enumerate(CHANNELS):
        tally[INPUTS + place] = inputs.get(name, ABSENT)
    return tally


@kernel
def expect_next(tally: Words, now_us: int) -> None:
    """The next conversion is a period from now."""
    tally[DUE_US] = (now_us + tally[PERIOD_US]) & WRAP_MASK


@inline
def count_missed(tally: Words, now_us: int) -> int:
    """How many conversions went by unseen before this interrupt, or EARLY if none is due yet.

    An interrupt can be late but never early, so the time due follows an earlier one at once and a
    later one slowly. That tracks the converter's own crystal, and ignores latency.
    """
    period = tally[PERIOD_US]
    late = ((now_us - tally[DUE_US] + HALF_WRAP) & WRAP_MASK) - HALF_WRAP
    missed = EARLY
    if late + (period >> 1) > 0:
        missed = 0
        if late + (period >> 3) >= period:
            missed = (late + (period >> 3)) // period
            late -= missed * period
        drift = 1 + (period >> 10)
        if late < drift:
            drift = late
        tally[DUE_US] = (tally[DUE_US] + (missed + 1) * period + drift) & WRAP_MASK
    return missed


@inline
def end_conversion(ring: Words, tally: Words) -> None:
    """The driver has added one conversion to the sums. After a sample's last, store the means."""
    tally[CONVERSIONS] += 1
    if tally[CONVERSIONS] == tally[CONVERSIONS_PER_SAMPLE]:
        readings = tally[READINGS_PER_SAMPLE]
        if readings > 1:
            for word in range(SUMS, INPUTS):
                tally[word] = (tally[word] + (readings >> 1)) // readings
        if tally[SPOILT] == 0:
            store(ring, tally[SUMS], tally[SUMS + 1], tally[SUMS + 2], tally[SUMS + 3])
        tally[SUMS] = tally[SUMS + 1] = tally[SUMS + 2] = tally[SUMS + 3] = 0
        tally[CONVERSIONS] = tally[SPOILT] = 0


@kernel
def lose(ring: Words, tally: Words, conversions: int, fault: int) -> None:
    """Give up some conversions to a fault, or with NO_FAULT, to a late interrupt."""
    for _ in range(conversions):
        if tally[SPOILT] == 0:
            tally[SPOILT] = 1
            if fault == NO_FAULT:
                ring[OVERRUNS] = (ring[OVERRUNS] + 1) & WRAP_MASK
                ring[NEXT_INDEX] = (ring[NEXT_INDEX] + 1) & WRAP_MASK
            else:
                reject(ring, fault)
        end_conversion(ring, tally)

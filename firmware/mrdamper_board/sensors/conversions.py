"""Turns a converter's interrupts into samples: keeps time, averages, and counts what is lost.

A converter runs at 500 Hz or more, and a slower sample is the mean of several conversions, which
also filters out what would alias. One bad or missing conversion loses the whole sample.

All that an interrupt needs is one array of words: the driver's state.
"""

from __future__ import annotations

from array import array

from mrdamper_board.ring import OVERRUNS, reject, skip, store_with_duty
from mrdamper_core.messages import CHANNELS, NO_FAULT, WRAP_MASK
from mrdamper_core.native import Volatile, Words, inline, kernel
from mrdamper_core.words import zeros

DUE_US = 0
PERIOD_US = 1
CONVERSIONS = 2  # so far in this sample
CONVERSIONS_PER_SAMPLE = 3
READINGS_PER_SAMPLE = 4
IS_INVALID = 5
SUMS = 6  # a word for each of CHANNELS
INPUTS = 10  # a word for each of CHANNELS: the converter's input, or ABSENT
DUTY_SUM = 14
AGE_US = 15  # how long before its interrupt a conversion was measured
HAS_BEGUN = 16  # 1 from the first good conversion on
FIRST_OWN_WORD = 17  # from here on, each driver defines its own
STATE_WORDS = 32

ABSENT = -1
EARLY = -1
HALF_WRAP = 1 << 29


def new_driver_state(
    conversion_hz: float, per_sample: int, readings_each: int, inputs: dict[str, int]
) -> array[int]:
    """`readings_each` is how many readings of a channel one conversion adds to its sum."""
    driver = zeros(STATE_WORDS)
    driver[PERIOD_US] = int(1e6 / conversion_hz)
    driver[CONVERSIONS_PER_SAMPLE] = per_sample
    driver[READINGS_PER_SAMPLE] = per_sample * readings_each
    for place, name in enumerate(CHANNELS):
        driver[INPUTS + place] = inputs.get(name, ABSENT)
    return driver


@kernel
def expect_next(driver: Words, now_us: int) -> None:
    """The next conversion is a period from now."""
    driver[DUE_US] = (now_us + driver[PERIOD_US]) & WRAP_MASK


@inline
def lateness_us(driver: Words, now_us: int) -> int:
    """Negative until the next conversion is due."""
    return ((now_us - driver[DUE_US] + HALF_WRAP) & WRAP_MASK) - HALF_WRAP


@inline
def count_missed(driver: Words, now_us: int) -> int:
    """How many conversions went by unseen before this interrupt, or EARLY if none is due yet.

    An interrupt can be late but never early, so the time due follows an earlier one at once and a
    later one slowly. That tracks the converter's own crystal, and ignores latency.
    """
    period = driver[PERIOD_US]
    late = lateness_us(driver, now_us)
    missed = EARLY
    if late + (period >> 1) > 0:
        missed = 0
        if late + (period >> 3) >= period:
            missed = (late + (period >> 3)) // period
            late -= missed * period
        drift = min(1 + (period >> 10), late)
        driver[DUE_US] = (driver[DUE_US] + (missed + 1) * period + drift) & WRAP_MASK
    return missed


@inline
def end_conversion(ring: Volatile, driver: Words) -> None:
    """The driver has added one conversion to the sums. After a sample's last, store the means."""
    driver[HAS_BEGUN] = 1
    driver[CONVERSIONS] += 1
    if driver[CONVERSIONS] == driver[CONVERSIONS_PER_SAMPLE]:
        readings = driver[READINGS_PER_SAMPLE]
        if readings > 1:
            for word in range(SUMS, INPUTS):
                driver[word] = (driver[word] + (readings >> 1)) // readings
            driver[DUTY_SUM] //= driver[CONVERSIONS]
        if driver[IS_INVALID] == 0:
            store_with_duty(
                ring,
                driver[SUMS],
                driver[SUMS + 1],
                driver[SUMS + 2],
                driver[SUMS + 3],
                driver[DUTY_SUM],
            )
        _begin_sample(driver)


@inline
def _begin_sample(driver: Words) -> None:
    driver[SUMS] = driver[SUMS + 1] = driver[SUMS + 2] = driver[SUMS + 3] = 0
    driver[DUTY_SUM] = driver[CONVERSIONS] = driver[IS_INVALID] = 0


@kernel
def discard(ring: Volatile, driver: Words, conversions: int, fault: int) -> None:
    """Drop some conversions, for a fault or, with NO_FAULT, for a late interrupt."""
    if fault == NO_FAULT and not driver[HAS_BEGUN]:
        return  # Getting ready took more than a period, so the stream begins with a later one.
    for _ in range(conversions):
        if driver[IS_INVALID] == 0:
            driver[IS_INVALID] = 1
            if fault == NO_FAULT:
                ring[OVERRUNS] = (ring[OVERRUNS] + 1) & WRAP_MASK
                skip(ring)
            else:
                reject(ring, fault)
        driver[CONVERSIONS] += 1
        if driver[CONVERSIONS] == driver[CONVERSIONS_PER_SAMPLE]:
            _begin_sample(driver)

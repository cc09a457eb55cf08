"""The drive's effect on the damper: the coil's lag, then a power law that saturates.

Shares of the full drive, and the level that they give, are in Q26.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import (
    bit_length,
    multiply,
    quotient,
    scaled_by,
    shifted,
)
from mrdamper_core.native import Words, inline, kernel

LEVEL_BITS = 26


@kernel
def follow_coil(state: Words, drive: int, settled: int) -> None:
    """Move COIL through one sample of a ramp that ends at `drive` counts, and set LEVEL."""
    share = scaled_by(abs(drive), state[at.DRIVE_SCALE])
    coil = share
    if not settled:
        coil = state[at.COIL]
        before = state[at.LAST_SHARE]
        lag = at.RISE
        if before + share < coil << 1:
            lag = at.FALL
        closing = multiply(before - coil, state[lag])
        ramp = multiply(share - before, state[lag + 1])
        coil += closing + ramp
    state[at.LAST_SHARE] = share
    state[at.COIL] = coil
    level = 0
    if coil > 0:
        level = power(coil, state[at.DRIVE_EXPONENT])
        if state[at.DRIVE_SATURATION]:
            # P / (1 + b (P - 1)), which stays below 8 as P does.
            excess = multiply(level - (1 << LEVEL_BITS), state[at.DRIVE_SATURATION])
            level = quotient(level, (1 << LEVEL_BITS) + excess, LEVEL_BITS)
    state[at.LEVEL] = level


@inline
def power(share: int, exponent: int) -> int:
    """share**exponent by cubics for log₂ and its inverse, within 0.1% for each unit of exponent.

    `exponent` is in Q24, up to 20. The result stops at 8.
    """
    bits = bit_length(share)
    part = shifted(share, 16 - bits)
    part -= 0x8000
    logarithm = part + ((((part * (0x8000 - part)) >> 15) * (13856 - ((5217 * part) >> 15))) >> 15)
    logarithm += (bits - 1 - LEVEL_BITS) << 15
    logarithm = multiply(logarithm << 8, exponent)  # Q19
    part = (logarithm >> 4) & 0x7FFF
    mantissa = (
        0x8000 + part - ((((part * (0x8000 - part)) >> 15) * (9981 + ((2566 * part) >> 15))) >> 15)
    )
    return shifted(mantissa, (logarithm >> 19) + LEVEL_BITS - 15)

"""The controller's model of the coil: its lag, and the level that its current gives.

A share s of the maximum drive gives the level p / (p + r (1 − p)), where p is a power of s. The lag
shortens as the iron saturates. Shares and levels are in Q14.
"""

from mrdamper_core import control_state as at
from mrdamper_core.coil_level import LEVEL_BITS, power
from mrdamper_core.control_state import UNIT, UNIT_BITS
from mrdamper_core.native import Words, inline, kernel

QUICKENING_BITS = 10


@inline
def within_unit(value: int) -> int:
    return max(0, min(value, UNIT))


@kernel
def level_of(control: Words, share: int) -> int:
    return _saturated(_raised(share, control[at.DRIVE_EXPONENT]), control[at.DRIVE_LAW])


@inline
def set_level(control: Words) -> None:
    """The readings are older than the coil's newest state, by the loop's delay."""
    share = control[at.COIL]
    earlier = control[at.EARLIER_COIL]
    delay = control[at.DELAY]
    if delay > UNIT:
        share = earlier
        earlier = control[at.EARLIEST_COIL]
        delay -= UNIT
    control[at.LEVEL] = level_of(control, share + (((earlier - share) * delay) >> UNIT_BITS))


@kernel
def drive_towards(control: Words, level: int) -> int:
    """The share that brings the coil to `level` by the instant AHEAD, as nearly as it can."""
    share = _saturated(level, control[at.DRIVE_LAW + 1])
    step = _raised(share, control[at.DRIVE_EXPONENT + 1]) - control[at.COIL]
    step = (step * control[at.BOOST - (step >> 31)]) >> 8
    return within_unit(control[at.COIL] + (step << QUICKENING_BITS) // _quickness(control))


@inline
def hold_drive(control: Words, share: int) -> None:
    """Move the coil through the sample for which it is driven at `share`."""
    step = share - control[at.COIL]
    closing = (control[at.CLOSING - (step >> 31)] * _quickness(control)) >> QUICKENING_BITS
    control[at.EARLIEST_COIL] = control[at.EARLIER_COIL]
    control[at.EARLIER_COIL] = control[at.COIL]
    control[at.COIL] += (step * min(closing, UNIT) + (UNIT >> 1)) >> UNIT_BITS


@inline
def _quickness(control: Words) -> int:
    return (1 << QUICKENING_BITS) + ((control[at.COIL] * control[at.QUICKENING]) >> UNIT_BITS)


@kernel
def _saturated(share: int, ratio: int) -> int:
    """s / (s + r (1 − s)), with r in Q12. With 1 / r, it is its own inverse."""
    return (share << UNIT_BITS) // (share + (((UNIT - share) * ratio) >> 12))


@kernel
def _raised(share: int, exponent: int) -> int:
    if share > 0 and exponent:
        share = power(share << (LEVEL_BITS - UNIT_BITS), exponent)
        share = min(share >> (LEVEL_BITS - UNIT_BITS), UNIT)
    return share

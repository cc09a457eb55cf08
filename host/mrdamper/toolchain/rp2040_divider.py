"""Division for the RP2040, whose Cortex-M0+ has none, on the divider beside it.

Whoever interrupts a division must put the divider's state back, as pico-sdk's own routines do.
"""

from mrdamper_core.native import Volatile, Words, inline

ADDRESS = 0xD0000060

# Its registers.
_DIVIDEND, _DIVISOR, _SIGNED_DIVIDEND, _SIGNED_DIVISOR, _QUOTIENT, _REMAINDER, _STATUS = range(7)
KEPT_WORDS = 7

_READY = 1
_IN_USE = 2  # from any write, until the quotient is read


@inline
def save(divider: Volatile, kept: Words) -> None:
    kept[_STATUS] = divider[_STATUS]
    if kept[_STATUS] & _IN_USE:
        kept[_DIVIDEND] = divider[_DIVIDEND]
        kept[_DIVISOR] = divider[_DIVISOR]
        kept[_REMAINDER] = divider[_REMAINDER]
        kept[_QUOTIENT] = divider[_QUOTIENT]


@inline
def restore(divider: Volatile, kept: Words) -> None:
    if kept[_STATUS] & _IN_USE:
        divider[_DIVIDEND] = kept[_DIVIDEND]
        divider[_DIVISOR] = kept[_DIVISOR]
        divider[_REMAINDER] = kept[_REMAINDER]
        divider[_QUOTIENT] = kept[_QUOTIENT]


@inline
def floor_divide(divider: Volatile, dividend: int, divisor: int) -> int:
    """Python's `//`. The divider rounds towards 0."""
    divider[_SIGNED_DIVIDEND] = dividend
    divider[_SIGNED_DIVISOR] = divisor
    while not divider[_STATUS] & _READY:
        pass
    is_rounded_up = dividend ^ divisor < 0 and divider[_REMAINDER]
    return divider[_QUOTIENT] - 1 if is_rounded_up else divider[_QUOTIENT]

"""Fixed-point building blocks that never leave 32 bits, on a core with no 64-bit product."""

from mrdamper_core.native import Words, inline

#: Every stored coefficient lies in [-LIMIT, LIMIT), so that a few of them add without wrapping.
LIMIT = 1 << 29
ONE = 1 << 28
FACTOR_BIAS = 128


@inline
def exceeds(value: int, bits: int) -> int:
    """Non-zero if `value` lies outside [-2**bits, 2**bits). `bits` is 0 to 31."""
    return (value ^ (value >> 31)) >> bits


@inline
def outside(value: int, bits: int) -> int:
    """As `exceeds`, and cheaper, for 1 bit or more."""
    return ((value >> bits) + 1) >> 1


@inline
def clamped(value: int, limit: int) -> int:
    """`value`, stopped at ±`limit`."""
    return max(-limit, min(value, limit))


@inline
def bit_length(size: int) -> int:
    """As `int.bit_length`, for `size` ≥ 0. A Cortex-M0+ cannot count leading zeros."""
    bits = 0
    if size >> 16:
        bits = 16
        size >>= 16
    if size >> 8:
        bits += 8
        size >>= 8
    if size >> 4:
        bits += 4
        size >>= 4
    if size >> 2:
        bits += 2
        size >>= 2
    return bits + size - ((size >> 1) & size)


@inline
def shifted(value: int, left: int) -> int:
    """`value` × 2**left for any `left`, rounded. |value| ≤ 2**30. Stops at ±LIMIT."""
    if left < -30:
        value = 0
    elif left < 0:
        value = ((value >> (-1 - left)) + 1) >> 1
    elif left < 29 and not exceeds(value, 29 - left):
        value <<= left
    elif value > 0:
        value = LIMIT - 1
    elif value < 0:
        value = -LIMIT
    return value


@inline
def at_limit(value: int) -> int:
    """Non-zero if `shifted` or `dot` may have stopped `value`."""
    return (abs(value) + 1) >> 29


@inline
def product_q28(a: int, b_high: int, b_low: int) -> int:
    """a × b / 2**28, within 1. |a|, |b| ≤ LIMIT, and b comes split: `b >> 14`, `b & 0x3FFF`.

    Three quarters round it, since the product of the low halves is left out.
    """
    return (a >> 14) * b_high + (((((a >> 14) * b_low + (a & 0x3FFF) * b_high) >> 12) + 3) >> 2)


@inline
def multiply(a: int, b: int) -> int:
    """`product_q28`, for a `b` that is used once."""
    b_high = b >> 14
    return product_q28(a, b_high, b & 0x3FFF)


@inline
def scaled_by(size: int, factor: int) -> int:
    """`size` from 0 to 2**30, times a factor. Stops at ONE.

    The factor is a mantissa from a half to 1 in Q20, above 8 bits of exponent plus FACTOR_BIAS.
    """
    size = shifted(size, (factor & 0xFF) - FACTOR_BIAS)
    size = multiply(size, factor >> 8 << 8)
    return min(size, ONE)


@inline
def quotient(dividend: int, divisor: int, bits: int) -> int:
    """To 14 significant bits, with `bits` of fraction. Both are below 2**30, and `divisor` > 0."""
    size = abs(dividend)
    size_bits = bit_length(size)
    size = shifted(size, 29 - size_bits)
    divisor_bits = bit_length(divisor)
    divisor = shifted(divisor, 15 - divisor_bits)
    size = shifted(size // divisor, bits + size_bits - divisor_bits - 14)
    return -size if dividend < 0 else size


@inline
def dot(state: Words, a_at: int, b_at: int, count: int) -> int:
    """Σ a × b / 2**24 over up to 16 pairs, with |a| ≤ LIMIT and |b| ≤ 2**24. Stops at ±LIMIT.

    The high and low parts are summed apart, so large products that cancel lose nothing.
    """
    high = 0
    low = 32
    for place in range(count):
        a = state[a_at + place]
        b = state[b_at + place]
        a_high = a >> 14
        high += (b >> 14) * a_high
        low += ((((a & 0x3FFF) * (b >> 8)) >> 6) + (b & 0x3FFF) * a_high) >> 4
    high += low >> 10
    if outside(high, 25):
        high = (high >> 31) ^ (LIMIT - 1)
    else:
        high = (high << 4) + ((low & 0x3FF) >> 6)
    return high

"""`exp`, `log` and their kin in the steps' own subset of Python, so that they vectorise with them.

The C library's take one number at a time. These are within a few units of its last place.
"""

import math

LOG2_E = 1.4426950408889634
#: ln 2 in two parts, of which the first times any exponent of a double is exact (Cody and Waite).
LN2_HIGH, LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
#: Adding this to a double and taking it away rounds to a whole number.
ROUNDER = 1.5 * 2.0**52
SQRT_2 = math.sqrt(2.0)
SMALLEST_EXPONENT, LARGEST_EXPONENT = -708.0, 709.0
SMALLEST_NORMAL, LARGEST_HALF = 2.0**-1022, 2.0**1022


def power_of_two(whole: float) -> float:
    """Vector code writes the exponent's bits."""
    return math.ldexp(1.0, int(whole))


def binary_exponent(x: float) -> float:
    """Vector code reads the exponent's bits."""
    return math.frexp(x)[1] - 1.0


def rounded(x: float) -> float:
    return (x + ROUNDER) - ROUNDER


def reduced_expm1(x: float, k: float) -> float:
    """expm1(x − k ln 2) by Taylor's series to the 13th power, in Estrin's order."""
    r = (x - k * LN2_HIGH) - k * LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    return r + r2 * (low + r4 * (middle + r4 * high))


def exp(x: float) -> float:
    """It stays at about 1e308 where it would overflow."""
    if x < SMALLEST_EXPONENT:
        return 0.0
    x = min(x, LARGEST_EXPONENT)
    k = rounded(x * LOG2_E)
    return power_of_two(k) * (1.0 + reduced_expm1(x, k))


def expm1(x: float) -> float:
    x = min(max(x, SMALLEST_EXPONENT), LARGEST_EXPONENT)
    k = rounded(x * LOG2_E)
    return power_of_two(k) * reduced_expm1(x, k) + (power_of_two(k) - 1.0)


def log(x: float) -> float:
    if x > SMALLEST_NORMAL and x < LARGEST_HALF:
        return usual_log(x)
    return math.log2(x) / LOG2_E  # The C library's: NaN below 0, and −∞ at 0.


def usual_log(x: float) -> float:
    """Of a positive, normal number: k ln 2 + 2 artanh((m − 1) / (m + 1)), with m near 1."""
    k = binary_exponent(x * SQRT_2)
    m = x * power_of_two(-k)
    t = (m - 1.0) / (m + 1.0)
    t2 = t * t
    t4 = t2 * t2
    t8 = t4 * t4
    low = (2 / 3 + t2 * (2 / 5)) + t4 * (2 / 7 + t2 * (2 / 9))
    high = (2 / 11 + t2 * (2 / 13)) + t4 * (2 / 15 + t2 * (2 / 17)) + t8 * (2 / 19 + t2 * (2 / 21))
    return k * LN2_HIGH + (2.0 * t + (t * t2 * (low + t8 * high) + k * LN2_LOW))


def power(base: float, exponent: float) -> float:
    if exponent == 1.0:
        return base
    if abs(base) < SMALLEST_NORMAL and exponent != 0.0:
        if exponent > 0.0:
            return 0.0
        return math.inf
    size = exp(exponent * usual_log(abs(base)))
    if base < 0.0:
        if rounded(exponent) != exponent:
            return math.nan
        if rounded(0.5 * exponent) != 0.5 * exponent:
            return -size
    return size


def tanh(x: float) -> float:
    fall = expm1(-2.0 * abs(x))
    return math.copysign(fall / (2.0 + fall), x)

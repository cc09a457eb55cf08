"""Each building block against exact arithmetic, over the range that its docstring promises."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrdamper_core import arithmetic
from mrdamper_core.arithmetic import LIMIT
from tests.core.checked import checked

coefficients = st.integers(-LIMIT, LIMIT - 1)
words = st.integers(-(2**31), 2**31 - 1)


def limited(value):
    return min(max(value, -LIMIT), LIMIT - 1)


@given(st.integers(0, 2**31 - 1))
def test_bit_length(size):
    assert checked(arithmetic.bit_length)(size) == size.bit_length()


@given(words, st.integers(1, 31))
def test_range_checks(value, bits):
    is_outside = not -(2**bits) <= value < 2**bits
    assert bool(checked(arithmetic.exceeds)(value, bits)) == is_outside
    assert bool(checked(arithmetic.outside)(value, bits)) == is_outside


@given(coefficients, st.integers(-70, 70))
def test_shifted_rounds_and_stops(value, left):
    assert (
        abs(checked(arithmetic.shifted)(value, left) - limited(value * Fraction(2) ** left)) <= 0.5
    )


@given(coefficients, coefficients)
def test_multiply(a, b):
    assert abs(checked(arithmetic.multiply)(a, b) - Fraction(a * b, 2**28)) <= 1.25


@given(coefficients, st.integers(1, 2**30 - 1), st.integers(0, 28))
def test_quotient(dividend, divisor, bits):
    expected = limited(dividend / divisor * 2**bits)
    found = checked(arithmetic.quotient)(dividend, divisor, bits)
    assert found == pytest.approx(expected, rel=2**-12, abs=1)


@given(st.lists(st.tuples(coefficients, st.integers(-(2**24), 2**24)), max_size=16))
def test_dot(pairs):
    state = [a for a, _ in pairs] + [b for _, b in pairs]
    expected = limited(Fraction(sum(a * b for a, b in pairs), 2**24))
    assert (
        abs(checked(arithmetic.dot)(state, 0, len(pairs), len(pairs)) - expected)
        <= 4 + len(pairs) / 4
    )

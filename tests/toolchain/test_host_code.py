"""Machine code gives what CPython gives for the same source."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrdamper.arrays import Floats
from mrdamper.errors import RunError
from mrdamper.estimators import float_kernels
from mrdamper.toolchain.host_code import bind_for_host, compile_for_host
from mrdamper_core.native import Bytes, Words

WORDS = st.integers(-(2**31), 2**31 - 1) | st.integers(-3, 3)


def operators(a: int, b: int, out: Words) -> None:
    if b:
        out[0] = a // b >> 1
        out[1] = a % b
    out[2] = (a >> (b & 31)) ^ (a & 0xFF) << 4 | 1
    out[3] = a and b
    out[4] = a or b or 7
    out[5] = (not a) + (a <= b) + 2 * (a != b) - 4 * (a > b)
    out[6] = min(a, b, 0) if a < 1 else -abs(b >> 1)


def loops(start: int, stop: int, step: int, text: Bytes) -> int:
    total = 0
    for n in range(start, stop, step):
        if n == 2:
            continue
        while n > 0:
            n -= 3
            if n == 4:
                break
            total += text[0]
        if total > 2000:
            return -total
    return total


class Line(NamedTuple):
    slope: float
    points: Floats


def _at(line: Line, place: int) -> float:
    return line.slope * line.points[place] ** 2 + place / 4


def mixed(line: Line) -> float:
    return max(_at(line, 0), -_at(line, 1), 1)


def truncating(x: float, out: Words) -> None:
    out[0] = x


def listing(count: int) -> int:
    return [count][0]


@given(WORDS, WORDS)
def test_integers_follow_python(a, b):
    expected, found = [0] * 7, np.zeros(7, np.int32)
    operators(a, b, expected)
    compile_for_host(operators)(a, b, found)
    assert found.tolist() == expected


@given(st.integers(-20, 20), st.integers(-20, 20), st.sampled_from([-3, -1, 1, 2]))
def test_loops_follow_python(start, stop, step):
    bound = bind_for_host(loops, start, stop, step, np.uint8([200]))
    assert bound() == loops(start, stop, step, b"\xc8")


@given(*[st.floats(-1e6, 1e6)] * 3)
def test_floats_and_named_tuples_follow_python(slope, first, second):
    line = Line(slope, np.array([first, second]))
    assert compile_for_host(mixed)(line) == mixed(line)


def test_the_float_estimators_give_the_bits_that_python_does():
    random = np.random.default_rng(0)
    rows, targets, moving = random.normal(size=1500), random.normal(size=300), np.ones(300, "i4")
    settings = float_kernels.Settings(0.98, 0.2, 0.2, 0.1, 1e-3, 0.1, 100, 0, 20)
    predictions = np.empty((2, 900))
    for run, out in zip(
        [float_kernels.run_float, compile_for_host(float_kernels.run_float)],
        predictions,
        strict=True,
    ):
        state = float_kernels.State.new(np.zeros(5), np.ones(6))
        run(settings, state, 300, rows, targets, moving, 0, out)
    np.testing.assert_array_equal(*predictions)


@pytest.mark.parametrize("kernel", [truncating, listing])
def test_what_it_cannot_do_exactly_is_refused(kernel):
    with pytest.raises(RunError, match=f"in {kernel.__name__}"):
        compile_for_host(kernel)


@pytest.mark.parametrize("out", [np.zeros(7), np.zeros(14, np.int32)[::2]])
def test_an_array_that_would_be_misread_is_refused(out):
    with pytest.raises(TypeError, match="contiguous array of int32"):
        compile_for_host(operators)(1, 2, out)

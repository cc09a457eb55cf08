"""A Cortex-M's machine code gives what CPython gives for the same source."""

import functools
from array import array
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrdamper.errors import RunError
from mrdamper.toolchain.thumb import machine_code
from mrdamper_core.native import Bytes, Volatile, Words, inline, kernel, rare, unrolled
from tests.pico.bare_cpu import BareCpu
from tests.toolchain.test_host_code import loops, operators

WORDS = st.integers(-(2**31) + 1, 2**31 - 1) | st.integers(-3, 3)
both_cores = pytest.mark.parametrize("architecture", ["armv6m", "armv7emsp"])


@functools.cache
def cpu_for(architecture, function):
    cpu = BareCpu(architecture, function)
    return cpu, cpu.place(b"\xc8" + bytes(255))


@both_cores
@given(WORDS, WORDS.filter(bool))
def test_integers_follow_python(architecture, a, b):
    (cpu, address), expected = cpu_for(architecture, operators), [0] * 7
    operators(a, b, expected)
    assert cpu.call(a, b, address) == 0
    assert array("i", cpu.read(address, 28)).tolist() == expected


@both_cores
@given(st.integers(-20, 20), st.integers(-20, 20), st.sampled_from([-3, -1, 1, 2]))
def test_loops_follow_python(architecture, start, stop, step):
    cpu, address = cpu_for(architecture, loops)
    assert cpu.call(start, stop, step, address) == loops(start, stop, step, b"\xc8")


@rare
@inline
def _doubled(total: int) -> int:
    return 2 * total


@inline
def _row_sum(first: int, stop: int, total: int) -> int:
    for column in range(first, stop):
        total += (column * total) & 0x3FFF
    for first in range(3):  # a name that was known, and then one that the loop changes
        first += total & 1
        total += first
    return total


@unrolled(3, 5)
@kernel
def triangle(terms: int, total: int) -> int:
    for row in range(terms):
        total = _row_sum(row + 1, terms - 1, total)
        if total & 7 == 0:
            total = _doubled(total)
    return total - terms


@both_cores
@given(st.integers(0, 7), st.integers(-99, 99))
def test_an_unrolled_copy_gives_what_the_loop_does(architecture, terms, total):
    assert cpu_for(architecture, triangle)[0].call(terms, total) == triangle(terms, total)


class Device(NamedTuple):
    register: Volatile
    text: Bytes


def read_twice(device: Device, out: Words) -> None:
    out[0] = device.register[0] - device.register[0] + device.text[0]


def test_a_named_tuple_is_a_table_and_every_volatile_read_is_made():
    cpu, address = cpu_for("armv6m", read_twice)
    cpu.divider.is_dirty = False
    cpu.divider.write(None, 0x68, 4, 7, None)
    cpu.divider.write(None, 0x6C, 4, 1, None)
    cpu.divider.is_dirty, cpu.divider._looks_left = False, 3  # The entry has one look.
    table = cpu.place(array("I", [0xD0000078, address]))
    cpu.call(table, address + 4)
    assert array("i", cpu.read(address + 4, 4))[0] == 0 - 1 + 200  # not ready, and then ready


def test_an_interrupted_division_gets_its_divider_back():
    cpu, address = cpu_for("armv6m", operators)
    interrupted = {"dividend": 45, "divisor": 7, "quotient": 6, "remainder": 3, "is_dirty": True}
    vars(cpu.divider).update(interrupted)
    cpu.call(-1000, 3, address)
    assert vars(cpu.divider).items() >= interrupted.items()


def with_floats(x: int) -> int:
    return x / 3 > 1


def with_five(a: int, b: int, c: int, d: int, e: int) -> int:
    return a + b + c + d + e


@pytest.mark.parametrize("function", [with_floats, with_five])
def test_what_a_board_could_not_run_is_refused(function):
    with pytest.raises(RunError, match=function.__name__):
        machine_code(function, "armv6m")

"""Marks for code that runs as machine code on the board, and to the same bits on the host.

Such code is plain typed Python, so CPython runs it as it stands. `mrdamper.toolchain` compiles each
`@kernel` with LLVM for a Cortex-M or the host, and with MicroPython's viper for other processors.

A kernel has ints, the pointers below, and named tuples of those. No value may leave 32 bits. For
viper's sake, no constant is 2**30 or more, a comparison is only ever a test, and `min` and `max`
take two values, which they may work out twice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol, TypeVar

    _Function = TypeVar("_Function", bound=Callable[..., Any])

    class _Pointer(Protocol):
        def __getitem__(self, index: int, /) -> int: ...
        def __setitem__(self, index: int, value: int, /) -> None: ...

    Words = _Pointer  # array("i"): signed 32 bits
    Bytes = _Pointer  # bytearray
    Volatile = _Pointer  # words that an interrupt or the hardware may change at any time
else:
    Words = Bytes = Volatile = object


def kernel(function: _Function) -> _Function:
    """It returns an int or nothing. If MicroPython calls it, it has four arguments at most."""
    return function


def inline(function: _Function) -> _Function:
    """A helper that is pasted into its callers. Only its last line may return.

    Unless that is its only line, a call is a statement or the whole of one's value.
    """
    return _marked(function, inline=True)


def viper(function: _Function) -> _Function:
    """Machine code that calls MicroPython or uses its objects, and so is viper on every board."""
    return function


def rare(function: _Function) -> _Function:
    """Few samples call it, so the branch that leads to it is moved out of the others' way."""
    return _marked(function, rare=True)


def unrolled(*terms: int) -> Callable[[_Function], _Function]:
    """For each of these values of its argument `terms`, a Pico has a copy with no loops."""
    return lambda function: _marked(function, unrolled=terms)


def _marked(function: _Function, **marks: object) -> _Function:
    function.__dict__.update(marks)
    return function


@inline
def wait_for_event() -> None:
    """A Cortex-M sleeps until an interrupt, unless one has come since it last slept."""
    pass

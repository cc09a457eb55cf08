"""Marks for code that runs as machine code on the board, and to the same bits on the host.

Such code is plain typed Python, so CPython runs it as it stands. For a board, `mrdamper.toolchain`
inlines every `@inline` helper and upper-case integer constant, and makes each `@kernel` a viper
function. The rules are viper's: only ints and the pointers below; no value outside 32 bits and no
constant of 2**30 or more; no `abs`, `min`, `max`, or bools in arithmetic.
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
else:
    Words = Bytes = object


def kernel(function: _Function) -> _Function:
    """A function of ints and pointers that returns an int or nothing. A call costs 700 cycles."""
    return function


def inline(function: _Function) -> _Function:
    """A helper that is pasted into the kernels that call it. Only its last line may return."""
    return function

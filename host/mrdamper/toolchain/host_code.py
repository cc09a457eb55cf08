"""Runs a kernel as this computer's machine code.

numba takes 15 s over the board's kernels, since it must infer their types, and most of a second
to load. Kernels state their types, so LLVM compiles them in less than that.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from mrdamper.toolchain import engine
from mrdamper.toolchain.lowering import Module, parameters
from mrdamper.toolchain.subset import Source, checked, fingerprint

_Result = TypeVar("_Result")
_NUMBERS = {"None": None, "int": ctypes.c_int64, "float": ctypes.c_double}
_ARRAYS = {"Words": np.dtype("i4"), "Bytes": np.dtype("u1"), "Indices": np.dtype("i8")}
_ARRAYS["Volatile"] = _ARRAYS["Words"]
_ARRAYS |= dict.fromkeys(["Floats", "Lanes"], np.dtype("f8"))
_START = ctypes.c_char * 0


@functools.cache
def _compiled(entry: Source) -> "MachineCode":
    return MachineCode(entry, Module(), level=1)


def compile_for_host(entry: Callable[..., _Result]) -> Callable[..., _Result]:
    """It takes numpy arrays for its pointers, and other threads run meanwhile."""
    return _compiled(entry)


def bind_for_host(entry: Callable[..., _Result], *arguments: Any) -> Callable[[], _Result]:
    """The same on these arguments, which are checked once: for a call on every sample."""
    code = _compiled(entry)
    return functools.partial(code.function, *code.converted(arguments))


class MachineCode:
    """`entry` as `module` lowers it, optimised to LLVM's `level`."""

    def __init__(self, entry: Source, module: Module, level: int) -> None:
        function = checked(entry, is_step=False)
        kinds = parameters(function)
        recipe = fingerprint(entry), kinds, module.fields
        target = engine.this_computer(level)
        self.address = engine.load(target, recipe, functools.partial(module.with_entry, entry))
        self._item_types = [_ARRAYS.get(kind) for kind in kinds.values()]
        c_types = [_NUMBERS.get(kind) or ctypes.c_void_p for kind in kinds.values()]
        self.function = ctypes.CFUNCTYPE(_NUMBERS[function.result], *c_types)(self.address)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*self.converted(arguments))

    def converted(self, arguments: tuple[Any, ...]) -> list[Any]:
        flat = [it for each in arguments for it in (each if isinstance(each, tuple) else [each])]
        pairs = zip(flat, self._item_types, strict=True)
        return [it if kind is None else _pointer(it, kind) for it, kind in pairs]


def _pointer(array: Any, item_type: Any) -> Any:
    """It keeps the array alive. numpy's own takes ten times as long, but need not be writable."""
    if array.dtype != item_type or not (flags := array.flags).c_contiguous:
        raise TypeError(f"A kernel needs a contiguous array of {item_type} here.")
    return _START.from_buffer(array) if flags.writeable else array.ctypes.data_as(ctypes.c_void_p)

"""Runs a kernel as this computer's machine code.

numba takes 15 s over the board's kernels, since it must infer their types, and most of a second
to load. Kernels state their types, so LLVM has them ready in less than that, with no cache.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numpy as np

from mrdamper.toolchain.lowering import lower, signature

_Result = TypeVar("_Result")
_NUMBERS = {"None": None, "int": ctypes.c_int64, "float": ctypes.c_double}
_ARRAYS = {"Words": np.dtype("i4"), "Bytes": np.dtype("u1"), "Floats": np.dtype("f8")}
_START = ctypes.c_char * 0


def compile_for_host(entry: Callable[..., _Result]) -> Callable[..., _Result]:
    """It takes numpy arrays for its pointers, and other threads run meanwhile."""
    return _compiled(entry)


def bind_for_host(entry: Callable[..., _Result], *arguments: Any) -> Callable[[], _Result]:
    """The same on these arguments, which are checked once: for a call on every sample."""
    code = _compiled(entry)
    return functools.partial(code.function, *code.converted(arguments))


@functools.cache
def _compiled(entry: Callable[..., Any]) -> "_MachineCode":
    return _MachineCode(entry)


class _MachineCode:
    def __init__(self, entry: Callable[..., Any]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        module = llvm.parse_assembly(str(lower(entry)))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1))
        passes.getModulePassManager().run(module, passes)
        self._engine = llvm.create_mcjit_compiler(module, machine)  # It owns the code's memory.
        self._engine.finalize_object()
        parameters, result = signature(entry)
        self._item_types = [_ARRAYS.get(kind) for kind in parameters.values()]
        kinds = [_NUMBERS.get(kind) or ctypes.c_void_p for kind in parameters.values()]
        address = self._engine.get_function_address("entry")
        self.function = ctypes.CFUNCTYPE(_NUMBERS[result], *kinds)(address)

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

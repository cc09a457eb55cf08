"""Compiles a model's step, with its helpers: alone as a C function, or inside a caller's loop.

numba's disk cache notices a change only in the cached function's own file. So each is cached under
a name that holds a digest of all the source that it reaches.
"""

import functools
import hashlib
import inspect
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mrdamper.models.model import Model, Step

Loop = Callable[..., None]
#: `force_n = kernel(parameters.ctypes, state.ctypes, x, v, u, dt)`, on two flat arrays of float64.
#: A compiled loop takes it as an argument, and so compiles once for all models.
Kernel = Callable[[Any, Any, float, float, float, float], float]

_LOCK = threading.Lock()


@functools.cache
def named_floats(names: tuple[str, ...]) -> np.dtype[np.void]:
    """The type through which compiled code sees a row of floats as `row.name`."""
    return np.dtype([(name, np.float64) for name in names], align=True)


def kernel_of(model: Model) -> Kernel:
    with _LOCK:
        kernel: Kernel = _compile_kernel(model).ctypes
    return kernel


def compile_loop(loop_around: Callable[[Step], Loop], model: Model) -> Loop:
    """`loop_around(model.step)`, compiled on its first call. It releases the GIL."""
    with _LOCK:
        return _compile_loop(loop_around, model)


@functools.cache
def _compile_kernel(model: Model) -> Any:
    from numba import cfunc
    from numba.np.numpy_support import carray

    step = model.step
    parameters, states = named_floats(model.parameter_names), named_floats(model.states)

    def kernel(p: Any, s: Any, x: float, v: float, u: float, dt: float) -> float:
        return step(carray(p, 1, parameters)[0], carray(s, 1, states)[0], x, v, u, dt)

    signature = "float64(voidptr, voidptr, float64, float64, float64, float64)"
    return _cached(functools.partial(cfunc, signature), kernel, model)


@functools.cache
def _compile_loop(loop_around: Callable[[Step], Loop], model: Model) -> Loop:
    from numba import njit

    loop: Loop = _cached(functools.partial(njit, nogil=True), loop_around(model.step), model)
    return loop


def _cached(compiler: Callable[..., Any], function: Callable[..., Any], model: Model) -> Any:
    for reached in model.functions():
        _allow_in_compiled_code(reached)
    function.__qualname__ = f"{function.__name__}_{_digest(model)}"
    try:
        return compiler(cache=True, error_model="numpy")(function)
    except RuntimeError:  # No folder can be written to.
        return compiler(error_model="numpy")(function)


@functools.cache
def _allow_in_compiled_code(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(function)


def _digest(model: Model) -> str:
    parts: list[object] = [model.parameter_names, model.states]
    for function in model.functions():
        reached = (function.__globals__.get(name) for name in function.__code__.co_names)
        parts += [inspect.getsource(function), [c for c in reached if isinstance(c, int | float)]]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

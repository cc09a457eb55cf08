"""Compiles a model's step, with its helpers, as a C function.

The cache notices a change only in the compiled function's own file. So each is given a name that
holds a digest of all the source that it reaches.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mrdamper.cache import digest
from mrdamper.models.model import Model
from mrdamper.toolchain.subset import fingerprint

#: `force_n = kernel(parameters.ctypes, state.ctypes, x, v, u, dt)`, on two flat arrays of float64.
#: A compiled loop takes it as an argument, and so compiles once for all models.
Kernel = Callable[[Any, Any, float, float, float, float], float]

_LOCK = threading.Lock()


def _named_floats(names: tuple[str, ...]) -> np.dtype[np.void]:
    """The type through which compiled code sees a row of floats as `row.name`."""
    return np.dtype([(name, np.float64) for name in names], align=True)


def kernel_of(model: Model) -> Kernel:
    with _LOCK:
        kernel: Kernel = _compile_kernel(model).ctypes
    return kernel


@functools.cache
def _compile_kernel(model: Model) -> Any:
    from numba.np.numpy_support import carray

    from mrdamper.toolchain.jit import cfunc

    step = model.step
    parameters, states = _named_floats(model.parameter_names), _named_floats(model.states)

    def kernel(p: Any, s: Any, x: float, v: float, u: float, dt: float) -> float:
        return step(carray(p, 1, parameters)[0], carray(s, 1, states)[0], x, v, u, dt)

    for reached in model.functions():
        _allow_in_compiled_code(reached)
    recipe = model.parameter_names, model.states, fingerprint(model.step)
    kernel.__qualname__ = f"kernel_{digest(recipe)}"
    signature = "float64(voidptr, voidptr, float64, float64, float64, float64)"
    return cfunc(signature, kernel, error_model="numpy")


@functools.cache
def _allow_in_compiled_code(function: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(function)

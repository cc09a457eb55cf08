"""Compiles a model's step, with its helpers, into loops over samples.

numba's disk cache notices a change only in the cached function's own file. So each loop is cached
under a name that holds a digest of all the source that it reaches.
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

_LOCK = threading.Lock()


@functools.cache
def named_floats(names: tuple[str, ...]) -> np.dtype[np.void]:
    """The type through which compiled code sees a row of floats as `row.name`."""
    return np.dtype([(name, np.float64) for name in names], align=True)


def compile_loop(loop_around: Callable[[Step], Loop], model: Model) -> Loop:
    """`loop_around(model.step)`, compiled on its first call. It releases the GIL."""
    with _LOCK:
        return _compile(loop_around, model)


@functools.cache
def _compile(loop_around: Callable[[Step], Loop], model: Model) -> Loop:
    import numba

    for function in model.functions():
        _allow_in_compiled_code(function)
    loop = loop_around(model.step)
    loop.__qualname__ = f"{loop.__name__}_{_digest(model)}"
    try:
        compiled: Loop = numba.njit(cache=True, nogil=True, error_model="numpy")(loop)
    except RuntimeError:  # No folder can be written to.
        compiled = numba.njit(nogil=True, error_model="numpy")(loop)
    return compiled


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

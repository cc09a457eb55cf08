"""Compiles a loop over samples with numba, which is imported only now."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def njit(*signature: Any, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit(...)`, kept on disk between runs where a folder for that can be written."""

    def compile_function(function: Function) -> Function:
        import numba

        decorator: Callable[..., Any] = numba.njit
        try:
            return cast(Function, decorator(*signature, cache=True, **options)(function))
        except RuntimeError:  # numba's only way to say that it found no such folder
            return cast(Function, decorator(*signature, **options)(function))

    return compile_function

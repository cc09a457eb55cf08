"""numba's compilers, with mrdamper's cache in place of numba's own, which has no checksums.

Importing this loads numba, which takes most of a second.
"""

import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, ccallback, compiler, serialize, sigutils

from mrdamper import cache
from mrdamper.toolchain.subset import file_text

Function = TypeVar("Function", bound=Callable[..., Any])


def njit(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit(...)`. It is compiled again when its own file changes, or its qualified name."""

    def compile_when_called(function: Function) -> Function:
        dispatcher = numba.njit(**options)(function)
        dispatcher._cache = _Cache(function, options)
        return cast(Function, dispatcher)

    return compile_when_called


def cfunc(signature: str, function: Callable[..., Any], **options: Any) -> Any:
    """`numba.cfunc(signature, ...)(function)`, cached in the same way."""
    compiled: Any = ccallback.CFunc(function, sigutils.normalize_signature(signature), {}, options)
    compiled._cache = _Cache(function, options)
    compiled.compile()
    return compiled


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        settings = {name: sorted(it) if isinstance(it, set) else it for name, it in options.items()}
        versions = sys.version, numba.__version__
        self._recipe = versions, function.__qualname__, file_text(function), settings

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        stored = cache.load("numba", self._name(sig, target_context.codegen()))
        return stored and compiler.CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # whose addresses are this process's
            cache.store("numba", self._name(sig, cres.codegen), serialize.dumps(cres._reduce()))

    def _name(self, signature: Any, codegen: Any) -> str:
        return cache.digest((self._recipe, signature, codegen.magic_tuple()))
